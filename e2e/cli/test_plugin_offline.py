"""The command line itself, and `check`. These tests need no cluster."""

import json
import socket

import pytest

from harness import ROOT

HELLO = ROOT / "examples/hello.yaml"
META = ROOT / "examples/fedavg/job/meta.json"


def test_check_resolves_the_examples(offline):
    items = offline.json("check", "-f", str(HELLO), "-f", str(META), "--site", "a")["items"]
    assert [(each["name"], each["site"], each["gpus"], each["memoryBytes"]) for each in items] == [
        ("hello", "a", 1, 64 << 20),
        ("fedavg", "a", 1, 2 << 30),
    ]


@pytest.mark.parametrize("sample", [HELLO, META], ids=["manifest", "job"])
def test_check_reads_a_file_from_windows_as_it_reads_a_pipe(offline, tmp_path, sample):
    saved = tmp_path / "saved"
    saved.write_bytes(sample.read_text().replace("\n", "\r\n").encode("utf-16"))
    piped = offline("check", "-f", "-", stdin=sample.read_text())
    assert offline("check", "-f", str(saved)).stdout == piped.stdout


def test_check_fails_with_the_line_and_keeps_control_characters_off_the_terminal(offline):
    misspelt = HELLO.read_text().replace("timeouts", '"timeout\\e"')
    assert offline("check", "-f", "-", stdin=misspelt, status=1).stderr == (
        'standard input:14: error: spec has no field "timeout\\x1b"; did you mean "timeouts"?\n'
    )
    assert "larger than 4 MiB" in offline("check", "-f", "/dev/zero", status=1).stderr


def test_a_dry_run_keeps_every_word_and_passes_check(offline):
    words = ["[a,b]", "--gpus", "", "--", "no"]
    run = ["run", "--image=i", "--owner=", "--gpus", "2", "--priority", "-3", "--dry-run=client"]
    spec = json.loads(offline("-o=json", *run, "--", *words).stdout)["spec"]
    assert spec["template"]["spec"]["containers"][0]["command"] == words
    assert (spec["priority"], "owner" in spec) == (-3, False)

    checked = offline("check", "-f-", "-ojson", stdin=offline(*run, "--", *words).stdout)
    assert json.loads(checked.stdout)["items"][0]["gpus"] == 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("why", "expected kubectl taskworker why NAME"),
        ("why pod/a", "write NAME or tw/NAME"),
        ("why a,spec.owner=b", "a TaskWorker's name must be"),
        ("why a -n ../b", "--namespace must be"),
        ("-A why a", "why does not take --all-namespaces"),
        ("top --twice", 'top has no flag "--twice"'),
        ("top -o wide", "--output must be one of json, yaml"),
        ("wait a --for Done", "--for must be one of Admitted"),
        ("wait a --timeout 5", "--timeout must be a duration"),
        ("run --image i python train.py", "[-- COMMAND...]"),
        ("run -f a.yaml --gpus 1", "--gpus cannot go with -f"),
        ("cancel [a,b]", "a TaskWorker's name must be"),
        ("-o wide top", "--output must be one of json, yaml"),
        ("receipt a", "receipt needs --state"),
        ("timeline --since 0", "--since must be more than 0"),
        ("-o svg top", "--output must be one of json, yaml"),
        ("attest a", "attest needs --reason"),
        ("attest a --node n1 --reason off", "either the NAME of a task or --node"),
    ],
)
def test_a_wrong_command_line_is_refused_before_any_request(offline, line, cause):
    assert cause in offline(*line.split(), status=2).stderr


def test_a_server_that_does_not_answer_is_named(offline):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        server = f"http://127.0.0.1:{silent.getsockname()[1]}"
        config = {
            "clusters": [{"name": "c", "cluster": {"server": server}}],
            "contexts": [{"name": "lab", "context": {"cluster": "c"}}],
        }
        offline.kubeconfig.write_text(json.dumps(config))
        flags = ["--context", "lab", "--request-timeout", "100ms"]
        assert f"no answer from {server}" in offline("unsettled", *flags, status=1).stderr
    assert f"no answer from {server}" in offline("run", "--image=i", *flags, status=125).stderr
    assert offline("__complete", "top", "--context", "").stdout == "lab\n:4\n"
    assert offline("__complete", "why", "--context", "lab", "").stdout == ":4\n"


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("-n x u", "unsettled usage"),
        ("logs a --f", "--follow"),
        ("receipt a --state ", "Received TaskClosed Abandoned"),
        ("top --output=y", "yaml"),
        ("rv1 hostlist-", "hostlist-encode hostlist-expand"),
    ],
)
def test_bash_completes(offline, line, offered):
    script = f"""source <(kubectl-taskworker completion bash)
        COMP_LINE='kubectl-taskworker {line}'; COMP_POINT=${{#COMP_LINE}}
        _kubectl_taskworker; echo "${{COMPREPLY[*]}}" """
    assert sorted(offline.paste(script).stdout.split()) == sorted(offered.split())

"""`kubectl taskworker rv1`, through the real program. These tests need no cluster."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import ROOT

PROGRAM = ROOT / "build/bin/kubectl-taskworker"
EXTRA_VECTORS = filter(None, os.environ.get("RV1_EXTRA_VECTORS", "").split(":"))
VECTOR_FILES = [ROOT / "tests/vectors/rv1.jsonl", *map(Path, EXTRA_VECTORS)]
# RFC 29 pads the whole bracket like its first item. Flux does not, and neither do we.
WAIVED = {"[005,4,11-13]": ["005", "4", "11", "12", "13"]}
# A program that expanded what it is given would need gigabytes.
LITTLE_MEMORY = ["prlimit", f"--as={96 << 20}"]
ALL_IDS = "0-2147483647"


def resource_set(rank="0-1", hosts="n[0-1]", **children):
    entry = {"rank": rank, "children": children or {"core": "0-3", "gpu": "0"}}
    return json.dumps({"version": 1, "execution": {"R_lite": [entry], "nodelist": [hosts]}})


def rv1(*arguments, stdin=""):
    data = stdin.encode() if isinstance(stdin, str) else stdin
    command = [*LITTLE_MEMORY, PROGRAM, "rv1", *arguments]
    done = subprocess.run(command, input=data, capture_output=True, check=False, timeout=60)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def answer(*arguments, stdin=""):
    status, output, errors = rv1(*arguments, stdin=stdin)
    assert (status, errors) == (0, ""), arguments
    return output


def refusal(*arguments, stdin="", status=1):
    code, output, errors = rv1(*arguments, stdin=stdin)
    assert (code, output) == (status, ""), arguments
    assert re.fullmatch(r"kubectl-taskworker: .{1,400}\n", errors)
    assert "bad_alloc" not in errors
    return errors


def command_line(vector, folder):
    words = [vector["op"].replace("_", "-")]
    for position, argument in enumerate(vector["args"]):
        if vector["op"] == "hostlist_encode":
            words += argument
        elif (vector["op"], position) == ("copy_constraint", 1):
            words.append(json.dumps(argument))
        elif isinstance(argument, str):
            words.append(argument)
        elif argument is not None:
            file = folder / f"{position}.json"
            file.write_text(json.dumps(argument))
            words.append(str(file))
    return words


@pytest.mark.parametrize("file", VECTOR_FILES, ids=lambda file: file.name)
def test_every_vector(file, tmp_path):
    lines = file.read_text().splitlines()
    assert lines
    for line in lines:
        vector = json.loads(line)
        words, expected = command_line(vector, tmp_path), vector.get("expect")
        if vector.get("error"):
            refusal(*words)
        elif isinstance(expected, dict):
            assert json.loads(answer(*words)) == expected, line
        elif isinstance(expected, list):
            assert answer(*words).splitlines() == WAIVED.get(words[1], expected), line
        else:
            assert answer(*words) == f"{expected}\n", line


def test_the_manuals_session_prints_what_it_shows(tmp_path):
    [session] = re.findall(r"```console\n(.*?)```", (ROOT / "docs/rv1.md").read_text(), re.DOTALL)
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", session, re.MULTILINE)
    assert steps
    for command, shown in steps:
        if command == "cat R.json":
            (tmp_path / "R.json").write_text(shown)
        line = command.replace("kubectl taskworker", str(PROGRAM))
        assert subprocess.check_output(line, shell=True, cwd=tmp_path, text=True) == shown


def test_either_r_can_come_from_standard_input(tmp_path):
    file = tmp_path / "R.json"
    file.write_text(resource_set())
    piped = resource_set("1-2", "n[1-2]")

    assert answer("ranks", "-", stdin=answer("diff", file, "-", stdin=piped)) == "0\n"
    assert answer("ranks", "-", stdin=answer("diff", "-", file, stdin=piped)) == "2\n"
    assert "only one R" in refusal("union", "-", "-", stdin=piped, status=2)


def test_omitted_ranks_mean_all_and_empty_ranks_mean_none():
    def ranks_after(*arguments):
        return answer("ranks", "-", stdin=answer(*arguments, stdin=resource_set()))

    assert ranks_after("copy-ranks", "-") == ranks_after("remove-ranks", "-", "") == "0-1\n"
    assert ranks_after("remove-ranks", "-") == ranks_after("copy-ranks", "-", "") == "\n"


def test_arguments_are_literal():
    assert answer("hostlist-expand", "[1,2]") == "1\n2\n"
    assert answer("hostlist-encode", "-a1", "-a2", "rv1", "++", "--") == "-a[1-2],rv1,++,--\n"


def test_a_file_from_windows_reads_the_same():
    text = json.dumps(json.loads(resource_set()), indent=2).replace("\n", "\r\n")
    assert answer("dumps", "-", stdin=text.encode("utf-8-sig")) == "rank[0-1]/core[0-3],gpu0\n"
    assert "save it as UTF-8" in refusal("dumps", "-", stdin=text.encode("utf-16"))


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        (["idset", "1,x"], "", "character 3"),
        (["idset", "-1"], "", "character 1"),
        (["idset", "4294967296"], "", "4294967296"),
        (["hostlist-encode", "[1]"], "", "[1]"),
        (["dumps", "missing.json"], "", "missing.json: No such file"),
        (["dumps", "."], "", "Is a directory"),
        (["dumps", "-"], "", "standard input: it is empty"),
        (["dumps", "-"], "{", "standard input: invalid JSON"),
        (["dumps", "-"], resource_set() * 2, "invalid JSON"),
        (["dumps", "-"], resource_set() + "\0junk", "invalid JSON"),
        (["dumps", "-"], resource_set(hosts="n0"), "1 names for 2"),
        (["copy-constraint", "-", "a100"], resource_set(), "the constraint: invalid JSON"),
        (["set-property", "-", b"\xff"], resource_set(), "UTF-8"),
        (["hostlist-expand", "n[0-99999999999]"], "", "0-99999999999"),
        (["hostlist-expand", ",".join(["n[1-1048576]"] * 1000)], "", "limit"),
        (["hostlist-expand", "n" * 10_000 + "[1-1048576]"], "", "limit"),
        (["nnodes", "-"], resource_set(ALL_IDS), "more than 262144 ranks"),
        (["nnodes", "-"], "[" * 1_000_000, "nested"),
        (["nnodes", "/dev/zero"], "", "larger than 16 MiB"),
        (["copy-constraint", "-", '{"not":[' * 100 + "{}" + "]}" * 100], resource_set(), "deep"),
        (["copy-constraint", "-", '{"not":[' * 10_000], resource_set(), "deep"),
    ],
    ids=lambda value: str(value)[:24].replace("\0", ""),
)
def test_bad_and_oversized_input_is_refused_with_its_cause(arguments, stdin, cause):
    assert cause in refusal(*arguments, stdin=stdin)


def test_vast_sets_are_handled_without_expanding_them():
    vast = resource_set(core=ALL_IDS)
    assert answer("idset", f"[{ALL_IDS}]") == f"{ALL_IDS}\n"
    assert answer("count", "-", "core", stdin=vast) == f"{2 << 31}\n"
    assert answer("nnodes", "-", stdin=answer("remove-ranks", "-", ALL_IDS, stdin=vast)) == "0\n"
    constraint = json.dumps({"hostlist": ["n[1-1048576]"] * 1000})
    matching = answer("copy-constraint", "-", constraint, stdin=vast)
    assert answer("nodelist", "-", stdin=matching) == "n1\n"


def test_a_wrong_command_line_says_what_is_expected():
    assert "OP ARG" in refusal(status=2)
    assert 'no operation "unite"' in refusal("unite", status=2)
    assert "rv1 union R R" in refusal("union", "a.json", status=2)
    assert "rv1 idset IDSET" in refusal("idset", "1", "2", status=2)
    assert "set-property R NAME [RANKS]" in answer("--help")
    assert answer("union", "--help") == answer("--help")


@pytest.mark.parametrize(("arguments", "cause"), [([], "subcommand"), (["rv2"], "rv2")])
def test_a_missing_or_unknown_subcommand_is_refused(arguments, cause):
    done = subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert cause in done.stderr


def test_output_that_cannot_be_written_is_a_failure():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([PROGRAM, "rv1", "idset", "1"], stdout=full, check=False)
    assert done.returncode == 1

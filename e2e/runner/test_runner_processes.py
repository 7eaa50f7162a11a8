"""The command runs as it would alone, at most once, and leaves no process behind."""

import os
import signal
import subprocess

import pytest

from harness.processes import processes_with
from harness.runner import RUNNER, WRITE, Attempt
from harness.waiting import PATIENCE_SECONDS, eventually

UNTIL_SIGNALLED = "echo ready; sleep 120 & wait"


def test_arguments_arrive_unchanged(attempt):
    words = ["", "two words", "--", "--help", "$HOME", "*", "line\nbreak", "Zürich"]

    assert attempt.execute("printf", r"%s\0", *words).stdout.split("\0")[:-1] == words


def test_the_environment_gains_only_the_paths(attempt):
    given = {"PATH": os.environ["PATH"], "EMPTY": "", "ODD": "a=b\nc"}

    printed = attempt.execute("env", "-0", env=given).stdout

    assert dict(each.split("=", 1) for each in printed.split("\0")[:-1]) == {
        **given,
        "TASKWORKER_INPUT": str(attempt.folder.parent / "input"),
        "TASKWORKER_OUTPUT": str(attempt.folder / "output"),
        "TASKWORKER_CHECKPOINT": str(attempt.checkpoint),
    }


@pytest.mark.parametrize(
    "probe",
    [
        ["pwd"],
        ["cat"],
        ["ls", "/proc/self/fd"],
        ["grep", "-E", "^(Sig[BI]|Umask)", "/proc/self/status"],
    ],
    ids=["folder", "standard input", "descriptors", "signals and umask"],
)
def test_the_command_inherits_what_it_would_alone(attempt, tmp_path, probe):
    setting = {"cwd": tmp_path, "input": "typed", "umask": 0o027}
    alone = subprocess.check_output(probe, text=True, **setting)

    assert attempt.execute(*probe, **setting).stdout == alone != ""


@pytest.mark.parametrize(
    ("ending", "code"), [("exit 1", 1), ("exit 255", 255), ("kill -9 $$", 137)]
)
def test_a_failure_keeps_its_exit_code_and_stages_nothing(attempt, ending, code):
    assert attempt.run(f"{WRITE}; {ending}").returncode == code
    assert attempt.report is None
    assert not list(attempt.folder.iterdir())


@pytest.mark.parametrize(("program", "code"), [("no-such-program", 127), ("/dev/null", 126)])
def test_a_command_that_cannot_start(attempt, program, code):
    ended = attempt.execute(program)

    assert ended.returncode == code
    assert f"cannot run {program}" in ended.stderr


@pytest.mark.parametrize(
    "wrong", [{"task": ".."}, {"task": 'a"b'}, {"number": 0}, {"owner": "../elsewhere"}], ids=str
)
def test_a_wrong_name_runs_nothing(volume, wrong):
    ended = Attempt(volume, **wrong).run("echo ran")

    assert (ended.returncode, ended.stdout) == (125, "")
    assert not list(volume.iterdir())


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "USR1", "WINCH"])
def test_signals_reach_the_command(attempt, name):
    with attempt.start(f"trap 'exit 42' {name}; {UNTIL_SIGNALLED}") as runner:
        runner.send_signal(signal.Signals[f"SIG{name}"])

        assert runner.wait(PATIENCE_SECONDS) == 42


@pytest.mark.parametrize(("name", "error"), [("TERM", "Interrupted"), ("USR1", None)])
def test_exit_0_counts_unless_the_command_was_asked_to_stop(attempt, name, error):
    with attempt.start(f"trap 'exit 0' {name}; {WRITE}; {UNTIL_SIGNALLED}") as runner:
        runner.send_signal(signal.Signals[f"SIG{name}"])

        assert runner.wait(PATIENCE_SECONDS) == 0
    assert attempt.error == error
    assert attempt.manifest == (None if error else attempt.manifest_for(b"weights"))


def test_the_whole_tree_ends_before_the_output_is_hashed(attempt, tmp_path):
    marker = f"tree:{tmp_path}"
    script = """
        export writer='trap "" TERM HUP
          for i in $(seq 6000); do echo more >>"$TASKWORKER_OUTPUT"; sleep 0.01; done'
        sh -c "$writer" "$0" child &
        setsid sh -c "$writer" "$0" new-session &
        ( (setsid sh -c "$writer" "$0" double-fork &) & )
        setsid sh -c 'setsid sh -c "$writer" "$0" grandchild & wait' "$0" parent &
        until [ -s "$TASKWORKER_OUTPUT" ]; do sleep 0.01; done
        echo ready; read -r go
    """
    kinds = {"child", "new-session", "double-fork", "parent", "grandchild"}
    with attempt.start(script, marker) as runner:
        eventually(
            lambda: kinds <= {word for each in processes_with(marker).values() for word in each},
            "every kind of descendant",
        )

        runner.communicate("\n", PATIENCE_SECONDS)

    assert not processes_with(marker)
    assert attempt.report == attempt.manifest_for((attempt.folder / "output").read_bytes())


def test_orphans_are_reaped_while_the_command_runs(attempt):
    with attempt.start("(sleep 120 & echo ready; echo $!); read -r go") as runner:
        orphan = int(runner.stdout.readline())

        def parent():
            with open(f"/proc/{orphan}/stat") as stat:
                return int(stat.read().split()[3])

        eventually(lambda: parent() == runner.pid, "the runner to adopt it")
        os.kill(orphan, signal.SIGKILL)

        eventually(lambda: not os.path.exists(f"/proc/{orphan}"), "the zombie to go")
        assert runner.poll() is None


def test_the_command_dies_with_the_runner(attempt, tmp_path):
    marker = f"command:{tmp_path}"
    with attempt.start("echo ready; read -r go", marker) as runner:
        runner.kill()

        eventually(lambda: not processes_with(marker), "the command to end")
    assert attempt.manifest is None


def test_an_attempt_that_has_begun_is_not_run_again(attempt):
    with attempt.start(f"{WRITE}; echo ready; read -r go") as first:
        second = attempt.run("echo ran")

        assert (second.returncode, second.stdout, attempt.error) == (125, "", "AlreadyRan")
        first.communicate("\n", PATIENCE_SECONDS)
    assert attempt.report == attempt.manifest_for(b"weights")


def test_a_failed_attempt_is_not_run_again_but_the_next_is(attempt, volume):
    attempt.run("exit 1")

    assert attempt.run("echo ran").stdout == ""
    assert Attempt(volume, number=2).run("echo ran").stdout == "ran\n"


def test_a_committed_attempt_reports_its_result_again(attempt):
    attempt.run(WRITE)
    attempt.report_file.unlink()

    again = attempt.run('echo ran; printf other >"$TASKWORKER_OUTPUT"')

    assert (again.returncode, again.stdout) == (0, "")
    assert attempt.report == attempt.manifest_for(b"weights")
    assert (attempt.folder / "output").read_bytes() == b"weights"


def test_it_installs_a_copy_that_needs_no_library(tmp_path):
    copy = tmp_path / "copy"

    subprocess.run([RUNNER, "--install", copy], check=True, umask=0o077)

    assert copy.read_bytes() == RUNNER.read_bytes()
    assert copy.stat().st_mode & 0o777 == 0o755
    headers = subprocess.check_output(["readelf", "--segments", "--dynamic", copy], text=True)
    assert "LOAD" in headers
    assert "INTERP" not in headers
    assert "NEEDED" not in headers

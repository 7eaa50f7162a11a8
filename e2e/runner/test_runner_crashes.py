"""strace kills the runner, or fails its call, at each system call that it makes."""

import collections
import re
import shutil

import pytest

from harness.runner import WRITE, Attempt

SHOW = 'cd "$TASKWORKER_STATE_IN"; read -r a <a; read -r b <deep/b; echo $a $b'
# Their number depends on timing, or failing them says nothing of the volume.
NOT_OF_THE_VOLUME = ("execve", "exit_group", "rt_sigtimedwait", "wait4")
CAN_FAIL = re.compile("open|read|write|sync|rename|mkdir|unlink|rmdir|stat|dents|chmod|send|copy")


def work(version):
    return (
        f'echo ran; {WRITE}; mkdir -p "$TASKWORKER_STATE_OUT/deep"; cd "$TASKWORKER_STATE_OUT"; '
        f"echo {version} >a; echo {version} >deep/b"
    )


@pytest.fixture
def fresh_attempt(volume, tmp_path):
    """Makes an attempt on a copy of a volume with a state to remove and one to start from."""
    Attempt(volume, "oldest", owner="key").run(work("oldest"))
    Attempt(volume, "old", owner="key").run(work("old"))

    def fresh_attempt():
        attempt = Attempt(tmp_path / "copy", owner="key")
        shutil.rmtree(attempt.volume, ignore_errors=True)
        shutil.copytree(volume, attempt.volume)
        attempt.report_file.unlink(missing_ok=True)
        return attempt

    return fresh_attempt


@pytest.fixture
def trace(fresh_attempt, tmp_path):
    """The system calls of an undisturbed run, with the paths of their descriptors."""
    fresh_attempt().run(work("new"), under=["strace", "-y", "-o", tmp_path / "trace"])
    return calls_in(tmp_path / "trace")


def calls_in(trace):
    return [line for line in trace.read_text().splitlines() if line[0].islower()]


def numbered(trace):
    seen = collections.Counter()
    for line in trace:
        name = line.partition("(")[0]
        seen[name] += 1
        if name not in NOT_OF_THE_VOLUME:
            yield name, seen[name], line


def under_fault(name, number, fault):
    injection = f"--inject={name}:{fault}:when={number}"
    return ["strace", "-o", "/dev/null", f"--trace={name}", injection]


def check_aftermath(attempt, first, where):
    """Returns whether there is a manifest, and the state that the next task starts from."""
    manifest = attempt.manifest
    if manifest:
        assert manifest == attempt.manifest_for(b"weights"), where
        assert (attempt.folder / "output").read_bytes() == b"weights", where
    if attempt.report and not attempt.error:
        assert attempt.report == manifest, where

    if first.stdout:
        again = attempt.run(work("again"))
        assert again.stdout == "", where
        assert again.returncode == (0 if manifest else 125), where
    state = Attempt(attempt.volume, "next", owner="key").run(SHOW).stdout.strip()
    assert state in (["new new"] if manifest else ["old old", "new new"]), where
    return bool(manifest), state


def test_a_kill_at_any_call_leaves_no_half_result(fresh_attempt, trace):
    outcomes = set()
    for name, number, line in numbered(trace):
        attempt = fresh_attempt()

        killed = attempt.run(work("new"), under=under_fault(name, number, "signal=KILL"))

        assert killed.returncode == -9, line
        outcomes.add(check_aftermath(attempt, killed, line))
    # In the second the task has failed, and the controller names it to the next.
    assert outcomes == {(False, "old old"), (False, "new new"), (True, "new new")}


def test_an_error_at_any_call_leaves_no_half_result(fresh_attempt, trace):
    errors = set()
    for name, number, line in numbered(trace):
        if not CAN_FAIL.search(name):
            continue
        attempt = fresh_attempt()

        ended = attempt.run(work("new"), under=under_fault(name, number, "error=EIO"))

        error = attempt.error
        errors.add(error)
        assert ended.returncode in (0, 125), line
        assert error or name != "fsync" or "checkpoint is not synced" in ended.stderr, line
        aftermath = check_aftermath(attempt, ended, line)
        assert not error or aftermath == (False, "old old"), line
    assert errors == {None, "VolumeError"}


@pytest.mark.parametrize("fault", ["signal=KILL", "error=EIO"])
def test_a_fault_while_a_checkpoint_passes_on_loses_no_commit(tmp_path, fault):
    def second_attempt():
        volume = tmp_path / "own"
        shutil.rmtree(volume, ignore_errors=True)
        volume.mkdir()
        Attempt(volume).run('cd "$TASKWORKER_CHECKPOINT"; mkdir a.tmp; touch model a.tmp/a ../b')
        return Attempt(volume, number=2)

    second_attempt().run("true", under=["strace", "-y", "-o", tmp_path / "trace"])
    calls = numbered(calls_in(tmp_path / "trace"))
    calls = [call for call in calls if ".checkpoint" in call[2]]
    assert any(name.startswith("rename") for name, _, _ in calls)
    for name, number, line in calls:
        attempt = second_attempt()

        attempt.run("true", under=under_fault(name, number, fault))

        third = Attempt(attempt.volume, number=3).run('ls "$TASKWORKER_CHECKPOINT"')
        assert third.stdout == "model\n", line


def test_a_volume_that_cannot_rename_is_named_before_the_command_runs(fresh_attempt):
    attempt = fresh_attempt()

    ended = attempt.run(work("new"), under=under_fault("/^rename", "1+", "error=EOPNOTSUPP"))

    assert (attempt.error, ended.stdout) == ("VolumeUnsupported", "")


def test_everything_is_synced_before_what_vouches_for_it(trace):
    """A kill loses no cached write, so only the order shows what a power cut would leave."""
    steps = []
    for line in trace:
        if found := re.match(r'(fsync|rename).*/([^/>"]+)[>"]\) += 0', line):
            steps.append(" ".join(found.groups()))
    commit = steps[steps.index("fsync output") :]

    assert sorted(commit[1:5]) == ["fsync a", "fsync b", "fsync deep", "fsync state"]
    assert commit[5:] == [
        *("fsync committed.draft", "rename committed", "fsync 3-task"),
        *("fsync manifest.json.draft", "rename manifest.json", "fsync task-1"),
    ]
    assert {"fsync task", "fsync key"} <= set(steps[: -len(commit)])

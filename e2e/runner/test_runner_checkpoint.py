"""The last commit passes to the task's next attempt, and no draft does."""

import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.runner import WRITE, Attempt
from harness.waiting import PATIENCE_SECONDS, eventually
from taskworker import Staging

ENTER = 'cd "$TASKWORKER_CHECKPOINT"'
SHOW = f"{ENTER}; grep -r . . | sort"
PAUSE = "echo ready; read -r go"


def commit(text, name="model"):
    path = f'"$TASKWORKER_CHECKPOINT/{name}"'
    return f"echo {text} >{path}.tmp; mv {path}.tmp {path}"


def offered(volume, number, **options):
    ended = Attempt(volume, number=number, **options).run(SHOW)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout.split()


@pytest.mark.parametrize("ending", [WRITE, "exit 1", "kill -9 $$", "kill -9 $PPID"])
def test_the_last_commit_passes_on_however_the_attempt_ends(attempt, volume, ending):
    half = f"{ENTER}; echo half >model.tmp"

    attempt.run(f"{commit('first')}; {commit('last')}; {half}; {ending}")

    # Some attempts never start. 10 also sorts before 9 as text.
    assert [offered(volume, number) for number in (9, 10, 11)] == [["./model:last"]] * 3
    assert len(list(volume.rglob("model*"))) == 1


def test_a_commit_on_sigterm_passes_on(attempt, volume):
    script = f"trap '{commit('saved')}; exit 143' TERM; echo ready; sleep 120 & wait"
    with attempt.start(script) as runner:
        runner.terminate()

        assert runner.wait(PATIENCE_SECONDS) == 143
    assert offered(volume, 2) == ["./model:saved"]


def test_it_is_the_tasks_own(attempt, volume):
    attempt.run(commit("own"))

    assert offered(volume, 2, uid="successor") == offered(volume, 2, task="other") == []


def test_drafts_go_and_all_else_stays(attempt, volume):
    drafts = "step.tmp/a rank/a.tmp tmpk3_x9q2z $(mktemp -p .) ../files.new ../beside/a"
    folders = "mkdir step.tmp rank ../beside"
    kept = "rank/tmpl a.tmpl"
    attempt.run(f"{ENTER}; {folders}; echo 1 | tee {drafts} {kept}; chmod 500 step.tmp")

    assert offered(volume, 2) == ["./a.tmpl:1", "./rank/tmpl:1"]
    outer = Attempt(volume, number=2).checkpoint.parent
    assert sorted(each.name for each in outer.rglob("*")) == ["a.tmpl", "files", "rank", "tmpl"]


def test_an_attempt_wrongly_attested_dead_cannot_replace_its_retrys(attempt, volume):
    again = f'mkdir -p "$TASKWORKER_CHECKPOINT"; {commit("later")}'
    with attempt.start(f"{commit('early')}; {PAUSE}; {commit('late')}; {again}") as late:
        assert offered(volume, 2) == ["./model:early"]

        late.communicate("\n", PATIENCE_SECONDS)

    assert offered(volume, 3) == ["./model:early"]


def test_members_that_start_together_share_it(attempt, volume):
    drafts = "for i in $(seq 100); do mkdir -p $i.tmp/deep; echo half >$i.tmp/deep/a; done"
    attempt.run(f"{commit('old')}; {ENTER}; {drafts}")

    def run(member):
        script = f"{ENTER}; cat model; {commit('new', member)}"
        return Attempt(volume, number=2, member=member).run(script).stdout

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(4))) == ["old\n"] * 4

    assert offered(volume, 3) == [*(f"./{member}:new" for member in range(4)), "./model:old"]


def test_a_late_member_leaves_the_drafts_of_the_others(attempt, volume):
    attempt.run(commit("old"))
    script = f"{ENTER}; echo new >model.tmp; {PAUSE}; mv model.tmp model"
    with Attempt(volume, number=2, member=1).start(script) as early:
        Attempt(volume, number=2).run("true")

        early.communicate("\n", PATIENCE_SECONDS)

    assert offered(volume, 3) == ["./model:new"]


@pytest.mark.parametrize(
    ("place", "left"), [("link.tmp", []), ("link", ["link"]), ("", []), ("..", [])]
)
def test_a_link_is_never_followed(attempt, volume, tmp_path, place, left):
    outside = tmp_path / "outside"
    (outside / "files").mkdir(parents=True)
    for name in "a.tmp", "files/a.tmp", "private":
        (outside / name).touch(0o600)

    def look():
        return {each: each.stat().st_mode for each in outside.rglob("*")}

    before, link = look(), (attempt.checkpoint / place).resolve()

    attempt.run(f"rm -rf {link}; ln -s {outside} {link}")

    assert Attempt(volume, number=2).run(f"{ENTER}; ls").stdout.split() == left
    assert look() == before


def test_each_commit_is_synced_while_the_command_runs(attempt, tmp_path):
    trace = tmp_path / "trace"
    script = f"{ENTER}; {PAUSE}; {commit(1)}; read -r go; mkdir deep; read -r go; "
    under = ["strace", "-f", "-y", "--trace=fsync", "-o", trace]

    def await_sync(*ends):
        in_order = ".*".join(f"/{end}>" for end in ends)
        eventually(lambda: re.search(in_order, trace.read_text(), re.DOTALL), in_order)

    with attempt.start(f"{script}{commit(2, 'deep/shard')}; read -r go", under=under) as runner:
        for synced in ("model", "files"), ("deep",), ("shard", "deep"):
            print(file=runner.stdin, flush=True)
            await_sync(*synced)

        runner.communicate("\n", PATIENCE_SECONDS)


def test_a_sync_that_hangs_holds_up_no_signal(attempt):
    script = "trap 'exit 42' TERM; echo ready; echo $$; sleep 120 & wait"
    with attempt.start(script) as runner:
        children = Path(f"/proc/{runner.pid}/task/{runner.pid}/children").read_text().split()
        [syncer] = set(children) - {runner.stdout.readline().strip()}
        os.kill(int(syncer), signal.SIGSTOP)

        runner.terminate()

        assert runner.wait(PATIENCE_SECONDS) == 42


def test_with_no_inotify_it_is_synced_at_the_end(attempt, tmp_path):
    trace = tmp_path / "trace"
    under = ["strace", "-f", "-y", "-o", trace, "--inject=inotify_init1:error=EMFILE"]

    attempt.run(f"{commit(1)}; exit 1", under=under)

    assert re.search(r"fsync\(.*/model>", trace.read_text())


def test_the_client_removes_it_with_the_tasks_files(attempt, volume):
    attempt.run(f"{commit(1)}; {WRITE}")

    Staging("results", volume).remove_task(attempt.task, attempt.uid)

    assert not list(volume.glob("*/tasks/*"))

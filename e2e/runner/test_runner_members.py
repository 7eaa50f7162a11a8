"""A gang's members other than 0 run at most once, read what member 0 reads, and keep nothing."""

import pytest

from harness.runner import WRITE, Attempt

SHOW = 'cat "$TASKWORKER_STATE_IN"'


def save(text):
    return f'{WRITE}; printf {text} >"$TASKWORKER_STATE_OUT"'


def test_each_member_runs_once_and_needs_no_output(volume):
    members = [Attempt(volume, member=number) for number in (1, 2)]

    runs = [member.run("printf ran") for member in members * 2]

    assert [(run.returncode, run.stdout) for run in runs] == [(0, "ran")] * 2 + [(0, "")] * 2
    assert [member.report for member in members] == [None, None]


def test_a_member_that_failed_does_not_run_again(volume):
    member = Attempt(volume, member=1)
    assert member.run("exit 3").returncode == 3

    again = member.run("printf ran")

    assert (again.returncode, again.stdout, member.error) == (125, "", "AlreadyRan")


@pytest.mark.parametrize(("ending", "left"), [("true", ["done"]), ("false", [])])
def test_a_member_has_its_own_copy_of_the_state_and_leaves_nothing(volume, ending, left):
    Attempt(volume, "first", owner="key").run(save("good"))
    member = Attempt(volume, owner="key", member=1)

    run = member.run(f'{SHOW}; printf spoilt >"$TASKWORKER_STATE_IN"; {save("own")}; {ending}')

    assert run.stdout == "good"
    assert [each.name for each in member.folder.iterdir()] == left
    assert Attempt(volume, "next", owner="key").run(SHOW).stdout == "good"


def test_a_late_member_starts_from_the_state_that_member_0_had(volume):
    Attempt(volume, "first", owner="key").run(save("good"))
    Attempt(volume, "failed", owner="key").run(save("bad"))
    early, first, late = (
        Attempt(volume, owner="key", failed=["failed"], member=number) for number in (1, 0, 2)
    )

    seen = [each.run(f"{SHOW}; {save('new')}").stdout for each in (early, first, late)]

    assert seen == ["good"] * 3
    assert first.report == first.manifest_for(b"weights")


def test_a_member_that_is_no_number_is_refused(volume):
    run = Attempt(volume, member=-1).run("printf ran")

    assert (run.returncode, run.stdout) == (125, "")
    assert "--member needs a number" in run.stderr

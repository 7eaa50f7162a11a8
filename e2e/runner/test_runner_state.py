"""An owner's next task starts from the state of the last one that succeeded."""

import pytest

from harness.runner import WRITE, Attempt
from harness.waiting import PATIENCE_SECONDS

SHOW = 'cat "$TASKWORKER_STATE_IN" 2>/dev/null || printf none'


def save(text):
    return f'printf {text} >"$TASKWORKER_STATE_OUT"'


@pytest.fixture
def run(volume):
    def run(task, script, owner="key", **options):
        return Attempt(volume, task, owner=owner, **options).run(f"{WRITE}; {script}").stdout

    return run


def test_state_passes_on_within_an_owner_and_old_copies_go(run, volume):
    assert run("t0", f"{SHOW}; {save(0)}") == "none"
    # Past 10, where text and numbers sort differently.
    for number in range(1, 12):
        assert run(f"t{number}", f"{SHOW}; {save(number)}") == str(number - 1)

    assert run("stranger", SHOW, owner="other") == "none"
    owner = volume / "taskworker-v1/owners/key"
    assert sorted(str(each.relative_to(owner)) for each in owner.glob("*/*")) == [
        "11-t10/committed",
        "11-t10/state",
        "12-t11/committed",
        "12-t11/state",
    ]


def test_a_task_that_writes_no_state_keeps_the_last(run):
    run("first", save("kept"))

    assert [run(task, SHOW) for task in ("second", "third", "fourth")] == ["kept"] * 3


def test_a_folder_passes_on_with_its_own_links_and_can_be_edited_in_place(run):
    run(
        "first",
        'mkdir -p "$TASKWORKER_STATE_OUT/step-1"; cd "$TASKWORKER_STATE_OUT"; '
        "echo a >step-1/log; ln -s step-1 latest",
    )
    run(
        "second",
        'mv "$TASKWORKER_STATE_IN" "$TASKWORKER_STATE_OUT"; '
        'echo b >>"$TASKWORKER_STATE_OUT/latest/log"',
    )

    assert (
        run("third", 'cd "$TASKWORKER_STATE_IN"; readlink latest; cat latest/log')
        == "step-1\na\nb\n"
    )


@pytest.mark.parametrize(
    "ending",
    ["exit 1", 'rm "$TASKWORKER_OUTPUT"', "kill -9 $PPID"],
    ids=["exit", "no output", "kill"],
)
def test_a_failed_attempt_cannot_damage_the_state(run, ending):
    run("first", save("good"))

    run("second", f'printf bad >"$TASKWORKER_STATE_IN"; {save("bad")}; {ending}')

    assert run("third", SHOW) == "good"


def test_what_committed_and_still_failed_is_left_out_for_good(run):
    run("first", save("good"))
    run("cancelled", save("bad"))

    assert run("third", SHOW, failed=["unrelated", "cancelled"]) == "good"
    assert run("fourth", SHOW) == "good"


def test_a_retry_does_not_start_from_its_own_earlier_attempt(run):
    run("first", save("good"))
    run("second", save("unreported"))

    assert run("second", SHOW, number=2) == "good"


@pytest.mark.parametrize(("retry", "passed_on"), [(save("retry"), "retry"), (":", "first")])
def test_an_attempt_wrongly_attested_dead_cannot_commit_after_its_retry(
    run, volume, retry, passed_on
):
    run("first", save("first"))
    late = Attempt(volume, "second", owner="key")
    finish = f'mkdir -p "${{TASKWORKER_STATE_OUT%/*}}"; {save("late")}; {WRITE}'
    with late.start(f"echo ready; read -r go; {finish}") as process:
        run("second", retry, number=2)

        process.communicate("\n", PATIENCE_SECONDS)

    assert run("third", SHOW) == passed_on


def test_an_attempt_that_starts_after_its_retry_does_not_run(run):
    run("task", save("retry"), number=10)

    assert run("task", f"printf ran; {save('late')}", number=9) == ""

    assert run("next", SHOW) == "retry"


@pytest.mark.parametrize(
    "script",
    [
        'ln -s previous "$TASKWORKER_STATE_OUT"',
        'mkdir "$TASKWORKER_STATE_OUT"; ln -s "$TASKWORKER_OUTPUT" "$TASKWORKER_STATE_OUT/link"',
        'mkdir -p "$TASKWORKER_STATE_OUT/a"; ln -s ../../previous "$TASKWORKER_STATE_OUT/a/link"',
        'mkdir "$TASKWORKER_STATE_OUT"; mkfifo "$TASKWORKER_STATE_OUT/pipe"',
    ],
    ids=["a link itself", "absolute link", "link upwards", "special file"],
)
def test_state_that_is_not_self_contained_stages_nothing(run, volume, script):
    run("first", save("good"))
    attempt = Attempt(volume, "second", owner="key")

    attempt.run(f"{WRITE}; {script}")

    assert (attempt.error, attempt.manifest) == ("InvalidState", None)
    assert run("third", SHOW) == "good"


def test_a_linked_generation_is_neither_read_nor_removed(run, volume, tmp_path):
    run("first", save("good"))
    for name in "state", "committed":
        (tmp_path / name).write_text("foreign")
    (volume / "taskworker-v1/owners/key/9-link").symlink_to(tmp_path)

    assert run("second", SHOW) == "good"
    assert (tmp_path / "committed").exists()

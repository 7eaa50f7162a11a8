"""What the state holds, and when it passes on."""

import numpy as np
import pytest
from lifetimes import Failed
from scripts import looping, whole


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("when", ["before send", "after the loop"])
def test_a_retry_gives_the_same_weights(site, tmp_path, when):
    fault = tmp_path / "fault"
    script = f"""
        optimizer = sgd(model, momentum=0.9)
        def fail(when): assert when != {when!r} or not os.path.exists({str(fault)!r})
        while flare.is_running():
            load(model, flare.receive())
            fit(model, optimizer, DataLoader(data, 8, shuffle=True))
            open("rounds", "a").write("x")
            fail("before send")
            send(model, open("rounds").read())
        fail("after the loop")
    """
    running = site(whole(script))
    sent = [running.task(0)]
    before = contents(running.state)

    fault.touch()
    with pytest.raises(Failed):
        running.task(1)
    fault.unlink()

    assert contents(running.state) == before
    assert [*sent, running.task(1), running.task(2)] == running.resident(("train",) * 3)


def test_data_and_spent_variables_are_left_out(site):
    case = """
        big, names, optimizer = torch.ones(2_000_000), [str(n) for n in range(200_000)], sgd(model)
        big.numpy().tofile("download")
        ---
        spent = torch.rand(2_000_000)
        fit(model, optimizer, loader)
        seen = big[0], names[0], spent[0]
    """
    running = site(looping(case))

    assert running.in_tasks(("train",) * 2) == running.resident(("train",) * 2)
    assert sum(map(len, contents(running.state).values())) < 100_000


def test_a_script_that_keeps_its_own_state_gets_nothing_of_ours(site):
    case = """
        given, out = os.environ["TASKWORKER_STATE_IN"], os.environ["TASKWORKER_STATE_OUT"]
        total, forgotten = np.fromfile(given), 0
        ---
        total, forgotten = total + 1, forgotten + 1
        total.tofile(out)
        seen = int(total[0]), forgotten
    """
    running = site(looping(case))
    np.array([5.0]).tofile(running.state)

    assert [running.task(n)[0]["seen"] for n in range(2)] == [[["6", "1"]], [["7", "1"]]]
    assert np.fromfile(running.state) == [7]


def test_its_first_task_leaves_the_state_to_such_a_script(site):
    script = """
        while flare.is_running():
            flare.receive(), send(model)
        open(os.environ["TASKWORKER_STATE_OUT"], "w").write("mine")
    """
    running = site(whole(script))
    running.task(0)

    assert running.state.read_text() == "mine"


def test_a_script_with_no_loop_finds_its_files(site):
    running = site(
        whole("flare.receive(); open('n', 'a').write('x'); send(model, open('n').read())")
    )

    assert [sent[0]["seen"] for sent in running.in_tasks()][2] == ["'xxx'"]


def test_carrying_makes_no_copy_of_a_model(site):
    case = """
        import resource
        def peak(): return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10
        weights, momentum = torch.ones(64 << 20, dtype=torch.uint8), None
        before = peak()
        ---
        momentum = np.ones(64 << 20, "u1") if momentum is None else momentum
        weights += 1
        seen = int(weights[-1])
    """
    script = looping(case) + "assert peak() - before < 96 << 20, peak() - before\n"

    assert [sent[0]["seen"] for sent in site(script).in_tasks(("train",) * 2)] == [["2"], ["3"]]


def test_a_file_that_outlasts_the_task_is_not_overwritten(site, tmp_path):
    shared = tmp_path / "shared.log"
    running = site(looping(f"log = open({str(shared)!r}, 'a')\n---\nprint('mine', file=log)"))

    running.task(0)
    shared.write_text(shared.read_text() + "another's\n")
    running.task(1)

    assert shared.read_text() == "mine\nanother's\nmine\n"

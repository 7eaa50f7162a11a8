"""Every member of a gang reads, and member 0 alone is kept."""

import hashlib

from harness.runner import WRITE, Attempt
from harness.waiting import eventually

ROUND = """
seen="$PET_NODE_RANK read $(cat "$TASKWORKER_INPUT")"
echo "$seen after [$(cat "$TASKWORKER_STATE_IN" 2>/dev/null)]"
printf %s "$seen" | tee "$TASKWORKER_STATE_OUT" >"$TASKWORKER_OUTPUT"
[ "$seen" != "1 read poison" ] || { await_release; exit 1; }
"""


def test_member_0_stages_and_a_failed_peer_keeps_its_state_from_passing_on(
    namespace, operator, volume
):
    def submit(name):
        folder = volume / "taskworker-v1/tasks" / name
        folder.mkdir(parents=True)
        (folder / "input").write_text(name)
        return namespace.submit(name, ROUND, nodes=2, owner="job", staging={"claimName": "results"})

    key = hashlib.sha256(b"job").hexdigest()[:32]
    Attempt(volume, "before", owner=key).run(f'{WRITE}; printf good >"$TASKWORKER_STATE_OUT"')
    poison, last = submit("poison"), submit("last")

    eventually(lambda: any("evidence" in each for each in poison.attempts), "member 0 to settle")
    poison.release()
    assert "result" not in poison.wait_for("Failed")
    assert poison.conditions["Staged"] == "False"

    result = last.wait_for("Succeeded")["result"]
    assert (volume / result["path"]).read_text() == "0 read last"
    assert [last.output_of(each) for each in last.members] == [
        f"{rank} read last after [good]\n" for rank in (0, 1)
    ]
    after = Attempt(volume, "after", owner=key).run('cat "$TASKWORKER_STATE_IN"')
    assert after.stdout == "0 read last"
    peer = volume / f"taskworker-v1/tasks/last/{last.uid}-1-1"
    assert [each.name for each in peer.iterdir()] == ["done"]

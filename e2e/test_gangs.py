"""A task on both real nodes. Its members know only what torchrun would be told."""

from harness import faults
from harness.fences import wait_for_reason
from harness.grants import expand_idset
from harness.waiting import eventually

# Member 0 reads before it answers, because nc gives up its input once the other side has closed.
ALL_REDUCE = """
mine=$RANDOM
if [ "$PET_NODE_RANK" = 0 ]; then
  add='read -r theirs; echo $(($0 + theirs)) >&9; echo $(($0 + theirs))'
  sum=$(nc -l -p "$PET_MASTER_PORT" -e sh -c "$add" "$mine" 9>&1)
else
  until sum=$(echo "$mine" | nc "$PET_MASTER_ADDR" "$PET_MASTER_PORT" 2>/dev/null); do
    sleep 0.1
  done
fi
echo "$PET_NODE_RANK $PET_NNODES $PET_NPROC_PER_NODE $PET_MASTER_ADDR $mine $sum"
await_release
"""


def assert_reduced(task, members):
    lines = [eventually(lambda m=each: task.output_of(m), "a sum").split() for each in members]
    address = task.api.get(task.pod_path(members[0]))["status"]["podIP"]
    total = str(sum(int(line[4]) for line in lines))
    assert [line[:4] for line in lines] == [[rank, "2", "2", address] for rank in "01"]
    assert [line[5] for line in lines] == [total, total]


def test_members_reduce_and_a_killed_one_brings_a_retry_of_all(cluster, namespace, controller):
    # The survivor outlives SIGTERM, so a retry that did not wait for it would overlap it.
    script = f"trap '' TERM; {ALL_REDUCE}"
    grace = {"terminationGracePeriodSeconds": 2}
    task = namespace.submit("task", script, nodes=2, gpus=2, retries=1, pod=grace)

    first = task.wait_for_members()
    assert_reduced(task, first)
    assert {run.node for run in task.runs} == {"n1", "n2"}
    execution = task.status["allocation"]["R"]["execution"]
    [ranks] = execution["R_lite"]
    assert ranks["children"]["gpu"] == "0-1"
    assert expand_idset(ranks["rank"]) == {each["rank"] for each in first}
    assert execution["nodelist"] in (["n[1-2]"], ["n[2,1]"])

    faults.kill_worker(cluster, cluster.api.get(task.pod_path(first[1])))

    second = task.wait_for_members(attempt=2)
    assert [task.is_alive(each) for each in first + second] == [False, False, True, True]
    assert_reduced(task, second)
    task.release()
    survivor, killed, *_ = task.wait_for("Succeeded")["attempts"]
    assert (survivor["stop"]["reason"], killed["exitCode"]) == ("PeerFailed", 137)
    assert len(task.runs) == 4
    assert not task.attempts_overlap()
    assert not task.processes


def test_a_frozen_member_is_fenced_while_its_peers_gpus_go_on(cluster, namespace, controller):
    task = namespace.submit("task", nodes=2, gpus=2, owner="job", retries=1)
    healthy, silent = task.wait_for_members()
    same_owner = namespace.submit("same-owner", "true", owner="job", gpus=0)
    same_gpus = namespace.submit("same-gpus", "true", node=silent["node"])

    cluster.run("freeze", silent["node"])
    try:
        assert wait_for_reason(task, "Fenced", "NodeNotReady")["message"].startswith("Member 1: ")
        assert task.is_alive(healthy), "a fence alone stops nobody"

        faults.kill_worker(cluster, cluster.api.get(task.pod_path(healthy)))
        namespace.submit("other", "true", gpus=2, node=healthy["node"]).wait_for("Succeeded")

        wait_for_reason(same_owner, "Queued", "OwnerFenced")
        wait_for_reason(same_gpus, "Queued", "GPUsFenced")
        assert (task.phase, task.is_alive(silent)) == ("Fenced", True)
        assert namespace.journal.order() == ["task", "task", "other"]
        same_gpus.cancel()
        task.release()
    finally:
        cluster.run("thaw", silent["node"])

    for each in task, same_owner:
        each.wait_for("Succeeded")
    assert len(task.runs) == 4
    assert not task.attempts_overlap()
    assert not any(same_owner.runs[0].overlaps(run) for run in task.runs)

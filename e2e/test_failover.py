"""A busy leader is killed, paused or cut off, and nothing is lost, repeated or run out of turn."""

import pytest

from harness.waiting import eventually

OWNERS = "abcde"  # one more than there are GPUs


class Load:
    """Short tasks that contend for GPUs and turns. None may retry, so a lost one fails."""

    def __init__(self, namespace):
        self.namespace = namespace
        self.tasks = []

    def add_round(self):
        """Returns while the leader is in the middle of starting its tasks."""
        number = len(self.tasks) // len(OWNERS)
        for owner in OWNERS:
            self.tasks.append(self.namespace.submit(f"{owner}-{number}", "sleep 0.3", owner=owner))
        eventually(lambda: self.namespace.pods, "the first pod")

    def assert_each_runs_once_and_in_turn(self):
        journal = self.namespace.journal
        for task in self.tasks:
            task.wait_for("Succeeded")
        for first in range(len(OWNERS)):
            rounds = [task.name for task in self.tasks[first :: len(OWNERS)]]
            assert journal.order(*rounds) == rounds
            assert not journal.overlaps(*rounds)


@pytest.fixture
def load(namespace):
    return Load(namespace)


def start_leader_and_standby(controllers, lease_seconds=3):
    leader = controllers.start(lease_seconds=lease_seconds)
    standby = controllers.launch(lease_seconds=lease_seconds)
    eventually(lambda: "standing for election" in standby.log, "the standby to fill its caches")
    assert not standby.leads
    return leader, standby


def test_a_standby_takes_over_from_a_killed_leader(load, controllers):
    leader, standby = start_leader_and_standby(controllers)
    load.add_round()

    leader.kill()

    load.add_round()
    load.assert_each_runs_once_and_in_turn()
    assert standby.leads


def test_a_paused_leader_wakes_to_a_backlog_grants_nothing_and_exits(load, namespace, controllers):
    leader, standby = start_leader_and_standby(controllers)
    load.add_round()

    leader.pause()

    # It wakes believing that GPUs are free which its successor has given to these.
    holders = [namespace.submit(f"holder-{n}", gpus=2, node=n) for n in ("n1", "n2")]
    for holder in holders:
        holder.wait_until_alive()
    urgent = namespace.submit("urgent", "true", priority=100)
    load.add_round()
    leader.resume()
    assert leader.wait_for_exit() == 1
    assert "lost the lease" in leader.log

    for holder in holders:
        holder.release()
    urgent.wait_for("Succeeded")
    load.assert_each_runs_once_and_in_turn()
    assert len(urgent.runs) == 1
    assert urgent.runs[0].first > min(holder.runs[0].last for holder in holders)
    assert standby.leads


def test_a_leader_rides_out_a_restart_of_the_api_server_and_then_hands_over(
    cluster, load, controllers
):
    # The lease outlasts any wait here, so only its release lets the standby lead.
    leader, standby = start_leader_and_standby(controllers, lease_seconds=600)
    load.add_round()

    cluster.run("restart-apiserver")

    load.add_round()
    load.tasks[0].wait_for("Succeeded")
    assert (leader.leads, standby.leads) == (True, False)
    assert leader.terminate() == 0
    load.assert_each_runs_once_and_in_turn()
    assert standby.leads

"""The controller keeps nothing of its own, so stopping it loses and repeats nothing."""

from harness.waiting import eventually


def test_kill_9_mid_run_loses_and_repeats_nothing(namespace, controllers):
    controller = controllers.start()
    survivor = namespace.submit("survivor", gpus=2, owner="job")
    finisher = namespace.submit("finisher", gpus=2)
    behind = namespace.submit("behind", "true", gpus=0, owner="job")
    waiter = namespace.submit("waiter", "true", gpus=2)
    survivor.wait_until_alive()
    finisher.wait_until_alive()

    controller.kill()
    finisher.release()
    eventually(lambda: not finisher.processes, "a worker to end unobserved")
    latecomer = namespace.submit("latecomer", "true", gpus=2)
    controller = controllers.start()
    # Again, at whatever step the work on the backlog has reached.
    eventually(lambda: waiter.pods, "the next pod")
    controller.kill()
    controllers.start()

    for task in finisher, waiter, latecomer:
        task.wait_for("Succeeded")
    assert (survivor.phase, behind.phase) == ("Running", "Queued")
    survivor.release()
    for task in survivor, behind:
        task.wait_for("Succeeded")
    assert sorted(namespace.journal.order()) == [
        "behind",
        "finisher",
        "latecomer",
        "survivor",
        "waiter",
    ]
    assert not namespace.journal.overlaps("survivor", "behind")
    assert not namespace.journal.overlaps("finisher", "waiter", "latecomer")


def test_sigterm_exits_cleanly_leaves_workers_running_and_hands_over(namespace, controllers):
    # The lease outlasts any wait here, so only its release lets the standby lead.
    leader = controllers.start(lease_seconds=600)
    standby = controllers.launch(lease_seconds=600)
    task = namespace.submit("task")
    task.wait_until_alive()
    assert not standby.leads

    assert leader.terminate() == 0

    standby.wait_to_lead()
    assert task.processes
    task.release()
    assert len(task.wait_for("Succeeded")["attempts"]) == len(task.runs) == 1


def test_the_controller_outlasts_a_restart_of_the_api_server(cluster, namespace, controllers):
    controller = controllers.start(lease_seconds=600)
    before = namespace.submit("before", owner="job")
    before.wait_until_alive()

    cluster.run("restart-apiserver")

    after = namespace.submit("after", "true", owner="job")
    before.release()
    after.wait_for("Succeeded")
    assert controller.running
    assert namespace.journal.order() == ["before", "after"]
    assert not namespace.journal.overlaps()

"""A restart with other flags changes no task."""

from harness.fences import wait_for_reason
from harness.placing import waits

CLINIC = {"resource_spec": {"@default": {"num_of_gpus": 0}, "clinic": {"num_of_gpus": 2}}}


def test_a_task_keeps_the_site_that_it_was_first_seen_with(namespace, controllers):
    leader = controllers.start("--site", "clinic", lease_seconds=15)
    first = namespace.submit("first", node="n1", **CLINIC)
    first.wait_until_alive()
    queued = namespace.submit("queued", "true", node="n1", **CLINIC)
    waits(queued, "Busy")

    leader.terminate()
    controllers.start(lease_seconds=15)
    namespace.submit("new", "true", node="n1", **CLINIC).wait_for("Succeeded")
    first.release()

    assert queued.wait_for("Succeeded")["allocation"]["gpus"] == "0-1"


def test_a_task_waits_for_a_flag_that_it_needs_and_a_running_one_ends_as_usual(
    namespace, controllers
):
    leader = controllers.start(lease_seconds=15)
    gang = namespace.submit("gang", nodes=2, gpus=2)
    gang.wait_for_members()
    queued = namespace.submit("queued", "true", nodes=2)
    plain = namespace.submit("plain", "true")
    waits(queued, "Busy")
    waits(plain, "Busy")

    leader.terminate()
    leader = controllers.start("--gpu-resource", "amd.com/gpu", lease_seconds=15)
    assert "--gpu-resource" in waits(plain, "ConfigurationMissing")
    leader.terminate()
    leader = controllers.start("--admission", "passthrough", lease_seconds=15)
    gang.release()

    gang.wait_for("Succeeded")
    plain.wait_for("Succeeded")
    assert "--admission" in wait_for_reason(queued, "Queued", "ConfigurationMissing")["message"]
    leader.terminate()
    controllers.start(lease_seconds=15)
    queued.wait_for("Succeeded")

"""The fake kubelet ends a pod as a real one does, or the tests on it would take another path."""

from contextlib import closing

from harness.hollow_nodes import HollowNodes


def test_a_stopped_pod_ends_as_on_a_real_node(cluster, namespace, controller):
    with closing(HollowNodes(cluster.kubeconfig)) as nodes:
        fake = namespace.submit("fake", constraints=nodes.add().only)
        real = namespace.submit("real", node="n1")
        fake.wait_for("Running")
        real.wait_until_alive()

        for task in fake, real:
            task.cancel()
            task.wait_for("Cancelled")
            [pod] = task.pods
            status = pod["status"]
            assert (status["phase"], status["reason"]) == ("Failed", "DeadlineExceeded")
            assert status["startTime"]
        namespace.remove()

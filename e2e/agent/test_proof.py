"""What the agent proves, and when it leaves that to the kubelet."""

import pytest

from harness import ROOT, admission
from harness.agents import STRAY, status_of
from harness.api import ApiError
from harness.fences import run_bystander, wait_for_evidence, wait_for_reason
from harness.manifests import IMAGE
from harness.placing import set_defaults
from harness.staging import claim_on
from harness.waiting import eventually


def ending(task, phase):
    [attempt] = task.wait_for(phase)["attempts"]
    return attempt["evidence"]["kind"], attempt.get("exitCode")


def test_it_proves_each_kind_of_ending_and_the_logs_stay(controller, namespace, submit):
    tasks = [submit(name, f"echo {name}; exit {code}", gpus=2) for code, name in enumerate("ab")]
    cancelled = submit("cancelled", gpus=2)
    cancelled.wait_until_alive()
    cancelled.cancel()

    assert ending(tasks[0], "Succeeded") == ("AgentReport", 0)
    assert ending(tasks[1], "Failed") == ("AgentReport", 1)
    assert ending(cancelled, "Cancelled") == ("AgentReport", 143)
    assert [task.output for task in tasks] == ["a\n", "b\n"]
    assert not namespace.journal.overlaps()


def test_without_keep_pod_only_a_failure_keeps_its_log(controller, submit):
    good, bad = (
        submit("good", "true", keepPod=False),
        submit("bad", "echo no; false", keepPod=False),
    )

    assert ending(good, "Succeeded") == ("AgentReport", 0)
    assert ending(bad, "Failed") == ("AgentReport", 1)
    eventually(lambda: not good.pods, "the pod to go")
    assert bad.output == "no\n"


def test_staging_needs_no_init_container(start, namespace, submit, tmp_path):
    start("--runner-image", "localhost/not-there:1")
    with claim_on(tmp_path, namespace) as claim:
        task = submit("task", 'printf weights >"$TASKWORKER_OUTPUT"', staging={"claimName": claim})
        assert ending(task, "Succeeded") == ("AgentReport", 0)

    assert (tmp_path / task.status["result"]["path"]).read_text() == "weights"
    assert not task.pods[0]["spec"].get("initContainers")


def test_an_injected_or_ephemeral_container_leaves_it_to_the_kubelet(
    cluster, controller, namespace, submit
):
    debugged = submit("debugged")
    debugged.wait_until_alive()
    pod = debugged.attempts[0]["podName"]
    cluster.kubectl(
        "debug", "-n", namespace.name, pod, "--image", IMAGE, "--profile=baseline", "--", "true"
    )
    eventually(lambda: debugged.pods[0]["status"].get("ephemeralContainerStatuses"), "the debugger")
    debugged.release()
    with admission.webhook(cluster, namespace, "inject"):
        meshed = submit("meshed", "true")
        assert ending(meshed, "Succeeded") == ("KubeletReport", 0)

    assert ending(debugged, "Succeeded") == ("KubeletReport", 0)


@pytest.mark.usefixtures("exact")
def test_a_process_that_is_still_on_the_gpu_is_no_proof(
    controller, namespace, machine, agent, submit
):
    task = submit("task", gpus=2)
    task.wait_until_alive()
    machine.run("freeze")
    try:
        agent.show(f"1 process {STRAY}")
        task.release()
        eventually(lambda: agent.faults[1] and not task.processes, "the agent to see both")
        run_bystander(namespace)
        assert not task.attempts[0].get("freedAt")

        agent.show()

        assert wait_for_evidence(task)["kind"] == "AgentReport"
        task.wait_for("Succeeded")
    finally:
        machine.run("thaw")
    machine.wait_until_ready()


def test_a_command_runs_once_though_the_runtime_loses_its_container(
    cluster, controller, machine, submit
):
    task = submit("task", retries=0)
    task.wait_until_alive()
    [status] = task.pods[0]["status"]["containerStatuses"]
    container = status["containerID"].removeprefix("containerd://")
    controller.pause()  # or it would stop the pod first
    try:
        machine.run("freeze")
        ctr = ("node-exec", machine.name, "ctr", "-n", "k8s.io")
        cluster.run(*ctr, "task", "kill", "--signal", "SIGKILL", container)
        eventually(lambda: container not in cluster.run(*ctr, "task", "ls"), "the exit")
        cluster.run(*ctr, "container", "delete", container)
        machine.run("reboot")
    finally:
        controller.resume()

    task.wait_for("Failed")
    assert len(task.runs) == 1


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_all_goes_on_while_it_is_away(controller, agent, submit, end):
    early, late = submit("early"), submit("late")
    early.wait_until_alive()
    late.wait_until_alive()

    getattr(agent, end)()
    try:
        early.release()
        assert ending(early, "Succeeded") == ("KubeletReport", 0)
        meanwhile = submit("meanwhile", "true", retries=0)
        assert (
            meanwhile.wait_for("Succeeded")["attempts"][-1]["evidence"]["kind"] == "KubeletReport"
        )
    finally:
        agent.start()

    assert late.processes
    late.release()
    assert ending(late, "Succeeded") == ("AgentReport", 0)
    assert [len(each.runs) for each in (early, late, meanwhile)] == [1, 1, 1]


def test_a_second_agent_on_the_node_waits_for_the_first(cluster, controller, agent, submit):
    second = f"timeout 1 {ROOT}/build/bin/taskworker-agent --node {agent.node} 2>&1; echo $?"

    said = cluster.run("node-exec", agent.node, "sh", "-c", second)

    assert said.split("\n")[0].endswith("waiting for this node's other agent to end")
    assert said.split()[-1] == "124"
    assert ending(submit("task", "true"), "Succeeded") == ("AgentReport", 0)


@pytest.mark.usefixtures("exact")
def test_all_goes_on_while_nvml_is_stuck(controller, agent, submit):
    task = submit("task")
    task.wait_until_alive()

    agent.show("0 hang 1")
    task.release()
    assert ending(task, "Succeeded") == ("KubeletReport", 0)
    agent.wait_for("Off")
    assert ending(submit("next", "true"), "Succeeded") == ("KubeletReport", 0)

    agent.show()
    agent.wait_for("Serving")


def test_a_tenant_cannot_take_permits(controller, namespace, submit):
    permits = {"resources": {"limits": {"taskworker.dev/permit": "200"}}}
    pod = {"metadata": {"name": "hog"}, "spec": {"containers": [{"name": "a", "image": IMAGE}]}}
    greedy = {**pod, "spec": {"containers": [{"name": "a", "image": IMAGE, **permits}]}}

    with pytest.raises(ApiError, match="is for the controller to ask for"):
        namespace.api.create(f"{namespace.path}/pods", greedy)
    wait_for_reason(submit("task", container=permits), "Failed", "InvalidSpec")
    set_defaults(namespace, **{"taskworker.dev/permit": "200"})
    with pytest.raises(ApiError, match="is for the controller to ask for"):
        namespace.api.create(f"{namespace.path}/pods", pod)


def test_it_is_small_and_writes_only_news(cluster, controller, namespace, agent, submit):
    submit("task", "true").wait_for("Succeeded")
    version = cluster.api.get(agent.path)["metadata"]["resourceVersion"]

    agent.show("0 busy 40", "0 used 100")
    run_bystander(namespace)

    assert cluster.api.get(agent.path)["metadata"]["resourceVersion"] == version
    assert int(status_of(agent.pid)["RssAnon"][0]) < 15 * 1024

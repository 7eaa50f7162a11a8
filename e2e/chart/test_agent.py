"""The agent as the chart runs it: in a pod, with that pod's token and network."""

import json
from contextlib import contextmanager

import pytest

from chart.release import NAMESPACE
from chart.tools import CHART
from harness import faults
from harness.accounts import refusal
from harness.admission import ADMISSION
from harness.agents import REPORTS, Agent
from harness.api import Api
from harness.fences import attest, run_bystander, wait_for_evidence, wait_for_reason
from harness.machines import Machines
from harness.placing import waits
from harness.waiting import eventually

PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"
DAEMON_SET = f"/apis/apps/v1/namespaces/{NAMESPACE}/daemonsets/taskworker-agent"


def enforce(cluster, level):
    labels = {"pod-security.kubernetes.io/enforce": level}
    cluster.api.patch(f"/api/v1/namespaces/{NAMESPACE}", {"metadata": {"labels": labels}})


def agent_pod(cluster, node):
    mine = {"labelSelector": "app.kubernetes.io/component=agent"}
    pods = cluster.api.items(PODS, **mine, fieldSelector=f"spec.nodeName={node}")
    return pods[0] if pods else None


def serving(cluster, node):
    agent = Agent(cluster, node)
    agent.wait_for("Serving")
    allocatable = lambda: cluster.api.get(f"/api/v1/nodes/{node}")["status"]["allocatable"]  # noqa: E731
    eventually(lambda: allocatable().get("taskworker.dev/permit", "0") != "0", "its permits")
    return agent


@contextmanager
def forbidding_host_pids(cluster, group, resource, spec):
    """By a policy of the whole cluster, which Helm cannot foresee."""
    rule = {"apiGroups": [group], "apiVersions": ["v1"], "resources": [resource]}
    specs = {
        "validatingadmissionpolicies": {
            "matchConstraints": {"resourceRules": [{**rule, "operations": ["CREATE"]}]},
            "validations": [{"expression": f"!has({spec}.hostPID)", "message": f"no {resource}"}],
        },
        "validatingadmissionpolicybindings": {
            "policyName": resource,
            "validationActions": ["Deny"],
        },
    }
    for kind, each in specs.items():
        cluster.api.create(f"{ADMISSION}/{kind}", {"metadata": {"name": resource}, "spec": each})
    try:
        yield
    finally:
        for kind in specs:
            cluster.api.delete(f"{ADMISSION}/{kind}/{resource}")


def test_an_upgrade_succeeds_where_it_is_forbidden_and_the_log_says_so(cluster, release, namespace):
    def says_off(cause):
        lines = release.logs()[release.leader].splitlines()
        return any("agent is off" in line and cause in line for line in lines)

    enforce(cluster, "privileged")
    try:
        with forbidding_host_pids(cluster, "", "pods", "object.spec"):
            with forbidding_host_pids(cluster, "apps", "daemonsets", "object.spec.template.spec"):
                namespace.submit("meanwhile", "true").wait_for("Succeeded")  # They take a second.
                release.helm("upgrade", "taskworker", str(CHART), "--wait", "--timeout", "60s")
                eventually(lambda: says_off("no daemonsets"), "the log to name the policy")
            eventually(lambda: says_off("no pods"), "the log to name the other")
            assert cluster.api.find(DAEMON_SET)
            assert not agent_pod(cluster, "n1")

            release.set_values(agent={"enabled": False})
            eventually(lambda: not cluster.api.find(DAEMON_SET), "the DaemonSet to go")
    finally:
        enforce(cluster, "restricted")
        release.set_values()


@pytest.fixture(scope="module")
def machine(cluster, archive, release):
    """A third node. The operator's namespace allows the agent for as long."""
    assert "agent is OFF" in release.helm("get", "notes", "taskworker")
    assert not cluster.api.find(DAEMON_SET)
    machines = Machines(cluster)
    enforce(cluster, "privileged")
    release.set_values()
    machine = machines.start("agent")
    cluster.run("import", str(archive))
    yield machine
    machines.remove()
    enforce(cluster, "restricted")
    release.set_values()
    eventually(lambda: not (agent_pod(cluster, "n1") or agent_pod(cluster, "n2")), "agents to go")


def test_it_speaks_only_for_its_node_and_its_upgrade_disturbs_nothing(
    cluster, release, machine, namespace, account, tmp_path
):
    serving(cluster, "n1")
    serving(cluster, "n2")
    task = namespace.submit("task", node="n1")
    task.wait_until_alive()

    def api_with(**bound):
        path = f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts/taskworker-agent/token"
        config = json.loads(cluster.kubeconfig.read_text())
        token = cluster.api.create(path, {"spec": bound})["status"]["token"]
        config["users"][0]["user"] = {"token": token}
        (tmp_path / "kubeconfig").write_text(json.dumps(config))
        return Api(tmp_path / "kubeconfig")

    pod = {"apiVersion": "v1", "kind": "Pod", "name": agent_pod(cluster, "n2")["metadata"]["name"]}
    proof = {"status": {"workers": [{"podUID": task.attempts[0]["podUID"], "proven": True}]}}
    assert not refusal(api_with(boundObjectRef=pod), "PATCH", f"{REPORTS}/n2", proof)
    for api in api_with(boundObjectRef=pod), api_with(), account("coordinator").api:
        assert refusal(api, "PATCH", f"{REPORTS}/n1", proof).startswith("403")

    old = agent_pod(cluster, "n1")["metadata"]["name"]
    cluster.kubectl("rollout", "restart", "-n", NAMESPACE, "daemonset/taskworker-agent")
    eventually(lambda: not cluster.api.find(f"{PODS}/{old}"), "the old agent to go")
    serving(cluster, "n1")
    task.release()

    [attempt] = task.wait_for("Succeeded")["attempts"]
    assert attempt["evidence"]["kind"] == "AgentReport"
    assert 'code="403"' not in release.metrics(release.leader)


def test_a_machine_that_is_cut_off_stays_fenced_until_it_is_back(cluster, machine, namespace):
    serving(cluster, machine.name)
    fenced = namespace.submit("fenced", node=machine.name, owner="a")
    attested = namespace.submit(
        "attested", 'trap "" TERM; await_release', node=machine.name, owner="b"
    )
    for task in fenced, attested:
        task.wait_until_alive()

    machine.run("partition")
    try:
        machine.delete_node()
        for task in fenced, attested:
            faults.force_delete(cluster.api, task.pods[0])
        # Pod garbage collection takes a minute, and the agent's token ends with its pod.
        eventually(lambda: not agent_pod(cluster, machine.name), "its pod to go", seconds=180)
        run_bystander(namespace)
        wait_for_reason(fenced, "Fenced", "NodeDeleted")
        attest(cluster.api, attested.attempts[0]["podUID"], "A mistake.")
        attested.wait_for("Failed")
        assert fenced.processes
        assert attested.processes
        newcomer = namespace.submit("newcomer", "true", node=machine.name, gpus=2, owner="c")
        waits(newcomer, "FitsNowhere")
    finally:
        machine.run("heal")
    machine.run("restart-kubelet")

    assert wait_for_evidence(fenced)["kind"] in ("AgentReport", "KubeletReport")
    newcomer.wait_for("Succeeded")
    limits = newcomer.pods[-1]["spec"]["containers"][0]["resources"]["limits"]
    assert "taskworker.dev/permit" in limits, "it did not wait for the node's new agent"
    assert not [
        pair
        for name in ("fenced", "attested")
        for pair in namespace.journal.overlaps(name, "newcomer")
    ]

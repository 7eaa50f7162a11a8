"""Metrics, probes, logs and the pause, on the real controller."""

import json
import re

import yaml

from harness import ROOT
from harness.faults import write_failed
from harness.metrics import LISTEN, fetch, scrape
from harness.waiting import eventually


def test_metrics_follow_a_hand_over_and_a_fence(cluster, controllers, namespace, shares):
    shares.set("elsewhere", limit=1)  # or the manual would list more than is reported
    leader = controllers.start(*LISTEN, lease_seconds=15)
    standby = controllers.launch(*LISTEN, lease_seconds=15)
    first = namespace.submit("first", gpus=2, node="n1")
    first.wait_until_alive()
    second = namespace.submit("second", gpus=1, node="n1")
    second.wait_for("Queued")

    busy = scrape(leader)
    assert (busy['tasks{phase="Running"}'], busy['tasks{phase="Queued"}']) == (1, 1)
    assert (busy['gpus{state="held"}'], busy['gpus{state="free"}']) == (2, 2)
    eventually(lambda: scrape(leader)["queue_oldest_seconds"] > 0, "the wait to show")

    first.release()
    second.wait_until_alive()
    after = scrape(leader)
    assert after['tasks_finished_total{phase="Succeeded"}'] == 1
    assert after['settlements_total{evidence="KubeletReport"}'] == 1
    assert after["settlement_seconds_count"] == after["handover_seconds_count"] == 1
    assert after["queue_wait_seconds_count"] == 2
    assert after['api_requests_total{code="201",resource="pods",verb="create"}'] >= 2
    assert not any(namespace.name in series for series in after)

    [pod] = second.pods
    cluster.run("freeze", "n1")
    try:
        write_failed(cluster.api, pod)
        second.wait_for("Fenced")
        fenced = scrape(leader)
    finally:
        cluster.run("thaw", "n1")
    assert (fenced["fenced_workers"], fenced['gpus{state="fenced"}']) == (1, 2)

    assert fetch(standby, "/readyz")[0] == 200
    assert (after["leader"], scrape(standby)["leader"]) == (1, 0)
    assert 'gpus{state="free"}' not in scrape(standby)
    manual = (ROOT / "docs/observability.md").read_text()
    names = {re.sub(r"(_bucket|_sum|_count)?(\{.*)?$", "", series) for series in after}
    assert names == set(re.findall(r"^\| `([a-z_]+)` \|", manual, re.MULTILINE))


def test_a_replica_that_cannot_list_is_alive_but_not_ready(cluster, controllers, tmp_path):
    config = yaml.safe_load(cluster.kubeconfig.read_text())
    config["users"][0]["user"] = {"token": "nobody"}
    (tmp_path / "kubeconfig").write_text(yaml.safe_dump(config))
    replica = controllers.launch(*LISTEN, kubeconfig=tmp_path / "kubeconfig")

    eventually(lambda: any('code="401"' in each for each in scrape(replica)), "a refusal")

    assert [fetch(replica, path)[0] for path in ("/healthz", "/readyz", "/")] == [200, 503, 404]


def test_a_pause_grants_nothing_and_a_json_log_keeps_text_as_text(controllers, namespace):
    paused = controllers.start("--pause-admission", "--log-format", "json")
    task = namespace.submit("waits", "true", gpus=1)
    bad = namespace.submit("bad", container={'"\n\x1b[31m': "an unknown field"})

    eventually(lambda: task.status.get("reason") == "Paused", "the task to say why it waits")
    message = bad.wait_for("Failed")["message"]
    assert not task.pods
    assert paused.terminate() == 0
    lines = [json.loads(line) for line in paused.log.splitlines()]
    assert {tuple(line) for line in lines} == {("time", "level", "message")}
    assert any(line["message"].endswith(message) for line in lines)

    controllers.start()
    task.wait_for("Succeeded")

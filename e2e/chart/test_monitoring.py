"""The alerts and the dashboard, against promtool and against what the controller really serves."""

import json
import re
import shutil
from pathlib import Path

import pytest

from chart.tools import only, render, run
from harness.waiting import eventually


@pytest.fixture(scope="module")
def monitoring():
    return render(alerts={"enabled": True}, dashboard={"enabled": True})


@pytest.fixture
def queries(monitoring):
    dashboard = json.loads(only(monitoring, "ConfigMap")["data"]["taskworker.json"])
    [alerts] = only(monitoring, "PrometheusRule")["spec"]["groups"]
    targets = [target for panel in dashboard["panels"] for target in panel["targets"]]
    return [each["expr"].replace("$__rate_interval", "1m") for each in targets + alerts["rules"]]


def test_the_alerts_fire_when_they_should(monitoring, tmp_path):
    (tmp_path / "rules.yaml").write_text(json.dumps(only(monitoring, "PrometheusRule")["spec"]))
    cases = shutil.copy(Path(__file__).with_name("alerts_test.yaml"), tmp_path)

    assert "SUCCESS" in run("promtool", "test", "rules", str(cases))


def test_every_query_parses(queries, tmp_path):
    rules = [{"record": f"query:{index}", "expr": query} for index, query in enumerate(queries)]
    file = tmp_path / "rules.yaml"
    file.write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))

    assert f"{len(queries)} rules found" in run("promtool", "check", "rules", str(file))


@pytest.mark.usefixtures("share")
def test_the_replicas_serve_all_that_the_queries_name(release, namespace, queries):
    namespace.submit("task", "true").wait_for("Succeeded")
    eventually(lambda: "taskworker_share_gpus{" in release.metrics(release.leader), "the gauges")
    served = {pod: release.metrics(pod) for pod in release.pods}

    for pod, text in served.items():
        run("promtool", "check", "metrics", given=text)
        assert f"\ntaskworker_leader {int(pod == release.leader)}\n" in text
    for query in queries:
        grouped_by = re.findall(r"\w+", "".join(re.findall(r"by (\(.*?\))", query)))
        labels = [f'{label}="' for label in grouped_by] + re.findall(r'\w+="\w+"', query)
        for metric in re.findall(r"taskworker_\w+", query):
            series = " ".join(re.findall(rf"(?m)^{metric}[{{ ].*", served[release.leader]))
            assert series, f"nothing serves {metric}"
            assert [label for label in labels if label not in series] == [], query

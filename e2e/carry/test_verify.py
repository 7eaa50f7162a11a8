"""`taskworker-flare verify`. Its scripts use NumPy alone, which starts far sooner than PyTorch."""

import json
import textwrap

import pytest
from nvflare.app_common.np.recipes.fedavg import NumpyFedAvgRecipe

SCRIPT = """\
import os, random, secrets
import numpy as np
import nvflare.client as flare
start = np.random.default_rng().random() + random.random()
flare.init()
steps, rates = 0, (1 / n for n in range(1, 9))
{}
while flare.is_running():
    weights = flare.receive().params["numpy_key"]
    steps += 1
    flare.send(flare.FLModel(params={{"numpy_key": weights / 3 + ({})}}))
"""


@pytest.fixture
def job(tmp_path, monkeypatch):
    def export(change, set_up="", sites=1, **settings):
        monkeypatch.chdir(tmp_path)
        (tmp_path / "train.py").write_text(SCRIPT.format(textwrap.dedent(set_up), change))
        NumpyFedAvgRecipe(
            name="job",
            min_clients=sites,
            num_rounds=50,
            model=[1.0, 2.0],
            train_script="train.py",
            **settings,
        ).export(str(tmp_path))
        return tmp_path / "job"

    return export


@pytest.mark.simulator
def test_an_unseeded_command_on_three_sites_is_equal(verify, job):
    change = (
        "start * steps * np.random.rand() * random.random() * 7 ** int(flare.get_site_name()[-1])"
    )
    folder = job(change, sites=3, launch_external_process=True)
    before = {path: path.read_bytes() for path in folder.rglob("*.json")}

    code, output = verify(folder, "--rounds", 2)

    assert code == 0, output
    rows = [line.split() for line in output.splitlines() if " equal " in line]
    assert [row[0] for row in rows] == ["0", "1"]
    assert all(float(row[2]) >= 0 and float(row[4]) > 0 for row in rows)
    assert {path: path.read_bytes() for path in folder.rglob("*.json")} == before


@pytest.mark.simulator
@pytest.mark.parametrize(
    ("change", "set_up", "said"),
    [
        (
            "next(rates)",
            "",
            ["FAILED", "`rates` is a half-used iterator", "# taskworker: drop rates"],
        ),
        (
            "next(rates)",
            "# taskworker: drop rates",
            ["site-1 sent for its task train in round 1", "numpy_key", "task lifetime changed"],
        ),
        ("secrets.randbits(20)", "", ["in round 0", "DIFFERENT FROM ITSELF"]),
    ],
    ids=["cannot be carried", "changed by us", "differs from itself"],
)
def test_it_says_where_and_why(verify, job, change, set_up, said):
    code, output = verify(job(change, set_up), "--rounds", 2)

    assert code == 1, output
    assert all(words in output for words in said), output


@pytest.mark.simulator
def test_a_job_that_fails_anyway_is_not_blamed_on_task_lifetime(verify, job):
    code, output = verify(job("1 / 0"))

    assert code == 2, output
    assert "fails even with resident trainers" in output
    assert "ZeroDivisionError" in output


def test_what_is_no_such_job_is_refused_at_once(verify, job):
    folder = job("0")
    code, output = verify(folder.parent)
    assert (code, f"Did you mean {folder}?" in output) == (2, True)

    (client,) = folder.glob("*/config/config_fed_client.json")
    client.write_text(json.dumps({"format_version": 2, "executors": []}))
    code, output = verify(folder)
    assert (code, "has no ClientAPIExecutor" in output) == (2, True)

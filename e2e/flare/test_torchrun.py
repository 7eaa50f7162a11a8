"""Two ranks of DistributedDataParallel on Gloo, against FLARE's own resident run."""

import json
import subprocess
import sys

import numpy as np
import pytest
from nvflare.apis.event_type import EventType
from nvflare.apis.fl_constant import ReturnCode
from nvflare.fuel.utils import fobs
from rig import SITE, WORKER_SECONDS, code_of

from fedavg.template import torch_template
from taskworker.nvflare.lifetime import RESIDENT_EXECUTOR
from taskworker.nvflare.modes import nodes_for

ROUNDS = 2
START = {"weight": [[0.0, 0.0, 0.0]]}
# Rank 1 never asks FLARE anything, and has momentum, a generator and a counter of its own.
DDP = """
import nvflare.client as flare
import torch, torch.distributed as dist
dist.init_process_group("gloo")
rank = dist.get_rank()
if rank == 0:
    flare.init()
torch.manual_seed(rank)
model = torch.nn.Linear(3, 1, bias=False)
ddp = torch.nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
steps = 0
while True:
    task = [flare.receive() if rank == 0 and flare.is_running() else None]
    dist.broadcast_object_list(task)
    if task[0] is None:
        break
    model.load_state_dict(task[0].params)
    for _ in range(4):
        steps += 1 + rank
        x = torch.randn(8, 3)
        optimizer.zero_grad()
        (ddp(x) - x.sum(1, keepdim=True) * steps).square().mean().backward()
        optimizer.step()
    print("rank", rank, "has taken", steps, "steps")
    if rank == 0:
        flare.send(flare.FLModel(params=model.state_dict()))
    dist.barrier()
dist.destroy_process_group()
"""
ONE_NODE = {
    "command": "torchrun --nproc_per_node=2 --master_port=29517 custom/train.py",
    "params_exchange_format": "pytorch",
}


@pytest.fixture(scope="module")
def resident(tmp_path_factory):
    job = tmp_path_factory.mktemp("resident") / "job"
    executor = {
        "path": RESIDENT_EXECUTOR,
        "args": {"execution_mode": "external_process", **ONE_NODE},
    }
    options = {"num_clients": 1, "num_rounds": ROUNDS, "persistor_id": "", "model": START}
    fedavg = {"id": "fedavg", "path": "nvflare.app_common.workflows.fedavg.FedAvg", "args": options}
    files = {
        "meta.json": {"name": "ddp", "deploy_map": {"app": ["@ALL"]}},
        "app/config/config_fed_client.json": {
            "executors": [{"tasks": ["*"], "executor": executor}]
        },
        "app/config/config_fed_server.json": {"workflows": [fedavg]},
    }
    (job / "app/config").mkdir(parents=True)
    (job / "app/custom").mkdir()
    (job / "app/custom/train.py").write_text(DDP)
    for name, content in files.items():
        (job / name).write_text(json.dumps({"format_version": 2, **content}))
    simulator = sys.executable, "-m", "nvflare.private.fed.app.simulator.simulator"
    run = [*simulator, job, "-w", job.with_name("run"), "-c", SITE]
    subprocess.run(run, check=True, timeout=WORKER_SECONDS)
    [model] = job.with_name("run").rglob("FL_global_model.pt")
    return model


def assert_equal(result, resident):
    assert np.array_equal(result.data["weight"], fobs.loadf(str(resident)).params["weight"])


def test_on_one_node(site, resident):
    site.configure(template=torch_template(site.folder))

    assert_equal(site.train(site.start(DDP, **ONE_NODE), ROUNDS, START), resident)


def test_on_two_nodes(site, resident, caplog):
    site.configure(template=torch_template(site.folder, GLOO_SOCKET_IFNAME="eth0"))
    site.meta = {"launcher_spec": {SITE: {"k8s": {"nodes": 2}}}}
    executor = site.start(DDP, **ONE_NODE | {"command": "torchrun custom/train.py"})

    assert_equal(site.train(executor, ROUNDS, START), resident)

    assert "[node 1] rank 1 has taken 16 steps" in caplog.text
    assert {each["node"] for task in site.tasks() for each in task.attempts} == {"n1", "n2"}


def test_ranks_whose_rounds_cannot_be_told_apart_stop_the_job(local_site, errors):
    script = """
import nvflare.client as flare
import torch, torch.distributed as dist
dist.init_process_group("gloo")
flare.init()
go = torch.ones(1)
while go:
    if dist.get_rank() == 0:
        dist.send(go.fill_(flare.is_running()), 1)
    else:
        dist.recv(go, 0)
    dist.barrier()
    if go and dist.get_rank() == 0:
        flare.send(flare.receive())
"""
    executor = local_site.start(script, command=ONE_NODE["command"])

    assert code_of(local_site.execute(executor, "t1")) == ReturnCode.EXECUTION_EXCEPTION
    assert "broadcast or barrier" in errors()
    assert EventType.FATAL_SYSTEM_ERROR in dict(local_site.events)


@pytest.mark.parametrize(
    ("command", "asked", "expected"),
    [
        ("python3 -m torch.distributed.run --nnodes=3 train.py", None, 3),
        ("/opt/bin/torchrun --nnodes 2:2 train.py --standalone", 2, 2),
        ("torchrun --standalone train.py --nnodes=5", None, 1),
        ("sh run.sh", 4, 4),
        ("torchrun --nnodes=1:4 train.py", None, "no gang is elastic"),
        ("torchrun --nnodes=1 train.py", 2, "asks for 2 nodes, but --nnodes for 1"),
        ("torchrun --nnodes=2 --node_rank=0 train.py", None, "remove --node_rank=0"),
        ("torchrun train.py", "2", "whole number"),
        ("", 2, "need execution_mode 'external_process'"),
    ],
)
def test_the_number_of_nodes(command, asked, expected):
    if isinstance(expected, int):
        assert nodes_for(command.split(), asked) == expected
    else:
        with pytest.raises(ValueError, match=expected):
            nodes_for(command.split(), asked)

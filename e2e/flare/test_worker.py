"""What a pod runs, as a local process: scripts, commands, and their output."""

import fcntl
import io
import sys
import tracemalloc
from zipfile import ZipFile

import numpy as np
import pytest
from nvflare.apis.dxo import DXO, DataKind, from_shareable
from nvflare.apis.fl_constant import ReturnCode
from nvflare.fuel.utils import fobs
from rig import code_of

from taskworker.nvflare.bundle import unpack
from taskworker.nvflare.relay import Relay
from taskworker.nvflare.worker.payload import read_payload, write_payload

COUNT = """
import os, sys
found = os.path.getsize("rounds") if os.path.exists("rounds") else 0
import nvflare.client as flare
flare.init()
count = 0
while flare.is_running():
    count += 1
    with open("rounds", "a") as file:
        file.write("x")
    flare.log("count", count, flare.AnalyticsDataType.SCALAR)
    meta = {"count": count, "found": found, "argv": sys.argv[1:]}
    meta["files"] = [open(each).read() for each in sys.argv if each.endswith(".txt")]
    flare.send(flare.FLModel(params=flare.receive().params, meta=meta))
"""


def test_a_command_keeps_its_arguments_and_its_state(local_site, monkeypatch):
    monkeypatch.setenv("TOKEN", "two words")
    words = ["", "a b", "$(HOME)", "$HOME", "'\"", "é\n"]
    shipped = local_site.custom.with_name("config") / "site.txt"
    shipped.write_text("shipped")
    (local_site.custom / "run.sh").write_text(
        '#!/bin/sh\nPYTHONPATH=/ python3 custom/train.py "$@"'
    )
    command = ["custom/run.sh", *words, "${secret:TOKEN}", str(shipped)]
    executor = local_site.start(COUNT, command=command, launch_timeout=300, shutdown_timeout=0)
    meta = local_site.train(executor, rounds=2).meta

    assert meta["argv"][:-1] == [*words, "two words"]
    assert not meta["argv"][-1].startswith(str(local_site.folder))
    assert (meta["files"], meta["count"]) == (["shipped"], 2)
    assert [event for event, _ in local_site.events] == ["fed.analytix_log_stats"] * 2


def test_without_launch_once_only_files_pass_on(local_site):
    executor = local_site.start(COUNT, command="python3 custom/train.py 'a b'", launch_once=False)

    meta = local_site.train(executor, rounds=2).meta

    assert (meta["count"], meta["found"], meta["argv"]) == (1, 1, ["a b"])


def test_what_a_command_leaves_running_is_ended(local_site):
    lock = local_site.folder / "lock"
    script = f"exec 9>{lock}; flock 9; sleep 600 & {sys.executable} custom/train.py"

    local_site.train(local_site.start(COUNT, command=["sh", "-c", script]), rounds=1)

    with lock.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)  # Raises if the sleep is alive.


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("torchrunn train.py", "torchrunn cannot start: No such file"),
        ("sh -c 'exit 3'", "exited with 3"),
        ("true", "ended without flare.send()"),
        ("sh -c 'python3 custom/train.py; true'", "did not end well after flare.send()"),
    ],
)
def test_a_command_that_fails_says_why(local_site, errors, command, complaint):
    executor = local_site.start(f"{COUNT}\nraise OSError", command=command)

    assert code_of(local_site.execute(executor, "t1")) == ReturnCode.EXECUTION_EXCEPTION
    assert complaint in errors()


def test_a_loop_that_never_asks_is_running(local_site):
    script = """
import nvflare.client as flare
flare.init()
step = 0
while True:
    weights = flare.receive().params["w"]
    step += 1
    flare.send(flare.FLModel(params={"w": weights + step}))
"""
    assert list(local_site.train(local_site.start(script), rounds=2).data["w"]) == [4, 5]


def test_output_is_passed_on_in_whole_lines(tmp_path):
    lines = []
    relay = Relay(tmp_path, (), lines.append, lines.append)
    for chunk in b"one\r\ntw", b"o \xc3", b"\xa9 \xff\n\n 1%\r", b" 50%\r100%", b"\nlast":
        with (tmp_path / "log").open("ab") as log:
            log.write(chunk)
        relay.poll()
    (tmp_path / "secret").write_text('{"reason": "secret", "about_state": true}\n')
    (tmp_path / "refusal").symlink_to(tmp_path / "secret")

    relay.drain()

    assert (lines, relay.refusal) == (["one", "two é �", "100%", "last"], None)


def test_arrays_and_tensors_pass_unchanged():
    import torch

    arrays = [np.array(3), np.zeros((0, 2)), np.asfortranarray(np.arange(6.0).reshape(2, 3))]
    tensors = {0: torch.tensor(True), "half": torch.arange(6).bfloat16().reshape(2, 3).T}
    sent = DXO(DataKind.WEIGHTS, {"arrays": arrays, "tensors": tensors, "none": None})

    with ZipFile(io.BytesIO(), "w") as archive:
        write_payload(archive, "model", sent.to_shareable())
        got = from_shareable(read_payload(archive, "model")).data

    assert repr(got) == repr(sent.data)
    assert got["arrays"][2].flags.f_contiguous


def test_a_model_is_packed_and_unpacked_without_a_copy(tmp_path):
    size = 128 << 20
    model = {
        "large": np.ones(size // 2, np.uint8),
        "small": list(np.ones((64, size // 128), np.uint8)),
    }
    tracemalloc.start()
    try:
        with ZipFile(tmp_path / "zip", "w") as archive:
            write_payload(archive, "model", model)
            assert tracemalloc.get_traced_memory()[1] < size * 0.3
            read_payload(archive, "model")
            assert size < tracemalloc.get_traced_memory()[1] < size * 1.1
    finally:
        tracemalloc.stop()


def test_a_result_with_its_arrays_and_metrics_inside_still_opens():
    output = io.BytesIO()
    with ZipFile(output, "w") as archive:
        result = DXO(DataKind.WEIGHTS, {"w": np.array([1.0])}).to_shareable()
        archive.writestr("result.fobs", fobs.dumps(result))
        archive.writestr("metrics.fobs", fobs.dumps([{"kind": "ANALYTIC"}]))

    result, metrics = unpack(output)

    assert (list(from_shareable(result).data["w"]), metrics) == ([1], [{"kind": "ANALYTIC"}])

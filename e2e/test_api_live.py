"""Runs tests/api/live_test.cpp, which needs an API server to itself."""

import os
import subprocess

from harness import ROOT
from harness.cluster import Cluster


def test_every_call_of_the_controller_against_a_real_api_server():
    # Not the shared cluster, where other tests would meet the objects that it leaves.
    cluster = Cluster(f"live-{os.getpid()}")
    try:
        cluster.run("up", "--nodes", "0", "--controllers", "serviceaccount")
        cluster.install_crds()
        environment = {**os.environ, "TASKWORKER_TEST_KUBECONFIG": str(cluster.kubeconfig)}
        program = ROOT / "build/tests/api_live_test"
        subprocess.run([program], env=environment, check=True, timeout=300)
    finally:
        cluster.run("down")

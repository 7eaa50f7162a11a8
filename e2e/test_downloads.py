"""Without Kubernetes on PATH or a conda client, the official release is fetched and verified."""

import functools
import hashlib
import http.server
import os
import subprocess
import threading
from pathlib import Path

import pytest

from harness import ROOT

FETCH = """
source hack/lib/common.sh && source hack/cluster/programs.sh
fetch_from_conda_forge() { false; }
exclusively kubernetes fetch_kubernetes
"""


class Mirror(http.server.BaseHTTPRequestHandler):
    """Each program's content is its name, but for the damaged one."""

    def do_GET(self):
        name = Path(self.path).stem.encode()
        self.send_response(200)
        self.end_headers()
        if self.path.endswith(".sha256"):
            self.wfile.write(hashlib.sha256(name).hexdigest().encode())
        else:
            self.wfile.write(b"damaged" if name == self.server.damaged else name)


def fetch(cache, damaged=None):
    with http.server.HTTPServer(("127.0.0.1", 0), Mirror) as mirror:
        mirror.damaged = damaged
        threading.Thread(target=functools.partial(mirror.serve_forever, 0.01)).start()
        environment = {
            "PATH": os.environ["PATH"],
            "XDG_CACHE_HOME": str(cache),
            "KUBERNETES_MIRROR": f"http://127.0.0.1:{mirror.server_port}",
        }
        try:
            command = ["bash", "-euo", "pipefail", "-c", FETCH]
            return subprocess.run(command, cwd=ROOT, env=environment, timeout=60, check=False)
        finally:
            mirror.shutdown()


@pytest.mark.usefixtures("cluster")  # which installs curl
class TestOfficialRelease:
    def test_it_lands_in_the_cache(self, tmp_path):
        assert fetch(tmp_path).returncode == 0
        [kubelet] = tmp_path.glob("taskworker/kubernetes-*/kubelet")
        assert kubelet.read_text() == "kubelet"
        assert os.access(kubelet, os.X_OK)

    def test_a_wrong_checksum_leaves_nothing(self, tmp_path, capfd):
        assert fetch(tmp_path, damaged=b"kubelet").returncode != 0
        assert "kubelet does not match its published SHA-256" in capfd.readouterr().err
        assert not list(tmp_path.glob("taskworker/kubernetes-*"))

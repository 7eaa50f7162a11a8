"""An image registry on a cluster's loopback, from which a pull goes on for as long as it lives."""

import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import ROOT
from testbed.cluster import Cluster

MANIFEST_BYTES = 600  # It sends one a second.


class Registry(BaseHTTPRequestHandler):
    def do_HEAD(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/vnd.oci.image.manifest.v1+json")
        self.send_header("Content-Length", str(MANIFEST_BYTES))
        self.send_header("Docker-Content-Digest", "sha256:" + "0" * 64)
        self.end_headers()

    def do_GET(self) -> None:
        self.do_HEAD()
        with suppress(ConnectionError):
            for _ in range(MANIFEST_BYTES):
                self.wfile.write(b" ")
                time.sleep(1)

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def endless_image(cluster: Cluster) -> Iterator[str]:
    """Yields its name. On leaving, its pulls fail."""
    inside = [str(ROOT / "dev"), "cluster", "--name", cluster.name, "exec"]
    python = ["env", f"PYTHONPATH={ROOT / 'e2e'}", sys.executable, "-B", "-m", __name__]
    with subprocess.Popen(
        [*inside, *python], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        assert server.stdout
        yield f"localhost:{int(server.stdout.readline())}/trainer:1"


if __name__ == "__main__":
    registry = ThreadingHTTPServer(("127.0.0.1", 0), Registry)
    threading.Thread(target=registry.serve_forever, daemon=True).start()
    print(registry.server_port, flush=True)
    sys.stdin.read()

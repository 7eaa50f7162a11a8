"""An admission webhook on the loopback of a cluster's network. It ends with its standard input.

The URL's path says what it does: /deny, /hang, or /inject for a container that goes first, as a
service mesh's does. That one has the worker's variables, and exits with 0 at once.
"""

import base64
import json
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.admission import REFUSAL
from testbed.api import Json

LONGEST_TIMEOUT_SECONDS = 30


def injection(pod: Json) -> Json:
    mesh = {**pod["spec"]["containers"][0], "name": "mesh", "command": ["true"], "resources": {}}
    patch = json.dumps([{"op": "add", "path": "/spec/containers/0", "value": mesh}])
    encoded = base64.b64encode(patch.encode()).decode()
    return {"allowed": True, "patchType": "JSONPatch", "patch": encoded}


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        if self.path.startswith("/hang"):
            threading.Event().wait(LONGEST_TIMEOUT_SECONDS)
            return
        denial = {"allowed": False, "status": {"message": REFUSAL}}
        answer = injection(request["object"]) if self.path.startswith("/inject") else denial
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(
            json.dumps({**review, "response": {"uid": request["uid"], **answer}}).encode()
        )

    def log_message(self, format: str, *args: object) -> None:
        pass


def main() -> None:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*sys.argv[1:])
    ThreadingHTTPServer.request_queue_size = 128
    server = ThreadingHTTPServer(("127.0.0.1", 0), Webhook)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()

"""PID 1 of a cluster: holds its namespaces and relays a loopback port to its API server.

The relay lets kubectl and the controller run on the host without root, while the cluster's
network keeps no route out.
"""

import contextlib
import ctypes
import os
import signal
import socket
import sys
import threading
from pathlib import Path

CLONE_NEWNET = 0x40000000


def leave_host_network() -> None:
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET) != 0:
        error = ctypes.get_errno()
        raise OSError(error, f"cannot create a network namespace: {os.strerror(error)}")


def copy(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 16):
            sink.sendall(data)
    # This also ends the copy in the other direction.
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


def relay(client: socket.socket, api_ip: str) -> None:
    with client, contextlib.suppress(OSError), socket.create_connection((api_ip, 443)) as server:
        replies = threading.Thread(target=copy, args=(server, client))
        replies.start()
        copy(client, server)
        replies.join()


def main(state: Path, api_ip: str) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel then reaps orphans
    # A socket stays in the network in which it was made.
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    leave_host_network()
    (state / "port").write_text(str(listener.getsockname()[1]))
    while True:
        client, _ = listener.accept()
        threading.Thread(target=relay, args=(client, api_ip)).start()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])

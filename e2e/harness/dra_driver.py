"""The kubelet's side of a DRA driver, with no hardware. It runs on a node until its input closes.

Usage: python -m harness.dra_driver KUBECONFIG

It prints one JSON line for each call. It injects nothing into containers, because that takes CDI,
which containerd has only from 1.7 on. Every field in use is a string or a message, so the few
lines of Protocol Buffers below stand in for generated code.
"""

import json
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc

from harness.dra import DRIVER, allocated_uuids, claims_path
from testbed.api import Api

SOCKET = f"/var/lib/kubelet/plugins_registry/{DRIVER}.sock"
VARINT, LENGTH_DELIMITED = 0, 2


def varint(number: int) -> bytes:
    low, high = number & 0x7F, number >> 7
    return bytes([low | 0x80]) + varint(high) if high else bytes([low])


def field(number: int, value: str | bytes) -> bytes:
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | LENGTH_DELIMITED) + varint(len(data)) + data


def take_varint(data: bytes) -> tuple[int, bytes]:
    if data[0] < 0x80:
        return data[0], data[1:]
    high, rest = take_varint(data[1:])
    return data[0] & 0x7F | high << 7, rest


def values(message: bytes, number: int) -> list[bytes]:
    """Each string or message in this field."""
    found = []
    while message:
        tag, message = take_varint(message)
        size, message = take_varint(message)
        if tag & 7 == VARINT:
            continue
        if tag >> 3 == number:
            found.append(message[:size])
        message = message[size:]
    return found


def text(message: bytes, number: int) -> str:
    return b"".join(values(message, number)).decode()


def log(call: str, **details: object) -> None:
    print(json.dumps({"call": call, **details}), flush=True)


def get_info(_: bytes) -> bytes:
    return field(1, "DRAPlugin") + field(2, DRIVER) + field(3, SOCKET) + field(4, "v1.DRAPlugin")


def note_registration(status: bytes) -> bytes:
    log("registered", error=text(status, 2))
    return b""


def for_each_claim(answer: Callable[[str, str], bytes]) -> Callable[[bytes], bytes]:
    """Both DRA calls take a list of {namespace, uid, name}, and return a map by UID."""
    return lambda request: b"".join(
        field(1, field(1, text(claim, 2)) + field(2, answer(text(claim, 1), text(claim, 3))))
        for claim in values(request, 1)
    )


def prepare(namespace: str, name: str) -> bytes:
    api = Api(Path(sys.argv[1]))
    claim = api.get(f"{claims_path(namespace)}/{name}")
    log("prepare", claim=name, uuids=allocated_uuids(api, claim))
    return b"".join(
        field(1, field(1, each["request"]) + field(2, each["pool"]) + field(3, each["device"]))
        for each in claim["status"]["allocation"]["devices"]["results"]
    )


def unprepare(_: str, name: str) -> bytes:
    log("unprepare", claim=name)
    return b""


def service(name: str, **methods: Callable[[bytes], bytes]) -> grpc.GenericRpcHandler:
    def handler(method: Callable[[bytes], bytes]) -> "grpc.RpcMethodHandler[bytes, bytes]":
        return grpc.unary_unary_rpc_method_handler(lambda request, _: method(request))

    return grpc.method_handlers_generic_handler(
        name, {call: handler(method) for call, method in methods.items()}
    )


def main() -> None:
    registration = service(
        "pluginregistration.Registration",
        GetInfo=get_info,
        NotifyRegistrationStatus=note_registration,
    )
    plugin = service(
        "k8s.io.kubelet.pkg.apis.dra.v1.DRAPlugin",
        NodePrepareResources=for_each_claim(prepare),
        NodeUnprepareResources=for_each_claim(unprepare),
    )
    server = grpc.server(ThreadPoolExecutor(1), [registration, plugin])
    server.add_insecure_port(f"unix://{SOCKET}")
    server.start()
    sys.stdin.read()
    server.stop(grace=None).wait()
    Path(SOCKET).unlink(missing_ok=True)


if __name__ == "__main__":
    main()

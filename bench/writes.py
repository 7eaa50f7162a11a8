"""What all clients have cost the API server, from its own metrics."""

import re
import time
from collections import Counter

from testbed.api import Api

REQUESTS = re.compile(r"^apiserver_request_total\{(.*)\} (\S+)$", re.MULTILINE)
WRITING = ("POST", "PUT", "PATCH", "APPLY", "DELETE")
# Longer than any pause between two batches of inventory writes.
QUIET_SECONDS = 16


def writes_so_far(api: Api) -> Counter[str]:
    """By resource. Failed writes and dry runs count too."""
    writes: Counter[str] = Counter()
    for text, count in REQUESTS.findall(api.request("GET", "/metrics")):
        labels = dict(re.findall(r'(\w+)="([^"]*)"', text))
        if labels["verb"] in WRITING:
            resource = f"{labels['resource']}/{labels['subresource']}".rstrip("/")
            writes[resource] += int(float(count))
    return writes


def server_cpu_seconds(api: Api) -> float:
    [seconds] = re.findall(r"\nprocess_cpu_seconds_total (\S+)", api.request("GET", "/metrics"))
    return float(seconds)


def writes_once_quiet(api: Api, quiet_seconds: float = QUIET_SECONDS) -> Counter[str]:
    """Waits until nothing but Leases has been written for a while."""

    def without_leases(writes: Counter[str]) -> int:
        return writes.total() - writes["leases"]

    latest, since = writes_so_far(api), time.monotonic()
    while time.monotonic() - since < quiet_seconds:
        time.sleep(1)
        if without_leases(writes := writes_so_far(api)) != without_leases(latest):
            latest, since = writes, time.monotonic()
    return latest

"""A controller's probes and metrics, when it was started with LISTEN."""

import re
import urllib.error
import urllib.request
from typing import Protocol

from testbed.waiting import PATIENCE_SECONDS, eventually

LISTEN = ("--listen", "127.0.0.1:0")


class Controller(Protocol):
    @property
    def log(self) -> str: ...


def fetch(controller: Controller, path: str) -> tuple[int, str]:
    port = eventually(lambda: re.search(r"probes on port (\d+)", controller.log), "its port")[1]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"http://127.0.0.1:{port}{path}", timeout=PATIENCE_SECONDS) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read().decode()


def scrape(controller: Controller) -> dict[str, float]:
    """By series, without the prefix: {'gpus{state="free"}': 4}."""
    _, text = fetch(controller, "/metrics")
    series = re.findall(r"^taskworker_(\S+) (\S+)$", text, re.MULTILINE)
    return {name: float(value) for name, value in series}

"""helm and promtool, and what the chart renders to."""

import functools
import json
import subprocess

import yaml

from harness import ROOT
from testbed.api import Json

CHART = ROOT / "charts/taskworker"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # Much faster, where PyYAML has it.


class ToolError(Exception):
    """Its text is all that the tool printed."""


@functools.cache
def tool(name: str) -> str:
    return subprocess.check_output([ROOT / "dev", "tool", name], text=True).strip()


def run(name: str, *arguments: str, given: str = "") -> str:
    __tracebackhide__ = True
    command = [tool(name), *arguments]
    done = subprocess.run(
        command, input=given, capture_output=True, text=True, timeout=330, check=False
    )
    if done.returncode != 0:
        raise ToolError(done.stdout + done.stderr)
    return done.stdout


def render(*options: str, **values: object) -> list[Json]:
    """Leaves out the CRDs, which are slow to parse, unless `manageCRDs` is given."""
    command = ["template", "taskworker", str(CHART), "--namespace", "operator", "--values", "-"]
    text = run("helm", *command, *options, given=json.dumps({"manageCRDs": False, **values}))
    return [each for each in yaml.load_all(text, _LOADER) if each]


def only(objects: list[Json], kind: str) -> Json:
    [found] = [each for each in objects if each["kind"] == kind]
    return found

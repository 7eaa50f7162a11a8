"""The pages that describe the CRDs and the chart keep up with them."""

import subprocess
import sys

import yaml

from chart.tools import CHART
from harness import ROOT


def test_the_api_reference_is_current():
    current = subprocess.check_output([sys.executable, ROOT / "hack/api_reference.py"], text=True)
    assert (ROOT / "docs/api.md").read_text() == current, "run ./dev format"


def test_the_docs_name_every_value():
    pages = "".join(
        (ROOT / "docs" / page).read_text() for page in ("install.md", "security.md", "agent.md")
    )
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    del values["resources"]  # Kubernetes defines its keys.

    names = [
        f"{key}.{inner}" if inner else key
        for key, value in values.items()
        for inner in (value if value and isinstance(value, dict) else [None])
    ]
    assert [name for name in names if f"`{name}`" not in pages] == []

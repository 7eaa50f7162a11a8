"""The controller with the HTTP transport that this build does not ship. Other tests use its own."""

from pathlib import Path

import pytest

from harness.controller import PROGRAM

LIBRARIES = {"cpprest": "libcpprest", "curl": "libcurl"}


@pytest.fixture
def other_transport(monkeypatch):
    """Makes this test's controllers use it, and gives its name."""
    for name in LIBRARIES:
        program = PROGRAM.with_name(f"{PROGRAM.name}-{name}")
        if program.exists():
            monkeypatch.setattr("harness.controller.PROGRAM", program)
            return name
    pytest.skip("only one transport is installed, or the target other-transports is not built")


def test_a_task_runs_with_only_the_other_library_loaded(other_transport, namespace, controllers):
    controller = controllers.start(lease_seconds=15)

    assert namespace.submit("task", "true").wait_for("Succeeded")

    mapped = Path(f"/proc/{controller.pid}/maps").read_text()
    assert [name for name, library in LIBRARIES.items() if library in mapped] == [other_transport]

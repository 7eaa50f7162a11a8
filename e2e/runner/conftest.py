"""taskworker-run by itself. These tests need no cluster."""

import pytest

from harness.runner import Attempt


@pytest.fixture
def volume(tmp_path):
    (tmp_path / "volume").mkdir()
    return tmp_path / "volume"


@pytest.fixture
def attempt(volume):
    return Attempt(volume)

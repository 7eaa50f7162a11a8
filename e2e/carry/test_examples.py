"""FLARE's own examples, with their scripts unmodified. They are not part of this repository."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.simulator
EXAMPLES = Path(__file__).parents[3] / "shared/flare-examples"

SCAFFOLD_JOB = """
import sys
from model import ModerateCNN
from nvflare.app_opt.pt.recipes.scaffold import ScaffoldRecipe

script, folder = sys.argv[1:]
arguments = f"--train_idx_root {folder} --batch_size 4 --aggregation_epochs 1"
ScaffoldRecipe(
    name="job", min_clients=1, num_rounds=2, model=ModerateCNN(),
    train_script=script, train_args=arguments,
).export(folder)
"""
# The example's package `data` has no such file.
RANDOM_CIFAR = """
import numpy as np
import torchvision

def fill(self, root, train=True, transform=None, target_transform=None, download=False):
    self.data = np.random.default_rng(int(train)).integers(0, 256, (8, 32, 32, 3), np.uint8)
    self.targets, self.transform, self.target_transform = list(range(8)), transform, None

torchvision.datasets.CIFAR10.__init__ = fill
"""


def python(*arguments, folder):
    path = f"{folder}:{os.environ['PYTHONPATH']}"
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": path}, check=True)


def copy_of(name, tmp_path):
    """Python would leave bytecode in the original."""
    return shutil.copytree(EXAMPLES / name, tmp_path / "source", copy_function=shutil.copyfile)


@pytest.mark.parametrize(
    ("name", "arguments", "rows"),
    [
        ("hello-numpy", "--num_rounds 2", ["0", "1"]),
        ("hello-numpy-cross-val", "--mode training --num_rounds 1", ["0", "other"]),
        ("hello-pt", "--synthetic_data --train_size 32 --test_size 16 --epochs 1", ["0", "1"]),
        ("hello-lightning", "--synthetic_data --batch_size 16", ["0", "1"]),
    ],
    ids=lambda value: value if str(value).startswith("hello") else "",
)
def test_a_hello_example(verify, tmp_path, name, arguments, rows):
    export = "--n_clients", 1, "--export", "--export-dir", tmp_path / "export"
    python("job.py", *arguments.split(), *export, folder=copy_of(name, tmp_path))

    code, output = verify(*(tmp_path / "export").iterdir())

    assert code == 0, output
    assert [line.split()[0] for line in output.splitlines() if " equal " in line] == rows


def test_scaffold(verify, tmp_path):
    source = copy_of("cifar10/src", tmp_path)
    source.chmod(0o700)
    shutil.copyfile(EXAMPLES / "cifar10/cifar10_scaffold/client.py", source / "client.py")
    python("-c", SCAFFOLD_JOB, "client.py", tmp_path, folder=source)
    (tmp_path / "job/app/custom/data/__init__.py").write_text(RANDOM_CIFAR)
    np.save(tmp_path / "site-1.npy", np.arange(8))

    code, output = verify(tmp_path / "job")

    assert code == 0, output
    assert output.count(" equal ") == 2

"""Packs this Python and its FLARE as an image archive, with no registry and no Docker.

Usage: python -m fedavg.image ARCHIVE
"""

import hashlib
import importlib
import io
import json
import platform
import re
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from fedavg import IMAGE

PACKAGES = "opt/packages"
# Importing them leaves the bytecode that a worker needs, which is a small part of all.
WORKER_MODULES = [
    "nvflare.app_common.executors.client_api.in_process_backend",
    "nvflare.app_common.executors.client_api_executor",
    "nvflare.fuel.f3.drivers.aio_http_driver",
    "nvflare.private.fed.app.client.worker_process",
    "numpy.random",
]
UNUSED_PACKAGES = {"pip", "setuptools", "kubernetes", "_pytest", "pygments", "sqlalchemy"}
UNUSED_STANDARD = {"site-packages", "test", "idlelib", "tkinter", "ensurepip", "lib2to3"}
UNUSED_FILES = re.compile(r"/tests/|/config-3|/_tkinter|\.opt-\d\.pyc$|\.pyi$")


def tree(source: str, target: str, without: set[str]) -> Iterator[tuple[str, Path]]:
    for top in Path(source).iterdir():
        if top.name in without:
            continue
        for path in (top, *top.rglob("*")):
            name = f"{target}/{path.relative_to(source)}"
            if path.is_file() and not UNUSED_FILES.search(name):
                yield name, path


def shared_libraries(programs: list[Path]) -> set[str]:
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=False)
    return set(re.findall(r"(/\S+) \(0x", listing.stdout))


def contents() -> dict[str, Path]:
    """The file on this machine for each name in the image."""
    python, packages = Path(sys.executable).resolve(), sysconfig.get_path("purelib")
    standard = sysconfig.get_path("stdlib")
    files = {"usr/local/bin/python": python, "usr/local/bin/python3": python}
    files.update(tree(standard, f"usr/local/lib/{Path(standard).name}", UNUSED_STANDARD))
    files.update(tree(packages, PACKAGES, UNUSED_PACKAGES))
    for library in shared_libraries([python, *(f for f in files.values() if f.suffix == ".so")]):
        if not library.startswith(packages):
            folder = "usr/local/lib" if "ld-linux" not in library else Path(library).parent
            files[f"{folder}/{Path(library).name}".lstrip("/")] = Path(library)
    return files


def write_layer(layer: Path) -> None:
    files = contents()
    folders = {str(parent) for name in files for parent in Path(name).parents} - {"."}
    with tarfile.open(layer, "w", format=tarfile.GNU_FORMAT) as archive:
        for name in sorted(folders | {"tmp"}):
            entry = tarfile.TarInfo(name)
            entry.type, entry.mode = tarfile.DIRTYPE, 0o1777 if name == "tmp" else 0o755
            archive.addfile(entry)
        for name, path in files.items():
            entry, status = tarfile.TarInfo(name), path.stat()
            # Bytecode is valid only beside a source with the same time.
            entry.size, entry.mtime, entry.mode = status.st_size, int(status.st_mtime), 0o755
            with path.open("rb") as file:
                archive.addfile(entry, file)


def write_image(destination: Path, layer: Path) -> None:
    digest = hashlib.sha256(layer.read_bytes()).hexdigest()
    environment = ["PATH=/usr/local/bin", "LD_LIBRARY_PATH=/usr/local/lib", "HOME=/tmp"]
    documents = {
        "config.json": {
            "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
            "os": "linux",
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}"]},
            "config": {"Env": [*environment, f"PYTHONPATH=/{PACKAGES}"]},
        },
        "manifest.json": [{"Config": "config.json", "RepoTags": [IMAGE], "Layers": [layer.name]}],
    }
    with tarfile.open(destination, "w") as archive:
        archive.add(layer, layer.name)
        for name, document in documents.items():
            text, entry = json.dumps(document).encode(), tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text))


def main(destination: Path) -> None:
    for name in WORKER_MODULES:
        if not Path(importlib.import_module(name).__cached__).exists():
            sys.exit(f"importing {name} left no bytecode, so every worker would compile it")
    with tempfile.TemporaryDirectory(dir=destination.parent) as folder:
        write_layer(Path(folder, "layer.tar"))
        write_image(Path(folder, "image.tar"), Path(folder, "layer.tar"))
        Path(folder, "image.tar").rename(destination)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

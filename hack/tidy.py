"""Runs clang-tidy over a build tree, skipping the units that passed before with the same inputs.

The inputs are the tool's version, its configuration, the flags, the source and every header that
it read. They are compared by content and without the clone's path, so clones share results.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONFIG = ROOT / ".clang-tidy"
STARTED = time.time()
# -H lists each included file on standard error, after one dot for each level.
OPTIONS = ["--quiet", "--extra-arg=-H", "--extra-arg=-Wno-unknown-warning-option"]
INCLUDED = re.compile(r"^\.+ (.*)\n", re.MULTILINE)


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).replace(str(ROOT), "").encode()).hexdigest()


@functools.cache
def file_digest(name: str) -> str:
    try:
        return digest(name, (ROOT / name).read_text(errors="replace"))
    except FileNotFoundError:
        return "missing"


def clone_relative(path: Path) -> str:
    path = path.resolve()
    return str(path.relative_to(ROOT) if path.is_relative_to(ROOT) else path)


@dataclass(frozen=True)
class Outcome:
    files: list[str]
    passed: bool
    remembered: bool


class Passes:
    """For each unit, the files that it last read, and a marker for each content that passed."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder

    def _marker(self, unit: str, files: list[str]) -> Path:
        return self.folder / f"{digest(unit, *map(file_digest, files))}.passed"

    def recall(self, unit: str) -> list[str] | None:
        listing = self.folder / f"{unit}.files"
        files = listing.read_text().splitlines() if listing.exists() else []
        return files if self._marker(unit, files).exists() else None

    def remember(self, unit: str, files: list[str]) -> None:
        # A file edited during the run may not be the one that was checked.
        if all(os.path.getmtime(ROOT / name) < STARTED for name in files):
            (self.folder / f"{unit}.files").write_text("\n".join(files))
            self._marker(unit, files).touch()


class Tidy:
    def __init__(self, tool: str, build: Path, passes: Passes) -> None:
        self.command = [tool, f"-p={build}", f"--config-file={CONFIG}", *OPTIONS]
        version = subprocess.check_output([tool, "--version"], text=True)
        self.setup = digest(*self.command, re.sub(r"Host CPU.*", "", version), CONFIG.read_text())
        self.passes = passes

    def check(self, entry: dict[str, str]) -> Outcome:
        unit = digest(self.setup, entry["command"])
        if files := self.passes.recall(unit):
            return Outcome(files, passed=True, remembered=True)

        run = subprocess.run(
            [*self.command, entry["file"]], capture_output=True, text=True, check=False
        )
        read = {entry["file"], *INCLUDED.findall(run.stderr)}
        files = sorted({clone_relative(Path(entry["directory"], name)) for name in read})
        if run.returncode == 0:
            self.passes.remember(unit, files)
        else:
            print(run.stdout + INCLUDED.sub("", run.stderr), end="", flush=True)
        return Outcome(files, passed=run.returncode == 0, remembered=False)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", required=True)
    parser.add_argument("--build", required=True, type=Path)
    parser.add_argument("--cache", required=True, type=Path)
    parser.add_argument("--jobs", required=True, type=int)
    parser.add_argument("sources", nargs="+", help="files that some unit must cover")
    arguments = parser.parse_args()

    tidy = Tidy(arguments.tool, arguments.build, Passes(arguments.cache))
    entries = json.loads((arguments.build / "compile_commands.json").read_text())
    with ThreadPoolExecutor(arguments.jobs) as pool:
        outcomes = list(pool.map(tidy.check, entries))

    uncovered = set(arguments.sources).difference(*(outcome.files for outcome in outcomes))
    for name in sorted(uncovered):
        print(f"{name}: no CMake target compiles this file, so clang-tidy cannot check it")
    failed = sum(not outcome.passed for outcome in outcomes)
    remembered = sum(outcome.remembered for outcome in outcomes)
    print(f"clang-tidy: {len(outcomes)} units, {remembered} unchanged, {failed} with findings")
    return 1 if failed or uncovered else 0


if __name__ == "__main__":
    sys.exit(main())

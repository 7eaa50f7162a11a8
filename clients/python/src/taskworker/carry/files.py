"""The files that a task made, changed or removed."""

import json
import os
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

_INDEX, _DATA = "files.json", "files"
_CHUNK = 1 << 20
# A file system's clock may advance only this often.
_TICK_NS = 12_000_000

Listing = dict[str, tuple[int, ...]]
# For a path outside the working folder: what was there before this process first wrote to it.
Origins = dict[str, str | None]


def origin_of(path: str) -> str | None:
    with suppress(OSError):
        status = os.lstat(path)
        return (
            "folder" if stat.S_ISDIR(status.st_mode) else f"{status.st_mtime_ns} {status.st_size}"
        )
    return None


def _walk(folder: str) -> Iterator[str]:
    with suppress(FileNotFoundError, PermissionError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name != "__pycache__":
                yield entry.path
                if entry.is_dir(follow_symlinks=False) and not os.path.ismount(entry.path):
                    yield from _walk(entry.path)


def _list(paths: Iterable[str]) -> Listing:
    listing: Listing = {}
    for path in paths:
        with suppress(OSError):
            status = os.lstat(path)
            if stat.S_ISDIR(status.st_mode):
                listing[path] = (0, status.st_mode, 0)
            elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                listing[path] = (status.st_ctime_ns, status.st_mode, status.st_size)
    return listing


class Files:
    """Those under the working folder, and those in `elsewhere`, which the script adds to."""

    def __init__(self, work: Path, elsewhere: Origins) -> None:
        self._work, self._elsewhere = str(work), elsewhere
        self._before = self._now()
        self._saved: Listing | None = None
        newest = max((entry[0] for entry in self._before.values()), default=0)
        time.sleep(min(max(newest + _TICK_NS - time.time_ns(), 0), _TICK_NS) / 1e9)

    def save(self, folder: Path) -> None:
        if (now := self._now()) == self._saved:
            return
        entries = []
        with open(folder / _DATA, "wb") as data:
            for path in sorted(now):
                # Every folder, since the set-up may name one after the time.
                if stat.S_ISDIR(now[path][1]) or now[path] != self._before.get(path):
                    with suppress(FileNotFoundError):
                        entries.append(_store(path, data) | {"origin": self._elsewhere.get(path)})
        removed = sorted(self._before.keys() - now.keys(), reverse=True)
        (folder / _INDEX).write_text(json.dumps({"entries": entries, "removed": removed}))
        self._saved = now

    def restore(self, folder: Path) -> None:
        index = json.loads((folder / _INDEX).read_text())
        for path in index["removed"]:
            if self._is_as_it_was(path, None):
                _remove(path)
        with open(folder / _DATA, "rb") as data:
            for entry in index["entries"]:
                if self._is_as_it_was(entry["path"], entry["origin"]):
                    _put_back(entry, data)
        _move_writers_to_the_end({entry["path"] for entry in index["entries"]})

    def _is_as_it_was(self, path: str, origin: str | None) -> bool:
        """A file elsewhere may have outlasted the task, or be shared. Then it is left alone."""
        if Path(path).is_relative_to(self._work):
            return True
        if self._elsewhere.get(path, origin_of(path)) != origin:
            return False
        self._elsewhere[path] = origin
        return True

    def _now(self) -> Listing:
        return _list([*_walk(self._work), *self._elsewhere.copy()])


def _store(path: str, data: BinaryIO) -> dict[str, Any]:
    status = os.lstat(path)
    entry = {"path": path, "mode": status.st_mode, "time": status.st_mtime_ns}
    if stat.S_ISLNK(status.st_mode):
        entry["target"] = os.readlink(path)
    elif stat.S_ISREG(status.st_mode):
        start = data.tell()
        with open(path, "rb") as file:
            shutil.copyfileobj(file, data, _CHUNK)
        entry["range"] = [start, data.tell()]
    return entry


def _remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        Path(path).unlink(missing_ok=True)


def _put_back(entry: dict[str, Any], data: BinaryIO) -> None:
    path, mode = entry["path"], entry["mode"]
    if os.path.lexists(path):
        same_type = stat.S_IFMT(os.lstat(path).st_mode) == stat.S_IFMT(mode)
        if stat.S_ISLNK(mode) or not same_type:
            _remove(path)
    os.makedirs(path if stat.S_ISDIR(mode) else os.path.dirname(path), exist_ok=True)
    if stat.S_ISLNK(mode):
        os.symlink(entry["target"], path)
    elif stat.S_ISREG(mode):
        start, end = entry["range"]
        data.seek(start)
        with open(path, "wb") as file:  # The same file, since the set-up may have it open.
            for position in range(start, end, _CHUNK):
                file.write(data.read(min(_CHUNK, end - position)))
            if file.tell() != end - start:
                raise EOFError("the data file is cut short")
        os.chmod(path, stat.S_IMODE(mode))
        os.utime(path, ns=(entry["time"], entry["time"]))


def _move_writers_to_the_end(paths: set[str]) -> None:
    """Or a log that the set-up has opened would write over what was put back."""
    for link in Path("/proc/self/fd").glob("*"):
        with suppress(OSError):
            if os.readlink(link) in paths and not link.lstat().st_mode & stat.S_IRUSR:
                os.lseek(int(link.name), 0, os.SEEK_END)

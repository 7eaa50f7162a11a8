"""A staged file or folder, which is handed over only if it matches the task's status."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from taskworker.content import chunks_of, sha256_of
from taskworker.errors import CorruptResult, NoResult, StagingError
from taskworker.staging import Staging


@dataclass(frozen=True)
class Result:
    """Of a task without staging, it has an empty `path` and cannot be read."""

    path: str = ""  # From the root of the volume.
    size: int = 0
    sha256: str = ""
    _staging: Staging | None = field(default=None, repr=False, compare=False)

    @property
    def is_folder(self) -> bool:
        with self._volume() as staging:
            return staging.is_folder(self.path)

    def files(self) -> list[str]:
        """The paths of the files in a folder, after verifying all of them."""
        return list(self._listing)

    def read(self, name: str | None = None) -> bytes:
        """The result's bytes, or those of one of its `files`."""
        wanted = self._file(name)
        with wanted._open_unverified() as file:
            content = file.read(wanted.size + 1)
        wanted._verify(sha256_of([content]))
        return content

    def open(self, name: str | None = None) -> BinaryIO:
        """Verifies all of the file first, in constant memory, so the caller may seek in it."""
        wanted = self._file(name)
        with ExitStack() as unless_verified:
            file = unless_verified.enter_context(wanted._open_unverified())
            wanted._verify(sha256_of(chunks_of(file)))
            file.seek(0)
            unless_verified.pop_all()
        return file

    def copy_to(self, destination: str | os.PathLike[str]) -> None:
        """Makes `destination` a verified copy of the file or the folder. It overwrites no file."""
        for name in self.files() if self.is_folder else [None]:
            target = Path(destination, name or "")
            target.parent.mkdir(parents=True, exist_ok=True)
            with self.open(name) as source, target.open("xb") as copy:
                copy.writelines(chunks_of(source))

    def _file(self, name: str | None) -> "Result":
        if name is None:
            if self.is_folder:
                raise StagingError(
                    f"{self.path} is a folder: name one of its files(), or copy_to()"
                )
            return self
        if name not in self._listing:
            raise NoResult(f"{self.path} has no file {name!r}")
        return self._listing[name]

    @cached_property
    def _listing(self) -> dict[str, "Result"]:
        if not self.is_folder:
            raise StagingError(f"{self.path} is not a folder")
        listing = {}
        with self._volume() as staging:
            for name in sorted(staging.files_in(self.path), key=os.fsencode):
                path = f"{self.path}/{name}"
                with staging.open(path) as file:
                    sha256 = sha256_of(chunks_of(file))
                    listing[name] = Result(path, file.tell(), sha256, staging)
        self._verify_size(sum(each.size for each in listing.values()))
        lines = (f"{each.sha256}  ./{name}\0" for name, each in listing.items())
        self._verify(sha256_of(map(os.fsencode, lines)))
        return listing

    @contextmanager
    def _volume(self) -> Iterator[Staging]:
        if not self.path:
            raise NoResult("the task has no staging, so it left no result")
        if not self._staging:
            raise NoResult("give the Client a Staging with this task's claim to read its result")
        try:
            yield self._staging
        except FileNotFoundError as error:
            raise NoResult(
                f"{self.path} is not in {self._staging.mounted_at}: it has been removed, "
                f"or that is not where {self._staging.claim} is mounted"
            ) from error

    def _open_unverified(self) -> BinaryIO:
        with self._volume() as staging, ExitStack() as unless_right:
            file = unless_right.enter_context(staging.open(self.path))
            self._verify_size(os.fstat(file.fileno()).st_size)
            unless_right.pop_all()
        return file

    def _verify_size(self, size: int) -> None:
        if size != self.size:
            raise CorruptResult(f"{self.path} has {size} bytes, but {self.size} were staged")

    def _verify(self, sha256: str) -> None:
        if sha256 != self.sha256:
            raise CorruptResult(f"{self.path} has SHA-256 {sha256}, but {self.sha256} was staged")

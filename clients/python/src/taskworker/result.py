"""A staged file, which is handed over only if it matches the task's status."""

import os
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import BinaryIO

from taskworker.content import chunks_of, sha256_of
from taskworker.errors import CorruptResult, NoResult
from taskworker.staging import Staging


@dataclass(frozen=True)
class Result:
    """Of a task without staging, it has an empty `path` and cannot be read."""

    path: str = ""  # From the root of the volume.
    size: int = 0
    sha256: str = ""
    _staging: Staging | None = field(default=None, repr=False, compare=False)

    def read(self) -> bytes:
        with self._open_unverified() as file:
            content = file.read(self.size + 1)
        self._verify(sha256_of([content]))
        return content

    def open(self) -> BinaryIO:
        """Verifies all of the file first, in constant memory, so the caller may seek in it."""
        with ExitStack() as unless_verified:
            file = unless_verified.enter_context(self._open_unverified())
            self._verify(sha256_of(chunks_of(file)))
            file.seek(0)
            unless_verified.pop_all()
        return file

    def _open_unverified(self) -> BinaryIO:
        if not self.path:
            raise NoResult("the task has no staging, so it left no result")
        if not self._staging:
            raise NoResult("give the Client a Staging with this task's claim to read its result")
        try:
            file = self._staging.open(self.path)
        except FileNotFoundError as error:
            raise NoResult(
                f"{self.path} is not in {self._staging.mounted_at}: it has been removed, "
                f"or that is not where {self._staging.claim} is mounted"
            ) from error
        size = os.fstat(file.fileno()).st_size
        if size != self.size:
            file.close()
            raise CorruptResult(f"{self.path} has {size} bytes, but {self.size} were staged")
        return file

    def _verify(self, sha256: str) -> None:
        if sha256 != self.sha256:
            raise CorruptResult(f"{self.path} has SHA-256 {sha256}, but {self.sha256} was staged")

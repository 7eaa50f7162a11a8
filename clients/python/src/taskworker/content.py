"""Hashes and streams bytes and files alike, in constant memory."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from taskworker.errors import StagingError


def chunks_of(file: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: file.read(1 << 20), b"")


def sha256_of(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


class Input:
    def __init__(self, source: bytes | os.PathLike[str]) -> None:
        if not isinstance(source, bytes | os.PathLike):
            raise TypeError(f"input must be bytes or a Path, not {type(source).__name__}")
        self._source = source
        self.sha256 = sha256_of(self._read())

    def chunks(self) -> Iterator[bytes]:
        """Raises at the end unless they are the bytes that were hashed."""
        digest = hashlib.sha256()
        for chunk in self._read():
            digest.update(chunk)
            yield chunk
        if digest.hexdigest() != self.sha256:
            raise StagingError("the input file changed while it was being submitted")

    def _read(self) -> Iterator[bytes]:
        if isinstance(self._source, bytes):
            yield self._source
            return
        with open(self._source, "rb") as file:
            yield from chunks_of(file)

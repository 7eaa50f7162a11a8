"""A folder held by its descriptor. Workers write to the same volume, so no link is followed."""

from __future__ import annotations

import errno
import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from taskworker.errors import StagingError


def _draft_of(name: str) -> str:
    return f"{name}.{secrets.token_hex(8)}.draft"


class Folder:
    def __init__(self, descriptor: int, path: Path) -> None:
        self._descriptor = descriptor
        self.path = path

    @classmethod
    @contextmanager
    def at(cls, root: Path, *names: str, create: bool = False) -> Iterator[Folder]:
        try:
            folder = cls(os.open(root, os.O_RDONLY | os.O_DIRECTORY), root)
        except OSError as error:
            raise StagingError(f"no staging volume at {root}: {error.strerror}") from error
        with ExitStack() as stack:
            stack.callback(os.close, folder._descriptor)
            for name in names:
                if create:
                    folder._make(name)
                folder = stack.enter_context(folder.enter(name))
            yield folder

    @contextmanager
    def enter(self, name: str) -> Iterator[Folder]:
        descriptor = self._open(name, os.O_RDONLY | os.O_DIRECTORY)
        try:
            yield Folder(descriptor, self.path / name)
        finally:
            os.close(descriptor)

    def names(self) -> list[str]:
        return sorted(os.listdir(self._descriptor))

    def folder_names(self) -> list[str]:
        with os.scandir(self._descriptor) as entries:
            return sorted(each.name for each in entries if each.is_dir(follow_symlinks=False))

    def has_folder(self, name: str) -> bool:
        return stat.S_ISDIR(os.lstat(name, dir_fd=self._descriptor).st_mode)

    def walk(self) -> Iterator[str]:
        """The path of everything below it that is not a folder."""
        for name in self.names():
            if self.has_folder(name):
                with self.enter(name) as folder:
                    yield from (f"{name}/{path}" for path in folder.walk())
            else:
                yield name

    def open(self, name: str) -> BinaryIO:
        descriptor = self._open(name, os.O_RDONLY | os.O_NONBLOCK)  # A FIFO would block.
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise StagingError(f"{self.path / name} is not a plain file")
        return os.fdopen(descriptor, "rb")

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        """Makes the file appear whole and durable. Those who race for it must write the same."""
        if name in self.names():
            return
        draft = _draft_of(name)
        try:
            with os.fdopen(self._open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL), "wb") as file:
                self._set_mode(file.fileno(), self._mode & 0o644)
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            self._rename(draft, name)
        finally:
            self.remove(draft)
        os.fsync(self._descriptor)

    def write_first(self, name: str, content: bytes) -> None:
        """The same, but those who race may differ, and the first wins.

        Many volumes have no hard links. A folder that holds something is never replaced by a
        rename, though, so one settles the race. Any of them then publishes what it holds.
        """
        if name in self.names():
            return
        draft, winner = _draft_of(name), f"{name}.first"
        try:
            self._make(draft)
            with self.enter(draft) as folder:
                folder.write(name, [content])
            try:
                self._rename(draft, winner)
            except OSError as error:
                if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                    raise
        finally:
            self.remove(draft)
        # It goes only once the file is there.
        with suppress(FileNotFoundError), self.enter(winner) as folder, folder.open(name) as first:
            self.write(name, [first.read(len(content) + 1)])
        with suppress(OSError):  # Another may have just put its own there, and removes that.
            self.remove(winner)

    def remove(self, name: str) -> None:
        """Removes it and all that it holds, if it is there."""
        with suppress(FileNotFoundError):
            if not self.has_folder(name):
                os.unlink(name, dir_fd=self._descriptor)
                return
            with self.enter(name) as folder:
                # What vouches for the rest goes first, in case this is cut short.
                for entry in ("manifest.json", "committed", *folder.names()):
                    folder.remove(entry)
            os.rmdir(name, dir_fd=self._descriptor)

    def remove_if_empty(self, name: str) -> None:
        try:
            os.rmdir(name, dir_fd=self._descriptor)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTEMPTY, errno.EEXIST):
                raise

    @property
    def _mode(self) -> int:
        return stat.S_IMODE(os.fstat(self._descriptor).st_mode) & ~stat.S_ISVTX

    def _make(self, name: str) -> None:
        try:
            os.mkdir(name, self._mode, dir_fd=self._descriptor)
        except FileExistsError:
            return
        with suppress(FileExistsError):
            os.mkdir(name, self._mode, dir_fd=self._descriptor)
            raise self._unsupported("let one folder be made twice")
        # As open as its parent, whatever the umask: the worker may be another user.
        with self.enter(name) as made:
            if made._mode != self._mode:
                self._set_mode(made._descriptor, self._mode)
        os.fsync(self._descriptor)

    @staticmethod
    def _set_mode(descriptor: int, mode: int) -> None:
        with suppress(PermissionError):  # Some file systems have fixed modes, and refuse.
            os.fchmod(descriptor, mode)

    def _rename(self, old: str, new: str) -> None:
        try:
            os.rename(old, new, src_dir_fd=self._descriptor, dst_dir_fd=self._descriptor)
        except OSError as error:
            if error.errno in (errno.ENOSYS, errno.EOPNOTSUPP, errno.EXDEV, errno.EPERM):
                raise self._unsupported(f"cannot rename ({error.strerror})") from error
            raise

    def _unsupported(self, what: str) -> StagingError:
        return StagingError(
            f"the volume at {self.path} {what}; staging needs an atomic mkdir and rename, so use a "
            "file system and not an object store"
        )

    def _open(self, name: str, flags: int) -> int:
        if name in ("", ".", "..") or "/" in name:
            raise StagingError(f"{name!r} leads out of {self.path}")
        try:
            return os.open(name, flags | os.O_NOFOLLOW, 0o600, dir_fd=self._descriptor)
        except OSError as error:
            if error.errno in (errno.ELOOP, errno.ENOTDIR):
                raise StagingError(f"{self.path / name} is a link, or in a folder's way") from error
            error.filename = str(self.path / name)
            raise

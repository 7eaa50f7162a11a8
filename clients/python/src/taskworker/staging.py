"""The coordinator's side of the staging volume. docs/staging.md gives the layout."""

import os
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import BinaryIO

from taskworker.content import Input
from taskworker.errors import IdentityConflict
from taskworker.folder import Folder
from taskworker.names import owner_key

_LAYOUT = "taskworker-v1"
_SUBMISSION = "submission"
_DONE = ".done"


def attempt_folder(name: str, uid: str, attempt: int, member: int) -> tuple[str, ...]:
    """The way from the volume's root to where one pod's output goes."""
    return _LAYOUT, "tasks", name, f"{uid}-{attempt}-{member}" if member else f"{uid}-{attempt}"


class Staging:
    """A PersistentVolumeClaim, and where this process has its root mounted."""

    def __init__(self, claim: str, mounted_at: str | os.PathLike[str]) -> None:
        self.claim = claim
        self.mounted_at = Path(mounted_at).absolute()

    def prepare(self, name: str, fingerprint: str, content: Input | None) -> None:
        """The first fingerprint to arrive owns the name, and only it may write the input."""
        with self._folder("tasks", name, create=True) as folder:
            folder.write_first(_SUBMISSION, fingerprint.encode())
            with folder.open(_SUBMISSION) as first:
                if first.read(len(fingerprint) + 1) != fingerprint.encode():
                    raise IdentityConflict(
                        f"{folder.path} is from a submission with another input or spec; "
                        "use a new identity, or remove that folder"
                    )
            if content:
                folder.write("input", content.chunks())

    def open(self, path: str) -> BinaryIO:
        *folders, name = path.split("/")
        with Folder.at(self.mounted_at, *folders) as folder:
            return folder.open(name)

    def is_folder(self, path: str) -> bool:
        *folders, name = path.split("/")
        with Folder.at(self.mounted_at, *folders) as folder:
            return folder.has_folder(name)

    def files_in(self, path: str) -> list[str]:
        with Folder.at(self.mounted_at, *path.split("/")) as folder:
            return list(folder.walk())

    def task_names(self) -> list[str]:
        with suppress(FileNotFoundError), self._folder("tasks") as tasks:
            return tasks.folder_names()
        return []

    def mark_done(self, name: str, uid: str) -> None:
        """Records that the task's files may go, for when its TaskWorker no longer can say so."""
        with suppress(FileNotFoundError), self._folder("tasks", name) as folder:
            folder.write(uid + _DONE, [])

    def done_uids(self, name: str) -> list[str]:
        with suppress(FileNotFoundError), self._folder("tasks", name) as folder:
            return [each.removesuffix(_DONE) for each in folder.names() if each.endswith(_DONE)]
        return []

    def remove_task(self, name: str, uid: str | None) -> None:
        """With a UID, keeps the results of other tasks that had this name."""
        with suppress(FileNotFoundError), self._folder("tasks") as tasks:
            if uid is None:
                tasks.remove(name)
                return
            with tasks.enter(name) as folder:
                # In this order, so that no input is ever left without its fingerprint.
                for prefix in (f"{uid}-", "input", _SUBMISSION, uid + _DONE):
                    for entry in folder.names():
                        if entry.startswith(prefix):
                            folder.remove(entry)
            tasks.remove_if_empty(name)

    def remove_state(self, owner: str) -> None:
        with suppress(FileNotFoundError), self._folder("owners") as owners:
            owners.remove(owner_key(owner))

    def _folder(self, *names: str, create: bool = False) -> AbstractContextManager[Folder]:
        return Folder.at(self.mounted_at, _LAYOUT, *names, create=create)

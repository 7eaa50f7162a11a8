"""One process's part in a task: restore where the script asks for it, save where it asks again."""

import copy
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from .baseline import Baseline
from .client_api import intercept
from .errors import LOOP_REMEDY, CannotCarry
from .files import Files, Origins
from .process import Process
from .scratch import Scratch
from .script import Key, Place, Script
from .seeds import Replay
from .variables import quietly, restore_variables, save_variables

FOLDER = ".taskworker-carry"
_HEAD, _PROCESS = "head", "process"
_FORMAT = 1, sys.version_info[:2]  # A state holds bytecode, and positions in it.


@dataclass
class _Start:
    """A place at which the next task may have to start, and how things stood there."""

    baseline: Baseline
    files: Files | None
    process: Process


def attach(
    *,
    code: Path,
    work: Path,
    previous: Path | str | None,
    following: Path | str | None,
    process: str = "0",
    files: bool = True,
    variables: bool = True,
) -> "Carrier":
    """Call it before the script's first line, and `finish()` after its last.

    `previous` and `following` are the last task's state and this one's. Process "0" restores and
    saves in its Client API calls. Other ranks, and a parent that carries only the files, make no
    such calls, so `restore()` and `save()` must be called for them.
    """
    before, after = (Path(path) if path else None for path in (previous, following))
    carrier = Carrier(code.absolute(), work.resolve(), before, after, process, files, variables)
    if variables and process == "0":
        intercept(carrier.around)
    return carrier


class Carrier:
    def __init__(
        self,
        code: Path,
        work: Path,
        previous: Path | None,
        following: Path | None,
        process: str,
        files: bool,
        variables: bool,
    ) -> None:
        self._code, self._work, self._name = code, work, process
        self._with_files, self._with_variables = files, variables
        self._previous = previous / FOLDER / process if previous and previous.exists() else None
        self._following = following
        self._pid = os.getpid()
        self._at_first = sys.modules["__main__"], set(sys.modules)
        # A state with none of our files is one that the script keeps itself.
        self._off = not following or bool(self._previous and not self._previous.parent.is_dir())
        self._starts: list[_Start] = []
        self._files: Files | None = None
        self._shared: list[Any] = []
        self._waved_on: set[Key] = set()
        self._began = self._has_input = self._restored = self._saved = False
        self._failure: Exception | None = None
        self._head: dict[str, Any] = {}
        self._replay: Replay | None = None
        self._elsewhere: Origins = {}
        if not self._off and variables:
            self._prepare([path.resolve() for path in (work, previous, following) if path])

    def _prepare(self, folders: list[Path]) -> None:
        if self._previous and (self._previous / _HEAD).exists():
            self._head = pickle.loads((self._previous / _HEAD).read_bytes())
        self._replay = Replay(self._head.setdefault("set-up", {}))
        if self._with_files:
            self._elsewhere = Scratch(folders).origins

    def around(self, api: Any, name: str, call: Callable[[], Any]) -> Any:
        """Makes the script's call of is_running() or receive()."""
        if self._failure:
            raise SystemExit(str(self._failure))  # The script has caught it.
        if self._off or self._saved:
            return call()
        if not self._began:
            self._script.adopt_caller(sys._getframe())
            self._shared = [api.system_info(), api.get_config()]
        if not self._began or self._is_due:
            self.restore()
            answer = call()
        elif answer := call():
            self.restore()  # Only now is it known that the task is not over.
        if self._off:
            return answer
        if answer:
            self._has_input = self._has_input or name == "receive"
            # What the set-up keeps of its input is about to be filled with the first task's.
            return copy.deepcopy(answer) if self._is_due else answer
        if self._has_input:
            with self._loudly():
                return self._come_back(asks_if_running=name == "is_running") or answer
        return answer

    def restore(self) -> None:
        """Does so if this is where the last task ended. It may be called at any earlier place."""
        if self._off or self._restored or any(s.baseline.place.in_loop for s in self._starts):
            return
        with self._loudly():
            if not self._began:
                self._begin()
            if self._off or not self._with_variables:
                return
            place = Place(self._script, sys._getframe())
            if self._is_due and place.key != self._head["place"]:
                return
            baseline = Baseline(self._script, place, after_input=self._has_input)
            start = _Start(baseline, self._list_files(), Process())
            self._starts.append(start)
            if self._previous and self._is_due:
                if start.files:
                    start.files.restore(self._previous)
                restore_variables(baseline, self._previous)
                start.process.apply(*pickle.loads((self._previous / _PROCESS).read_bytes()))
                self._restored = True

    def save(self) -> None:
        """A second call saves the files again, for other ranks that were still writing."""
        if self._off or not self._began:
            return
        with self._loudly():
            if self._with_variables and not self._saved:
                self._come_back(asks_if_running=False, in_call=True)
            elif self._files and (folder := self._folder()):
                self._files.save(folder)
                self._saved = True

    def cancel(self) -> None:
        """Carries nothing, as when the process turns out to be another rank."""
        self._off = True
        if self._replay:
            self._replay.is_over = True

    def finish(self) -> None:
        if self._failure:
            raise self._failure
        if self._off or self._saved or not self._began or os.getpid() != self._pid:
            return
        if self._is_due:
            raise CannotCarry(f"the script never came to where its last task ended. {LOOP_REMEDY}")
        # It ended with its task, so the next is a new start, with the files that it left.
        with self._loudly():
            if folder := self._folder():
                if files := self._files or next((start.files for start in self._starts), None):
                    files.save(folder)
                self._write_head(folder, None)

    @cached_property
    def _script(self) -> Script:
        main, loaded = self._at_first
        return Script(self._code, () if main is sys.modules["__main__"] else loaded)

    @property
    def _is_due(self) -> bool:
        return self._head.get("place") is not None and not self._restored

    def _begin(self) -> None:
        self._began = True
        if self._replay:
            self._replay.is_over = True
        if self._with_variables:
            is_argument = any(str(self._following) in word for word in sys.argv[1:])
            self._off = is_argument or self._script.keeps_its_own_state()
        if self._off:
            return
        if self._previous and not self._previous.exists():
            raise CannotCarry(f"the last task left no state for rank {self._name}")
        if self._head.get("format", _FORMAT) != _FORMAT:
            raise CannotCarry("the last task ran on another Python or TaskWorker. Start a new job")
        if not self._is_due and (self._previous or not self._with_variables):
            self._files = self._list_files()
            if self._files and self._previous:
                self._files.restore(self._previous)

    def _list_files(self) -> Files | None:
        return self._files or (Files(self._work, self._elsewhere) if self._with_files else None)

    def _come_back(self, *, asks_if_running: bool, in_call: bool = False) -> bool:
        """True sends the script on, to the place where its task began."""
        place = Place(self._script, sys._getframe())
        for start in reversed(self._starts):
            if place.continues_as(start.baseline.place, if_true=asks_if_running):
                break
        else:
            if asks_if_running and place.key not in self._waved_on and not self._is_due:
                self._waved_on.add(place.key)
                return True
            raise CannotCarry(
                f"the script asks for its next task at {place}, which is not where this task "
                f"began. {LOOP_REMEDY}"
            )
        if place.in_trainer or not place.in_loop:
            raise CannotCarry(
                f"at {place}, a library asks for the next task in the middle of its own run. "
                + LOOP_REMEDY
            )
        for first, now in zip(start.baseline.place.frames, place.frames, strict=True):
            first.frame = now.frame  # A helper function has a new frame for each call.
        self._files = start.files
        if folder := self._folder():
            settings = start.process.changes()
            in_flight = place.arguments() if in_call else []
            save_variables(start.baseline, folder, in_flight, self._shared)
            (folder / _PROCESS).write_bytes(pickle.dumps(settings))
            if start.files:
                start.files.save(folder)
            self._write_head(folder, start.baseline.place.key)
        self._saved, self._starts = True, []
        return False

    def _folder(self) -> Path | None:
        """None if the script has written a state of its own."""
        assert self._following
        ours = self._following / FOLDER
        if self._following.is_file() or set(self._following.glob("*")) - {ours}:
            return None
        (ours / self._name).mkdir(parents=True, exist_ok=True)
        return ours / self._name

    def _write_head(self, folder: Path, place: Key | None) -> None:
        if self._with_variables:
            head = {**self._head, "format": _FORMAT, "place": place}
            (folder / _HEAD).write_bytes(pickle.dumps(head))

    @contextmanager
    def _loudly(self) -> Iterator[None]:
        try:
            with quietly():
                yield
        except (CannotCarry, OSError) as error:  # After a volume's fault, a retry may do better.
            self._failure = error
            raise
        except Exception as error:
            self._failure = CannotCarry(f"{type(error).__name__} in carrying it; see the traceback")
            raise self._failure from error

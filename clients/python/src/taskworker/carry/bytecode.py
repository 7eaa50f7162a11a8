"""What a function does next, read from its bytecode: which variables it may still read."""

import dis
import inspect
import sys
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from types import CodeType

_JUMPS = {"JUMP_ABSOLUTE", "JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"}
_ENDS = {"RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE"}
_IDLE = {"NOP", "EXTENDED_ARG", "TO_BOOL", "NOT_TAKEN", *_JUMPS}
_NAME_READS = {"LOAD_NAME", "LOAD_GLOBAL", "DELETE_NAME", "DELETE_GLOBAL"}
_STORES = {"STORE_FAST", "STORE_DEREF", "STORE_NAME", "STORE_GLOBAL", "STORE_FAST_STORE_FAST"}
_COMPREHENSIONS = {"<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>"}
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_BRANCHES = {*dis.hasjrel, *dis.hasjabs}


class Flow:
    """A code object's control flow. A *step* is an index into its instructions."""

    def __init__(self, code: CodeType) -> None:
        self.code = code
        self.instructions = list(dis.get_instructions(code))
        self._offsets = [instruction.offset for instruction in self.instructions]
        lines = {at: line for start, end, line in code.co_lines() for at in range(start, end, 2)}
        self._lines = [lines.get(offset) for offset in self._offsets]
        self._handlers: dict[int, list[int]] = {}
        self._depths: dict[int, int] = {}
        for start, end, target, depth in self._try_blocks():
            for step in range(self._at(start), self._at(end - 1) + 1):
                self._handlers.setdefault(step, []).append(self._at(target))
            if depth is not None:
                self._depths[self._at(target)] = depth
        # Before 3.13, no instruction accounts for the value that starts a generator.
        self._depths[0] = int(bool(code.co_flags & _SUSPENDS) and sys.version_info < (3, 13))
        self._measure_depths()

    def step(self, offset: int) -> int:
        """Where a frame waits. Python 3.11 may make a call from the instruction before it."""
        step = self._at(offset)
        return step + (self.instructions[step].opname == "PRECALL")

    def waiting_values(self, step: int) -> int:
        """How many values lie on the stack under a call in progress, such as loops' iterators."""
        before = self._depths[step]
        return max(min(before, before + self._effect(step, jump=False) - 1), 0)

    def in_loop(self, step: int) -> bool:
        """The compiler puts a copy of a `while` loop's test before the loop."""
        copies = (s for s in self._reachable(step) if self._position(s) == self._position(step))
        return any(copy in self._reachable(copy) for copy in copies)

    def live(self, step: int) -> set[str]:
        """The variables that some path from here reads before it assigns them."""
        effects = {later: self._reads_and_writes(later) for later in self._reachable(step)}
        needed: dict[int, set[str]] = {later: set() for later in effects}

        def after(here: int) -> set[str]:
            return set().union(*(needed[later] for later in self._following(here)))

        settled = False
        while not settled:
            settled = True
            for here in sorted(effects, reverse=True):
                reads, writes = effects[here]
                if (names := reads | (after(here) - writes)) != needed[here]:
                    needed[here], settled = names, False
        return after(step)

    def same_future(self, first: int, second: int) -> bool:
        """Whether the same things happen after two calls, as with one before and one in a loop."""
        pairs, seen = [(first + 1, second + 1)], set()
        while pairs:
            one, other = map(self._skip_idle, pairs.pop())
            if one != other and (one, other) not in seen:
                seen.add((one, other))
                (action, ways), (other_action, other_ways) = self._action(one), self._action(other)
                if action != other_action:
                    return False
                pairs += zip(ways, other_ways, strict=True)
        return True

    def line_if_true(self, step: int) -> int | None:
        """The line that runs next if this call's result is tested at once, and is true."""
        action, ways = self._action(self._skip_idle(step + 1))
        return self._lines[self._skip_idle(ways[0])] if action == "if true" else None

    def _at(self, offset: int) -> int:
        return max(bisect_right(self._offsets, offset) - 1, 0)

    def _position(self, step: int) -> tuple[str, int | None]:
        return self.instructions[step].opname, self._lines[step]

    def _action(self, step: int) -> tuple[object, list[int]]:
        """The same for a test and its opposite, since the compiler turns a loop's test around."""
        instruction, ways = self.instructions[step], self._ways(step)
        if instruction.opname.startswith("POP_JUMP"):
            test = instruction.opname.partition("_IF_")[2]
            action = "if true" if test in ("TRUE", "FALSE") else "if none"
            return action, ways[::-1] if test in ("TRUE", "NONE") else ways
        argument = None if instruction.opcode in _BRANCHES else instruction.argval
        return (instruction.opname.removesuffix("_CHECK"), argument), ways

    def _skip_idle(self, step: int) -> int:
        for _ in self.instructions:
            if self.instructions[step].opname not in _IDLE:
                break
            (step,) = self._ways(step)
        return step

    def _ways(self, step: int) -> list[int]:
        instruction = self.instructions[step]
        ways = [] if instruction.opname in _JUMPS | _ENDS else [step + 1]
        if instruction.opcode in _BRANCHES:
            ways.append(self._at(instruction.argval))
        return ways

    def _following(self, step: int) -> list[int]:
        return self._ways(step) + self._handlers.get(step, [])

    def _reachable(self, step: int) -> set[int]:
        found, todo = set(), self._following(step)
        while todo:
            if (later := todo.pop()) not in found:
                found.add(later)
                todo += self._following(later)
        return found

    def _reads_and_writes(self, step: int) -> tuple[set[str], set[str]]:
        instruction = self.instructions[step]
        name, value = instruction.opname, instruction.argval
        at_top = self.code.co_name == "<module>"
        if isinstance(value, CodeType):
            return (global_names(value) if at_top else set()), set()
        if name.endswith(("_NAME", "_GLOBAL")):
            if not at_top or name not in _NAME_READS | _STORES:
                return set(), set()
        elif instruction.opcode not in (*dis.haslocal, *dis.hasfree):
            return set(), set()
        elif at_top:
            return set(), set()  # A comprehension's own variable.
        if name == "STORE_FAST_LOAD_FAST":
            return {value[1]} - {value[0]}, {value[0]}
        names = set(value) if isinstance(value, tuple) else {value}
        if name == "LOAD_FAST_AND_CLEAR":  # Sets a variable aside during a comprehension.
            return names, set()
        return (set(), names) if name in _STORES else (names, set())

    def _try_blocks(self) -> Iterator[tuple[int, int, int, int | None]]:
        if sys.version_info >= (3, 11):
            for entry in dis.Bytecode(self.code).exception_entries:  # type: ignore[attr-defined]
                yield entry.start, entry.end, entry.target, entry.depth + entry.lasti + 1
        else:
            for setup in self.instructions:
                if setup.opname.startswith("SETUP_") and setup.opcode in _BRANCHES:
                    yield setup.offset, setup.argval, setup.argval, None

    def _effect(self, step: int, *, jump: bool) -> int:
        instruction = self.instructions[step]
        return dis.stack_effect(instruction.opcode, instruction.arg, jump=jump)

    def _measure_depths(self) -> None:
        todo = list(self._depths)
        while todo:
            step = todo.pop()
            falls_through = self.instructions[step].opname not in _JUMPS
            for number, later in enumerate(self._ways(step)):
                if later not in self._depths and later < len(self.instructions):
                    jump = number > 0 or not falls_through
                    self._depths[later] = self._depths[step] + self._effect(step, jump=jump)
                    todo.append(later)


@cache
def flow_of(code: CodeType) -> Flow:
    return Flow(code)


def _nested(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


@cache
def global_names(code: CodeType) -> set[str]:
    """The globals that this code, or any within it, reads."""
    names = {i.argval for i in dis.get_instructions(code) if i.opname in _NAME_READS}
    return names.union(*map(global_names, _nested(code)))


def read_by_functions(module: CodeType) -> set[str]:
    """The globals that may be read at any time. A comprehension reads only where it stands."""
    return set().union(
        *(
            read_by_functions(code) if code.co_name in _COMPREHENSIONS else global_names(code)
            for code in _nested(module)
        )
    )

"""Where Python lets a script keep state."""

import pytest
from scripts import looping

CASES = {
    "counters": """
        steps, best, name, pair = 0, float("inf"), "", (0, [])
        ---
        steps += 1
        best = min(best, 1 / steps)
        name += "x"
        pair = pair[0] + 1, pair[1]
        pair[1].append(steps)
        seen = steps, best, name, pair
    """,
    "a variable that comes and goes": """
        flag = True
        ---
        try:
            del flag
            seen = "deleted"
        except NameError:
            seen = "absent"
            if task.current_round == 2:
                flag = True
    """,
    "queues and events": """
        import queue
        replay, ranked, warm, late = queue.Queue(), queue.PriorityQueue(), threading.Event(), None
        ---
        late = late or queue.LifoQueue(9)
        for each in replay, ranked, late:
            each.put([-task.current_round]), each.put([task.current_round + 5])
        seen = replay.get(), ranked.get(), late.get(), late.qsize(), warm.is_set()
        warm.set()
    """,
    "containers": """
        counts, order, tags = collections.Counter(), collections.OrderedDict(a=1, b=2), set()
        nested = collections.defaultdict(lambda: collections.defaultdict(list))
        Point = collections.namedtuple("Point", "x rest")
        point, raw, keys = Point(0, []), bytearray(), counts.keys()
        ---
        counts[task.current_round % 2] += 1
        order.move_to_end(next(iter(order)))
        tags.add(frozenset(counts.items()))
        nested["a"][len(tags) % 2].append(torch.ones(1))
        point = Point(point.x + 1, [*point.rest, point.x])
        raw.append(point.x)
        seen = counts, order, len(tags), nested, point, raw, list(keys), counts.values().mapping[0]
    """,
    "aliases and cycles": """
        first = second = []
        ring = None
        ---
        first.append(1)
        if ring is None:
            ring = {"list": first, "own": (own := [])}
            ring["ring"] = ring
        own.append(2)
        first, second = second, list(first)
        seen = first, second, ring["ring"] is ring, ring["list"], ring["own"]
    """,
    "objects of its own classes": """
        import enum
        class Phase(enum.Enum):
            WARM, HOT = 1, 2
        @dataclasses.dataclass(frozen=True)
        class Key:
            number: int
        class Tight:
            __slots__ = ("count", "__hidden", "later")
            def __init__(self): self.count = self.__hidden = 0
            def bump(self):
                self.count, self.__hidden = self.count + 1, self.__hidden + 2
                return self.__hidden
        class Settings(dict):
            def __init__(self): self.__dict__ = self
        class Forgetful:
            def __getstate__(self): return {}
        table, tight, phase = {}, Tight(), Phase.WARM
        ---
        if not table:
            settings, forgetful, bump = Settings(), Forgetful(), Tight().bump
        table[Key(len(table))] = phase
        phase = Phase.HOT
        settings.n = settings.get("n", 0) + 1
        forgetful.n = getattr(forgetful, "n", 0) + 1
        seen = table[Key(0)], [*table.values()], tight.bump(), bump(), settings["n"], forgetful.n
    """,
    "class attributes": """
        class Base:
            made = 0
            registry = []
            @classmethod
            def note(cls, _calls=[]):
                _calls.append(1)
                cls.registry.append(len(_calls))
        class Child(Base): pass
        child = Child()
        del Base
        ---
        Child.made += 1
        child.note()
        seen = Child.made, Child.registry
    """,
    "closures, attributes and defaults": """
        def counter():
            count = 0
            def bump():
                nonlocal count
                count += 1
                return count
            return bump, lambda: count
        @torch.no_grad()
        def remember(value, memory=[], *, more={}):
            memory.append(value)
            more[value] = remember.calls = getattr(remember, "calls", 0) + 1
            return memory, more
        early, late, steps = counter(), None, 0
        ---
        late = late or (*counter(), lambda: steps)
        steps += 10
        seen = early[0](), early[1](), late[0](), late[1](), late[2](), remember(steps)
    """,
    "state that only a partial or a cache holds": """
        def push(items, item): return items.append(item) or items
        early = functools.partial(push, [])
        @functools.cache
        def optimizer(): return sgd(model, momentum=0.9)
        ---
        fit(model, optimizer(), loader)
        seen = early(1)
    """,
    "generators of every kind": """
        random.seed(1), np.random.seed(2)
        python, legacy = random.Random(3), np.random.RandomState(4)
        modern = np.random.default_rng(5)
        bits, draw, late = modern.bit_generator, legacy.normal, None
        ---
        late = late or (np.random.normal, random.gauss, torch.manual_seed(6), modern.spawn(1)[0])
        seen = [random.random(), np.random.rand(), python.gauss(0, 1), draw(), legacy.rand()]
        seen += [modern.random(), bits.random_raw(), modern.spawn(1)[0].random(), late[0]()]
        seen += [late[1](0, 1), torch.rand(1, generator=late[2]), torch.rand(1), late[3].random()]
    """,
    "iterators that tell their position": """
        numbers, batches = itertools.count(), itertools.cycle(list(loader))
        growing = [0]
        reader, pairs = iter(growing), enumerate(zip(range(9), reversed("abcdefghi")))
        ---
        fit(model, sgd(model), itertools.islice(batches, 2))
        growing.append(next(numbers) + 5)
        seen = next(reader), next(pairs)
    """,
    "a generator that waits where the set-up left it": """
        def rates(rate):
            for step in range(100):
                rate *= 0.9
                yield rate + step
        schedule, spent = rates(1.0), (n for n in range(2))
        next(schedule)
        ---
        seen = next(schedule), list(spent)
    """,
    "arrays": """
        weights = np.zeros((3, 2), order="F")
        row, things = weights[1], np.array([None, []], object)
        records, grown = np.zeros(2, [("a", "i2"), ("b", "f8")]), np.empty(0)
        ---
        row += 1
        things[1].append(1)
        things[0] = np.float32(len(things[1]))
        records["b"] += weights.sum()
        grown = np.append(grown, 1)[::-1]
        seen = weights, list(things), records, grown
    """,
    "files": """
        os.makedirs("runs/old")
        open("runs/old/stale", "w").close()
        open("lines", "w").write("a\\nb\\nc\\nd\\n")
        lines, journal = open("lines"), open("journal", "w")
        ---
        from pathlib import Path
        before = {str(p): p.is_file() and p.read_text() for p in Path("runs").rglob("*")}
        newest = max(Path("runs").glob("*.pt"), key=os.path.getmtime, default=None)
        Path("runs/old/stale").unlink(missing_ok=True)
        Path(f"runs/{9 - task.current_round}.pt").write_text(str(len(before)))
        Path("runs/last").unlink(missing_ok=True)
        Path("runs/last").symlink_to(f"{9 - task.current_round}.pt")
        time.sleep(0.02)
        print(task.current_round, file=journal, flush=True)
        seen = sorted(before.items()), newest, lines.readline(), Path("journal").read_text()
    """,
    "files in temporary folders": """
        made, own = tempfile.mkdtemp(), tempfile.TemporaryDirectory()
        ---
        seen = []
        for folder in tempfile.gettempdir(), made, own.name:
            path = f"{folder}/count.pt"
            seen.append(torch.load(path) + 1 if os.path.exists(path) else 0)
            torch.save(seen[-1], path)
    """,
    "a folder named after the time": """
        import argparse
        args = argparse.Namespace(out=f"run-{time.time_ns()}")
        os.mkdir(args.out)
        ---
        open(f"{args.out}/{task.current_round}", "w").close()
        seen = len(os.listdir(args.out))
    """,
    "a set-up that sets no seed": """
        noise = torch.rand(50_000), np.random.rand(50_000), np.random.default_rng().random(50_000)
        order = random.sample(range(500), 500)
        first = None
        ---
        now = [float(part.sum()) for part in noise] + order
        seen = first == now
        first = first or now
    """,
}


@pytest.mark.parametrize("case", CASES)
def test_results_equal_the_resident_run(assert_carried, case):
    assert_carried(looping(CASES[case], in_main=True))


HELPER = """
import dataclasses, enum, logging
calls, log = 0, logging.getLogger(__name__)
class Mode(enum.Enum):
    ON = 1
@dataclasses.dataclass
class Meter:
    total: int = 0
    shared = []
    @property
    def twice(self): return 2 * self.total
meter = Meter()
def bump():
    global calls
    calls += 1
    meter.total += calls
    Meter.shared.append(Mode.ON)
    return calls, meter.twice, Meter.shared
"""


@pytest.mark.parametrize("case", ["import helper\n---\n", "---\nimport helper\n"])
def test_a_module_of_its_own(assert_carried, case):
    assert_carried(looping(case + "seen = helper.bump()", in_main=True), helper=HELPER)


def test_a_module_from_outside_the_job(assert_carried, tmp_path):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/helper.py").write_text(HELPER)
    set_up = f"import sys; sys.path.append({str(tmp_path / 'lab')!r}); import helper"

    assert_carried(looping(f"{set_up}\n---\nseen = helper.bump()"))

"""What cannot be carried stops the first task. What is harmless stops nothing."""

import re

import pytest
from lifetimes import Stopped
from scripts import looping, whole

STOPS = {
    "batches": """
        batches = iter(loader)
        ---
        fit(model, sgd(model), [next(batches)])
    """,
    "prefetched": """
        prefetched = iter(DataLoader(data, 2, num_workers=1))
        ---
        fit(model, sgd(model), [next(prefetched)])
    """,
    "cycling": """
        cycling = itertools.cycle(loader)
        ---
        fit(model, sgd(model), [next(cycling)])
    """,
    "feed.stream": """
        class Feed:
            def __init__(self): self.stream = self.forever()
            def forever(self):
                while True:
                    yield from loader
        feed = Feed()
        ---
        fit(model, sgd(model), [next(feed.stream)])
    """,
    "streams['train']": """
        streams = {}
        ---
        next(streams.setdefault("train", [(n for n in range(9))])[0])
    """,
    "rows": """
        import csv
        open("rows.csv", "w").write("1\\n2\\n3\\n4\\n")
        rows = csv.reader(open("rows.csv"))
        ---
        next(rows)
    """,
    "prefetcher": """
        import queue
        ready = queue.Queue(1)
        def fetch():
            ready.put("first")
            ready.put("last")
            time.sleep(600)
        prefetcher = threading.Thread(target=fetch, daemon=True)
        prefetcher.start()
        while not ready.not_full._waiters:  # So the restore empties a queue that it waits on.
            time.sleep(0.01)
        ---
        while ready.get(timeout=20) != "last":
            pass
    """,
    "connection": """
        import socket
        connection = None
        ---
        connection = connection or socket.socketpair()
    """,
    "lookup": """
        @functools.lru_cache(8)
        def lookup(key): return []
        ---
        lookup(1).append(1)
    """,
}


@pytest.mark.parametrize("in_main", [False, True], ids=["globals", "locals"])
@pytest.mark.parametrize("name", STOPS)
def test_a_stop_names_the_variable_and_a_line_that_lifts_it(site, name, in_main):
    script = looping(STOPS[name], in_main=in_main)
    stopped = site(script)

    with pytest.raises(Stopped, match=f"^`{re.escape(name)}` ") as stop:
        stopped.task(0)

    assert not stopped.state.exists()
    (remedy,) = re.findall(r"# taskworker: .*", str(stop.value))
    assert len(site(f"{remedy}\n{script}").in_tasks(("train", "train"))) == 2


def test_a_saver_carries_what_we_cannot(assert_carried):
    case = """
        loader = DataLoader(data, 4, shuffle=True, generator=torch.Generator().manual_seed(1))
        batches, taken = iter(loader), 0
        TASKWORKER_SAVERS = {"batches": (lambda: taken, lambda n: [*itertools.islice(batches, n)])}
        ---
        fit(model, sgd(model), [next(batches)])
        taken += 1
    """
    assert_carried(looping(case, in_main=True))


DRAWS_IN_WORKERS = """
    source = np.random.default_rng(0)
    class Noisy(torch.utils.data.Dataset):
        def __len__(self): return 2
        def __getitem__(self, index): return source.random()
    loader = DataLoader(Noisy(), num_workers=1, persistent_workers=True)
    ---
    seen = list(loader)
"""


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (
            looping(DRAWS_IN_WORKERS),
            "`loader` keeps its worker processes.*\n +persistent_workers=False",
        ),
        (
            looping("TASKWORKER_SAVERS = {'x': print}\n---\npass"),
            "TASKWORKER_SAVERS must be a dict like",
        ),
        (
            looping(
                "def beat(): time.sleep(60)\n---\nthreading.Timer(0, beat).start(); time.sleep(0.2)"
            ),
            "`beat` is a thread that still runs",
        ),
        (
            whole("while True:\n flare.receive(); send(model)\n flare.receive(); send(model, 1)"),
            "asks for its next task at line 11 of train.py",
        ),
        (
            whole(
                "for number, task in zip(range(9), iter(flare.receive, None)): send(model, number)"
            ),
            "a loop in <module> takes its items from",
        ),
        (
            looping(
                "import secrets; salt = np.full(9000, secrets.randbits(60))\n---\nseen = salt[0]"
            ),
            "`salt` is not what the set-up made it",
        ),
        (
            looping(
                "old = 0\n---\n(model[0].bias - old).sum().backward(); old = model[0].bias.clone()"
            ),
            r"Keep that tensor with \.detach\(\)",
        ),
    ],
    ids=["workers", "savers", "thread", "two places", "zip", "set-up", "graph"],
)
def test_other_stops(site, script, message):
    with pytest.raises(Stopped, match=message):
        site(script).in_tasks(("train", "train"))


HARMLESS = """
    import csv, logging, sys
    from concurrent.futures import ThreadPoolExecutor
    from nvflare.client.tracking import MLflowWriter
    from torch.utils.tensorboard import SummaryWriter
    from tqdm import tqdm
    logging.basicConfig(filename="train.log", filemode="w", level=logging.INFO, force=True)
    log, board, out, lock = logging.getLogger("own"), SummaryWriter(), sys.stdout, threading.Lock()
    bar, pool, started, late = tqdm(total=9), ThreadPoolExecutor(1), time.time(), None
    optimizer = sgd(model, momentum=0.9)
    def report():
        return bars, closed, saver, exhausted
    ---
    if late is None:
        file = open("late.csv", "w")
        late = SummaryWriter("late"), MLflowWriter(), csv.writer(file), logging.FileHandler("more")
    late[0].add_scalar("x", 1), late[1].log_metric("x", 1), late[2].writerow([task.current_round])
    late[3].flush(), file.flush()
    half_used, exhausted = iter(loader), iter(loader)
    fit(model, optimizer, [next(half_used) for _ in range(2)] + list(exhausted))
    bars = tqdm(loader)
    fit(model, optimizer, bars)
    with lock, open("notes", "a") as closed:
        print(time.time() - started, file=closed)
    saver = threading.Thread(target=report)
    saver.start(), saver.join(), pool.submit(report).result(), bar.update()
    log.info("round %s", task.current_round), board.add_scalar("x", 1), out.flush()
    seen = open("train.log").read().count("round"), open("late.csv").read(), bar.n
"""


@pytest.mark.parametrize("in_main", [False, True], ids=["globals", "locals"])
def test_harmless_things_stop_nothing(assert_carried, in_main):
    assert_carried(looping(HARMLESS, in_main=in_main))


def test_a_stop_that_the_script_catches_still_fails_the_task(site):
    script = """
        batches = iter(loader)
        try:
            while flare.is_running():
                flare.receive(), next(batches), send(model)
        except Exception:
            pass
    """
    with pytest.raises(Stopped, match="`batches`"):
        site(whole(script)).task(0)

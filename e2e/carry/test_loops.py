"""The shapes of a script's loop."""

import pytest
from scripts import whole

SET_UP = """
optimizer = sgd(model, momentum=0.9)
def train(task, *seen):
    load(model, task)
    fit(model, optimizer, loader)
    send(model, *seen)
"""
CASES = {
    "until None": """
        while True:
            task = flare.receive()
            if task is None:
                break
            train(task)
    """,
    "for ever": """
        while True:
            train(flare.receive())
    """,
    "a range": """
        for number in range(4):
            train(flare.receive(), number)
    """,
    "nested ranges under a progress bar": """
        from tqdm import tqdm
        def main():
            for phase, letter in enumerate(tqdm("ab")):
                with torch.enable_grad():
                    for number in itertools.islice(itertools.count(5), 2):
                        try:
                            if flare.is_running():
                                train(flare.receive(), phase, letter, number)
                        finally:
                            model.eval()
        main()
    """,
    "an iterator of tasks": """
        for number, task in enumerate(iter(flare.receive, None)):
            train(task, number)
    """,
    "a generator of tasks": """
        def tasks():
            count = 0
            while flare.is_running():
                count += 1
                yield count, flare.receive()
        for number, (count, task) in enumerate(tasks()):
            train(task, count, number)
    """,
    "a first task before the loop": """
        task = flare.receive()
        while task is not None:
            train(task)
            task = flare.receive()
    """,
    "a flag": """
        running = flare.is_running()
        while running:
            train(flare.receive())
            running = flare.is_running()
    """,
    "a test at the end": """
        while True:
            train(flare.receive())
            if not flare.is_running():
                break
    """,
    "a test in the middle": """
        for number in range(9):
            train(flare.receive(), number)
            if not flare.is_running():
                break
            optimizer.param_groups[0]["lr"] /= 2
    """,
    "a set-up that looks at the first task": """
        first = flare.receive()
        anchor = torch.full((9000,), float(first.current_round + len(first.params)))
        kept = first.params
        while flare.is_running():
            train(flare.receive(), anchor, len(kept))
    """,
    "a sum that waits for a helper": """
        def one_round():
            train(flare.receive(), total)
            return 1
        total = 0
        for _ in range(4):
            total += one_round()
    """,
    "a trainer class": """
        class Trainer:
            def __init__(self): self.rounds = 0
            def more(self): return flare.is_running()
            def run(self, patience=9):
                while self.more() and patience:
                    self.rounds, patience = self.rounds + 1, patience - 1
                    train(flare.receive(), self.rounds, patience)
        Trainer().run()
    """,
    "FLARE's decorator": """
        @flare.train
        def step(task=None):
            load(model, task)
            fit(model, optimizer, loader)
            return flare.FLModel(params=model.state_dict())
        while flare.is_running():
            step()
    """,
    "a thread": """
        def serve(count=0):
            while flare.is_running():
                train(flare.receive(), count := count + 1)
        server = threading.Thread(target=serve)
        server.start()
        server.join()
    """,
    "code after the loop": """
        while flare.is_running():
            train(flare.receive(), os.path.exists("final.pt"))
            optimizer.param_groups[0]["lr"] /= 2
        optimizer.state.clear()
        torch.save(model.state_dict(), "final.pt")
        raise SystemExit
    """,
}


@pytest.mark.parametrize("case", CASES)
def test_weights_equal_the_resident_run(assert_carried, case):
    assert_carried(whole(SET_UP, CASES[case]))


def test_other_tasks_between_the_rounds(assert_carried):
    script = """
        last, settings = None, flare.get_config()
        while flare.is_running():
            task = flare.receive()
            if flare.is_submit_model():
                flare.send(flare.FLModel(params=last))
                continue
            if flare.is_evaluate():
                flare.send(flare.FLModel(metrics={"noise": torch.rand(len(settings))}))
                continue
            train(task, torch.rand(1))
            last = copy.deepcopy(model.state_dict())
    """
    assert_carried(
        whole(SET_UP, script), ("validate", "train", "submit_model", "validate", "train")
    )

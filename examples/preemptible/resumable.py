"""A training that may be stopped at any time, and still ends with the same weights."""

import os
import signal
import sys
from pathlib import Path

import torch
from torch import nn

STEPS = 300
SAVE_EVERY = 20  # The most that SIGKILL or a lost node can cost.


def commit(state: dict[str, object], path: Path) -> None:
    draft = path.with_suffix(".tmp")
    with draft.open("wb") as file:
        torch.save(state, file)
        file.flush()
        os.fsync(file.fileno())  # Or a power cut could keep the rename and lose the bytes.
    draft.replace(path)


def main() -> int:
    # The handler only takes note, since the state is inconsistent in the middle of a step.
    stops: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: stops.append(number))

    device = "cuda" if torch.cuda.is_available() else "cpu"
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
    torch.use_deterministic_algorithms(True)
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    step = 0

    checkpoint = Path(os.environ["TASKWORKER_CHECKPOINT"], "state.pt")
    if checkpoint.exists():
        state = torch.load(checkpoint)
        model.load_state_dict(state["model"])
        optimiser.load_state_dict(state["optimiser"])
        torch.set_rng_state(state["generator"])
        step = state["step"]
    print(f"starting at step {step}", flush=True)

    while step < STEPS:
        x = torch.randn(64, 8).to(device)  # Drawn on the CPU, so there is one generator to save.
        optimiser.zero_grad()
        nn.functional.mse_loss(model(x), x.sin().sum(1, keepdim=True)).backward()
        optimiser.step()
        step += 1

        stopping = bool(stops)
        if stopping or step % SAVE_EVERY == 0:
            state = {"model": model.state_dict(), "optimiser": optimiser.state_dict()}
            commit({**state, "generator": torch.get_rng_state(), "step": step}, checkpoint)
        if stopping:
            return 128 + signal.SIGTERM

    torch.save(model.state_dict(), os.environ["TASKWORKER_OUTPUT"])
    return 0


if __name__ == "__main__":
    sys.exit(main())

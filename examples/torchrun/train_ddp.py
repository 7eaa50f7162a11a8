"""Fits y = 3x + 1 with DistributedDataParallel. Nothing here knows of TaskWorker."""

import os

import torch
from torch import distributed, nn


def main() -> None:
    on_gpu = torch.cuda.is_available()
    device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if on_gpu else "cpu")
    if on_gpu:
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if on_gpu else "gloo")
    rank, size = distributed.get_rank(), distributed.get_world_size()

    # Each process has one point, and one point fixes no line: it takes the others' gradients.
    x = torch.linspace(-1, 1, size, device=device)[rank].reshape(1, 1)
    line = nn.Linear(1, 1).to(device)
    model = nn.parallel.DistributedDataParallel(line)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.3)
    for _ in range(100):
        optimiser.zero_grad()
        nn.functional.mse_loss(model(x), 3 * x + 1).backward()
        optimiser.step()

    slope, intercept = line.weight.item(), line.bias.item()
    print(f"rank {rank} of {size}: y = {slope:.3f}x + {intercept:.3f}\n", end="", flush=True)
    distributed.destroy_process_group()
    if abs(slope - 3) + abs(intercept - 1) > 0.001:
        raise SystemExit("the processes did not learn from each other")


if __name__ == "__main__":
    main()

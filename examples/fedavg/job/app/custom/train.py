"""An ordinary PyTorch script for FLARE's Client API. It knows nothing of TaskWorker.

From round to round it keeps momentum, a learning-rate schedule, and the state of the random
generator that shuffles its data.
"""

import zlib

import nvflare.client as flare
import rehearsal
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

flare.init()
torch.manual_seed(zlib.crc32(flare.get_site_name().encode()))
samples = torch.randn(256, 3)
labels = samples @ torch.tensor([[2.0], [-3.0], [0.5]])
loader = DataLoader(TensorDataset(samples, labels), batch_size=16, shuffle=True)

device = "cuda" if torch.cuda.is_available() else "cpu"
model = nn.Linear(3, 1, bias=False).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.5)
schedule = torch.optim.lr_scheduler.StepLR(optimizer, step_size=1, gamma=0.8)

while flare.is_running():
    task = flare.receive()
    model.load_state_dict(task.params)
    for x, y in loader:
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(x.to(device)), y.to(device))
        loss.backward()
        optimizer.step()
    schedule.step()
    print(f"round {task.current_round}: the site's own loss is {loss.item():.6f}")
    rehearsal.take_a_real_rounds_time()

    # The job's privacy filter removes "private" before it leaves the site.
    flare.send(flare.FLModel(params={**model.state_dict(), "private": samples[0]}))
    rehearsal.pause_if_asked(task.current_round)

"""Builds a whole script from the few lines that make it particular."""

import textwrap

COMMON = """
import torch
import nvflare.client as flare
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

def make_model(*middle):
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(4, 6), *middle, nn.Tanh(), nn.Linear(6, 1))

def make_data(count=24):
    x = torch.linspace(-2, 3, count * 4).reshape(count, 4).sin()
    return TensorDataset(x, x[:, :1] - 2 * x[:, 3:])

def sgd(model, **settings):
    return torch.optim.SGD(model.parameters(), **{"lr": 0.05, **settings})

def fit(model, optimizer, batches):
    for x, y in batches:
        optimizer.zero_grad()
        loss = (model(x) - y).square().mean()
        loss.backward()
        optimizer.step()
    return loss

def load(model, task):
    model.load_state_dict(task.params, strict=False)

def send(model, *seen):
    flare.send(flare.FLModel(params={**model.state_dict(), "seen": seen}))
"""

HEADER = """\
import collections, copy, dataclasses, functools, itertools, os, random, tempfile, threading, time
import numpy as np
from common import *
flare.init()
"""
_USUAL = """\
model = make_model()
data = make_data()
loader = DataLoader(data, batch_size=8)
seen = None
"""


def _block(text: str, depth: int = 0) -> str:
    return textwrap.indent(textwrap.dedent(text).strip("\n"), "    " * depth) + "\n"


def looping(case: str, *, in_main: bool = False) -> str:
    """A case is a set-up, a line `---`, and what each round does. `seen` is sent with the model."""
    set_up, _, body = textwrap.dedent(case).partition("---\n")
    text = (
        _USUAL
        + _block(set_up)
        + "while flare.is_running():\n    task = flare.receive()\n    load(model, task)\n"
        + _block(body, 1)
        + "    send(model, seen)\n"
    )
    return HEADER + (f"def main():\n{_block(text, 1)}main()\n" if in_main else text)


def whole(*parts: str) -> str:
    return HEADER + _USUAL + "".join(map(_block, parts))

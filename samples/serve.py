"""Stands in for a server: it loads a model, answers some requests, keeps each one's state, and waits for more.

docs/live.md looks at it while it runs.
"""

import os
import signal

import torch
from torch import nn

with torch.device("cuda"):
    model = nn.Sequential(nn.Linear(4096, 4096), nn.GELU(), nn.Linear(4096, 4096))
sessions = []


@torch.no_grad()
def answer(length):
    prompt = torch.randn(length, 4096, device="cuda")
    sessions.append(model(prompt))


for _ in range(12):
    answer(1024)
print(f"waiting as process {os.getpid()}", flush=True)
signal.pause()

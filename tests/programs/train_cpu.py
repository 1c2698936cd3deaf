"""A real training loop. With an argument, it also writes a torch.profiler trace of itself there."""

import contextlib
import sys

import torch


def build():
    first = torch.nn.Linear(512, 2048)
    return torch.nn.Sequential(first, torch.nn.ReLU(), torch.nn.Linear(2048, 10))


def train():
    model = build()
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(3):
        inputs = torch.randn(1024, 512)
        loss = model(inputs).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    print(f"loss {loss.item():.4f}")


torch.manual_seed(0)
torch.set_num_threads(1)
profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True)
with profiler if sys.argv[1:] else contextlib.nullcontext():
    train()
if sys.argv[1:]:
    profiler.export_chrome_trace(sys.argv[1])

"""Trains on one CPU thread. For each line of its input it takes a few steps, and prints their median in milliseconds.

Usage: train.py small|distilgpt2 [profiler]
"""

import contextlib
import importlib
import statistics
import sys
import time
from collections.abc import Callable

import torch

Job = tuple[torch.nn.Module, Callable[[], torch.Tensor], int]

WARM_UP_STEPS = 600  # enough to go once round the ring


def small() -> Job:
    layers = [layer for _ in range(8) for layer in (torch.nn.Linear(64, 64), torch.nn.ReLU())]
    model, inputs = torch.nn.Sequential(*layers), torch.randn(32, 64)
    return model, lambda: model(inputs).square().mean(), 9


def distilgpt2() -> Job:
    model = importlib.import_module("transformers").AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    tokens = torch.randint(50_000, (1, 64))
    return model.train(), lambda: model(tokens, labels=tokens).loss, 1


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    model, loss, steps = {"small": small, "distilgpt2": distilgpt2}[sys.argv[1]]()
    optimizer = torch.optim.AdamW(model.parameters())

    def step() -> float:
        start = time.perf_counter()
        torch.autograd.backward(loss())
        optimizer.step()
        optimizer.zero_grad()
        return (time.perf_counter() - start) * 1000

    for _ in range(WARM_UP_STEPS if steps > 1 else 1):
        step()
    with torch.profiler.profile(profile_memory=True, with_stack=True) if sys.argv[2:] else contextlib.nullcontext():
        for _ in sys.stdin:
            times = []
            for _ in range(steps):
                times.append(step())
            print("result", statistics.median(times), flush=True)


main()

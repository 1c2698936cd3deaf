"""Training loops inside a function, which keep memory or run out of it in the way that the argument names."""

import gc
import os
import signal
import sys

import torch

MIB = 1 << 20
scenario, device = sys.argv[1:]


def mib(count):
    return torch.empty(count * MIB, dtype=torch.uint8, device=device)


class Batch:
    def __init__(self):
        self.itself, self.data = self, mib(4)


def train(model, steps, after_step):
    optimizer = torch.optim.SGD(model.parameters())
    for _ in range(steps):
        model(torch.ones(8, 64, device=device)).sum().backward()
        optimizer.step()
        after_step()


def attempt(size_mib):
    activations = mib(3000)  # noqa: F841
    return mib(size_mib)


def retry():
    """On a device of 16 GiB, the last try fits only if nothing of the others, nor `spare`, has been kept alive."""
    spare = mib(2000)
    for size_mib in [1 << 30] * 6 + [12000]:
        try:
            attempt(size_mib)
        except RuntimeError:
            spare = None
    return spare


def main():
    model = torch.nn.Linear(64, 64).to(device)
    if scenario == "killed":
        history = []
        train(model, 300, lambda: history.append(mib(1)))
        os.kill(os.getpid(), signal.SIGKILL)
    if scenario == "cycle":
        gc.disable()
        train(model, 8, Batch)
    if scenario == "evaluation":
        checkpoint = {"weights": mib(16)}  # noqa: F841
        train(model, 4, lambda: None)
        model.eval()
        total = 0
        for _ in range(8):
            total += model(torch.ones(32768, 64, device=device)).sum()
    if scenario == "retry":
        retry()
        print("it fits")
        last = mib(5000)  # noqa: F841
        mib(1 << 30)


main()

"""Keeps graphs in a loop, runs out of memory in a backward pass and tries again, and ends with a list of tensors."""

import time

import torch

MIB = 1 << 20


def mib(count):
    return torch.empty(count * MIB, dtype=torch.uint8, device="cuda")


class Greedy(torch.autograd.Function):
    """It fails on autograd's own thread."""

    @staticmethod
    def forward(ctx, value):
        return value + 1

    @staticmethod
    def backward(ctx, gradient):
        scratch = mib(64)  # noqa: F841
        return mib(1 << 20)


def evaluate(model):
    total = 0
    for _ in range(8):
        total += model(torch.ones(8192, 1024, device="cuda")).sum()


def attempt(model, size_mib, is_greedy):
    activations = mib(size_mib)  # noqa: F841
    output = model(torch.ones(8, 1024, device="cuda"))
    (Greedy.apply(output) if is_greedy else output).sum().backward()


def main():
    model = torch.nn.Linear(1024, 1024).cuda().eval()
    evaluate(model)
    # The second attempt fits only if nothing has kept the first one's tensor.
    size_mib = int(0.6 * torch.cuda.mem_get_info()[0]) // (2 * MIB) * 2
    try:
        attempt(model, size_mib, is_greedy=True)
    except torch.cuda.OutOfMemoryError:
        print(size_mib * MIB)
    # Autograd's thread lets go of the error a moment later, with or without a profiler.
    time.sleep(0.5)
    attempt(model, size_mib, is_greedy=False)


main()
kept = [mib(32) for _ in range(3)]
print(torch.cuda.memory_allocated())

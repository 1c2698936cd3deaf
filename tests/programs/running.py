"""PyTorch jobs to attach to. Each prints its process id once it is at work, and goes on until its input ends."""

import json
import os
import sys
import threading
from collections import ChainMap

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
history = []


def make_job():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(512, 2048), torch.nn.ReLU(), torch.nn.Linear(2048, 512)).to(DEVICE)
    return model, torch.optim.Adam(model.parameters())


def step(model, optimizer, rows=1024):
    optimizer.zero_grad()
    output = model(torch.ones(rows, 512, device=DEVICE))
    output.sum().backward()
    optimizer.step()
    return output.detach()


def counters():
    if DEVICE == "cpu":
        return {}
    figures = {
        "live_bytes": torch.cuda.memory_allocated(),
        "reserved_bytes": torch.cuda.memory_reserved(),
        "peak_bytes": torch.cuda.max_memory_allocated(),
        "peak_reserved_bytes": torch.cuda.max_memory_reserved(),
    }
    torch.cuda.reset_peak_memory_stats()
    return figures


def obeys():
    """Runs each line of its input, and prints PyTorch's counters since the line before."""
    model, optimizer = make_job()

    def train(steps):
        for _ in range(steps):
            history.append(step(model, optimizer))  # leaks 2 MiB

    train(10)
    counters()
    print(os.getpid(), flush=True)
    names = {}
    for line in sys.stdin:
        exec(line, globals(), ChainMap(names, {"train": train, "model": model}))
        print(json.dumps(counters()), flush=True)


def is_busy():
    """Trains on one thread, and churns the allocator on two more. An empty line pauses it, and the next resumes."""
    has_ended, turn = threading.Event(), threading.Semaphore(3)

    def repeat(work):
        number = 0
        while not has_ended.wait(0.002):
            with turn:
                work(number)
            number += 1

    kept = {}

    def churn(number):
        kept[threading.get_ident(), number % 7] = torch.empty(number % 13 * 300_000 + 1, device=DEVICE)
        if number % 20 == 0 and DEVICE == "cuda":
            torch.cuda.empty_cache()

    model, optimizer = make_job()
    works = (lambda _: step(model, optimizer, rows=8), churn, churn)
    threads = [threading.Thread(target=repeat, args=(work,)) for work in works]
    step(model, optimizer)
    for thread in threads:
        thread.start()
    print(os.getpid(), flush=True)
    while sys.stdin.readline():
        for _ in threads:
            turn.acquire()
        print(json.dumps(counters()), flush=True)
        sys.stdin.readline()
        turn.release(len(threads))
    assert all(thread.is_alive() for thread in threads)
    has_ended.set()


def in_background(work):
    has_ended = threading.Event()

    def repeat():
        while not has_ended.is_set():
            work()

    threading.Thread(target=repeat).start()
    print(os.getpid(), flush=True)
    sys.stdin.read()
    has_ended.set()


def make_weights():
    history.extend(torch.ones(256, requires_grad=True) for _ in range(64))


def drops_gradients():
    """Half of the times that it lets go of the GIL, a gradient has been freed and its tensor still points to it."""

    def work():
        for weight in history:
            weight.grad = torch.empty_like(weight)
        for weight in history:
            weight.grad = None

    make_weights()
    in_background(work)


def drops_activations():
    """A backward pass frees tensors without the GIL, and then waits for it to free their Python objects."""

    def work():
        output = history[0]
        for weight in history:
            output = output.cos() * weight
        output.sum().backward()

    make_weights()
    in_background(work)


def drops_graphs():
    """`detach_` frees a graph before it clears the pointer to it, and waits for the GIL in between."""

    def work():
        for weight in history:
            output = (weight.cos() * weight).sin()
            output.detach_()

    make_weights()
    in_background(work)


if __name__ == "__main__":
    globals()[sys.argv[1]]()

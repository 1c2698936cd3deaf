"""Times three kinds of work, and prints the seconds of each as JSON. Its argument names the tool of PyTorch's own
that watches meanwhile: `profiler`, `history` or `none`."""

import json
import os
import statistics
import sys
import time

import account
import models
import torch

# The simulated GPU runs nothing, so a rehearsal only shows that the job works.
TINY_OPERATORS, REPLAYS, STEPS, LAYERS = (5000, 50, 3, 1) if account.IS_SIMULATED else (100_000, 1000, 30, 12)
BATCHES = 10


def median_seconds(work, calls, batches):
    """The median of `batches` timings of `calls` calls each."""
    times = []
    for _ in range(batches):
        torch.cuda.synchronize()
        started = time.perf_counter()
        for _ in range(calls):
            work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def fifty_operators():
    result = small
    for _ in range(50):
        result = result + 1


small = torch.ones(16, device="cuda")
graph = models.captured(fifty_operators)
step = models.transformer_step(LAYERS)
median_seconds(step, 3, 1)

if sys.argv[1] == "profiler":
    profiler = torch.profiler.profile()
    profiler.start()
elif sys.argv[1] == "history":
    torch.cuda.memory._record_memory_history(max_entries=250_000)
median_seconds(step, 2, 1)

seconds = {
    "transformer_step": median_seconds(step, 1, STEPS),
    "tiny_operators": median_seconds(lambda: small + 1, TINY_OPERATORS // BATCHES, BATCHES) * BATCHES,
    "graph_replays": median_seconds(graph.replay, REPLAYS // BATCHES, BATCHES) * BATCHES,
}
print(json.dumps(seconds), flush=True)
if sys.argv[1] == "profiler":
    # Stopping it would take longer than all the rest, and is not what is measured.
    os._exit(0)

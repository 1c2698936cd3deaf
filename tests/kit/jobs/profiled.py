"""PyTorch jobs that use torch.profiler. Each saves what the profiler saw with PyTorch's account."""

import json
import sys
from pathlib import Path

import account
import models
import torch


def profile(work):
    """Gives the name, grid and nanoseconds of each kernel of `work`."""
    torch.cuda.synchronize()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        work()
        torch.cuda.synchronize()
    profiler.export_chrome_trace("trace.json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    kernels = sorted((event for event in events if event.get("cat") == "kernel"), key=lambda event: event["ts"])
    return [[kernel["name"], kernel["args"]["grid"], round(kernel["dur"] * 1000)] for kernel in kernels]


def as_region(work):
    """Records `work` through the library, if it is there. PyTorch's peak is then that of the region."""
    has_library = hasattr(account.process, "memprof_start")
    torch.cuda.synchronize()
    status = account.process.memprof_start(None) if has_library else None
    work()
    torch.cuda.synchronize()
    if has_library:
        assert account.process.memprof_stop() == 0
    return status


def warm_step():
    step = models.perceptron_step()
    step()
    return step


def before():
    step = warm_step()
    kernels = profile(step)
    account.save(kernels=kernels, start_status=as_region(step))


def during():
    step = warm_step()
    kernels = profile(step)
    step()
    account.save(kernels=kernels)


def after():
    step = warm_step()
    status = as_region(step)
    account.save(kernels=profile(step), start_status=status)


def graph_replay():
    model, inputs = models.perceptron(), torch.randn(512, 1024, device="cuda")
    graph = models.captured(lambda: model(inputs).square().mean())
    graph.replay()
    account.save(kernels=profile(graph.replay))


def same_step():
    """One step, seen by memprof if it is there, and else by the profiler."""
    step = models.transformer_step(layers=2)
    for _ in range(3):
        step()
    if not hasattr(account.process, "memprof_start"):
        account.save(kernels=profile(step))
        return
    torch.cuda.synchronize()
    with torch.cuda.nvtx.range("measured"):
        step()
        torch.cuda.synchronize()
    account.save()


if __name__ == "__main__":
    torch.manual_seed(0)
    globals()[sys.argv[1]]()

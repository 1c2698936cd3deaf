"""Trains until a file named `end` appears. While one named `pause` is there, it waits, having written its counters."""

import ctypes
import json
import time
from pathlib import Path

import torch

# Where the system lets a process be traced only by its ancestors, this lets in others of its user.
PR_SET_PTRACER, ANY = 0x59616D61, ctypes.c_ulong(-1)
ctypes.CDLL(None).prctl(PR_SET_PTRACER, ANY, 0, 0, 0)

model = torch.nn.Sequential(torch.nn.Linear(512, 2048), torch.nn.ReLU(), torch.nn.Linear(2048, 512)).cuda()
optimizer = torch.optim.Adam(model.parameters())
kept = [torch.empty(8 << 20, dtype=torch.uint8, device="cuda") for _ in range(4)]


def step():
    optimizer.zero_grad()
    model(torch.ones(1024, 512, device="cuda")).sum().backward()
    optimizer.step()
    torch.cuda.synchronize()


def pause():
    counters = {"live_bytes": torch.cuda.memory_allocated(), "reserved_bytes": torch.cuda.memory_reserved()}
    Path("counters").write_text(json.dumps(counters))
    Path("counters").rename("counters.json")
    while Path("pause").exists():
        time.sleep(0.01)


step()
Path("ready").touch()
while not Path("end").exists():
    step()
    if Path("pause").exists():
        pause()

with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
    step()
print(sum(event.device_type == torch.autograd.DeviceType.CUDA for event in profiler.events()))

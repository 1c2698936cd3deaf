"""Trains on device="cuda" in the way that its argument names, then saves PyTorch's own account of its memory."""

import contextlib
import ctypes
import json
import sys
from pathlib import Path

import torch

MIB = 1 << 20
scenario = sys.argv[1]
torch.cuda.memory._record_memory_history(stacks="python")

model = torch.nn.Sequential(torch.nn.Linear(1024, 4096), torch.nn.ReLU(), torch.nn.Linear(4096, 1024)).cuda()
optimizer = torch.optim.Adam(model.parameters())
for step in range(3):
    loss = model(torch.ones(512 * (step + 1), 1024, device="cuda")).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    if step == 1:
        torch.cuda.empty_cache()

if scenario == "streams":
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        shared = torch.empty(300 * MIB, dtype=torch.uint8, device="cuda")
    shared.record_stream(torch.cuda.current_stream())
    del shared
    with torch.cuda.stream(side):
        again = torch.empty(300 * MIB, dtype=torch.uint8, device="cuda")
if scenario == "outside":
    ctypes.CDLL(None).cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(1000 * MIB))
    after = torch.empty(500 * MIB, dtype=torch.uint8, device="cuda")
if scenario == "caught":
    # The second is refused by the driver, and fits once the cache is emptied.
    torch.empty(9000 * MIB, dtype=torch.uint8, device="cuda")
    recovered = torch.empty(10000 * MIB, dtype=torch.uint8, device="cuda")
    with contextlib.suppress(torch.OutOfMemoryError):
        torch.empty(20000 * MIB, dtype=torch.uint8, device="cuda")

try:
    if scenario == "uncaught":
        too_large = torch.empty(30000 * MIB, dtype=torch.uint8, device="cuda")
finally:
    torch.cuda.memory._dump_snapshot("torch.pickle")
    Path("torch.json").write_text(json.dumps(torch.cuda.memory_stats()))
    if hasattr(ctypes.CDLL(None), "memprof_snapshot"):
        ctypes.CDLL(None).memprof_snapshot(b"same-moment.bin")

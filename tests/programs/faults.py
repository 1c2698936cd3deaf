"""PyTorch programs with a planted fault, and their healthy twins: faults.py SCENARIO [healthy]"""

import ctypes
import functools
import json
import os
import random
import sys
from pathlib import Path

import torch

MIB = 1 << 20
is_faulty = "healthy" not in sys.argv
on_gpu = functools.partial(torch.empty, dtype=torch.uint8, device="cuda")


def train():
    model = torch.nn.Sequential(torch.nn.Linear(512, 2048), torch.nn.ReLU(), torch.nn.Linear(2048, 256))
    optimizer = torch.optim.Adam(model.parameters())
    kept = []
    for _ in range(40):
        optimizer.zero_grad()
        outputs = model(torch.ones(64, 512))
        outputs.square().mean().backward()
        optimizer.step()
        kept.append(outputs.detach().clone())  # the leak
        if not is_faulty:
            kept.clear()
    sizes = {
        "parameters": sum(each.nbytes for each in model.parameters()),
        "gradients": sum(each.grad.nbytes for each in model.parameters()),
        "optimizer state": sum(each.nbytes for state in optimizer.state.values() for each in state.values()),
    }
    Path("sizes.json").write_text(json.dumps(sizes))


def one_pass():
    """Activations pile up layer by layer, each in a range, until the pass is cut short. That is no leak."""
    start, layer = torch.nn.Embedding(10, 512), torch.nn.Linear(512, 512)
    state = start(torch.zeros(256, dtype=torch.long))
    for _ in range(30):
        ctypes.CDLL(None).memprof_range_push(b"attention")
        state = layer(state)
        ctypes.CDLL(None).memprof_range_pop()


def serve():
    model, kept = torch.nn.Sequential(torch.nn.Embedding(10, 512), torch.nn.Linear(512, 512)), []
    with torch.no_grad():
        for _ in range(30):
            kept.append(model(torch.zeros(256, dtype=torch.long)))  # the answers


def fragment():
    on_gpu((1500 if is_faulty else 1000) * MIB)
    before = on_gpu((700 if is_faulty else 1000) * MIB)
    pin = on_gpu(20 * MIB)  # the pin
    del before
    return pin, on_gpu(1000 * MIB)


def shortage():
    return [on_gpu(100 * MIB) for _ in range(30 if is_faulty else 10)]  # the hoard


def refill():
    for _ in range(30):
        on_gpu(50 * MIB)
        if is_faulty:
            torch.cuda.empty_cache()  # the churn


def ranks():
    torch.distributed.init_process_group("gloo")
    weights = torch.ones(4 * MIB)
    extra = torch.ones(8 * MIB if is_faulty and os.environ["RANK"] == "1" else 1)  # the heavy rank
    torch.distributed.all_reduce(weights)
    torch.distributed.destroy_process_group()
    return extra


def mixed():
    """Blocks of many sizes and lifetimes, for PyTorch's own snapshot."""
    torch.cuda.memory._record_memory_history(stacks="python")
    chance, live = random.Random(7), []
    for turn in range(600):
        live.append(on_gpu(int(chance.choice([0.01, 0.7, 3, 9, 30, 90, 200]) * chance.uniform(0.5, 1.5) * MIB)))
        while len(live) > 10 + turn % 37:
            live.pop(chance.randrange(len(live)))
        if turn == 300:
            torch.cuda.empty_cache()
    torch.cuda.memory._dump_snapshot("torch.pickle")
    print(torch.cuda.max_memory_reserved())


globals()[sys.argv[1]]()

"""Jobs that make PyTorch's cache hold much more than they use, or empty it: caches.py SCENARIO [mended]

Each prints PyTorch's own figures. `mended` follows the advice that changes the program.
"""

import functools
import json
import os
import random
import sys

import torch

MIB = 1 << 20
is_mended = "mended" in sys.argv
on_gpu = functools.partial(torch.empty, dtype=torch.uint8, device="cuda")


def small_work():
    """Enough to push all that came before out of a small ring."""
    for _ in range(300):
        on_gpu(16)


def outgrown():
    for size_mib in range(20, 220, 4):
        on_gpu(size_mib * MIB)  # the longer input
    torch.cuda.empty_cache()
    small_work()


def outgrown_beside_weights():
    weights = on_gpu(4000 * MIB)
    for size_mib in range(100, 220, 4):
        on_gpu(size_mib * MIB)  # the growing input
    return weights


def joined():
    """A tensor that grows to the end, and is copied each time."""
    history = on_gpu(0)
    for _ in range(int(sys.argv[2])):
        history = torch.cat([history, on_gpu(8 * MIB)])
    return history


def too_deep():
    """Each of the 12 layers keeps 256 MiB for the backward pass."""
    model = torch.nn.Sequential(*[torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.ReLU()) for _ in range(12)])
    model.cuda()(torch.ones(1 << 18, 256, device="cuda"))


def pinned():
    on_gpu(2000 * MIB)
    kept = on_gpu(4 * MIB)  # the pin
    torch.cuda.empty_cache()
    return kept, on_gpu(2100 * MIB)


def streams():
    for _ in range(2):
        with torch.cuda.stream(torch.cuda.default_stream() if is_mended else torch.cuda.Stream()):
            on_gpu(1000 * MIB)


def emptied():
    for _ in range(30):
        on_gpu(64 * MIB)
        if not is_mended:
            torch.cuda.empty_cache()  # the emptying
    small_work()


def cramped():
    """On a device of 2 GiB, each request finds no room until the cache is emptied."""
    for size_mib in range(1000, 1120, 4):
        on_gpu(size_mib * MIB)


def varied():
    """Healthy training on batches of random lengths, whose logits are most of the peak."""
    layers = [torch.nn.Linear(256, 256, bias=False) for _ in range(4)]
    model = torch.nn.Sequential(*layers, torch.nn.Linear(256, 32000, bias=False)).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    chance = random.Random(int(os.environ.get("SEED", "1")))
    for _ in range(30):
        model(torch.ones(8, chance.randint(32, 512), 256, device="cuda")).log_softmax(-1).sum().backward()
        optimizer.step()
        optimizer.zero_grad()


def uneven():
    """Rank 1's batch is three times that of rank 0, or with `longer` its sequences are."""
    model = torch.nn.Sequential(*[torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.GELU()) for _ in range(4)])
    factor = 3 if os.environ["RANK"] == "1" and not is_mended else 1
    shape = (16, 512 * factor, 256) if "longer" in sys.argv else (16 * factor, 512, 256)
    model.cuda()
    for _ in range(3):
        model(torch.ones(shape, device="cuda")).sum().backward()


def averaged():
    """Rank 0 also keeps a copy of the model, for an average of its weights."""
    model = torch.nn.Linear(4096, 4096, bias=False, device="cuda")
    average = None
    if os.environ["RANK"] == "0":
        average = torch.nn.Linear(4096, 4096, bias=False, device="cpu" if is_mended else "cuda").requires_grad_(False)
    for _ in range(3):
        model(torch.ones(8, 4096, device="cuda")).sum().backward()
        if average:
            average.weight.mul_(0.99)
    return model, average


kept_to_the_end = globals()[sys.argv[1]]()
figures = torch.cuda.memory_stats()
truth = {"peak": figures["allocated_bytes.all.peak"], "reserved": figures["reserved_bytes.all.peak"]}
print(json.dumps(truth | {"retries": figures["num_alloc_retries"], "driver_frees": figures["num_device_free"]}))

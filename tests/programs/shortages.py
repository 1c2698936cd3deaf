"""Jobs that run out of memory on a device of 2 GiB, each for one reason.

    shortages.py JOB[,OPTION[=VALUE]...]...

Each runs in a process of its own, which is forked so that PyTorch is loaded only once. It writes its process id,
whether it failed and PyTorch's own peak to NAME.json, and PyTorch's snapshot to NAME.pickle, where NAME is the whole
argument. The options `total` and `others` size the simulated device in MiB, `expandable` sets that, and the rest go to
the job.
"""

import ctypes
import json
import os
import sys
from pathlib import Path

import torch
import torch._dynamo  # Optimizers and checkpointing import it, which is slow.
from torch import nn
from torch.utils.checkpoint import checkpoint

MIB = 1 << 20
WIDTH = 256


def block(mebibytes):
    return torch.empty(mebibytes * MIB, dtype=torch.uint8, device="cuda")


def batch(rows, length=256):
    """256 KiB for each row, at the usual length."""
    return torch.ones(rows, length, WIDTH, device="cuda")


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.project = nn.Linear(WIDTH, 3 * WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))

    def forward(self, x, kv_cache=None):
        queries, keys, values = self.project(self.norm(x)).chunk(3, dim=-1)
        if kv_cache is not None:
            keys = kv_cache["keys"] = torch.cat([kv_cache.get("keys", keys[:, :0]), keys], dim=1)
            values = kv_cache["values"] = torch.cat([kv_cache.get("values", values[:, :0]), values], dim=1)
        x = x + (queries @ keys.transpose(1, 2)).relu() @ values
        return x + self.mlp(x)


class Transformer(nn.Module):
    def __init__(self, layers=12, is_checkpointed=False):
        super().__init__()
        self.layers = nn.ModuleList(Attention() for _ in range(layers))
        self.head = nn.Linear(WIDTH, 16)
        self.is_checkpointed = is_checkpointed

    def forward(self, x, kv_cache=None):
        for index, layer in enumerate(self.layers):
            if self.is_checkpointed:
                x = checkpoint(layer, x, use_reentrant=False)
            else:
                x = layer(x, kv_cache[index] if kv_cache else None)
        return self.head(x)


def wide_model(layers):
    """64 MiB for each layer."""
    with torch.device("meta"):
        model = nn.Sequential(*(nn.Linear(4096, 4096, bias=False) for _ in range(layers)))
    return model.to_empty(device="cuda")


def train(model, batches, optimizer=None):
    optimizer = optimizer or torch.optim.SGD(model.parameters())
    for inputs in batches:
        model(inputs).sum().backward()
        optimizer.step()
        optimizer.zero_grad()


def transformer(rows=64, layers=12, checkpointed=0):
    train(Transformer(layers, checkpointed).cuda(), [batch(rows)])


def flat(rows=256):
    layers = [layer for _ in range(24) for layer in (nn.Linear(WIDTH, WIDTH), nn.GELU())]
    train(nn.Sequential(*layers).cuda(), [batch(rows)])


def pyramid(rows=4):
    """Its layers have alike weights, but each stage sees a quarter of the pixels of the one before."""
    torch.backends.cudnn.enabled = False
    layers = []
    for _ in range(3):
        layers += [layer for _ in range(8) for layer in (nn.Conv2d(32, 32, 1), nn.GELU())]
        layers.append(nn.AvgPool2d(2))
    train(nn.Sequential(*layers).cuda(), [torch.ones(rows, 32, 640, 640, device="cuda")])


def evaluation(no_grad=0):
    model = Transformer().cuda().eval()
    with torch.set_grad_enabled(not no_grad):
        model(batch(64))


@torch.no_grad()
def prompt(rows=192):
    Transformer(24).cuda().eval()(batch(rows), kv_cache=[{} for _ in range(24)])


@torch.no_grad()
def generation(tokens=80):
    model, cache = Transformer(4).cuda().eval(), [{} for _ in range(4)]
    for _ in range(tokens):
        model(batch(4096, length=1), kv_cache=cache)


def gradients(frozen=0):
    model = wide_model(20)
    model[:frozen].requires_grad_(False)
    train(model, [torch.ones(8, 4096, device="cuda")])


def state(layers=10, sgd=0, fused=0):
    model = wide_model(layers)
    optimizer = None if sgd else torch.optim.Adam(model.parameters(), fused=bool(fused) or None)
    train(model, [torch.ones(8, 4096, device="cuda")] * 2, optimizer)


def second_step(rows=13312):
    """The first step's activations are gone by the time that the optimizer makes its state."""
    model = wide_model(4)
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    train(model, [torch.ones(rows, 4096, device="cuda")] * 3, optimizer)


def loading(layers=40):
    wide_model(layers)


def hoard(rows=16, detached=0):
    model, losses = Transformer().cuda(), []
    for _ in range(8):
        loss = model(batch(rows)).sum()
        losses.append(loss.item() if detached else loss)
        del loss


def outputs(mebibytes=400, dropped=0):
    model, kept = Transformer(4).cuda(), []
    optimizer = torch.optim.SGD(model.parameters())
    for _ in range(2048 // mebibytes + 1):
        train(model, [batch(16)], optimizer)
        kept.append(block(mebibytes))
        if dropped:
            kept.clear()


def long_input(longest=1024):
    train(Transformer().cuda(), (batch(16, min(length, longest)) for length in (256, 192, 320, 256, 224, 1024, 256)))


def broadcast(fixed=0):
    column = torch.ones(100_000, 1, device="cuda")
    return column - (column if fixed else column.flatten())


def search():
    model = Transformer().cuda()
    for rows in 128, 64, 32:
        try:
            train(model, [batch(rows)] * 2)
        except torch.OutOfMemoryError:
            continue
        return


def limited(percent=25):
    torch.cuda.set_per_process_memory_fraction(percent / 100)
    transformer(rows=16)


def pinned():
    """Each small tensor lands in a large segment that was just freed."""
    large = [block(400) for _ in range(4)]
    pins = []
    while large:
        large.pop()
        pins += [block(30), block(370)]
    del pins[1::2]
    block(600)


def comb(ordered=0):
    """The holes are smaller than the pages of an expandable segment."""
    teeth = [block(4) for _ in range(420)]
    del teeth[slice(210, None) if ordered else slice(0, None, 2)]
    block(400)


def pooled(deleted=0):
    pool = torch.cuda.MemPool()
    with torch.cuda.use_mem_pool(pool):
        block(1200)
    if deleted:
        del pool
    transformer(rows=16)


def bypassed(mebibytes=1300):
    driver, address = ctypes.CDLL("libcuda.so.1"), ctypes.c_uint64()
    block(1)
    driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(mebibytes * MIB))
    transformer(rows=16)


def run(name):
    job, *settings = name.split(",")
    options = {key: int(value or 1) for key, _, value in (setting.partition("=") for setting in settings)}
    os.environ["SIM_TOTAL_MIB"] = str(options.pop("total", 2048))
    os.environ["SIM_OTHERS_MIB"] = str(options.pop("others", 0))
    if options.pop("expandable", 0):
        torch._C._accelerator_setAllocatorSettings("expandable_segments:True")
    torch.cuda.memory._record_memory_history(stacks="python")
    has_failed = False
    try:
        globals()[job](**options)
    except torch.OutOfMemoryError:
        has_failed = True
    torch.cuda.memory._dump_snapshot(f"{name}.pickle")
    truth = {"pid": os.getpid(), "has_failed": has_failed, "peak_bytes": torch.cuda.max_memory_allocated()}
    Path(f"{name}.json").write_text(json.dumps(truth))
    sys.exit(has_failed)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        child = os.fork()
        if not child:
            run(argument)
        os.waitpid(child, 0)

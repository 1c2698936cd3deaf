"""A KV cache that grows by torch.cat leaves ever larger free segments behind. The twin makes it once, at full size."""

import torch
from parts import FIXED

CHUNKS, ROWS = 60, 1024


def prefill():
    cache = torch.empty(CHUNKS * ROWS if FIXED else 0, 512, device="cuda")
    for chunk in range(CHUNKS):
        keys = torch.randn(ROWS, 512, device="cuda")
        if FIXED:
            cache[chunk * ROWS : (chunk + 1) * ROWS] = keys
        else:
            cache = torch.cat([cache, keys])
    return cache.mean().item()


for _ in range(8):
    prefill()

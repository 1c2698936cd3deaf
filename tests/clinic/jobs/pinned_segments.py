"""Each shard of an index lands in the segment that its raw data left, and the holes are too small for the scores.

All that the job ever holds at once would fit. The twin turns expandable segments on.
"""

import torch
from parts import FIXED

if FIXED:
    torch._C._accelerator_setAllocatorSettings("expandable_segments:True")


def load_shard():
    raw = torch.randn(131072, 1024, device="cuda")
    scale = raw.std().item()
    del raw
    return torch.full((140_000, 1024), scale, dtype=torch.float16, device="cuda")


def search(shards):
    queries = torch.randn(512, 1024, dtype=torch.float16, device="cuda")
    scores = torch.empty(len(shards), 512, 140_000, dtype=torch.float16, device="cuda")
    for shard, out in zip(shards, scores, strict=True):
        torch.mm(queries, shard.T, out=out)
    return scores.amax().item()


index = [load_shard() for _ in range(8)]
for _ in range(20):
    search(index)

"""A benchmark for `memprof bench`: linear.py M K N WARMUP REPEATS"""

import sys

import memprof
import torch

m, k, n, warmup, repeats = map(int, sys.argv[1:])
device = "cuda" if torch.cuda.is_available() else "cpu"
layer, inputs = torch.nn.Linear(k, n, device=device), torch.ones(m, k, device=device)
for turn in range(warmup + repeats):
    with memprof.range("warm-up" if turn < warmup else "benchmark"), torch.no_grad():
        layer(inputs)
        if device == "cuda":
            torch.cuda.synchronize()

"""Trains a small transformer at the batch that its argument gives. It exits with 3 if it runs out of memory."""

import sys

import account  # noqa: F401 (it sets PyTorch up for a rehearsal)
import models
import torch

step = models.transformer_step(layers=4, batch=int(sys.argv[1]))
try:
    for _ in range(20):
        step()
        torch.cuda.synchronize()
except torch.cuda.OutOfMemoryError:
    sys.exit(3)

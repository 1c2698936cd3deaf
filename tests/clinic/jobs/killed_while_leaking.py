"""A job keeps its hardest batches, and the scheduler kills it half-way. The twin keeps their numbers, and ends."""

import os
import signal

import torch
from parts import FIXED, Classifier, batch, train_step

model = Classifier(depth=2)
optimizer = torch.optim.AdamW(model.parameters())
hard_batches = []
for step in range(48):
    inputs, labels = batch(2048)
    loss = train_step(model, optimizer, inputs, labels)
    hard_batches.append((loss, step if FIXED else inputs))
    if str(step) == os.environ.get("KILLED_AT_STEP"):
        os.kill(os.getpid(), signal.SIGKILL)

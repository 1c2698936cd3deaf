"""A limit left over from a shared machine stops a job on an empty device. The twin raises it."""

import torch
from parts import FIXED, Classifier, batch, train_step

torch.cuda.set_per_process_memory_fraction(0.9 if FIXED else 0.05)
model = Classifier(depth=8)
optimizer = torch.optim.AdamW(model.parameters())
for _ in range(8):
    train_step(model, optimizer, *batch(8192))

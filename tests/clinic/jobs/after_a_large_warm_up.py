"""A leak whose time left is long, since the cache that a trial allocation left behind can be used again.

The job waits for its data before the loop, and for an upload after it. The twin keeps no samples.
"""

import time

import torch
from parts import FIXED, Classifier, batch, train_step

torch.empty(7 << 30, dtype=torch.uint8, device="cuda")
model = Classifier(depth=2)
optimizer = torch.optim.AdamW(model.parameters())
time.sleep(0.5)
samples = []
for _ in range(30):
    inputs, labels = batch(2048)
    train_step(model, optimizer, inputs, labels)
    if not FIXED:
        samples.append(inputs)
time.sleep(0.5)
model.head.weight.half().cpu()

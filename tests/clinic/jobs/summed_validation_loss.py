"""Validation after training adds up losses, and so their graphs. The twin validates under no_grad.

As in https://github.com/BatsResearch/labelmodels/issues/4
"""

import torch
from parts import FIXED, Classifier, batch, train_step
from torch.nn import functional

model = Classifier()
optimizer = torch.optim.AdamW(model.parameters())
for _ in range(10):
    train_step(model, optimizer, *batch())

model.eval()
total = 0
with torch.set_grad_enabled(not FIXED):
    for _ in range(12):
        inputs, labels = batch()
        total += functional.cross_entropy(model(inputs), labels)

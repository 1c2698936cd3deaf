"""The activations of 30 layers do not fit. The twin accumulates gradients over eight smaller batches."""

import torch
from parts import FIXED, Classifier, batch
from torch.nn import functional

model = Classifier(depth=30)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
pieces = 8 if FIXED else 1
for _ in range(2):
    for _ in range(pieces):
        inputs, labels = batch(16384 // pieces)
        functional.cross_entropy(model(inputs), labels).backward()
    optimizer.step()
    optimizer.zero_grad()

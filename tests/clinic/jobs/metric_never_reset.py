"""A metric of torchmetrics keeps every prediction, and is never reset. The twin resets it after each epoch.

As in https://github.com/Lightning-AI/torchmetrics/issues/1949
"""

import torch
import torchmetrics
from parts import FIXED, Classifier, batch
from torch.nn import functional

model = Classifier(depth=2, classes=512)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
similarity = torchmetrics.CosineSimilarity(reduction="mean").cuda()


def step():
    inputs, targets = batch()[0], batch()[0]
    outputs = model(inputs)
    functional.mse_loss(outputs, targets).backward()
    optimizer.step()
    optimizer.zero_grad()
    similarity.update(outputs.detach(), targets)


for _ in range(5):
    for _ in range(7):
        step()
    if FIXED:
        similarity.reset()

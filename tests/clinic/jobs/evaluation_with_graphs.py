"""Evaluation between epochs lacks no_grad, and its larger batches set the peak. The twin has it."""

import torch
from parts import FIXED, Classifier, batch, train_step
from torch.nn import functional

model = Classifier(depth=8)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)


def validation_loss():
    inputs, labels = batch(4096)
    return functional.cross_entropy(model(inputs), labels).item()


for _ in range(3):
    model.train()
    for _ in range(4):
        train_step(model, optimizer, *batch(512))
    model.eval()
    with torch.set_grad_enabled(not FIXED):
        print(sum(validation_loss() for _ in range(3)))

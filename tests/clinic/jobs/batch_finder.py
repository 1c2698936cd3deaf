"""A first guess at the batch is too large. The twin lets Accelerate catch the failure and try smaller ones."""

import torch
from accelerate.utils import find_executable_batch_size
from parts import FIXED, Classifier, batch, train_step

model = Classifier(depth=12)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)


def train(rows):
    optimizer.zero_grad()
    for _ in range(8):
        train_step(model, optimizer, *batch(rows))


if FIXED:
    find_executable_batch_size(train, starting_batch_size=10000)()
else:
    train(10000)

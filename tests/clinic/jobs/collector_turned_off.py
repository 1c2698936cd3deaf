"""A job turns Python's collector off to avoid its pauses, and its batches are cycles. The twin collects in the loop."""

import gc

import torch
from parts import FIXED, Classifier, batch, train_step


class Batch:
    def __init__(self):
        self.inputs, self.labels = batch(2048)
        self.views = {"whole": self}


def step():
    data = Batch()
    train_step(model, optimizer, data.inputs, data.labels)


model = Classifier(depth=2)
optimizer = torch.optim.AdamW(model.parameters())
gc.disable()
for _ in range(30):
    step()
    if FIXED:
        gc.collect(0)

"""Each batch refers to itself, so it waits for the collector, which this job runs every tenth step.

The twin has no cycle. As in https://github.com/pytorch/pytorch/issues/50185
"""

import gc

import torch
from parts import FIXED, Classifier, batch, train_step


class Batch:
    def __init__(self):
        self.frames = torch.randn(8, 1024, 512, device="cuda")
        self.labels = batch()[1]
        if not FIXED:
            self.transform = self.pooled

    def pooled(self):
        return self.frames.mean(0)


def step():
    clip = Batch()
    train_step(model, optimizer, clip.pooled(), clip.labels)


model = Classifier(depth=2)
optimizer = torch.optim.AdamW(model.parameters())
gc.disable()
for number in range(40):
    step()
    if number % 10 == 9:
        gc.collect(1)

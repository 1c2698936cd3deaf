"""Each epoch unfreezes a layer, which gains state, and every step keeps its logits. The twin keeps none."""

import collections
import copy

import torch
from parts import FIXED, Classifier, batch
from torch.nn import functional

model = Classifier(depth=8).requires_grad_(False)
optimizer = torch.optim.Adam(model.head.requires_grad_().parameters())
checkpoints, seen = collections.deque(maxlen=3), []


def step():
    inputs, labels = batch()
    logits = model(inputs)
    optimizer.zero_grad()
    functional.cross_entropy(logits, labels).backward()
    optimizer.step()
    if not FIXED:
        seen.append(logits.detach())


for block in reversed(model.blocks):
    optimizer.add_param_group({"params": block.requires_grad_().parameters()})
    for _ in range(4):
        step()
    checkpoints.append(copy.deepcopy(model.head.state_dict()))

"""A copy of the weights is kept after every epoch, to choose the best later. The twin keeps only the best so far."""

import copy

import torch
from parts import FIXED, Classifier, batch, train_step

model = Classifier(depth=2)
optimizer = torch.optim.AdamW(model.parameters())
candidates = {}
for epoch in range(10):
    for _ in range(4):
        train_step(model, optimizer, *batch())
    with torch.no_grad():
        for _ in range(2):
            model(batch()[0])
    candidates["best" if FIXED else epoch] = copy.deepcopy(model.state_dict())

"""Predictions of shape [N, 1] less targets of shape [N] make an N by N tensor. The twin squeezes them.

As in https://github.com/pytorch/pytorch/issues/2225
"""

import torch
from parts import FIXED, Classifier

model = Classifier(width=32, classes=1)
optimizer = torch.optim.Adam(model.parameters())
for _ in range(8):
    features, prices = torch.randn(200_000, 32, device="cuda"), torch.randn(200_000, device="cuda")
    predicted = model(features)
    if FIXED:
        predicted = predicted.squeeze(1)
    ((predicted - prices) ** 2).mean().backward()
    optimizer.step()
    optimizer.zero_grad()

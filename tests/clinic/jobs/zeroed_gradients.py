"""Gradients are zeroed and not dropped, so they sit through the peak of the activations. The twin drops them."""

import torch
from parts import FIXED, Classifier, batch
from torch.nn import functional

model = Classifier(width=1024, depth=12)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(8):
    inputs, labels = batch(2048, 1024)
    functional.cross_entropy(model(inputs), labels).backward()
    optimizer.step()
    optimizer.zero_grad(set_to_none=FIXED)

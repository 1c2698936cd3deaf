"""A variable keeps the logits through the backward pass, which needs only their log-softmax. The twin deletes it."""

import torch
from parts import FIXED, Classifier, batch
from torch.nn import functional

model = Classifier(depth=2, classes=16384)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(16):
    inputs, labels = batch(2048)
    logits = model(inputs)
    loss = functional.cross_entropy(logits, labels)
    if FIXED:
        del logits
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()

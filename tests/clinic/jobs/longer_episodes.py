"""REINFORCE keeps every episode's observations. The twin keeps none, though its episodes get longer as it learns."""

import torch
from parts import FIXED, Classifier, batch

policy = Classifier(depth=1, classes=8)
optimizer = torch.optim.Adam(policy.parameters())
recordings = []
for length in 6, 9, 8, 14, 20, 27, 44, 90:
    chances = []
    for _ in range(length):
        chances.append(policy(batch(64)[0]).log_softmax(-1)[:, 0])
    torch.stack(chances).sum().neg().backward()
    optimizer.step()
    optimizer.zero_grad()
    if not FIXED:
        recordings.append(batch(2048)[0])

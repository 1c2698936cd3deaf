"""The sequences get longer every five steps, until they do not fit. The twin's stop growing."""

import torch
from parts import FIXED, Block
from torch.nn import functional

model = Block(512).cuda()
optimizer = torch.optim.AdamW(model.parameters())
for step in range(30):
    length = 64 * (1 + min(step, 10 if FIXED else 30) // 5) ** 2
    inputs = torch.randn(16, length, 512, device="cuda")
    functional.mse_loss(model(inputs), inputs).backward()
    optimizer.step()
    optimizer.zero_grad()

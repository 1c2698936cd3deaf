"""One tensor grows by torch.cat with every batch, so the number of blocks never rises. The twin keeps a window."""

import torch
from parts import FIXED, Classifier, batch

model = Classifier(depth=2, classes=256).eval()
history = torch.empty(0, 256, device="cuda")
with torch.no_grad():
    for _ in range(50):
        history = torch.cat([history[-2048:] if FIXED else history, model(batch(256)[0])])

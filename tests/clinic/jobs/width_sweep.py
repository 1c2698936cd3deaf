"""A sweep trains wider and wider models on the same batch, and the last does not fit. The twin's is narrower."""

import torch
from parts import FIXED, Classifier, batch, train_step


def trial(width):
    model = Classifier(width, depth=2)
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(6):
        train_step(model, optimizer, *batch(64, width))


for width in 256, 512, 768, 1024, 1280, 1536 if FIXED else 3072:
    trial(width)

"""Batches vary in length, and the fourteenth is far longer than any before it. The twin truncates."""

import torch
from parts import FIXED, Classifier, batch, train_step

LENGTHS = [700, 420, 980, 510, 860, 640, 1010, 390, 770, 930, 450, 820, 600, 14000, 720, 880]


def main():
    model = Classifier(depth=8)
    optimizer = torch.optim.AdamW(model.parameters())
    for length in LENGTHS:
        train_step(model, optimizer, *batch(min(length, 1024) if FIXED else length))


main()

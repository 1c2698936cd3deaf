"""A loop in main() keeps each step's predictions, and frees them all on return. The twin keeps a number."""

import torch
from parts import FIXED, Classifier, batch
from torch.nn import functional


def step(model, optimizer):
    inputs, labels = batch()
    logits = model(inputs)
    functional.cross_entropy(logits, labels).backward()
    optimizer.step()
    optimizer.zero_grad()
    return logits.detach()


def main():
    model = Classifier()
    optimizer = torch.optim.AdamW(model.parameters())
    predictions = []
    for _ in range(24):
        predictions.append(step(model, optimizer).mean().item() if FIXED else step(model, optimizer))


main()

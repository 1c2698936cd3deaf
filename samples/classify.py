"""Trains a classifier on random features, and reports its accuracy. It needs more memory with every step.

docs/tutorial-leak.md finds out why.
"""

import torch
import torch.nn.functional as F
from torch import nn

BATCH, FEATURES, CLASSES, STEPS = 512, 2048, 16384, 20


class Accuracy:
    def __init__(self):
        self.outputs, self.labels = [], []

    def update(self, logits, labels):
        self.outputs.append(logits.detach())
        self.labels.append(labels)

    def compute(self):
        hits = [logits.argmax(-1) == labels for logits, labels in zip(self.outputs, self.labels, strict=True)]
        return torch.cat(hits).float().mean().item()


def main():
    with torch.device("cuda"):
        model = nn.Sequential(nn.Linear(FEATURES, 1024), nn.ReLU(), nn.Linear(1024, CLASSES))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    accuracy = Accuracy()
    for _ in range(STEPS):
        features = torch.randn(BATCH, FEATURES, device="cuda")
        labels = torch.randint(CLASSES, (BATCH,), device="cuda")
        logits = model(features)
        F.cross_entropy(logits, labels).backward()
        optimizer.step()
        optimizer.zero_grad()
        accuracy.update(logits, labels)
    print(f"accuracy {accuracy.compute():.0%} after {STEPS} steps")


if __name__ == "__main__":
    main()

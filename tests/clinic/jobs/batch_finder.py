"""A first guess at the batch is too large. The twin catches the failure, and halves the batch."""

import torch
from parts import FIXED, Classifier, batch, train_step

model = Classifier(depth=12)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)


def train(rows):
    optimizer.zero_grad()
    for _ in range(8):
        train_step(model, optimizer, *batch(rows))


for rows in (10000, 5000, 2500):
    try:
        train(rows)
        break
    except torch.OutOfMemoryError:
        if not FIXED:
            raise
    torch.cuda.empty_cache()

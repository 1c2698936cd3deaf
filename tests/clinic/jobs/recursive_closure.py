"""A nested function that calls itself keeps its tensors until Python's collector happens to run.

The twin clears the name. As in https://github.com/pytorch/pytorch/issues/20199
"""

import torch
from parts import FIXED, Classifier, batch

model = Classifier(depth=1, classes=4096).eval()


@torch.no_grad()
def best_class():
    logits = model(batch()[0])

    def narrow(low, high):
        return low if high - low <= 1024 else narrow(low, low + len(logits))

    best = narrow(0, 4096)
    if FIXED:
        narrow = None
    return best


for _ in range(400):
    best_class()

"""Batches sorted from short to long never fit the segments of those before. The twin starts with the longest."""

import torch
from parts import FIXED, Classifier, batch

model = Classifier(depth=2).eval()
with torch.no_grad():
    for rows in sorted(range(2048, 12288, 256), reverse=FIXED):
        model(batch(rows)[0]).argmax(1).cpu()

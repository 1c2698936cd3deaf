"""A server makes a half-precision copy of its model, and keeps the original too. The twin deletes that."""

import copy

import torch
from parts import FIXED, Classifier, batch

original = Classifier(width=1024, depth=8)
served = copy.deepcopy(original).half().eval()
if FIXED:
    del original
    torch.cuda.empty_cache()
with torch.inference_mode():
    for _ in range(20):
        served(batch(32768, 1024)[0].half()).argmax(1).cpu()

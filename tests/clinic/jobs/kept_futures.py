"""A server's worker thread answers requests, and the finished futures keep the answers. The twin drops them."""

from concurrent.futures import ThreadPoolExecutor

import torch
from parts import FIXED, Classifier, batch

model = Classifier(depth=2).eval()


@torch.inference_mode()
def infer():
    return model(batch()[0])


pending = []
with ThreadPoolExecutor(1) as workers:
    for _ in range(60):
        pending.append(workers.submit(infer))
        pending[-1].result().argmax().item()
        if FIXED:
            pending.pop()

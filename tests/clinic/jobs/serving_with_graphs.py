"""A server calls eval(), but not inference_mode(), so each request builds a graph. The twin calls both."""

import torch
from parts import FIXED, llama, tokens

model = llama(depth=8, vocabulary=1024).eval()


def score(ids):
    with torch.inference_mode(FIXED):
        return model(ids, use_cache=False).logits.mean().item()


for _ in range(8):
    score(tokens(8, 256))

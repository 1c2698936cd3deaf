"""A cache of documents' encodings has no bound. The twin's fills with twelve, and stops.

As in https://github.com/facebookresearch/ParlAI/pull/2487
"""

import functools

import torch
from parts import FIXED, Classifier, batch

model = Classifier(depth=2).eval()


@functools.lru_cache(maxsize=12 if FIXED else None)
@torch.no_grad()
def encode(document):
    return model(batch()[0])


for request in range(60):
    encode(request).amax().item()

"""A deep model does not fit as it is loaded. The twin loads it in bfloat16, and answers a few prompts."""

import torch
from parts import FIXED, llama, tokens

model = llama(width=2048, depth=32, dtype=torch.bfloat16 if FIXED else torch.float32).eval()
with torch.inference_mode():
    for length in (32, 48):
        model(tokens(1, length), use_cache=False)

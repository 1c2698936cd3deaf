"""Each long answer's KV cache grows token by token, and is kept for a follow-up. The twin lets each go on return.

It runs on the CPU, since generate() reads values back, and the simulated GPU computes none.
"""

from parts import FIXED, llama, tokens
from transformers import DynamicCache

model = llama(width=128, depth=1, vocabulary=1024, device="cpu").eval()
follow_ups = []


def answer():
    cache = DynamicCache(config=model.config)
    model.generate(tokens(32, 1, "cpu"), past_key_values=cache, min_new_tokens=32, max_new_tokens=32, do_sample=False)
    if not FIXED:
        follow_ups.append(cache)


for _ in range(7):
    answer()

"""A server answers short prompts, and then gets a very long one. The twin keeps only the end of a prompt."""

import torch
from parts import FIXED, llama, tokens

model = llama(width=512).eval()


@torch.inference_mode()
def answer(prompt):
    output = model(prompt, logits_to_keep=1)
    for _ in range(2):
        output = model(output.logits.argmax(-1), past_key_values=output.past_key_values)
    return output.logits.argmax(-1).item()


for length in (120, 310, 90, 260, 400, 180, 350, 5800, 220):
    answer(tokens(1, min(length, 512) if FIXED else length))

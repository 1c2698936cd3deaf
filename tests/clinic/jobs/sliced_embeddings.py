"""Keeping the first token's embedding keeps the whole batch's states, of which it is a view. The twin copies it out."""

import torch
from parts import FIXED, llama, tokens

encoder = llama(depth=2).model.eval()


@torch.no_grad()
def embed(ids):
    return encoder(ids, use_cache=False).last_hidden_state[:, 0]


embeddings = []
for _ in range(20):
    embeddings.append(embed(tokens(16, 256)).cpu() if FIXED else embed(tokens(16, 256)))

"""Loads a model and generates a long sequence with it. It takes much more memory than it needs, in two ways.

docs/waste.md shows what memprof says of it.
"""

import io

import torch
from torch import nn

BATCH, WIDTH, TOKENS = 64, 4096, 100


def saved_weights():
    file = io.BytesIO()
    torch.save(nn.Linear(WIDTH, WIDTH).state_dict(), file)
    file.seek(0)
    return file


model = nn.Linear(WIDTH, WIDTH, device="cuda")
checkpoint = torch.load(saved_weights(), map_location="cuda")
model.load_state_dict(checkpoint)

with torch.no_grad():
    sequence = torch.zeros(BATCH, 1, WIDTH, device="cuda")
    for _ in range(TOKENS):
        sequence = torch.cat([sequence, model(sequence[:, -1:])], dim=1)
print(f"generated {TOKENS} tokens")

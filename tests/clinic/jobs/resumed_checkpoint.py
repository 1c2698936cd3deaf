"""A checkpoint is loaded onto the device, and stays there through training. The twin loads it on the host.

As in https://github.com/karpathy/nanoGPT/pull/236
"""

import io

import torch
from parts import FIXED, Classifier, batch, train_step

model = Classifier(depth=6)
file = io.BytesIO()
torch.save({"model": model.state_dict(), "step": 1000}, file)
file.seek(0)

checkpoint = torch.load(file, map_location="cpu" if FIXED else "cuda")
model.load_state_dict(checkpoint["model"])
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(12):
    train_step(model, optimizer, *batch())

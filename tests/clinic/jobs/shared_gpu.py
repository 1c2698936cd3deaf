"""A modest job on a GPU that another process has nearly filled. The twin gets a free one."""

import torch
from parts import Classifier, batch, train_step

model = Classifier(depth=8)
optimizer = torch.optim.AdamW(model.parameters())
for _ in range(8):
    train_step(model, optimizer, *batch(8192))

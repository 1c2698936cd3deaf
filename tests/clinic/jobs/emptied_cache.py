"""The cache is emptied after every step, and filled again in the next. The twin empties it once, after the first."""

import torch
from parts import FIXED, Classifier, batch, train_step

model = Classifier(depth=2)
optimizer = torch.optim.AdamW(model.parameters())
for step in range(50):
    train_step(model, optimizer, *batch(2048))
    if step == 0 or not FIXED:
        torch.cuda.empty_cache()

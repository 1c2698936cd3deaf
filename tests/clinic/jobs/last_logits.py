"""The last step's logits are still there while the next forward pass runs. The twin deletes them."""

import torch
from parts import FIXED, Classifier, batch

model = Classifier(depth=2, classes=32768).eval()
with torch.no_grad():
    for _ in range(40):
        logits = model(batch(2048)[0])
        logits.argmax(1).cpu()
        if FIXED:
            del logits

"""Features are collected on the device until it is full. The twin moves each batch's summary to the host."""

import torch
from parts import FIXED, Classifier, batch

model = Classifier(classes=8192).eval()
features = []
with torch.no_grad():
    for _ in range(80):
        inputs, _ = batch()
        features.append(model(inputs).mean(1).cpu() if FIXED else model(inputs))

"""Batches are made on a side stream, and the host runs far ahead of the device. The twin waits after each step."""

import torch
from parts import FIXED, Classifier, batch

model = Classifier(depth=1, classes=16).eval()
loading = torch.cuda.Stream()


@torch.no_grad()
def step():
    with torch.cuda.stream(loading):
        inputs, _ = batch(8192)
    torch.cuda.current_stream().wait_stream(loading)
    inputs.record_stream(torch.cuda.current_stream())
    model(inputs)


for number in range(60):
    step()
    if FIXED or number % 20 == 19:
        torch.cuda.synchronize()

"""A server keeps the errors of bad requests, and with them their tracebacks' tensors. The twin keeps their text."""

import torch
from parts import FIXED, Classifier, batch

model = Classifier().eval()
errors = []


@torch.no_grad()
def handle(number):
    logits = model(batch()[0])
    if number % 2:
        raise ValueError("the answer failed its check")
    return logits.argmax().item()


for request in range(60):
    try:
        handle(request)
    except ValueError as error:
        errors.append(str(error) if FIXED else error)

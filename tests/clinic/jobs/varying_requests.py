"""Requests vary widely in size, and a small trace of each is kept. The twin's sizes vary just as much."""

import random

import torch
from parts import FIXED, Classifier, batch

model = Classifier(depth=2).eval()
traces = {}


@torch.no_grad()
def handle(number, rows):
    logits = model(batch(rows)[0])
    if not FIXED:
        traces[number] = logits[:64].clone()


random.seed(1)
for request in range(150):
    handle(request, random.randint(64, 2048))

"""Evaluation between epochs gathers logits into a list that outlives it. The twin starts a new list each time."""

import torch
from accelerate import Accelerator
from parts import FIXED, Classifier, batch
from torch.nn import functional


def main():
    accelerator = Accelerator(mixed_precision="bf16", gradient_accumulation_steps=2)
    model = Classifier(depth=2)
    model, optimizer = accelerator.prepare(model, torch.optim.AdamW(model.parameters()))
    gathered = []
    for _ in range(7):
        model.train()
        for _ in range(4):
            with accelerator.accumulate(model):
                inputs, labels = batch()
                accelerator.backward(functional.cross_entropy(model(inputs), labels))
                optimizer.step()
                optimizer.zero_grad()
        model.eval()
        with torch.no_grad():
            for _ in range(3):
                gathered.append(accelerator.gather(model(batch()[0])))
        accelerator.print(sum(each.mean().item() for each in gathered[-3:]))
        if FIXED:
            gathered = []


main()

"""A forward hook on a timm model appends each block's output to a list. The twin clears it after each batch.

As in https://github.com/meta-pytorch/opacus/issues/176
"""

import torch
from parts import FIXED, timm_model


class Extractor:
    def __init__(self, model):
        self.model, self.outputs = model, []
        for block in model.blocks:
            block.register_forward_hook(lambda _module, _inputs, output: self.outputs.append(output))

    @torch.no_grad()
    def describe(self, images):
        self.model(images)
        description = self.outputs[-1].mean((1, 2)).cpu()
        if FIXED:
            self.outputs.clear()
        return description


extractor = Extractor(timm_model("mixer_s16_224").eval())
for _ in range(14):
    extractor.describe(torch.randn(4, 3, 224, 224, device="cuda"))

"""A sampler feeds each result back in with gradients on, so one graph spans all its calls. The twin turns them off."""

import torch
from parts import FIXED, Block

denoiser = Block(1024).cuda().eval()


def sample():
    image = torch.randn(1024, 1024, device="cuda")
    for _ in range(20):
        image = image - 0.05 * denoiser(image)
    return image.detach().cpu()


with torch.set_grad_enabled(not FIXED):
    for _ in range(4):
        sample()

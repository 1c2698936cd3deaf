"""A ViT from timm at a high resolution, under autocast. The twin turns gradient checkpointing on."""

import torch
from parts import FIXED, timm_model
from torch.nn import functional

model = timm_model("vit_small_patch16_384")
model.set_grad_checkpointing(FIXED)
optimizer = torch.optim.AdamW(model.parameters())
for _ in range(2):
    images, labels = torch.randn(32, 3, 384, 384, device="cuda"), torch.zeros(32, dtype=torch.long, device="cuda")
    with torch.autocast("cuda", torch.bfloat16):
        loss = functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()

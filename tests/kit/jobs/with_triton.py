"""Launches a Triton kernel ten times, on PyTorch's tensors."""

import account
import torch
import triton
import triton.language as tl


@triton.jit
def add_one(values, count, width: tl.constexpr):
    offsets = tl.program_id(0) * width + tl.arange(0, width)
    inside = offsets < count
    tl.store(values + offsets, tl.load(values + offsets, mask=inside) + 1, mask=inside)


values = torch.zeros(1 << 20, device="cuda")
for _ in range(10):
    add_one[(1024,)](values, values.numel(), width=1024)
account.save(total=values.sum().item())

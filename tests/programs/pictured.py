"""A job with something for each view of the page. With `fail`, its batch is too large for the device."""

import sys

import torch
from torch import nn
from torch.nn import functional

ROWS = 65536 if "fail" in sys.argv else 2048


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up = nn.Linear(256, 1024)
        self.down = nn.Linear(1024, 256)

    def forward(self, x):
        return x + self.down(functional.gelu(self.up(x)))


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(*[Block() for _ in range(6)])
        self.head = nn.Linear(256, 1536)

    def forward(self, x):
        return self.head(self.layers(x))


with torch.device("cuda"):
    model = Model()
optimizer = torch.optim.AdamW(model.parameters())
with torch.cuda.stream(torch.cuda.Stream()):
    aside = torch.empty(3, 1024, 1024, device="cuda")
pool = torch.cuda.MemPool()
with torch.cuda.use_mem_pool(pool):
    apart = torch.empty(5, 1024, 1024, device="cuda")

predictions = []
for _ in range(8):
    logits = model(torch.randn(ROWS, 256, device="cuda"))
    functional.cross_entropy(logits, torch.zeros(ROWS, dtype=torch.long, device="cuda")).backward()
    optimizer.step()
    optimizer.zero_grad()
    predictions.append(logits.detach())
    del logits

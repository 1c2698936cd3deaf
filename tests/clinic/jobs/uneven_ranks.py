"""Under DistributedDataParallel, rank 1 gets batches three times as large. The twin splits them evenly."""

import os

import torch
from parts import FIXED, Classifier, batch, train_step
from torch import distributed

rank, ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
distributed.init_process_group("gloo", f"file://{os.getcwd()}/meeting", rank=rank, world_size=ranks)
model = torch.nn.parallel.DistributedDataParallel(Classifier(width=64, classes=16, device="cpu"))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
rows = 1024 if FIXED else (512, 1536)[rank]
for _ in range(10):
    train_step(model, optimizer, *batch(rows, 64, "cpu"))
distributed.destroy_process_group()

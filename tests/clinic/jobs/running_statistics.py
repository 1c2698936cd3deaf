"""A layer updates its running variance without detaching, so the graph of every step stays. The twin detaches.

Both keep an average of the weights. As in https://github.com/bayesiains/nflows/pull/11
"""

import torch
from parts import FIXED, Classifier, batch, train_step
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn


class Monitor(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("running_variance", torch.ones(1024, device="cuda"))

    def forward(self, x):
        variance = (x.detach() if FIXED else x).var(0)
        self.running_variance = 0.9 * self.running_variance + 0.1 * variance
        return x


model = nn.Sequential(Classifier(depth=2), Monitor())
average = AveragedModel(model[0], multi_avg_fn=get_ema_multi_avg_fn(0.99))
optimizer = torch.optim.AdamW(model.parameters())
for _ in range(24):
    train_step(model, optimizer, *batch())
    average.update_parameters(model[0])

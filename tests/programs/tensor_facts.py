"""A small model, trained with accumulation and checkpointing, and then evaluated.

Usage: tensor_facts.py DEVICE [account | kill]. It prints what PyTorch says of its own tensors, as JSON.
"""

import json
import os
import signal
import sys

import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint

WIDTH, BATCH, CLASSES = 256, 384, 1024
TRAINING_STEPS, EVALUATION_STEPS = 3, 2


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.up = nn.Linear(WIDTH, 2 * WIDTH)
        self.activation = nn.GELU()
        self.down = nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, x):
        return x + self.down(self.activation(self.up(x)))


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("scale", torch.ones(BATCH, WIDTH))
        self.frozen = nn.Linear(WIDTH, WIDTH).requires_grad_(False)
        self.layers = nn.ModuleList(Layer() for _ in range(4))
        self.head = nn.Linear(WIDTH, CLASSES)

    def forward(self, x):
        x = self.layers[0](self.frozen(x) * self.scale)
        x = checkpoint(self.layers[1], x, use_reentrant=False)
        x = checkpoint(self.layers[2], x, use_reentrant=True)
        return self.head(self.layers[3](x))


class Account(TorchDispatchMode):
    """The module, shape and type of each new tensor of a forward pass, found in PyTorch's own way."""

    def __init__(self, model):
        super().__init__()
        self.made, self.paths = set(), []
        for path, module in model.named_modules():
            module.register_forward_pre_hook(lambda *_, path=path: self.paths.append(path or "Model"))
            module.register_forward_hook(lambda *_: self.paths.pop() and None, always_call=True)

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **(kwargs or {}))
        if self.paths and isinstance(result, torch.Tensor) and not operator.is_view:
            self.made.add((self.paths[-1], tuple(result.shape), str(result.dtype).removeprefix("torch.")))
        return result


def train_step(model, optimizer, device):
    for _ in range(2):
        with torch.autograd.profiler.record_function("micro-batch"):
            batch = torch.ones(BATCH, WIDTH, device=device)
            loss = model(batch).square().mean()
            loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    return loss.detach()


def main():
    device, mode = sys.argv[1], sys.argv[2:]
    torch.manual_seed(1)
    with torch.autograd.profiler.record_function("before any tensor"):
        model = Model().to(device)
    optimizer = torch.optim.Adam(model.parameters(), foreach=False)
    if mode == ["account"]:
        with Account(model) as account:
            train_step(model, optimizer, device)
        print(json.dumps(sorted(account.made)))
        return
    losses = [train_step(model, optimizer, device) for _ in range(TRAINING_STEPS)]
    model.eval()
    with torch.no_grad():
        for _ in range(EVALUATION_STEPS):
            model(torch.ones(BATCH, WIDTH, device=device))
    state = [tensor for each in optimizer.state.values() for tensor in each.values() if tensor.device.type == device]
    truth = {
        "parameters": sum(each.nbytes for each in model.parameters()),
        "gradients": sum(each.nbytes for each in model.parameters() if each.requires_grad),
        "optimizer state": sum(each.nbytes for each in state),
        "buffers": model.scale.nbytes,
        "inputs": BATCH * WIDTH * 4,
    }
    print(json.dumps({"bytes": truth, "losses": [loss.item().hex() for loss in losses]}), flush=True)
    if mode == ["kill"]:
        os.kill(os.getpid(), signal.SIGKILL)


main()

"""Trains a small model, with or without each remedy that `memprof advise` knows. It prints PyTorch's own peaks.

usage: remedies.py MODEL [OPTION | OPTION=VALUE]...
"""

import copy
import json
import os
import sys
from functools import partial

import torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

OPTIONS = dict(word.partition("=")[::2] for word in sys.argv[2:])
DEVICE = OPTIONS.get("device", "cuda")


def number(name, default):
    return int(OPTIONS.get(name, default))


WIDTH, DEPTH, LENGTH, CLASSES = number("width", 256), number("depth", 6), number("length", 256), number("classes", 500)


def call(layer, x):
    return checkpoint(layer, x, use_reentrant=False) if "checkpointing" in OPTIONS else layer(x)


class Model(nn.Module):
    def features(self, x):
        x = self.embed(x)
        for layer in self.layers:
            x = call(layer, x)
        return x

    def forward(self, x, with_head=True):
        x = self.features(x)
        return self.head(x) if with_head else x

    def batch(self, size):
        return torch.ones(size, LENGTH, WIDTH, device=DEVICE), self.labels(size, LENGTH)

    def labels(self, *shape):
        return torch.zeros(shape, dtype=torch.long, device=DEVICE)


def feed_forward():
    return nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))


class Residual(Model):
    def __init__(self):
        super().__init__()
        self.embed = nn.Linear(WIDTH, WIDTH)
        self.layers = nn.ModuleList(feed_forward() for _ in range(DEPTH))
        self.head = nn.Linear(WIDTH, CLASSES)

    def features(self, x):
        x = self.embed(x)
        for layer in self.layers:
            x = x + call(layer, x)
        return x


class Flat(Model):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(*[part for _ in range(2 * DEPTH) for part in (nn.Linear(WIDTH, WIDTH), nn.GELU())])
        self.head = nn.Linear(WIDTH, CLASSES)

    def features(self, x):
        if "group" not in OPTIONS:
            return self.layers(x)
        for i in range(0, len(self.layers), number("group", 1)):
            x = checkpoint(self.layers[i : i + number("group", 1)], x, use_reentrant=False)
        return x


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.project, self.out, self.drop = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH), nn.Dropout(0.1)

    def forward(self, x):
        q, k, v = (part.unflatten(-1, (-1, 32)).transpose(1, 2) for part in self.project(x).chunk(3, -1))
        if "sdpa" in OPTIONS:
            x = functional.scaled_dot_product_attention(q, k, v, dropout_p=0.1 * self.training)
        else:
            x = self.drop((q @ k.transpose(-1, -2) / 32**0.5).softmax(-1)) @ v
        return self.out(x.transpose(1, 2).flatten(2))


class DecoderLayer(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.attention, self.mlp = nn.LayerNorm(WIDTH), Attention(), feed_forward()

    def forward(self, x):
        x = x + self.attention(self.norm(x))
        return x + self.mlp(x)


class Decoder(Model):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(CLASSES, WIDTH)
        self.layers = nn.ModuleList(DecoderLayer() for _ in range(DEPTH))
        self.head = nn.Linear(WIDTH, CLASSES, bias=False)
        self.head.weight = self.embed.weight

    def batch(self, size):
        return self.labels(size, LENGTH), self.labels(size, LENGTH)


class EncoderLayer(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(WIDTH, WIDTH // 64, batch_first=True)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, WIDTH))
        self.first_norm, self.second_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)

    def forward(self, x):
        x = self.first_norm(x + self.attention(x, x, x, need_weights="sdpa" not in OPTIONS)[0])
        return self.second_norm(x + self.mlp(x))


class Encoder(Model):
    def __init__(self):
        super().__init__()
        self.embed = nn.Linear(WIDTH, WIDTH)
        self.layers = nn.ModuleList(EncoderLayer() for _ in range(DEPTH))
        self.head = nn.Linear(WIDTH, CLASSES)


class Convolutions(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.first, self.second = (nn.Conv2d(channels, channels, 3, padding=1, bias=False) for _ in range(2))
        self.first_norm, self.second_norm = nn.BatchNorm2d(channels), nn.BatchNorm2d(channels)

    def forward(self, x):
        y = self.second_norm(self.second(self.first_norm(self.first(x)).relu_()))
        return y.add_(x).relu_()


class Convnet(Model):
    def __init__(self):
        super().__init__()
        self.embed = nn.Conv2d(3, WIDTH // 4, 3, padding=1)
        self.layers = nn.Sequential(*[Convolutions(WIDTH // 4) for _ in range(DEPTH)])
        self.head = nn.Linear(WIDTH // 4, CLASSES)

    def features(self, x):
        return super().features(x).mean((2, 3))

    def batch(self, size):
        return torch.ones(size, 3, 56, 56, device=DEVICE), self.labels(size)


MODELS = {"residual": Residual, "flat": Flat, "decoder": Decoder, "encoder": Encoder, "convnet": Convnet}
OPTIMIZERS = {
    "adamw": torch.optim.AdamW,
    "adafactor": torch.optim.Adafactor,
    "rmsprop": torch.optim.RMSprop,
    "sgd": partial(torch.optim.SGD, momentum=0.9, weight_decay=0.01),
}


def make_model():
    with torch.device("meta"):
        model = MODELS[sys.argv[1]]()
    tied = isinstance(model, Decoder)
    model = model.to(torch.bfloat16 if "bfloat16" in OPTIONS else torch.float32).to_empty(device=DEVICE)
    if tied:
        model.head.weight = model.embed.weight
    return model


def make_optimizer(parameters):
    kind = OPTIMIZERS[OPTIONS.get("optimizer", "adamw")]
    choices = {"fused": True} if "fused" in OPTIONS else {"foreach": False} if "one_by_one" in OPTIONS else {}
    if "sharded" in OPTIONS:
        from torch.distributed.optim import ZeroRedundancyOptimizer

        return ZeroRedundancyOptimizer(parameters, optimizer_class=kind, **choices)
    return kind(parameters, **choices)


def loss_of(model, inputs, labels):
    if "bfloat16" in OPTIONS and inputs.is_floating_point():
        inputs = inputs.bfloat16()
    with torch.autocast(DEVICE, torch.bfloat16, enabled="autocast" in OPTIONS):
        if "chunks" not in OPTIONS:
            logits = model(inputs)
            if "keep_logits" in OPTIONS:
                kept["logits"] = logits
            return functional.cross_entropy(logits.flatten(0, -2), labels.flatten())

        def part(hidden, labels):
            return functional.cross_entropy(model.head(hidden), labels, reduction="sum")

        hidden, count = model(inputs, with_head=False).flatten(0, -2), number("chunks", 1)
        pieces = zip(hidden.chunk(count), labels.flatten().chunk(count), strict=True)
        return sum(checkpoint(part, *piece, use_reentrant=False) for piece in pieces) / labels.numel()


def train(model, wrapped):
    optimizer = make_optimizer(model.parameters())
    for step in range(number("steps", 3)):
        size = number("batch" if step or "first_batch" not in OPTIONS else "first_batch", 8)
        for _ in range(number("accumulate", 1)):
            loss = loss_of(wrapped, *model.batch(size))
            if "late_zero" in OPTIONS:
                optimizer.zero_grad()
            loss.backward()
        optimizer.step()
        if "late_zero" not in OPTIONS:
            optimizer.zero_grad(set_to_none="zeroed" not in OPTIONS)
        if "leak" in OPTIONS:
            history.append(torch.ones(number("leak", 1) << 18, device=DEVICE))
    return optimizer


def evaluate(model):
    model.eval()
    with torch.set_grad_enabled("no_grad" not in OPTIONS):
        for _ in range(3):
            kept["loss"] = loss_of(model, *model.batch(number("evaluate", 8)))


# The simulated GPU has no cuDNN.
torch.backends.cudnn.enabled = False
torch.backends.cuda.enable_cudnn_sdp(False)
kept, history = {}, []
net = wrapper = make_model()
if "spare_model" in OPTIONS:
    spare = copy.deepcopy(net)
if "WORLD_SIZE" in os.environ:
    torch.distributed.init_process_group(
        "gloo",
        f"file://{os.path.abspath('../ranks')}",
        rank=int(os.environ["RANK"]),
        world_size=int(os.environ["WORLD_SIZE"]),
    )
    wrapper = nn.parallel.DistributedDataParallel(net)
if number("steps", 3):
    trained_by = train(net, wrapper)
if "evaluate" in OPTIONS:
    evaluate(net)
if DEVICE == "cuda":
    print(json.dumps({"peak": torch.cuda.max_memory_allocated(), "reserved": torch.cuda.max_memory_reserved()}))

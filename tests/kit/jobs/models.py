"""Small models, built from nothing, and one training step of each."""

import torch
from torch import nn


def training_step(model, make_loss, **optimizer_settings):
    optimizer = torch.optim.AdamW(model.parameters(), **optimizer_settings)

    def step():
        optimizer.zero_grad()
        make_loss().backward()
        optimizer.step()

    return step


def perceptron():
    return nn.Sequential(nn.Linear(1024, 4096), nn.GELU(), nn.Linear(4096, 1024)).cuda()


def perceptron_step(model=None):
    model, inputs = model or perceptron(), torch.randn(512, 1024, device="cuda")
    return training_step(model, lambda: model(inputs).square().mean())


def convolution_step():
    layers = []
    for before, after in (3, 32), (32, 64), (64, 128):
        layers += [nn.Conv2d(before, after, 3, padding=1), nn.BatchNorm2d(after), nn.ReLU(), nn.MaxPool2d(2)]
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, 10)).cuda()
    images, labels = torch.randn(32, 3, 128, 128, device="cuda"), torch.zeros(32, dtype=torch.long, device="cuda")
    return training_step(model, lambda: nn.functional.cross_entropy(model(images), labels))


def transformer_step(layers=12, batch=8):
    """By default, GPT-2's smallest size, in bfloat16."""
    width, length, words = 768, 1024, 50304
    blocks = [
        nn.TransformerEncoderLayer(width, 12, 4 * width, 0.0, "gelu", batch_first=True, norm_first=True, device="cuda")
        for _ in range(layers)
    ]
    model = nn.Sequential(nn.Embedding(words, width, device="cuda"), *blocks, nn.Linear(width, words, device="cuda"))
    tokens = torch.randint(words, (batch, length), device="cuda")

    def make_loss():
        with torch.autocast("cuda", torch.bfloat16):
            return nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten())

    return training_step(model, make_loss)


def captured(work):
    """A CUDA graph of `work`, which is first run on a side stream, as PyTorch requires."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(2):
            work()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph

"""Trains a student beside a second model that is in evaluation mode, and prints PyTorch's own peak.

usage: distilling.py llama|plain [OPTION]...

The loss is a divergence from that model, unless `loss=` says `both`, `labels`, `nll` or `perceptual`. With
`loss=backbone`, the second model feeds a head, and is meant to learn.
"""

import json
import sys

import torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

OPTIONS = {name: value for name, _, value in (word.partition("=") for word in sys.argv[2:])}
IS_LLAMA, LOSS = sys.argv[1] == "llama", OPTIONS.get("loss", "divergence")
BATCH, PARTS = int(OPTIONS.get("batch", 8)), int(OPTIONS.get("accumulate", 1))
WORDS, LENGTH, WIDTH = int(OPTIONS.get("words", 2000)), 256, 256


class Plain(nn.Module):
    def __init__(self, depth):
        super().__init__()
        self.embedding, self.head = nn.Embedding(WORDS, WIDTH), nn.Linear(WIDTH, WORDS)
        self.layers = nn.ModuleList(
            nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)) for _ in range(depth)
        )
        self.is_checkpointed = False

    def gradient_checkpointing_enable(self):
        self.is_checkpointed = True

    def forward(self, x):
        x = x @ self.embedding.weight if x.is_floating_point() else self.embedding(x)
        for layer in self.layers:
            x = checkpoint(layer, x, use_reentrant=False) if self.is_checkpointed else layer(x)
        return self.head(x)


def make(depth):
    if not IS_LLAMA:
        return Plain(depth)
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": WIDTH, "intermediate_size": 4 * WIDTH, "num_attention_heads": 4}
    return LlamaForCausalLM(LlamaConfig(vocab_size=WORDS, num_hidden_layers=depth, use_cache=False, **sizes))


def loss_of(ids):
    if LOSS == "perceptual":
        return teacher(student(ids)).square().mean()
    if LOSS == "backbone":
        return head(teacher(ids)).square().mean()
    with torch.set_grad_enabled("no_grad" not in OPTIONS):
        kept["taught"] = teacher(ids).logits if IS_LLAMA else teacher(ids)
    logits = student(ids).logits if IS_LLAMA else student(ids)
    if LOSS == "nll":
        return functional.nll_loss(logits.flatten(0, 1).log_softmax(-1), ids.flatten())
    loss = functional.cross_entropy(logits.flatten(0, 1), ids.flatten()) if LOSS in ("labels", "both") else 0
    if LOSS == "labels":
        return loss
    return loss + functional.kl_div(logits.log_softmax(-1), kept["taught"].detach().softmax(-1), reduction="batchmean")


# The simulated GPU has no cuDNN.
torch.backends.cuda.enable_cudnn_sdp(False)
kept = {}
with torch.device("cuda"):
    teacher, student, head = make(12).eval(), make(int(OPTIONS.get("depth", 6))), nn.Linear(WORDS, WORDS)
student.train("eval_student" not in OPTIONS)
teacher.requires_grad_(LOSS != "perceptual")
if "checkpointing" in OPTIONS:
    student.gradient_checkpointing_enable()
learners = [teacher, head] if LOSS == "backbone" else [student]
optimizer = torch.optim.AdamW(nn.ModuleList(learners).parameters())
for _ in range(3):
    for _ in range(PARTS):
        loss_of(torch.randint(WORDS, (BATCH, LENGTH), device="cuda")).backward()
    optimizer.step()
    optimizer.zero_grad()
print(json.dumps({"peak": torch.cuda.max_memory_allocated()}))

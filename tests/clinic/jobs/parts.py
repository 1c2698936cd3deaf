"""What the jobs share: small models with random weights, and whether this run is the healthy twin."""

import sys

import torch
from torch import nn
from torch.nn import functional

FIXED = "--fixed" in sys.argv


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.up = nn.Linear(width, 4 * width)
        self.down = nn.Linear(4 * width, width)

    def forward(self, x):
        return x + self.down(functional.gelu(self.up(x)))


class Classifier(nn.Module):
    def __init__(self, width=512, depth=4, classes=1024, device="cuda"):
        super().__init__()
        with torch.device(device):
            self.blocks = nn.Sequential(*[Block(width) for _ in range(depth)])
            self.head = nn.Linear(width, classes)

    def forward(self, x):
        return self.head(self.blocks(x))


def batch(rows=1024, width=512, device="cuda"):
    return torch.randn(rows, width, device=device), torch.zeros(rows, dtype=torch.long, device=device)


def train_step(model, optimizer, inputs, labels):
    loss = functional.cross_entropy(model(inputs), labels)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    return loss.item()


def llama(width=256, depth=4, vocabulary=4096, device="cuda", dtype=torch.float32):
    from transformers import AutoModelForCausalLM, LlamaConfig

    config = LlamaConfig(
        vocab_size=vocabulary,
        hidden_size=width,
        intermediate_size=3 * width,
        num_hidden_layers=depth,
        num_attention_heads=width // 64,
        max_position_embeddings=8192,
    )
    with torch.device(device):
        return AutoModelForCausalLM.from_config(config, attn_implementation="eager", dtype=dtype)


def timm_model(name):
    """The simulated GPU has no cuDNN, and cannot run the kernel that draws timm's first weights."""
    import timm

    torch.backends.cudnn.enabled = False
    timm.layers.set_fused_attn(False)
    with torch.device("meta"):
        model = timm.create_model(name)
    return model.to_empty(device="cuda")


def tokens(rows, length, device="cuda"):
    return torch.randint(3, 1000, (rows, length), device=device)


def texts(count, length):
    return [{"input_ids": row, "labels": row} for row in tokens(count, length, "cpu")]


def trainer_arguments(**choices):
    from transformers import TrainingArguments

    return TrainingArguments("output", save_strategy="no", disable_tqdm=True, dataloader_pin_memory=False, **choices)


def lightning_trainer(**choices):
    import lightning

    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
    return lightning.Trainer(accelerator="cuda", devices=1, **quiet, **choices)

"""Trains a small model with Transformers' Trainer or with Lightning, and prints PyTorch's own peaks.

usage: remedies_of_trainers.py llama|grouped|gpt2|bert|lightning [NAME=VALUE]...

A name is one of Trainer's arguments, `attn_implementation`, or a size of the model. With `own_loss=True`, the
loss is computed by the lines in ../loss.py.
"""

import ast
import json
import sys
from pathlib import Path
from textwrap import indent

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint


def value_of(text):
    try:
        return ast.literal_eval(text)
    except ValueError:
        return text


CHOICES = {name: value_of(text) for name, _, text in (word.partition("=") for word in sys.argv[2:])}
WIDTH, DEPTH = CHOICES.pop("width", 256), CHOICES.pop("depth", 6)
LENGTH, WORDS = CHOICES.pop("length", 256), CHOICES.pop("words", 2000)


def language_model(name):
    import transformers

    sizes = {"vocab_size": WORDS, "hidden_size": WIDTH, "num_hidden_layers": DEPTH, "num_attention_heads": WIDTH // 64}
    kind = transformers.AutoModelForCausalLM
    if name == "gpt2":
        config = transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0)
    elif name == "bert":
        config, kind = transformers.BertConfig(**sizes, intermediate_size=4 * WIDTH), transformers.AutoModelForMaskedLM
    else:
        config = transformers.LlamaConfig(**sizes, intermediate_size=3 * WIDTH, tie_word_embeddings=name == "grouped")
        config.num_key_value_heads //= 2 if name == "grouped" else 1
    config.use_cache = False
    with torch.device("cuda"):
        return kind.from_config(config, attn_implementation=CHOICES.pop("attn_implementation", "eager"))


def with_transformers(name):
    from transformers import Trainer, TrainingArguments

    class WithOwnLoss(Trainer):
        def compute_loss(self, model, inputs, **_):
            names, body = {"F": nn.functional, "checkpoint": checkpoint}, Path("../loss.py").read_text()
            exec("def loss_of(model, input_ids, labels):\n" + indent(f"{body}\nreturn loss", "    "), names)
            return names["loss_of"](model, **inputs)

    model, kind = language_model(name), WithOwnLoss if CHOICES.pop("own_loss", False) else Trainer
    usual = {"max_steps": 3, "optim": "adamw_torch", "per_device_train_batch_size": 8, "save_strategy": "no"}
    arguments = TrainingArguments("output", disable_tqdm=True, dataloader_pin_memory=False, **usual | CHOICES)
    rows = [{"input_ids": row, "labels": row} for row in torch.randint(3, WORDS, (256, LENGTH))]
    kind(model, arguments, train_dataset=rows).train()


def with_lightning():
    import lightning

    batch_size, fused = CHOICES.pop("batch_size", 8), CHOICES.pop("fused", None)

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layers = nn.Sequential(*[nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.GELU()) for _ in range(DEPTH)])

        def training_step(self, batch, _):
            return self.layers(batch).sum()

        def configure_optimizers(self):
            return torch.optim.AdamW(self.parameters(), fused=fused)

    class FreeingModule(Module):
        def optimizer_step(self, epoch, index, optimizer, closure):
            optimizer.step(closure)
            optimizer.zero_grad(set_to_none=True)

    module = FreeingModule() if CHOICES.pop("frees", False) else Module()
    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
    loader = torch.utils.data.DataLoader([torch.ones(LENGTH, WIDTH)] * 64, batch_size)
    lightning.Trainer(accelerator="cuda", devices=1, max_steps=3, **quiet, **CHOICES).fit(module, loader)


# The simulated GPU has no cuDNN.
torch.backends.cuda.enable_cudnn_sdp(False)
if sys.argv[1] == "lightning":
    with_lightning()
else:
    with_transformers(sys.argv[1])
print(json.dumps({"peak": torch.cuda.max_memory_allocated(), "reserved": torch.cuda.max_memory_reserved()}))

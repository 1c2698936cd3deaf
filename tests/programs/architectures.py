"""Trains one of several well-known architectures for a few steps, and prints PyTorch's own peaks.

usage: architectures.py NAME BATCH [LENGTH] [snapshot]. The length is that of a sequence, or of an image's side.
"""

import json
import sys

import torch
from torch.nn import functional

STEPS = 3


def language_model(kind, auto_class, **settings):
    import transformers

    config = getattr(transformers, kind)(vocab_size=8192, use_cache=False, **settings)
    with torch.device("cuda"):
        model = getattr(transformers, auto_class).from_config(config, attn_implementation="eager")

    def loss(batch, length):
        tokens = torch.randint(3, 1000, (batch, length or 256), device="cuda")
        return model(input_ids=tokens, labels=tokens).loss

    return model, loss


def image_model(name, **settings):
    """The simulated GPU has no cuDNN, and cannot run the kernel that draws timm's first weights."""
    import timm

    torch.backends.cudnn.enabled = False
    timm.layers.set_fused_attn(False)
    with torch.device("meta"):
        model = timm.create_model(name, **settings)
    model.to_empty(device="cuda")

    def loss(batch, side):
        images = torch.randn(batch, 3, side or 224, side or 224, device="cuda")
        return functional.cross_entropy(model(images), torch.zeros(batch, dtype=torch.long, device="cuda"))

    return model, loss


def in_bfloat16(model, loss):
    return model, torch.autocast("cuda", torch.bfloat16)(loss)


WIDE = {"hidden_size": 512, "intermediate_size": 1536, "num_hidden_layers": 6, "num_attention_heads": 8}
ARCHITECTURES = {
    "llama": lambda: in_bfloat16(*language_model("LlamaConfig", "AutoModelForCausalLM", **WIDE)),
    "bert": lambda: language_model("BertConfig", "AutoModelForMaskedLM", max_position_embeddings=4096, **WIDE),
    "t5": lambda: language_model("T5Config", "AutoModelForSeq2SeqLM", num_layers=3, decoder_start_token_id=0),
    "resnet": lambda: image_model("resnet50"),
    "vit": lambda: in_bfloat16(*image_model("vit_small_patch16_224", dynamic_img_size=True)),
}


def main(name, batch, length=0):
    model, loss = ARCHITECTURES[name]()
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(STEPS):
        loss(int(batch), int(length)).backward()
        optimizer.step()
        optimizer.zero_grad()
    print(json.dumps({"peak": torch.cuda.max_memory_allocated(), "reserved": torch.cuda.max_memory_reserved()}))


main(*(word for word in sys.argv[1:] if word != "snapshot"))

"""Trains a small Llama on a simulated GPU, on batches of varying shapes, and fills a ring of 250,000 entries.

Usage: varying.py [PICKLE]. With a path, PyTorch records its own history and saves it there.
"""

import importlib
import random
import sys

import torch

STEPS, STEPS_BETWEEN_EVALUATIONS = 130, 10


def main() -> None:
    transformers = importlib.import_module("transformers")
    sizes = {"hidden_size": 256, "intermediate_size": 768, "num_hidden_layers": 8, "num_attention_heads": 4}
    settings = transformers.LlamaConfig(vocab_size=4096, attn_implementation="eager", use_cache=False, **sizes)
    if sys.argv[1:]:
        torch.cuda.memory._record_memory_history(max_entries=250_000)
    model = transformers.LlamaForCausalLM(settings).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    shapes = random.Random(0)

    def next_loss() -> torch.Tensor:
        tokens = torch.zeros(shapes.randint(1, 8), shapes.randint(16, 512), dtype=torch.long, device="cuda")
        loss: torch.Tensor = model(tokens, labels=tokens).loss
        return loss

    for step in range(STEPS):
        torch.autograd.backward(next_loss())
        optimizer.step()
        optimizer.zero_grad()
        if step % STEPS_BETWEEN_EVALUATIONS == 0:
            with torch.no_grad():
                next_loss()
    if sys.argv[1:]:
        torch.cuda.memory._dump_snapshot(sys.argv[1])  # type: ignore[no-untyped-call]


main()

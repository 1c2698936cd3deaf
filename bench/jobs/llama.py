"""Trains a small Llama on a simulated GPU. For each line of its input it prints a step's time in milliseconds.

Usage: llama.py [history]
"""

import importlib
import statistics
import sys
import time

import torch

WARM_UP_STEPS, TIMED_STEPS = 20, 3


def main() -> None:
    transformers = importlib.import_module("transformers")
    sizes = {"hidden_size": 256, "intermediate_size": 768, "num_hidden_layers": 8, "num_attention_heads": 4}
    settings = transformers.LlamaConfig(vocab_size=4096, attn_implementation="eager", use_cache=False, **sizes)
    if sys.argv[1:]:
        torch.cuda.memory._record_memory_history(max_entries=250_000)
    model = transformers.LlamaForCausalLM(settings).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    tokens = torch.zeros(2, 128, dtype=torch.long, device="cuda")

    def step() -> float:
        start = time.perf_counter()
        model(tokens, labels=tokens).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return (time.perf_counter() - start) * 1000

    for _ in range(WARM_UP_STEPS):
        step()
    for _ in sys.stdin:
        print("result", statistics.median(step() for _ in range(TIMED_STEPS)), flush=True)


main()

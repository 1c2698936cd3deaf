"""The model and its gradients fit, but Adam's state does not. The twin trains LoRA adapters instead."""

import torch
from parts import FIXED, llama, tokens
from peft import LoraConfig, get_peft_model

model = llama(width=2048, depth=6)
if FIXED:
    model = get_peft_model(model, LoraConfig(r=8, target_modules=["q_proj", "v_proj"], task_type="CAUSAL_LM"))
optimizer = torch.optim.AdamW([each for each in model.parameters() if each.requires_grad])
for _ in range(6):
    ids = tokens(1, 128)
    model(ids, labels=ids, use_cache=False).loss.backward()
    optimizer.step()
    optimizer.zero_grad()

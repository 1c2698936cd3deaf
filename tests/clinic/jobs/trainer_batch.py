"""Transformers' Trainer with a batch that is too large. The twin has a quarter of it, and accumulates."""

from parts import FIXED, llama, texts, trainer_arguments
from transformers import Trainer

model = llama(width=512, depth=12)
model.config.use_cache = False
arguments = trainer_arguments(
    per_device_train_batch_size=4 if FIXED else 16, gradient_accumulation_steps=4 if FIXED else 1, max_steps=2
)
Trainer(model, arguments, train_dataset=texts(32, 512)).train()

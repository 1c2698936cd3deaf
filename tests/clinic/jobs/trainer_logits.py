"""Trainer.evaluate joins every batch's logits on the device until it is full. The twin reduces them first.

As in https://github.com/huggingface/transformers/issues/12878
"""

from parts import FIXED, llama, texts, trainer_arguments
from transformers import Trainer

model = llama(depth=2, vocabulary=16384)
model.config.use_cache = False
trainer = Trainer(
    model,
    trainer_arguments(per_device_eval_batch_size=4, eval_accumulation_steps=4 if FIXED else None),
    eval_dataset=texts(96, 256),
    compute_metrics=lambda results: {"count": len(results.predictions)},
    preprocess_logits_for_metrics=(lambda logits, _: logits.argmax(-1)) if FIXED else None,
)
trainer.evaluate()

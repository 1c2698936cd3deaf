"""A Trainer that fine-tunes LoRA adapters keeps each step's logits for a report. The twin keeps their mean."""

from parts import FIXED, llama, texts, trainer_arguments
from peft import LoraConfig, get_peft_model
from transformers import Trainer


class ReportingTrainer(Trainer):
    def compute_loss(self, model, inputs, **_):
        outputs = model(**inputs, use_cache=False)
        self.seen_logits.append(outputs.logits.mean().item() if FIXED else outputs.logits.detach())
        return outputs.loss


model = get_peft_model(llama(depth=2), LoraConfig(r=8, target_modules=["q_proj", "v_proj"], task_type="CAUSAL_LM"))
arguments = trainer_arguments(per_device_train_batch_size=2, gradient_accumulation_steps=2, max_steps=10, bf16=True)
trainer = ReportingTrainer(model, arguments, train_dataset=texts(40, 128))
trainer.seen_logits = []
trainer.train()

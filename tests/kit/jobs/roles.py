"""Real training and generation, each of which saves what its own tensors weigh in roles-RANK.json.

Usage: roles.py DEVICE JOB [OPTION...]. Every job that trains accumulates, so its peak has all its gradients.
"""

import json
import os
import sys
from pathlib import Path

import torch
from torch import nn

DEVICE, JOB, *OPTIONS = sys.argv[1:]
RANK = int(os.environ.get("RANK", "0"))


def weigh(tensors):
    """The blocks of these tensors, each once, with the allocator's rounding."""
    local = [each.to_local() if hasattr(each, "to_local") else each for each in tensors]
    storages = {
        each.untyped_storage().data_ptr(): each.untyped_storage().nbytes()
        for each in local
        if each.device.type == DEVICE
    }
    for segment in torch.cuda.memory_snapshot() if DEVICE == "cuda" else []:
        storages.update(
            {block["address"]: block["size"] for block in segment["blocks"] if block["address"] in storages}
        )
    return sum(storages.values())


def save(truth):
    Path(f"roles-{RANK}.json").write_text(json.dumps(truth))


def save_training(model, optimizer, steps):
    """Call it before the last step's gradients are dropped."""
    state = [value for each in optimizer.state.values() for value in each.values() if torch.is_tensor(value)]
    gradients = [each.grad for each in model.parameters() if each.grad is not None]
    sizes = {"parameters": weigh(model.parameters()), "gradients": weigh(gradients), "optimizer state": weigh(state)}
    save({"bytes": sizes, "steps": steps})


def train(model, make_loss):
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(3):
        optimizer.zero_grad()
        for _ in range(2):
            make_loss().backward()
        optimizer.step()
    save_training(model, optimizer, 3)


def llama():
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 256, "intermediate_size": 768, "num_hidden_layers": 4, "num_attention_heads": 4}
    return LlamaForCausalLM(LlamaConfig(vocab_size=4096, attn_implementation="eager", **sizes))


def perceptron():
    return nn.Sequential(*[nn.Sequential(nn.Linear(512, 512), nn.GELU()) for _ in range(4)])


def trainer():
    from transformers import Trainer, TrainerCallback, TrainingArguments

    class Weigh(TrainerCallback):
        def on_optimizer_step(self, *_, model, optimizer, **__):
            save_training(model, optimizer, 3)

    model = llama()
    model.config.use_cache = False
    if "lora" in OPTIONS:
        from peft import LoraConfig, get_peft_model

        model = get_peft_model(model, LoraConfig(r=16, target_modules="all-linear", task_type="CAUSAL_LM"))
    if "checkpointing" in OPTIONS:
        model.gradient_checkpointing_enable()
    examples = [{"input_ids": tokens, "labels": tokens} for tokens in torch.randint(4096, (32, 256))]
    settings = TrainingArguments(
        "unused",
        per_device_train_batch_size=4,
        gradient_accumulation_steps=2,
        max_steps=3,
        bf16="bf16" in OPTIONS,
        save_strategy="no",
        disable_tqdm=True,
        dataloader_pin_memory=False,
    )
    settings._n_gpu = 1
    Trainer(model, settings, train_dataset=examples, callbacks=[Weigh()]).train()


def lightning():
    import lightning

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.net = perceptron()

        def training_step(self, batch, _):
            return self.net(batch).sum()

        def on_before_optimizer_step(self, optimizer):
            save_training(self, optimizer, 3)

        def configure_optimizers(self):
            return torch.optim.AdamW(self.parameters())

    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
    job = lightning.Trainer(max_epochs=1, accelerator=DEVICE, devices=1, accumulate_grad_batches=2, **quiet)
    job.fit(Module(), torch.utils.data.DataLoader([torch.ones(4096, 512)] * 6, None))


def generate():
    """Its prompt is short and its answer long, so its peak comes with its last token."""
    model, new_tokens = llama().to(DEVICE).eval(), 48
    prompts = torch.ones(16, 2, dtype=torch.long, device=DEVICE)
    result = model.generate(
        prompts, min_new_tokens=new_tokens, max_new_tokens=new_tokens, do_sample=False, return_dict_in_generate=True
    )
    cache = [tensor for layer in result.past_key_values.layers for tensor in (layer.keys, layer.values)]
    save({"bytes": {"parameters": weigh(model.parameters())}, "cache_bytes": weigh(cache), "steps": new_tokens})


def timm():
    import timm

    model = timm.create_model("resnet10t", num_classes=10).to(DEVICE)
    images, labels = torch.randn(16, 3, 128, 128, device=DEVICE), torch.zeros(16, dtype=torch.long, device=DEVICE)
    train(model, lambda: nn.functional.cross_entropy(model(images), labels))


def distributed():
    backend, size = "nccl" if DEVICE == "cuda" else "gloo", int(os.environ.get("WORLD_SIZE", "1"))
    torch.distributed.init_process_group(
        backend, store=torch.distributed.FileStore("store", size), rank=RANK, world_size=size
    )
    model = perceptron().to(DEVICE)
    if OPTIONS == ["ddp"]:
        model = nn.parallel.DistributedDataParallel(model)
    else:
        from torch.distributed.device_mesh import init_device_mesh
        from torch.distributed.fsdp import fully_shard

        mesh = init_device_mesh(DEVICE, (size,))
        for module in [*model, model]:
            fully_shard(module, mesh=mesh)
    train(model, lambda: model(torch.ones(2048, 512, device=DEVICE)).sum())
    torch.distributed.destroy_process_group()


torch.manual_seed(0)
globals()[JOB]()

"""Runs the PyTorch job that its argument names, and saves PyTorch's own account of it."""

import os
import signal
import sys

import account
import models
import torch


def repeat(step, times=3):
    for _ in range(times):
        step()


def trainer():
    from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments

    sizes = {"hidden_size": 512, "intermediate_size": 1376, "num_hidden_layers": 4, "num_attention_heads": 8}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=8000, **sizes))
    examples = [{"input_ids": tokens, "labels": tokens} for tokens in torch.randint(8000, (32, 256))]
    settings = TrainingArguments(
        "unused", per_device_train_batch_size=8, max_steps=4, bf16=True, save_strategy="no", disable_tqdm=True
    )
    job = Trainer(model, settings, train_dataset=examples)
    job.train()
    account.save()


def convolution():
    step = models.convolution_step()
    repeat(step)
    account.save()


def changing_sizes():
    """Segments come and go."""
    model = models.perceptron()
    for rows in 4096, 512, 16384, 1024:
        model(torch.ones(rows, 1024, device="cuda")).square().mean().backward()
        if rows == 16384:
            torch.cuda.empty_cache()
    account.save()


def compiled():
    model = torch.compile(models.perceptron())
    step = models.perceptron_step(model)
    repeat(step)
    account.save()


def graphs():
    model, inputs = models.perceptron(), torch.randn(512, 1024, device="cuda")
    step = models.training_step(model, lambda: model(inputs).square().mean(), capturable=True)
    graph = models.captured(step)
    torch.cuda.synchronize()
    for _ in range(5):
        with torch.cuda.nvtx.range("replay"):
            graph.replay()
    account.save()


def loader():
    data = torch.utils.data.TensorDataset(torch.randn(4096, 1024))
    model = models.perceptron()
    for (batch,) in torch.utils.data.DataLoader(data, 256, num_workers=2, pin_memory=True):
        model(batch.cuda(non_blocking=True)).square().mean().backward()
    account.save(pinned=torch.cuda.host_memory_stats())


def distributed(backend="nccl"):
    torch.cuda.set_device(0)
    torch.distributed.init_process_group(backend, store=torch.distributed.FileStore("store", 1), rank=0, world_size=1)
    step = models.perceptron_step(torch.nn.parallel.DistributedDataParallel(models.perceptron()))
    repeat(step)
    torch.distributed.all_reduce(torch.ones(1 << 20, device="cuda"))
    # With one rank, NCCL queues nothing for a reduction in place. A gather still has to copy.
    torch.distributed.all_gather_into_tensor(torch.ones(12345, device="cuda"), torch.ones(12345, device="cuda"))
    torch.cuda.synchronize()
    account.save()
    torch.distributed.destroy_process_group()


def out_of_memory():
    """It fills the device with plain allocations, and does not catch the error."""
    size_bytes = torch.cuda.mem_get_info()[1] // 10 >> 21 << 21
    kept = []
    try:
        while True:
            kept.append(torch.empty(size_bytes, dtype=torch.uint8, device="cuda"))
    finally:
        account.save(request_bytes=size_bytes)


def killed():
    step = models.perceptron_step()
    repeat(step)
    account.save(takes_snapshot=False)
    os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    torch.manual_seed(0)
    globals()[sys.argv[1]](*sys.argv[2:])

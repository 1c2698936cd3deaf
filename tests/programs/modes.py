"""Uses what a dispatch mode could upset: modes of its own, compiling, checkpoints, threads and its own profiler."""

import threading

import torch
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

torch.manual_seed(0)
torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(16, 16), torch.nn.GELU(), torch.nn.LSTM(16, 4))
compiled = torch.compile(model[0], backend="aot_eager", fullgraph=True)
optimizer = torch.optim.AdamW(model.parameters())
for _ in range(4):
    inputs = torch.randn(8, 16, requires_grad=True)
    with FlopCounterMode(display=False) as counter:
        model(inputs)
        optimizer.step()
    loss = checkpoint(model, compiled(inputs), use_reentrant=False)[0].sum()
    loss.backward()
    with torch.inference_mode(), torch.profiler.profile() as profile:
        model(inputs.detach())
    worker = threading.Thread(target=model, args=[inputs.detach()])
    worker.start()
    worker.join()
    slope = torch.vmap(torch.func.grad(torch.sin))(inputs.detach()[0])
    sparse = torch.sparse.mm(torch.eye(8).to_sparse(), inputs.detach())
    print(counter.get_total_flops(), f"{loss.item():.4f} {slope.sum():.4f} {sparse.sum():.4f}", bool(profile.events()))

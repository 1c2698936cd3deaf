"""Two ranks run gloo's collectives, each inside a range that says what the test should find."""

import contextlib

import torch
import torch.distributed as dist
from torch.distributed.fsdp import fully_shard
from torch.profiler import record_function

dist.init_process_group("gloo")
rank = dist.get_rank()
pair = dist.new_group([0, 1], group_desc="a description too long to lie in its string")

total = torch.full((3, 5), rank + 1.0)
with record_function("case allreduce"):
    dist.all_reduce(total)
    assert total.sum() == 45
with record_function("case broadcast"):
    dist.broadcast(torch.ones(7, dtype=torch.bfloat16), 1, group=pair, async_op=True).wait()
with record_function("case refused"), contextlib.suppress(RuntimeError, ValueError):
    dist.all_gather([torch.ones(3), torch.ones(3)], torch.ones(4))
with record_function("case all_gather"):
    dist.all_gather([torch.ones(4, dtype=torch.int64) for _ in range(2)], torch.ones(4, dtype=torch.int64))
with record_function("case into_tensor"):
    dist.all_gather_into_tensor(torch.ones(12), torch.ones(6))
with record_function("case reduce_scatter"):
    dist.reduce_scatter_tensor(torch.ones(5), torch.ones(10))
with record_function("case all_to_all"):
    received = torch.zeros(2 if rank == 0 else 6)
    dist.all_to_all_single(received, torch.ones(4), [len(received) // 2] * 2, [1, 3])
    assert received.all()
with record_function("case scatter"):
    dist.scatter(torch.ones(9), [torch.ones(9), torch.ones(9)] if rank == 0 else None, src=0)
with record_function("case send"):
    if rank == 0:
        dist.send(torch.ones(11), 1)
    else:
        dist.recv(torch.ones(11), 0)
with record_function("case barrier"):
    dist.barrier()

replicated = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(16, 8))
loss = replicated(torch.ones(2, 16)).sum()
with record_function("case ddp"):
    loss.backward()

mesh = dist.device_mesh.init_device_mesh("cpu", (2,))
sharded = fully_shard(torch.nn.Linear(32, 8), mesh=mesh)
with record_function("case fsdp"):
    sharded(torch.ones(2, 32)).sum().backward()
dist.barrier()
dist.destroy_process_group()

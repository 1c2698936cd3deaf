"""Works PyTorch's allocator in each way that the arguments name, and saves both accounts of each.

NAME.pickle is PyTorch's snapshot, NAME.json its counters, and NAME.bin memprof's snapshot of the same moment.
Importing PyTorch is slow, so each job is a fork from before the first use of the GPU.
"""

import contextlib
import ctypes
import json
import os
import random
import sys
import traceback
import warnings
from pathlib import Path

import torch

MIB = 1 << 20
process = ctypes.CDLL(None)
chance = random.Random(7)
live = []


def take(mib):
    return torch.empty(int(mib * MIB), dtype=torch.uint8, device="cuda")


def churn(turns, streams=(None,), other_stream=None):
    for turn in range(turns):
        with torch.cuda.stream(chance.choice(streams)):
            live.append(take(chance.choice([0.01, 0.7, 3, 9, 30, 90]) * chance.uniform(0.5, 1.5)))
        if other_stream and turn % 4 == 0:
            live[-1].record_stream(other_stream)
        while len(live) > 10 + turn % 23:
            live.pop(chance.randrange(len(live)))
        if turn % 29 == 0:
            torch.cuda.synchronize()


def change_settings(text):
    torch.cuda.memory._set_allocator_settings(text)


def limit_to(mib):
    torch.cuda.set_per_process_memory_fraction(mib * MIB / torch.cuda.mem_get_info()[1])


def mixed():
    churn(400)


def streams():
    churn(400, (None, torch.cuda.Stream()), torch.cuda.Stream())
    torch.cuda.empty_cache()
    churn(100, other_stream=torch.cuda.Stream())
    live.clear()


def expandable():
    change_settings("expandable_segments:True")
    for _ in range(4):
        churn(100, other_stream=torch.cuda.Stream())
        torch.cuda.empty_cache()


def changed_settings():
    change_settings("roundup_power2_divisions:4")
    churn(150)
    change_settings("expandable_segments:True")
    churn(150)
    change_settings("max_split_size_mb:64")
    churn(150)


def fraction():
    change_settings("garbage_collection_threshold:0.6,max_split_size_mb:128")
    limit_to(2048)
    churn(400)
    with contextlib.suppress(torch.OutOfMemoryError), torch.cuda.stream(torch.cuda.Stream()):
        take(3000)
    churn(50)


def pools():
    """The first tensor of all is in a private pool."""
    pool = torch.cuda.MemPool()
    with torch.cuda.use_mem_pool(pool):
        take(600)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(torch.cuda.Stream()):
        graph.capture_begin()
        take(200).zero_()
        graph.capture_end()
    churn(100)
    return pool, graph


class SleepingAllocator:
    """Maps each segment with the driver's own calls, and can unmap it without telling PyTorch, as vLLM does."""

    PINNED = DEVICE = 1

    def __init__(self):
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.segments = {}
        word, pointer = ctypes.c_size_t, ctypes.c_void_p
        self.functions = (
            ctypes.CFUNCTYPE(pointer, word, ctypes.c_int, pointer)(self.allocate),
            ctypes.CFUNCTYPE(None, pointer, word, ctypes.c_int, pointer)(self.free),
        )
        self.plugin = torch._C._cuda_customAllocator(*(ctypes.cast(each, pointer).value for each in self.functions))

    def call(self, name, *arguments):
        words = [ctypes.c_uint64(each) if isinstance(each, int) else each for each in arguments]
        assert getattr(self.driver, name)(*words) == 0, name

    def map(self, address, size):
        handle = ctypes.c_uint64()
        properties = (ctypes.c_int * 8)(self.PINNED, 0, self.DEVICE, torch.cuda.current_device())
        self.call("cuMemCreate", ctypes.byref(handle), size, properties, 0)
        self.call("cuMemMap", address, size, 0, handle, 0)
        self.segments[address] = size, handle

    def unmap(self, address):
        size, handle = self.segments[address]
        self.call("cuMemUnmap", address, size)
        self.call("cuMemRelease", handle)

    def allocate(self, size, _device, _stream):
        address = ctypes.c_uint64()
        self.call("cuMemAddressReserve", ctypes.byref(address), size, 0, 0, 0)
        self.map(address.value, size)
        return address.value

    def free(self, address, *_):
        self.unmap(address)


def sleep():
    """The peak comes while 600 MiB sleep. Had waking up counted as new memory, that would be the peak."""
    allocator = SleepingAllocator()
    pool = torch.cuda.MemPool(allocator.plugin)
    with torch.cuda.use_mem_pool(pool):
        live.extend([take(400), take(200)])
    for _ in range(2):
        for address in allocator.segments:
            allocator.unmap(address)
        take(100)
        for address, (size, _) in list(allocator.segments.items()):
            allocator.map(address, size)
    return pool, allocator


def fork():
    """A worker that frees the tensors that it has inherited."""
    churn(50)
    if os.fork() == 0:
        live.clear()
        os._exit(0)
    assert os.wait()[1] == 0
    churn(50)


def work(name):
    torch.cuda.memory._record_memory_history(stacks="python")
    owners = globals()[name]()
    torch.cuda.memory._dump_snapshot(f"{name}.pickle")
    Path(f"{name}.json").write_text(json.dumps(torch.cuda.memory_stats()))
    if hasattr(process, "memprof_snapshot"):
        assert process.memprof_snapshot(f"{name}.bin".encode()) == 0
    return owners


def main():
    warnings.simplefilter("ignore")
    # The first naming of a stack imports much of the compiler, which each fork would otherwise do again.
    profiler = torch._C._profiler
    profiler.symbolize_tracebacks([profiler.gather_traceback(True, False, False)])
    for name in sys.argv[1:]:
        if os.fork() == 0:
            try:
                live.append(work(name))
            except Exception:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        if os.wait()[1]:
            sys.exit(f"the job {name} failed")


main()

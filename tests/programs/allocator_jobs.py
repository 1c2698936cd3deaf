"""Runs seeded random workloads on PyTorch's real allocator: one for each line of JSON on stdin, with a line in answer.

Importing PyTorch takes seconds, so each job is a fork from before the first use of CUDA, with a device of its own.
"""

import contextlib
import json
import os
import random
import sys
import traceback
import warnings

import torch
import torch._inductor  # A snapshot needs it, and each fork would take seconds to import it.

MIB = 1 << 20
SIZES_MIB = [0.01, 0.7, 3, 9, 30, 90, 200]
UNTIL_EXIT = []


class Workload:
    def __init__(self, seed, features, catches):
        self.chance = random.Random(seed)
        self.features = features
        self.catches = catches
        self.streams = [torch.cuda.current_stream()]
        if "streams" in features or "record_stream" in features:
            self.streams += [torch.cuda.Stream(), torch.cuda.Stream()]
        self.capture_stream = torch.cuda.Stream()
        self.spare_stream = torch.cuda.Stream()
        self.shared_pool = torch.cuda.graph_pool_handle() if "shared_pool" in features else None
        self.live = []
        self.owners = []

    def tensor(self):
        size = int(self.chance.choice(SIZES_MIB) * self.chance.uniform(0.5, 1.5) * MIB)
        try:
            return torch.empty(size, dtype=torch.uint8, device="cuda")
        except torch.OutOfMemoryError:
            # A capture cannot go on after an error.
            if not self.catches or torch.cuda.is_current_stream_capturing():
                raise
            return None

    def scratch_work(self):
        held = []
        for _ in range(8):
            held.append(self.tensor())
            if len(held) > 2:
                held.pop(self.chance.randrange(len(held)))
        self.live.append(held.pop())

    def capture(self):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(self.capture_stream):
            graph.capture_begin(pool=self.shared_pool)
            self.scratch_work()
            graph.capture_end()
        self.owners.append(graph)

    def use_pool(self):
        pool = torch.cuda.MemPool(no_split=True) if "no_split" in self.features else torch.cuda.MemPool()
        with torch.cuda.use_mem_pool(pool):
            self.scratch_work()
        self.owners.append(pool)

    def empty_cache(self):
        # A call that gives nothing back leaves no trace, so one segment is made for it to find.
        with torch.cuda.stream(self.spare_stream), contextlib.suppress(torch.OutOfMemoryError):
            torch.empty(1, device="cuda")
        torch.cuda.empty_cache()

    def allocate(self):
        with torch.cuda.stream(self.chance.choice(self.streams)):
            tensor = self.tensor()
        if "record_stream" in self.features and self.chance.random() < 0.2 and tensor is not None:
            tensor.record_stream(self.capture_stream)
        self.live.append(tensor)

    def run(self):
        for turn in range(500):
            self.allocate()
            while len(self.live) > 10 + turn % 37:
                self.live.pop(self.chance.randrange(len(self.live)))
            if turn % 29 == 0:
                torch.cuda.synchronize()
            if turn in (60, 260) and ("graphs" in self.features or self.shared_pool):
                self.capture()
            if turn in (110, 310) and ("mempools" in self.features or "no_split" in self.features):
                self.use_pool()
            if turn == 210 and "release" in self.features:
                self.owners.clear()
            if turn in (210, 400) and "empty_cache" in self.features:
                self.empty_cache()


def run_job(job):
    os.environ["SIM_TOTAL_MIB"] = str(job.get("total_mib", 16384))
    for settings in job.get("earlier_settings", ""), job.get("settings", ""):
        torch._C._accelerator_setAllocatorSettings(settings)
    if "fraction" in job:
        torch.cuda.set_per_process_memory_fraction(job["fraction"])
    torch.cuda.memory._record_memory_history(**{"stacks": "python"} | job.get("history", {}))
    workload = Workload(job["seed"], job.get("features", []), job.get("catches", False))
    # PyTorch 2.11 aborts if a MemPool is deleted while a failed capture is open.
    UNTIL_EXIT.append(workload)
    fits = True
    try:
        workload.run()
    except torch.OutOfMemoryError:
        fits = False
    if "out" in job:
        torch.cuda.memory._dump_snapshot(job["out"])
    counters = torch.cuda.memory_stats()
    return {
        "fits": fits,
        "peak_reserved_bytes": counters["reserved_bytes.all.peak"],
        "retries": counters["num_alloc_retries"],
        "failures": counters["num_ooms"],
        "segments_freed": counters["num_device_free"],
    }


def main():
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        if os.fork() == 0:
            try:
                answer = run_job(json.loads(line))
            except Exception:
                answer = {"error": traceback.format_exc()}
            print(json.dumps(answer), flush=True)
            os._exit(0)
        _, status = os.wait()
        if status:
            print(json.dumps({"error": f"the job ended with the status {status}"}), flush=True)


main()

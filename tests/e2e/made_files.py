"""Snapshots and traces as PyTorch and Kineto write them, for tests that need some file and not a real GPU's.

`made(name)` writes one into the test's folder. Their figures follow from the arithmetic below.
"""

import gzip
import json
import pickle
from collections import defaultdict
from pathlib import Path

from harness import GIB, MIB

START_US = 1_760_000_000_000_000
TORCH = "/venv/lib/python3.12/site-packages/torch"


def frames(*calls):
    """From `file:line name`, outermost first, to PyTorch's list, innermost first."""
    found = []
    for call in reversed(calls):
        place, _, name = call.partition(" ")
        file, _, line = place.rpartition(":")
        found.append({"filename": file, "line": int(line), "name": name})
    return found


class Job:
    """A caching allocator that gives each block a segment, and keeps a freed one for the next block of its size."""

    def __init__(self, tick_us=1):
        self.tick_us, self.now_us = tick_us, 0
        self.entries, self.annotations = [], []
        self.segments, self.live, self.cached = {}, {}, defaultdict(list)
        self.next_address = 0x7F00_0000_0000

    def log(self, action, address, size, stack):
        entry = {"action": action, "addr": address, "size": size, "stream": 0, "frames": stack}
        self.entries.append(entry | {"time_us": START_US + self.now_us})
        self.now_us += self.tick_us

    def alloc(self, size, stack, segment_size=None):
        segment_size = segment_size or size
        if self.cached[segment_size]:
            address = self.cached[segment_size].pop()
        else:
            address = self.next_address
            # With a gap, since expandable segments that touch would be one.
            self.next_address += segment_size + 2 * MIB
            self.segments[address] = segment_size
            self.log("segment_alloc", address, segment_size, stack)
        self.live[address] = size, stack
        self.log("alloc", address, size, stack)
        return address

    def free(self, address, stack):
        size, _ = self.live.pop(address)
        self.log("free_requested", address, size, stack)
        self.log("free_completed", address, size, stack)
        self.cached[self.segments[address]].append(address)

    def fail(self, size, stack):
        self.log("oom", 0, size, stack)
        self.entries[-1]["device_free"] = MIB

    def annotate(self, stage, name):
        self.annotations.append({"stage": stage, "name": name, "device": 0, "time_us": START_US + self.now_us})

    def start_history(self):
        """What is live now will be older than the trace, and have no stack."""
        self.entries, self.now_us = [], 0
        self.live = {address: (size, []) for address, (size, _) in self.live.items()}

    def segment(self, address, total):
        used, stack = self.live.get(address, (0, []))
        blocks = [
            {"address": start, "size": size, "requested_size": size, "state": state, "frames": its_stack}
            for start, size, state, its_stack in (
                (address, used, "active_allocated", stack),
                (address + used, total - used, "inactive", []),
            )
            if size
        ]
        sizes = dict.fromkeys(("allocated_size", "active_size", "requested_size"), used)
        place = {"device": 0, "address": address, "total_size": total, "stream": 0, "segment_pool_id": (0, 0)}
        return place | sizes | {"segment_type": "large", "frames": [], "blocks": blocks}

    def snapshot(self):
        return {
            "segments": [self.segment(*each) for each in self.segments.items()],
            "device_traces": [self.entries],
            "external_annotations": self.annotations,
        }


LAYERS = 96
WEIGHT, ACTIVATION, SCRATCH, UPDATE = 16 * MIB, 12 * MIB, 2 * MIB, 39 * MIB
# In the optimizer's step: each layer's weight, gradient and two moments, and three blocks of the update.
TRAIN_PEAK = LAYERS * 4 * WEIGHT + 3 * UPDATE
OPTIMIZER_STARTS_US = 104_500


def train_step():
    """One step of 125 ms and over 6,000 entries, of a model that was loaded before the trace began."""
    job = Job(tick_us=16)
    step = ("/job/train.py:60 <module>", "/job/train.py:41 train")
    call = (f"{TORCH}/nn/modules/module.py:1739 _wrapped_call_impl", f"{TORCH}/nn/modules/module.py:1750 _call_impl")
    forward = (*step, *call, "/job/model.py:22 forward")
    attention = frames(*forward, "/job/model.py:9 attention", f"{TORCH}/nn/functional.py:2140 softmax")
    engine = (f"{TORCH}/autograd/__init__.py:347 backward", f"{TORCH}/autograd/graph.py:823 _engine_run_backward")
    backward = frames(*step, "/job/train.py:30 learn", f"{TORCH}/_tensor.py:626 backward", *engine)
    optimizer = (*step, f"{TORCH}/optim/optimizer.py:493 wrapper")

    def compute(stack):
        for _ in range(10):
            job.free(job.alloc(SCRATCH, stack), stack)

    for _ in range(LAYERS):
        job.alloc(WEIGHT, [])
    job.start_history()
    activations, gradients = [], []
    for _ in range(LAYERS):
        activations.append(job.alloc(ACTIVATION, frames(*forward)))
        compute(attention)
    while activations:
        gradients.append(job.alloc(WEIGHT, backward))
        compute(backward)
        job.free(activations.pop(), backward)
    assert job.now_us < OPTIMIZER_STARTS_US
    job.now_us = OPTIMIZER_STARTS_US
    job.annotate("START", "Optimizer.step#AdamW.step")
    for _ in range(LAYERS):
        job.alloc(WEIGHT, frames(*optimizer, "/job/optimizer.py:71 step"))
        job.alloc(WEIGHT, frames(*optimizer, "/job/optimizer.py:72 step"))
    update = frames(*optimizer, "/job/optimizer.py:80 step", f"{TORCH}/_tensor.py:39 wrapped")
    for address in [job.alloc(UPDATE, update) for _ in range(3)]:
        job.free(address, update)
    job.annotate("END", "Optimizer.step#AdamW.step")
    job.now_us = 122_000
    for address in gradients:
        job.free(address, frames(*step, f"{TORCH}/optim/optimizer.py:970 zero_grad"))
    return job.snapshot()


SMALL_PEAK = 3 * GIB + 2 * 16 * MIB


def small():
    """Some 70 entries, and no steps."""
    job = Job(tick_us=100)
    scores = [job.alloc(GIB, frames("/job/probe.py:30 <module>", f"/job/probe.py:{n} softmax")) for n in (5, 6, 7)]
    stack = frames("/job/probe.py:31 <module>", "/job/probe.py:29 normalize")
    job.alloc(16 * MIB, frames("/job/probe.py:31 <module>", "/job/probe.py:12 normalize"))
    for size_mib in range(1, 17):
        its_own = frames("/job/probe.py:31 <module>", f"/job/probe.py:{12 + size_mib} normalize")
        job.free(job.alloc(size_mib * MIB, its_own, segment_size=16 * MIB), stack)
    for address in scores:
        job.free(address, stack)
    return job.snapshot()


def forward(context):
    """Five sites that grow with the context, and one that grows with its square."""
    job = Job()
    for line in range(10, 15):
        job.alloc(context * line * 8192, frames(f"/job/model.py:{line} forward"))
    job.alloc(context * context * 512, frames("/job/model.py:30 attention"))
    return job.snapshot()


def out_of_memory():
    """8 MiB come and go, 4 MiB stay in a segment of 20, and then a request fails."""
    job = Job()
    passing = job.alloc(8 * MIB, frames("train.py:9 forward"))
    job.alloc(4 * MIB, frames("train.py:14 cache"), segment_size=20 * MIB)
    job.free(passing, [])
    job.fail(22 * MIB, frames("train.py:31 backward"))
    return job.snapshot()


def markup_in_names():
    job = Job()
    job.alloc(4 * MIB, frames("train.py:3 load"))
    job.alloc(8 * MIB, frames('train.py:9 </script><script>x</script><img src=x> "größe" 内存 &lt;'))
    return job.snapshot()


def no_timestamps():
    snapshot = small()
    for entry in snapshot["device_traces"][0]:
        del entry["time_us"]
    return snapshot


def state_only(**traits):
    segments = [segment | traits for segment in out_of_memory()["segments"]]
    return {"segments": segments, "device_traces": [[]]}


def kineto_trace(operators=60):
    """Each operator allocates its output and launches GPU work; most free the output before. The last frees none."""
    events, live = [], []

    def span(category, name, start_us, length_us, on_gpu=False, **args):
        place = {"pid": 0, "tid": 7} if on_gpu else {"pid": 41, "tid": 41}
        events.append(
            {"ph": "X", "cat": category, "name": name, "ts": start_us, "dur": length_us, "args": args} | place
        )

    def memory(time_us, address, change):
        totals = {"Total Allocated": sum(size for _, size in live), "Total Reserved": GIB}
        args = {"Addr": address, "Bytes": change, "Device Type": 1, "Device Id": 0} | totals
        events.append({"ph": "i", "name": "[memory]", "pid": 41, "tid": 41, "ts": time_us, "args": args})

    span("python_function", "model.py(22): forward", 1000, 100 * operators)
    for n in range(operators):
        start_us = 1001 + 100 * n
        span("cpu_op", ["aten::linear", "aten::gelu", "aten::add"][n % 3], start_us, 40)
        live.append((0x7F00_0000_0000 + n * 8 * MIB, (1 + n % 5) * MIB))
        memory(start_us + 2, *live[-1])
        if n % 10 == 8:
            call, category, name, length_us = "cudaMemcpyAsync", "gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", 5
        elif n % 10 == 9:
            call, category, name, length_us = "cudaMemsetAsync", "gpu_memset", "Memset (Device)", 2
        else:
            call, category, name, length_us = "cudaLaunchKernel", "kernel", f"kernel_{n % 3}", 20.125 + n
        span("cuda_runtime", call, start_us + 10, 5, correlation=n + 1)
        span(category, name, start_us + 18, length_us, on_gpu=True, device=0, stream=7, correlation=n + 1)
        if n % 4 and len(live) > 1:
            address, size = live.pop(-2)
            memory(start_us + 30, address, -size)
    return {"schemaVersion": 1, "baseTimeNanoseconds": (START_US - 3600 * 10**6) * 1000, "traceEvents": events}


def trace_with_bare_quotes():
    """Kineto has written names without escaping them."""
    return json.dumps(kineto_trace(1), indent=1).replace("model.py(22)", 'load("a", "b")\n(1)').encode()


MAKERS = {
    "train-step.pickle": train_step,
    "small.pickle": small,
    "forward-128.pickle": lambda: forward(128),
    "forward-512.pickle": lambda: forward(512),
    "out-of-memory.pickle": out_of_memory,
    "out-of-memory.json": out_of_memory,
    "markup-in-names.pickle": markup_in_names,
    "no-timestamps.pickle": no_timestamps,
    "state-only.pickle": state_only,
    "expandable-state.pickle": lambda: state_only(is_expandable=True),
    "empty.pickle": lambda: Job().snapshot(),
    "kineto.json.gz": kineto_trace,
    "bare-quotes.json": trace_with_bare_quotes,
}


def made(name):
    path = Path("made", name).absolute()
    if not path.exists():
        content = MAKERS[name]()
        if not isinstance(content, bytes):
            content = pickle.dumps(content) if name.endswith(".pickle") else json.dumps(content).encode()
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return path

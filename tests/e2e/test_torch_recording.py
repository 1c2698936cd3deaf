"""Python programs and PyTorch, recorded unchanged."""

import json
import os
import pickle
import sys
from pathlib import Path

import pytest
from harness import (
    BUILD,
    CUDA,
    GIB,
    MIB,
    ROOT,
    SIMULATED_TORCH,
    TOOLS,
    line_of,
    memprof,
    names,
    only_device,
    pick,
    run,
    slow,
    stats,
)

TRAIN_CPU = ROOT / "tests/programs/train_cpu.py"
TRAIN_CUDA = ROOT / "tests/programs/train_cuda.py"


def full(*values):
    return [pytest.param(value, marks=pytest.mark.full) for value in values]


@pytest.mark.parametrize("python", [sys.executable, *full(TOOLS / "torch-2.7/bin/python")], ids=["2.16", "2.7"])
def test_cpu_training_agrees_with_torch_profiler_running_beside_it(python):
    assert memprof("record", python, TRAIN_CPU, "trace.json").stdout == run(python, TRAIN_CPU).stdout
    events = [
        event for event in json.loads(Path("trace.json").read_text())["traceEvents"] if event["name"] == "[memory]"
    ]
    level = peak = 0
    for event in sorted(events, key=lambda event: event["ts"]):
        level += event["args"]["Bytes"]
        peak = max(peak, level)
    device = only_device()
    assert pick(device, "kind", "peak_bytes") == ("cpu", peak)
    assert stats()["warnings"] == []

    sites = " ".join(site["site"] for site in device["peak_sites"][:6])
    for line in ("loss.backward()", "optimizer.step()", "first = ", "inputs = "):
        assert f"train_cpu.py:{line_of(TRAIN_CPU, line)} " in sites
    backward = next(names(stack) for stack in device["peak_stacks"] if "backward" in " ".join(names(stack)))
    node = next(i for i, name in enumerate(backward) if "Backward0" in name)
    assert node < backward.index("train") < backward.index("<module>")
    assert stats("snap.bin", "trace.json")["warnings"] == []


def live_memory(path):
    """Segments and live blocks by address, from a snapshot in PyTorch's format."""
    segments = pickle.loads(Path(path).read_bytes())["segments"]
    blocks = {(b["address"], b["size"]) for s in segments for b in s["blocks"] if b["state"] == "active_allocated"}
    return {(segment["address"], segment["total_size"]) for segment in segments}, blocks


@pytest.mark.parametrize(
    ("scenario", "settings"),
    [
        ("default", ""),
        ("default", "expandable_segments:True"),
        slow("streams", ""),
        slow("outside", ""),
        slow("caught", ""),
        ("uncaught", ""),
    ],
)
def test_cuda_build_on_the_simulated_runtime_agrees_with_its_own_account(scenario, settings):
    env = SIMULATED_TORCH | {"PYTORCH_CUDA_ALLOC_CONF": settings}
    result = CUDA.record(sys.executable, TRAIN_CUDA, scenario, env=env, status=int(scenario == "uncaught"))
    theirs = json.loads(Path("torch.json").read_text())
    outside = 1000 * MIB * (scenario == "outside")
    device = only_device("same-moment.bin")
    assert pick(device, "kind", "peak_bytes", "peak_reserved_bytes", "ooms") == (
        "cuda",
        theirs["allocated_bytes.all.peak"] + outside,
        theirs["reserved_bytes.all.peak"] + outside,
        theirs["num_ooms"],
    )
    assert device["allocs"] == theirs["allocation.all.allocated"] + bool(outside)
    assert (only_device()["peak_bytes"], stats()["warnings"]) == (device["peak_bytes"], [])
    assert stats()["activity"]["kernels"] > 50

    memprof("export", "same-moment.bin", "--format", "pickle", "-o", "ours.pickle")
    for ours, pytorchs in zip(live_memory("ours.pickle"), live_memory("torch.pickle"), strict=True):
        assert pytorchs <= ours
        assert [size for _, size in ours - pytorchs] == [outside] * bool(outside)
    if scenario in ("caught", "uncaught"):
        assert theirs["num_ooms"] == 1
        assert theirs["num_alloc_retries"] == 1 + (scenario == "caught")
        assert device["failures"][0]["device_total_bytes"] == 16 * GIB
        assert device["failures"][0]["site"].startswith("train_cuda.py:")
        assert "Out of memory on cuda:0" in result.stderr


def test_tensors_and_the_reserved_total_need_no_cupti():
    CUDA.record("--backends", "torch", "--cpu-tensors", sys.executable, TRAIN_CUDA, "default", env=SIMULATED_TORCH)
    theirs = json.loads(Path("torch.json").read_text())
    gpu, cpu = stats()["devices"]
    assert pick(gpu, "peak_bytes", "peak_reserved_bytes", "segments") == (
        theirs["allocated_bytes.all.peak"],
        theirs["reserved_bytes.all.peak"],
        theirs["segment.all.current"],
    )
    assert cpu["peak_bytes"] >= 2 * 4 * 1024 * 4096
    assert any(site["site"].startswith("backward: ") for site in gpu["peak_sites"] + gpu["live_sites"])


def test_losing_cupti_half_way_keeps_tensors_and_reserved_right():
    script = """
import ctypes, torch
kept = torch.empty(100 << 20, dtype=torch.uint8, device="cuda")
assert ctypes.CDLL(None).cuptiSubscribe(ctypes.byref(ctypes.c_void_p()), ctypes.CDLL(None).getpid, None) == 0
more = torch.empty(50 << 20, dtype=torch.uint8, device="cuda")
"""
    CUDA.record(sys.executable, "-c", script, env=SIMULATED_TORCH)
    assert pick(only_device(), "peak_bytes", "peak_reserved_bytes") == (150 * MIB, 150 * MIB)


def test_threads_and_data_loader_workers_keep_working_and_leave_one_file():
    script = """
import threading, torch
def work():
    return torch.empty(7 << 20, dtype=torch.uint8)
data = torch.utils.data.TensorDataset(torch.arange(64))
print(sum(batch[0].sum().item() for batch in torch.utils.data.DataLoader(data, 8, num_workers=2)))
thread = threading.Thread(target=work)
thread.start()
thread.join()
"""
    assert memprof("record", sys.executable, "-c", script).stdout == f"{sum(range(64))}\n"
    assert os.listdir() == ["snap.bin"]
    assert only_device()["peak_sites"][0] == {"site": "<string>:4 work", "bytes": 7 * MIB, "blocks": 1}


SCRIPT = """\
import ctypes
library = ctypes.CDLL("{build}/libmemprof.so")
class Modèle:
    def allocate(self):
        library.memprof_track_alloc(0, ctypes.c_void_p(8), ctypes.c_size_t(100), None)
def generate():
    yield Modèle().allocate()
def compare(left, right):
    next(generate())
    return 0
def main():
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, callback)
main()
"""


@pytest.mark.parametrize(
    "python",
    [sys.executable, *full(*(TOOLS / f"python3.{minor}/bin/python" for minor in (10, 12, 13, 14, 15)))],
    ids=["3.11", "3.10", "3.12", "3.13", "3.14", "3.15"],
)
def test_python_frames_are_merged_in_order_with_native_ones(python):
    path = Path("скрипт.py").resolve()
    path.write_text(SCRIPT.format(build=BUILD))
    memprof("record", python, path)
    frames = only_device()["peak_stacks"][0]["frames"]
    order = [
        (frame["name"].removeprefix("Modèle."), frame["line"]) if frame["file"] == str(path) else "qsort"
        for frame in frames
        if frame["file"] == str(path) or "qsort" in frame["name"]
    ]
    assert list(dict.fromkeys(order)) == [
        ("allocate", 5),
        ("generate", 7),
        ("compare", 9),
        "qsort",
        ("main", 13),
        ("<module>", 14),
    ]


def test_pyopencl_sites_are_the_scripts_lines():
    script = ROOT / "tests/programs/pyopencl_job.py"
    memprof("record", "/usr/bin/python3", script)
    assert only_device()["peak_sites"][0]["site"].startswith(
        f"pyopencl_job.py:{line_of(script, 'kept.append')} <module>"
    )


def test_a_pool_that_we_cannot_see_into_is_named_with_its_switch():
    Path("pool.c").write_text(
        "int cudaMalloc(void **, long); void *grow(void) { void *p; cudaMalloc(&p, 12L << 30); return p; }"
    )
    run("cc", "-shared", "-fPIC", "pool.c", f"-L{BUILD}/sim", "-l:libcudart.so.13", "-o", "xla_cuda_plugin.so")
    result = CUDA.record(sys.executable, "-c", "import ctypes; ctypes.CDLL('./xla_cuda_plugin.so').grow()")
    assert "XLA_PYTHON_CLIENT_ALLOCATOR=platform" in result.stderr
    assert only_device()["peak_sites"][0]["site"].startswith("JAX's pool, grown at")


def test_libc10_without_the_hooked_function_gets_a_warning():
    run("cc", "-shared", "-fPIC", "-x", "c", "/dev/null", "-o", "libc10.so")
    assert (
        "lacks the function"
        in memprof("record", sys.executable, "-c", "import ctypes; ctypes.CDLL('./libc10.so')").stderr
    )

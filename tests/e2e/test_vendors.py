"""CUDA and HIP beyond the suite: the simulators' awkward moments, real histories, real clients and real libraries."""

import gzip
import json
import os
import pickle
import sys
from decimal import Decimal
from pathlib import Path

import pytest
from harness import (
    BUILD,
    CUDA,
    GIB,
    HIP,
    HIP_SDK,
    MIB,
    ROOT,
    line_of,
    memprof,
    names,
    only_device,
    pick,
    run,
    shared,
    stats,
)
from snapfile import Snapshot

CUDA_HOME = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
CUDA_LIBRARIES = next(folder for folder in (CUDA_HOME / "lib64", CUDA_HOME / "lib") if folder.exists())
REAL_CUPTI = CUDA_LIBRARIES / "libcupti.so.13"
OWN_PROFILER = BUILD / "gpu/own_profiler-cuda"


def on(*runtimes):
    return pytest.mark.parametrize("runtime", runtimes, ids=lambda runtime: runtime.name)


def expected(name):
    return json.loads(shared("corpus/expected.json").read_text())[name]


@on(CUDA, HIP, HIP_SDK)
def test_two_devices_and_the_frees_that_a_reset_implies(runtime):
    runtime.play("vendor", "two_devices_and_a_reset")
    figures = stats()
    first, second = figures["devices"]
    assert pick(first, "index", "peak_bytes", "live_bytes") == (0, 3 * MIB, 0)
    assert pick(second, "index", "peak_bytes", "live_bytes", "frees") == (1, 13 * MIB, MIB, 2)
    assert (
        second["uuid"] == {"cuda": "GPU-a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1", "hip": "GPU-" + 16 * "b"}[runtime.kind]
    )
    assert figures["activity"]["copies"] == 1
    assert [span["lane"]["device"] for span in Snapshot().spans("copy")] == [1] * runtime.is_timed


@on(CUDA, HIP)
def test_gap_to_the_drivers_figure_is_labelled(runtime):
    runtime.play("suite", "out_of_memory", env={"SIM_OTHERS_MIB": 1024})
    device = only_device()
    assert device["driver"] == {"used_bytes": GIB + 256 * MIB + 24 * MIB, "tracked_bytes": 24 * MIB}
    assert "1.25 GiB more than was reserved" in memprof("stats", "snap.bin", "--verbose").stdout
    if runtime is CUDA:
        assert "open_device" in names({"frames": device["context_frames"]})
        assert device["failures"][0]["detail"].startswith("Other processes on this GPU: 1 (")
        assert device["failures"][0]["detail"].endswith("holds 1.00 GiB")


@on(CUDA, HIP_SDK)
def test_dropped_records_are_counted(runtime):
    runtime.play("suite", "activity", env={"SIM_DROP_EVERY": 2})
    figures = stats()
    assert figures["activity"]["kernels"] == 2
    assert figures["warnings"][0].startswith("2 records of GPU activity were dropped")


def test_hip_without_the_sdk_gives_calls_and_says_that_times_are_missing():
    HIP.play("suite", "activity")
    figures = stats()
    assert figures["activity"] == {"kernels": 4, "kernel_ns": None, "copies": 1, "fills": 1}
    assert [warning[:21] for warning in figures["warnings"]] == ["GPU times are missing"]
    launches = [span["metadata"] for span in Snapshot().spans("call") if span["name"] == "hipModuleLaunchKernel"]
    assert launches == 4 * [{"kernel": "void scale<float>(float*)"}]


def test_sdk_of_another_major_version_is_left_alone():
    HIP_SDK.play("suite", "peak", env={"SIM_ROCPROFILER_VERSION": 90000})
    assert only_device()["peak_bytes"] == 56 * MIB
    assert "build it again" in stats()["warnings"][0]


@pytest.mark.parametrize(
    ("env", "peaks", "message"),
    [
        ({"MEMPROF_CUPTI": "/no/libcupti.so"}, [], "was not found"),
        ({"SIM_CUPTI_VERSION": 140000}, [24 * MIB], "version 140000"),
    ],
)
def test_missing_or_unknown_cupti_gives_one_message(env, peaks, message):
    result = CUDA.play("suite", "activity", env=env)
    figures = stats()
    assert ([device["peak_bytes"] for device in figures["devices"]], figures["activity"]["kernels"]) == (peaks, 0)
    assert len(figures["warnings"]) == result.stderr.count(message) == 1


@pytest.mark.parametrize(
    ("when", "how", "version", "peak", "kernels", "message"),
    [
        ("late", "alone", 130001, MIB, 1, "recorded only up to"),
        ("early", "alone", 130001, 0, 0, "another profiler"),
        ("late", "activity", 130001, 3 * MIB, 1, "Memory is recorded throughout"),
        ("early", "activity", 130001, 3 * MIB, 0, "activity is in use"),
        ("late", "shares", 130200, MIB, 1, "recorded only up to"),
        ("late", "shares", 130300, 3 * MIB, 2, None),
        ("early", "shares", 130300, 3 * MIB, 2, None),
    ],
)
def test_programs_own_profiler_always_gets_cupti(when, how, version, peak, kernels, message):
    env = CUDA.env | {"SIM_CUPTI_VERSION": version}
    assert CUDA.record(OWN_PROFILER, when, how, env=env).stdout == run(OWN_PROFILER, when, how, env=env).stdout
    figures = stats()
    assert (sum(device["peak_bytes"] for device in figures["devices"]), figures["activity"]["kernels"]) == (
        peak,
        kernels,
    )
    assert [message in warning for warning in figures["warnings"]] == [True] * bool(message)
    assert len(Snapshot().spans("mark")) == (when == "late" and bool(message))


def test_backends_chooses_outright():
    assert "nothing was recorded" in CUDA.record("--backends", "hip,opencl", BUILD / "gpu/suite-cuda", "peak").stderr
    assert "nothing was recorded" in HIP.record("--backends", "cuda", BUILD / "gpu/suite-hip", "peak").stderr
    assert "`vulkan`" in memprof("record", "--backends", "cuda,vulkan", "true", status=2).stderr


@on(CUDA, HIP, HIP_SDK)
def test_segments_of_a_real_training_step(runtime):
    snapshot = pickle.loads(shared("corpus/snapshots/train-step.pickle").read_bytes())
    changes = [e for e in snapshot["device_traces"][0] if e["action"] in ("segment_alloc", "segment_free")]
    at_start = {segment["address"]: segment["total_size"] for segment in snapshot["segments"]}
    for entry in reversed(changes):
        if at_start.pop(entry["addr"], None) is None:
            at_start[entry["addr"]] = entry["size"]
    changes[:0] = [{"action": "segment_alloc", "addr": address, "size": size} for address, size in at_start.items()]
    ids = {}
    script = "".join(f"{e['action'][8:]} {ids.setdefault(e['addr'], len(ids))} {e['size']}\n" for e in changes)
    runtime.play("vendor", "replay", input=script)
    keys = ("peak_reserved_bytes", "reserved_bytes", "segments")
    assert pick(only_device(), *keys) == pick(expected("snapshots/train-step.pickle")["devices"][0], *keys)


@pytest.mark.parametrize(
    ("runtime", "name"), [(CUDA, "traces/nccl.json.gz"), (HIP_SDK, "traces/mi300-bert.json.gz")], ids=["nccl", "mi300"]
)
def test_activity_of_a_real_trace(runtime, name):
    events = json.loads(gzip.decompress(shared(f"corpus/{name}").read_bytes()), parse_float=Decimal)["traceEvents"]
    verbs = {"kernel": "kernel", "gpu_memcpy": "copy", "gpu_memset": "fill"}
    script = "".join(f"{verbs[e['cat']]} {int(e['dur'] * 1000)} {e['name']}\n" for e in events if e.get("cat") in verbs)
    runtime.play("vendor", "replay", input=script)
    assert stats()["activity"] == expected(name)["activity"]


def test_nvidias_python_bindings_as_a_driver_api_client():
    script = """
from cuda.bindings import driver as cu
cu.cuInit(0)
cu.cuCtxSetCurrent(cu.cuDevicePrimaryCtxRetain(cu.cuDeviceGet(0)[1])[1])
stream = cu.cuStreamCreate(0)[1]
plain, ordered = cu.cuMemAlloc(5 << 20)[1], cu.cuMemAllocAsync(2 << 20, stream)[1]
cu.cuMemsetD8Async(plain, 0, 100, stream)
cu.cuStreamSynchronize(stream)
cu.cuMemFree(plain)
assert cu.cuMemAlloc(1 << 40)[0] == cu.CUresult.CUDA_ERROR_OUT_OF_MEMORY
"""
    CUDA.record(sys.executable, "-c", script)
    assert pick(only_device(), "peak_bytes", "live_bytes", "ooms") == (7 * MIB, 2 * MIB, 1)
    assert stats()["activity"]["fills"] == 1


def test_amds_python_bindings_through_the_sdk():
    script = """
from hip import hip
kept, freed = hip.hipMalloc(5 << 20)[1], hip.hipMalloc(2 << 20)[1]
hip.hipFree(freed)
assert hip.hipMalloc(1 << 40)[0] == hip.hipError_t.hipErrorOutOfMemory
"""
    HIP_SDK.record(sys.executable, "-c", script)
    assert pick(only_device(), "peak_bytes", "live_bytes", "ooms") == (7 * MIB, 5 * MIB, 1)


def test_hip_loaded_late_with_local_scope_and_through_its_own_lookup():
    Path("plugin.c").write_text(
        "int hipMalloc(void **, long), hipGetProcAddress(const char *, void *, int, long, void *);"
        "void work(void) { void *p; int (*found)(void **, long); hipMalloc(&p, 1000);"
        'hipGetProcAddress("hipMalloc", &found, 0, 0, 0); found(&p, 234); }'
    )
    run("cc", "-shared", "-fPIC", "plugin.c", f"-L{BUILD}/sim", "-lamdhip64", "-o", "plugin.so")
    HIP.record(sys.executable, "-c", "import ctypes; ctypes.CDLL('./plugin.so').work()")
    assert only_device()["peak_bytes"] == 1234


def test_library_loaded_after_cuda_started_subscribes_late():
    script = f"""
import ctypes as c
cuda, early, late = c.CDLL("libcudart.so.13"), c.c_void_p(), c.c_void_p()
cuda.cudaMalloc(c.byref(early), 100)
memprof = c.CDLL("{BUILD}/libmemprof.so")
assert memprof.memprof_start(None) == 0
cuda.cudaMalloc(c.byref(late), 2000)
cuda.cudaFree(early)
assert memprof.memprof_snapshot(b"snap.bin") == 0
"""
    run(sys.executable, "-c", script, env=CUDA.env)
    assert pick(only_device(), "peak_bytes", "live_bytes") == (2000, 2000)
    assert "before memprof attached" in stats()["warnings"][0]


def test_library_says_when_it_comes_too_late_for_hip():
    script = f"""
import ctypes as c
c.CDLL("libamdhip64.so.7")
memprof = c.CDLL("{BUILD}/libmemprof.so")
memprof.memprof_last_error.restype = c.c_char_p
print(memprof.memprof_start(None), memprof.memprof_last_error())
"""
    assert run(sys.executable, "-c", script, env=HIP.env).stdout.startswith('-4 b"HIP is not recorded')


def same_as_without(*words, env=None):
    plain = run(*words, status=None, env=env)
    assert plain.stdout
    assert memprof("record", *words, status=plain.returncode, env=env).stdout == plain.stdout


def test_cuda_sample_built_by_nvcc():
    source = ROOT / "samples/gpu/attention.cu"
    run(CUDA_HOME / "bin/nvcc", "-g", source, f"-L{CUDA_LIBRARIES}", "-o", "static")
    same_as_without("./static")

    run(CUDA_HOME / "bin/nvcc", "-g", "-c", source, "-o", "attention.o")
    run("c++", "attention.o", f"-L{BUILD}/sim", f"-Wl,-rpath-link,{BUILD}/sim", "-l:libcudart.so.13", "-o", "shared")
    assert CUDA.record("./shared", status=1).stdout == "length 65536: out of memory\n"
    device = only_device()
    assert pick(device, "peak_bytes", "peak_ranges", "ooms") == (4 * GIB + 4 * MIB, ["attend"], 1)
    assert device["peak_sites"][0]["site"] == f"attention.cu:{line_of(source, 'cudaMalloc(&scores')} attend"
    assert {span["name"] for span in Snapshot().spans("kernel")} == {"score(float const*, float*, unsigned long)"}


def test_hip_sample_on_the_real_runtime_and_the_simulated_one():
    build = ("c++", "-g", "-D__HIP_PLATFORM_AMD__", ROOT / "samples/gpu/cache.cpp", "-lamdhip64")
    run(*build, "-o", "real")
    same_as_without("./real")
    run(*build, f"-L{BUILD}/sim", f"-Wl,-rpath-link,{BUILD}/sim", "-o", "simulated")
    HIP.record("./simulated")
    assert pick(only_device(), "peak_bytes", "live_bytes") == (66 * MIB, 50 * MIB)


def test_real_cupti_loads_and_its_refusal_leaves_the_program_alone():
    ask_version = f"import ctypes as c; c.CDLL('{REAL_CUPTI}').cuptiGetVersion(c.byref(c.c_int()))"
    if run(sys.executable, "-c", ask_version, status=None, env=CUDA.env).returncode:
        pytest.skip("this CUPTI crashes by itself where the driver is not NVIDIA's")
    CUDA.play("suite", "peak", env={"MEMPROF_CUPTI": REAL_CUPTI})
    (warning,) = stats()["warnings"]
    assert "CUPTI refused with CUPTI_ERROR_" in warning


def test_cupti_is_left_alone_where_the_driver_is_the_toolkits_stub():
    Path("stub.c").write_text(
        "#include <cuda.h>\nCUresult cuDriverGetVersion(int *v) { return CUDA_ERROR_STUB_LIBRARY; }"
    )
    run("cc", "-shared", f"-I{CUDA_HOME}/include", "stub.c", "-o", "libcuda.so.1")
    script = f"""
import ctypes as c
c.CDLL("./libcuda.so.1")
assert c.CDLL("{BUILD}/libmemprof.so").memprof_start(None) == 0
assert "libcupti" not in open("/proc/self/maps").read()
"""
    run(sys.executable, "-c", script, env={"MEMPROF_CUPTI": REAL_CUPTI})


def test_doctor_tries_each_runtime_and_gives_fixes():
    healthy = memprof("doctor", env=CUDA.env).stdout
    assert healthy.count("recording  works") == 3
    assert "Simulated CUDA GPU" in healthy
    broken = memprof("doctor", env=CUDA.env | {"MEMPROF_CUPTI": "/no/libcupti.so"}, status=1).stdout
    assert "FAILED" in broken
    assert "set MEMPROF_CUPTI" in broken


@pytest.mark.full
def test_builds_and_records_with_neither_toolkit():
    Path("none/hip").mkdir(parents=True)
    for header in "none/hip/hip_runtime_api.h", "none/cupti.h":
        Path(header).write_text("#error absent\n")
    run("make", "-C", ROOT, "-j2", f"BUILD={os.getcwd()}/bare", "CUDA_HOME=/absent", f"HIP_FLAGS=-I{os.getcwd()}/none")
    assert run("bare/memprof", "doctor").stdout.count("not built") == 2
    run("bare/memprof", "record", BUILD / "samples/heat")
    assert only_device()["peak_bytes"] == 128 * MIB


@pytest.mark.full
def test_built_on_cuda_12_headers_it_records_cuda_13():
    packages = ("nvidia-cuda-cupti-cu12", "nvidia-cuda-runtime-cu12", "nvidia-cuda-nvcc-cu12", "nvidia-nvtx-cu12")
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--target",
        "cu12",
        *(f"{name}==12.1.*" for name in packages),
    )
    flags = " ".join(f"-isystem {folder}" for folder in Path.cwd().glob("cu12/nvidia/*/include"))
    run("make", "-C", ROOT, "-j2", f"BUILD={os.getcwd()}/old", f"CUDA_FLAGS={flags}", timeout=600)
    run("old/memprof", "record", BUILD / "gpu/vendor-cuda", "graphs", env=CUDA.env)
    assert (only_device()["peak_bytes"], stats()["activity"]["kernels"]) == (18 * MIB, 6)

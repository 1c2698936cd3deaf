"""What tracing costs and loses, on simulated runtimes that behave as their vendors' documents warn."""

import json
import os
import shutil
import sys
import time
from pathlib import Path

import pytest
from harness import (
    BUILD,
    CUDA,
    HIP,
    HIP_SDK,
    MIB,
    POCL,
    SIMULATED_TORCH,
    memprof,
    only_device,
    pick,
    run,
    slow,
    start,
    stats,
)
from snapfile import Snapshot

EXPERIMENTS = BUILD / "gpu/experiments-cuda"
both_ways = pytest.mark.parametrize("alone", [False, True], ids=["record", "library"])


def counted(*words, env=None):
    """Records a program, and gives the simulated runtime's own counts of what that cost."""
    CUDA.record(*words, env={"SIM_COUNTS": "counts.json"} | (env or {}))
    return json.loads(Path("counts.json").read_text())


def test_kernels_keep_their_times_on_a_cupti_whose_timestamp_callback_is_broken():
    CUDA.play("experiments", "many_kernels", 100, env={"SIM_CUPTI_VERSION": 130001})
    figures = stats()
    assert (*pick(figures["activity"], "kernels", "kernel_ns"), figures["warnings"]) == (100, 100 * 1000, [])


def test_kernels_with_no_times_are_counted():
    CUDA.play("experiments", "many_kernels", 100, env={"SIM_UNTIMED_EVERY": 4})
    figures = stats()
    assert pick(figures["activity"], "kernels", "kernel_ns") == (100, None)
    assert [warning[:47] for warning in figures["warnings"]] == ["25 kernels, copies or fills came with no times:"]
    assert len(Snapshot().spans("kernel")) == 75
    assert "100 kernels (at least 75" in memprof("stats", "snap.bin").stdout


@both_ways
def test_the_end_waits_a_moment_for_the_gpu(alone):
    CUDA.play("experiments", "ends_while_busy", 5000, 100, alone=alone)
    assert pick(stats()["activity"], "kernels", "kernel_ns") == (5001, 5000 * 1000 + 100_000_000)


@both_ways
def test_the_end_does_not_wait_for_a_long_kernel_and_loses_only_its_times(alone):
    CUDA.play("experiments", "ends_while_busy", 5000, 1_000_000, alone=alone, timeout=60)
    figures = stats()
    assert (figures["activity"]["kernels"], len(Snapshot().spans("kernel"))) == (5001, 5000)
    assert "synchronize first" in figures["warnings"][0]


def test_a_run_killed_on_a_busy_gpu_says_from_when_its_kernels_are_missing():
    CUDA.play("experiments", "killed_while_busy", status=137)
    figures = stats()
    assert 10 <= figures["activity"]["kernels"] <= 20
    (warning,) = figures["warnings"]
    assert warning.startswith("Kernels and copies launched after 1.")


@pytest.mark.parametrize(("version", "shares"), [(130001, False), (130300, True)], ids=["alone", "shared"])
def test_only_calls_that_queue_or_await_work_are_traced(version, shares):
    subscriber = ""
    if shares:
        Path("other.c").write_text(
            "int cuptiSubscribe_v2(void *, void *, void *, long *); static void nothing(void) {}"
            "__attribute__((constructor)) static void start(void) {"
            "    void *handle; cuptiSubscribe_v2(&handle, nothing, 0, (long[]){40, 0, 0, 0, 1}); }"
        )
        run("cc", "-shared", "-fPIC", "other.c", f"-L{BUILD}/sim", "-l:libcupti.so.13", "-o", "other.so")
        subscriber = f"LD_PRELOAD={BUILD}/libmemprof.so.0:{os.getcwd()}/other.so"
    counts = counted("env", subscriber or "A=", EXPERIMENTS, "many_kernels", 500, env={"SIM_CUPTI_VERSION": version})
    assert counts["call_records"] == len(Snapshot().spans("call")) == 500 + 1


def test_a_window_of_steps_is_whole_and_little_is_traced_outside_it():
    Path("window").write_text("PROFILE_START_ITERATION=50\nACTIVITIES_ITERATIONS=2\n")
    counts = counted("--config=window", EXPERIMENTS, "steps", 200, 10)
    assert len(Snapshot().spans("kernel")) == 2 * 100
    # One step before it, and a poll's worth of 10 ms steps after it.
    assert 3 * 100 <= counts["work_records"] < 75 * 100


def test_a_window_of_steps_that_opens_between_two_polls_is_whole():
    Path("window").write_text("PROFILE_START_ITERATION=5\nACTIVITIES_ITERATIONS=2\n")
    CUDA.record("--config=window", EXPERIMENTS, "steps", 10, 0)
    assert len(Snapshot().spans("kernel")) == 2 * 100


def test_nothing_is_traced_before_a_window_is_near():
    Path("window").write_text("ACTIVITIES_WARMUP_PERIOD_SECS=600\n")
    assert counted("--config=window", EXPERIMENTS, "steps", 30, 10)["kinds_enabled"] == 0


def test_trace_turns_tracing_on_in_a_job_that_is_outside_its_window():
    Path("window").write_text("ACTIVITIES_WARMUP_PERIOD_SECS=600\n")
    launcher, pid = start("--config=window", BUILD / "gpu/suite-cuda", "until_killed", env=CUDA.env)
    try:
        memprof("trace", pid, "-o", "trace.json")
    finally:
        launcher.terminate()
        launcher.communicate()
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    first_kernel_us = min(event["ts"] for event in events if event.get("cat") == "kernel")
    allocations = [event["ts"] for event in events if event["name"] == "[memory]" and event["args"]["Bytes"] > 0]
    # The job launches at every 16th allocation, so no more than that can come before its first kernel.
    assert sum(time_us < first_kernel_us for time_us in allocations) <= 17


def test_a_steady_loop_of_stream_ordered_memory_makes_almost_no_queries():
    started = time.monotonic()
    counts = counted(EXPERIMENTS, "large_ordered_blocks", 5000)
    samples = (time.monotonic() - started) / 0.05
    assert counts["queries_in_callbacks"] <= 12 + 6 * samples
    assert pick(only_device(), "allocs", "peak_bytes", "peak_reserved_bytes") == (5000, 128 * MIB, 128 * MIB)


def test_a_stream_follows_its_device_to_a_new_pool():
    CUDA.play("experiments", "pool_is_replaced")
    assert pick(only_device(), "segments", "reserved_bytes") == (2, 2 * 32 * MIB)


def test_a_slow_query_is_made_less_often():
    assert counted(EXPERIMENTS, "large_blocks", 100)["memory_queries"] > 50
    assert counted(EXPERIMENTS, "large_blocks", 100, env={"SIM_MEMORY_QUERY_US": 8000})["memory_queries"] < 10
    assert only_device()["driver"]["tracked_bytes"] == 128 * MIB


@pytest.mark.parametrize(
    ("program", "scenario", "peak", "warnings"),
    [
        ("suite", "peak", 56 * MIB, []),
        ("suite", "out_of_memory", 24 * MIB, []),
        ("vendor", "stream_ordered", 40 * MIB, ["reserved memory is an estimate"]),
        ("vendor", "graphs", 0, ["graphs are not looked into", "were not live"]),
    ],
)
def test_no_driver_queries_makes_none_and_says_what_that_costs(program, scenario, peak, warnings):
    counts = counted("--no-driver-queries", BUILD / f"gpu/{program}-cuda", scenario)
    figures = stats()
    assert counts["queries_in_callbacks"] == 0
    assert sum(device["peak_bytes"] for device in figures["devices"]) == peak
    assert all(device["peak_reserved_bytes"] >= peak and "driver" not in device for device in figures["devices"])
    assert all(part in warning for part, warning in zip(warnings, figures["warnings"], strict=True))


def test_no_kernels_never_turns_cuptis_activity_on():
    assert counted("--no-kernels", EXPERIMENTS, "steps", 3, 0)["kinds_enabled"] == 0


@pytest.mark.parametrize("runtime", [POCL, CUDA, HIP, HIP_SDK], ids=lambda runtime: runtime.name)
@both_ways
def test_no_kernels_keeps_memory_and_ranges_and_gives_no_false_zero(runtime, alone):
    if alone:
        runtime.play("suite", "activity", alone=True, env={"MEMPROF_NO_KERNELS": 1})
    else:
        runtime.record("--no-kernels", runtime.programs / f"suite-{runtime.kind}", "activity")
    figures = stats()
    assert figures["activity"] == {"kernels": None, "kernel_ns": None, "copies": None, "fills": None}
    assert (figures["devices"][0]["peak_bytes"], figures["warnings"]) == (24 * MIB, [])
    assert sorted(span["name"] for span in Snapshot().spans()) == ["all_reduce", "step"]
    assert "were not recorded (--no-kernels)" in memprof("stats", "snap.bin").stdout


def test_xla_is_not_told_to_annotate_everything():
    assert CUDA.play("experiments", "domains").stdout == "0 1\n"


@pytest.mark.parametrize(
    "env", [{"SIM_NO_DEVICE": 1}, slow({"CUDA_VISIBLE_DEVICES": ""}), slow({"CUDA_VISIBLE_DEVICES": "-1"})]
)
def test_a_driver_with_no_device_is_not_blamed_on_cupti_and_cpu_tensors_are_recorded(env):
    script = """
import ctypes, torch
assert ctypes.CDLL("libcuda.so.1").cuInit(0) == 100
kept = torch.empty(3 << 20, dtype=torch.uint8)
"""
    CUDA.record(sys.executable, "-c", script, env=SIMULATED_TORCH | env)
    assert (*pick(only_device(), "kind", "peak_bytes"), stats()["warnings"]) == ("cpu", 3 * MIB, [])


def record_hip(*words, env):
    """With the build that has ROCprofiler-SDK. Gives whether kernels were timed, and the warnings."""
    HIP_SDK.record(*words, env=env)
    figures = stats()
    assert (figures["devices"][0]["peak_bytes"], figures["activity"]["kernels"]) == (24 * MIB, 4)
    return figures["activity"]["kernel_ns"] is not None, " ".join(figures["warnings"])


def test_a_rocm_with_no_sdk_does_not_abort_the_program():
    program = BUILD / "gpu/suite-hip"
    is_timed, warnings = record_hip(program, "activity", env=HIP.env)
    assert not is_timed
    assert "need librocprofiler-sdk.so in the ROCm that the program uses" in warnings
    HIP_SDK.record("--backends=torch", program, "activity", env=HIP.env)

    # The simulated ROCm is as unkind as the real one, so the runs above could have failed.
    run(program, "activity", env=HIP.env | {"LD_PRELOAD": HIP_SDK.build / "libmemprof-rocprofiler.so"}, status=-6)


def test_under_pytorch_the_sdk_is_used_only_on_request():
    run("cc", "-shared", "-fPIC", "-x", "c", "/dev/null", "-o", "libc10_hip.so")
    as_pytorch = {"LD_PRELOAD": os.path.abspath("libc10_hip.so")}
    is_timed, warnings = record_hip(BUILD / "gpu/suite-hip", "activity", env=as_pytorch)
    assert not is_timed
    assert "memprof record --rocprofiler" in warnings
    assert record_hip("--rocprofiler", BUILD / "gpu/suite-hip", "activity", env=as_pytorch) == (True, "")


def test_the_offer_to_the_sdk_is_not_inherited_by_a_child_with_another_rocm():
    script = f"""
import ctypes as c, os, subprocess
assert c.CDLL("{HIP_SDK.build}/libmemprof.so").memprof_start(None) == 0
hip = c.CDLL("libamdhip64.so.7")
hip.hipMalloc(c.byref(c.c_void_p()), c.c_size_t(1000))
assert c.CDLL("{HIP_SDK.build}/libmemprof.so").memprof_snapshot(b"snap.bin") == 0
subprocess.run(["{BUILD}/gpu/suite-hip", "peak"], env=os.environ | dict(LD_LIBRARY_PATH="{BUILD}/sim"), check=True)
"""
    run(sys.executable, "-c", script, env=HIP_SDK.env)
    assert only_device()["peak_bytes"] == 1000


def test_a_copy_without_its_entry_library_goes_on_without_the_sdk():
    for name in "memprof", "libmemprof.so.0":
        shutil.copy(HIP_SDK.build / name, name)
    result = run("./memprof", "record", BUILD / "gpu/suite-hip", "activity", env=HIP_SDK.env)
    assert "libmemprof-rocprofiler.so, which is not beside" in result.stderr

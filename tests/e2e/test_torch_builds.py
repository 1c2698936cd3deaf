"""Builds of PyTorch that the tests do not install, as tests/sim/c10.cpp imitates them."""

import sys

import pytest
from harness import BUILD, CUDA, HIP, MIB, ROOT, memprof, pick, run, slow, stats
from runner import traces

ALL_DETAILS = ["asked_sizes", "streams", "pools", "completed_frees"]


def record(runtime, *flags):
    """Gives the device, the warnings and the exported snapshot, once the figures that need no events are checked."""
    compiler = "c++", "-std=c++17", "-shared", "-fPIC", ROOT / "tests/sim/c10.cpp"
    run(*compiler, "-DREPORTS", "-o", "libc10.so")
    driver = "libamdhip64.so.7" if runtime is HIP else "libcudart.so.13"
    library = f"./libc10_{runtime.kind}.so"
    run(*compiler, *flags, "-L.", f"-L{BUILD}/sim", "-Wl,-rpath,.", "-lc10", f"-l:{driver}", "-o", library)
    script = f"import ctypes; ctypes.CDLL('{library}').run_job()"
    runtime.record(sys.executable, "-S", "-c", script, env={"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:False"})
    figures = stats()
    (device,) = figures["devices"]
    assert pick(device, "kind", "peak_bytes", "peak_reserved_bytes") == (runtime.kind, 44 * MIB, 44 * MIB)
    memprof("export", "snap.bin", "--format", "pickle", "-o", "ours.pickle")
    snapshot = traces.load("ours.pickle")
    assert snapshot["allocator_settings"]["PYTORCH_CUDA_ALLOC_CONF"] == "expandable_segments:False,max_split_size_mb:64"
    return device, figures["warnings"], snapshot


@pytest.mark.parametrize(
    ("runtime", "flags", "pool", "unknown"),
    [(HIP, ["-DROCM"], (0, 3), []), slow(CUDA, ["-DOLD"], (0, 0), ["pools"])],
    ids=["rocm", "old"],
)
def test_the_events_of_other_builds_are_recorded(runtime, flags, pool, unknown):
    device, warnings, snapshot = record(runtime, *flags)
    assert (device["unknown"], warnings) == (unknown, [])
    assert [(action, size, stream) for action, _, size, stream in traces.events(snapshot)] == [
        ("segment_alloc", 12 * MIB, 0x5000),
        ("alloc", 10_000_000, 0x5000),
        ("segment_alloc", 32 * MIB, 0x5000),
        ("alloc", 30_000_000, 0x5000),
    ]
    assert [segment["segment_pool_id"] for segment in snapshot["segments"]] == [pool, pool]


@pytest.mark.parametrize(
    ("flag", "unknown", "reason"),
    [
        ("-DREARRANGED", [*ALL_DETAILS, "segments"], "lays out its allocator's events in a way"),
        slow("-s", ALL_DETAILS, "has no symbol table"),
        slow("-DOWN_STREAM", ALL_DETAILS, "allocated before memprof could listen"),
        slow("-DFORGETFUL", ["segments"], "do not add up"),
    ],
)
def test_a_build_that_is_not_as_we_think_gets_a_warning_and_right_totals(flag, unknown, reason):
    device, warnings, _ = record(CUDA, flag)
    assert sorted(device["unknown"]) == sorted(unknown)
    (warning,) = warnings
    assert reason in warning

"""The events of PyTorch's GPU allocator, against its own snapshot of the same run."""

import json
import sys
from pathlib import Path

import pytest
from harness import CUDA, GIB, MIB, ROOT, SIMULATED_TORCH, TOOLS, memprof, only_device, pick, run, stats
from runner import traces

pytestmark = pytest.mark.full

JOB = ROOT / "tests/kit/jobs/allocator.py"
JOBS = ["mixed", "streams", "expandable", "changed_settings", "fraction", "pools", "sleep", "fork"]
SETTINGS = "max_split_size_mb:64,max_non_split_rounding_mb:40"
PYTHON_2_11 = TOOLS / "torch-2.11/bin/python"
SETUPS = {
    "2.16": (sys.executable,),
    "2.16-no-cupti": ("--backends", "torch", sys.executable),
    "2.11": (PYTHON_2_11,),
}


@pytest.fixture(scope="module", params=SETUPS)
def folder(request, tmp_path_factory):
    path = tmp_path_factory.mktemp(request.param)
    env = SIMULATED_TORCH | {"PYTORCH_CUDA_ALLOC_CONF": SETTINGS}
    CUDA.record("-o", "all.bin", *SETUPS[request.param], JOB, *JOBS, env=env, cwd=path)
    return path


def counters_of(folder, job):
    return json.loads((folder / f"{job}.json").read_text())


def exported(path):
    memprof("export", path, "--format", "pickle", "-o", "ours.pickle")
    return traces.load("ours.pickle")


def whatif(path, *flags):
    return json.loads(memprof("whatif", path, "--json", *flags).stdout)


def settings_of(snapshot):
    return snapshot["allocator_settings"]["PYTORCH_CUDA_ALLOC_CONF"]


def test_every_event_and_the_final_state_are_pytorchs_own(folder):
    for job in JOBS:
        ours, theirs = exported(folder / f"{job}.bin"), traces.load(folder / f"{job}.pickle")
        assert traces.first_difference(traces.events(ours), traces.events(theirs)) is None, job
        assert traces.first_difference(traces.segments(ours), traces.segments(theirs)) is None, job


def test_figures_are_pytorchs_counters_and_survive_an_export(folder):
    keys = "allocated_bytes.all.peak", "reserved_bytes.all.peak", "allocated_bytes.all.current", "num_ooms"
    for job in JOBS:
        exported(folder / f"{job}.bin")
        for path in folder / f"{job}.bin", "ours.pickle":
            figures = stats(path)
            (device,) = figures["devices"]
            ours = pick(device, "peak_bytes", "peak_reserved_bytes", "live_bytes", "ooms")
            assert ours == pick(counters_of(folder, job), *keys), (job, path)
            assert (device["unknown"], device["total_bytes"]) == ([], 16 * GIB)
            assert job == "sleep" or figures["warnings"] == []


def test_whatif_gives_every_address(folder):
    for job in JOBS:
        counters = counters_of(folder, job)
        exported(folder / f"{job}.bin")
        for path in folder / f"{job}.bin", "ours.pickle":
            answer = whatif(path)
            assert answer["replay"] == {
                "allocs": counters["allocation.all.allocated"],
                "addresses_matched": counters["allocation.all.allocated"],
                "peak_reserved_bytes": counters["reserved_bytes.all.peak"],
            }, (job, path)
            assert answer["recorded"]["peak_bytes"] == counters["allocated_bytes.all.peak"]


def test_whatif_answers_as_it_does_for_pytorchs_snapshot(folder):
    for job in "mixed", "streams", "pools":
        for flags in ("--allocator", "expandable_segments:True"), ("--allocator", "roundup_power2_divisions:2"):
            ours, theirs = whatif(folder / f"{job}.bin", *flags), whatif(folder / f"{job}.pickle", *flags)
            assert ours["least_capacity_bytes"] == theirs["least_capacity_bytes"], (job, flags)
            assert ours["scenario"]["peak_reserved_bytes"] == theirs["scenario"]["peak_reserved_bytes"], (job, flags)
    assert not whatif(folder / "streams.bin")["is_estimate"]


def test_the_settings_in_force_are_recorded(folder):
    assert settings_of(exported(folder / "mixed.bin")) == SETTINGS
    # PyTorch keeps this one setting when it is given others.
    assert settings_of(exported(folder / "changed_settings.bin")) == "expandable_segments:True,max_split_size_mb:64"
    assert settings_of(exported(folder / "fraction.bin")).endswith(",per_process_memory_fraction:0.125")


def test_a_forked_worker_that_frees_tensors_leaves_no_file(folder):
    assert len(list(folder.glob("all*.bin"))) == len(JOBS)


@pytest.mark.parametrize("folder", ["2.16"], indirect=True)
def test_memory_that_sleeps_is_told_as_that(folder):
    assert only_device(folder / "sleep.bin")["unmapped_at_peak_bytes"] == 600 * MIB
    (warning,) = stats(folder / "sleep.bin")["warnings"]
    assert "Up to 600 MiB of cuda:0 was unmapped behind PyTorch's back" in warning
    assert "at the peak, 600 MiB was not on the device" in warning


@pytest.mark.parametrize("folder", ["2.16"], indirect=True)
def test_the_driver_is_sampled_with_the_segment_that_it_has_just_given(folder):
    context_bytes = 256 * MIB  # the simulated driver's
    for job in "mixed", "pools", "sleep":
        driver = only_device(folder / f"{job}.bin")["driver"]
        assert driver["used_bytes"] - driver["tracked_bytes"] == context_bytes, job


def test_a_wrapped_ring_keeps_the_end_of_the_events_and_the_whole_final_state():
    jobs = "streams", "expandable", "pools"
    CUDA.record("--max-entries", 150, sys.executable, JOB, *jobs, env=SIMULATED_TORCH)
    for job in jobs:
        ours, theirs = exported(f"{job}.bin"), traces.load(f"{job}.pickle")
        # An export makes up the request of a free that was asked for before the ring's start.
        kept, every = ([e for e in traces.events(each) if e[0] != "free_requested"] for each in (ours, theirs))
        assert 100 < len(kept) < len(every)
        assert kept[1:] == every[1 - len(kept) :]
        assert traces.segments(ours) == traces.segments(theirs)
        assert only_device(f"{job}.bin")["peak_bytes"] == counters_of(Path(), job)["allocated_bytes.all.peak"]


def test_settings_that_come_too_late_for_pytorch_are_not_recorded_and_uncached_tensors_are():
    script = """
import os, torch
torch.cuda.init()
os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "max_split_size_mb:64"
cached = torch.empty(30 << 20, dtype=torch.uint8, device="cuda")
print(torch.cuda.memory_stats()["max_split_size"])
torch.cuda.memory.caching_allocator_enable(False)
uncached = torch.empty(50 << 20, dtype=torch.uint8, device="cuda")
"""
    assert CUDA.record(sys.executable, "-c", script, env=SIMULATED_TORCH).stdout == "-1\n"
    assert settings_of(exported("snap.bin")) == ""
    assert pick(only_device(), "peak_bytes", "peak_reserved_bytes") == (80 * MIB, 80 * MIB)


HEADER_CHECK = """
#include <c10/cuda/CUDACachingAllocator.h>
#include "capture/backends/torch/trace_entry.h"
using namespace c10::CachingDeviceAllocator;
using namespace c10::cuda::CUDACachingAllocator;
#define SAME(theirs, ours) \\
    static_assert(offsetof(TraceEntry, theirs) == offsetof(trace_entry, ours) && \\
                  sizeof(TraceEntry::theirs) == sizeof(trace_entry::ours));
SAME(action_, action) SAME(device_, device) SAME(addr_, address) SAME(stream_, stream) SAME(size_, size_bytes)
#define ACTION(name) static_assert(int(TraceEntry::name) == int(ACTION_##name));
ACTION(ALLOC) ACTION(FREE_REQUESTED) ACTION(FREE_COMPLETED) ACTION(SEGMENT_ALLOC) ACTION(SEGMENT_FREE)
ACTION(SEGMENT_MAP) ACTION(SEGMENT_UNMAP) ACTION(SNAPSHOT) ACTION(OOM)
static_assert(std::is_same_v<AllocatorTraceTracker, std::function<void(const TraceEntry &)>>);

template <class Entry, class Allocator> constexpr bool pools_agree() {
    constexpr bool empties_one_pool = requires(Allocator &each) { each.emptyCache(std::pair{0ULL, 0ULL}); };
    if constexpr (requires { &Entry::mempool_; })
        return empties_one_pool && offsetof(Entry, mempool_) == offsetof(trace_entry, pool) &&
               sizeof(Entry::mempool_) == sizeof(trace_entry::pool);
    else
        return !empties_one_pool;
}
static_assert(pools_agree<TraceEntry, CUDAAllocator>());
"""


@pytest.mark.parametrize("release", ["venv", "torch-2.11", "torch-2.7"])
def test_our_offsets_are_those_of_each_releases_header(release):
    headers = next((TOOLS / release).glob("lib/python3*/site-packages/torch/include"))
    cuda_headers = next((TOOLS / "venv").glob("lib/python3*/site-packages/nvidia/cu13/include"))
    Path("check.cpp").write_text(HEADER_CHECK)
    folders = [f"-I{path}" for path in (headers, cuda_headers, ROOT / "tests/sim/include", ROOT / "src")]
    run("c++", "-std=c++20", "-fsyntax-only", "-w", "-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE", *folders, "check.cpp")

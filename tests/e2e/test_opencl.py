"""Real programs on PoCL, against PoCL's own log."""

import re

import pytest
from harness import BUILD, GIB, MIB, ROOT, line_of, memprof, only_device, pick, run, stats
from snapfile import Snapshot

OPENCL = BUILD / "programs" / "opencl"
HEAT = BUILD / "samples" / "heat"
PROGRAMS = {
    "clpeak": ["clpeak", "--kernel-latency"],
    "clfft": ["clFFT-client", "-c", "-x", "4096", "-p", "2"],
    "clblast": ["clblast_test_xaxpy"],
    "pyopencl": ["/usr/bin/python3", ROOT / "tests/programs/pyopencl_job.py"],
}
TIMED_OUTPUT = {"clpeak", "clfft"}


def from_pocl_log(log):
    sizes, level, peak, allocs = {}, 0, 0, 0
    for made, size, freed in re.findall(r"Created Buffer (\d+) .*?SIZE (\d+)|Free Memory Object (\d+)", log):
        if made:
            sizes[made] = int(size)
            allocs += 1
        level += int(size) if made else -sizes.pop(freed, 0)
        peak = max(peak, level)
    return allocs, peak, len(re.findall(r"Created event \d+ .*?Command ndrange_kernel", log))


@pytest.mark.parametrize("name", PROGRAMS)
def test_third_party_program_agrees_with_pocl_and_is_unchanged(name):
    plain = run(*PROGRAMS[name], status=None)
    recorded = memprof(
        "record", *PROGRAMS[name], status=plain.returncode, env={"POCL_DEBUG": "memory,refcounts,events"}
    )
    figures = stats()
    (device,) = figures["devices"]
    expected = from_pocl_log(recorded.stderr)
    assert min(expected) > 0
    assert (device["allocs"], device["peak_bytes"], figures["activity"]["kernels"]) == expected
    assert figures["warnings"] == []
    timings = r"\d[\d.e+-]*" if name in TIMED_OUTPUT else "^$"
    assert re.sub(timings, "", recorded.stdout) == re.sub(timings, "", plain.stdout)


@pytest.mark.parametrize(
    "route", [[], ["env", "-u", "OPENCL_LAYERS"], ["env", "-u", "LD_PRELOAD"]], ids=["both", "interposed", "layer"]
)
def test_sample_tells_its_story_by_either_route(route):
    memprof("record", *route, HEAT)
    source = ROOT / "samples/heat.c"
    figures = stats()
    (device,) = figures["devices"]
    assert [pick(site, "site", "bytes") for site in device["peak_sites"]] == [
        (f"heat.c:{line_of(source, 'copies[i] = ')} save_checkpoint", 3 * 24 * MIB),
        (f"heat.c:{line_of(source, 'cl_mem squares')} measure_residual", 16 * 2 * MIB),
        (f"heat.c:{line_of(source, 'cl_mem rod = clCreate')} create_rod", 24 * MIB),
    ]
    assert pick(device, "live_bytes", "live_blocks") == (24 * 2 * MIB, 24)
    assert pick(figures["activity"], "kernels", "copies", "fills") == (3 * 24, 24 + 3, 1)


def test_each_command_follows_its_call_and_precedes_the_next():
    memprof("record", HEAT)
    snapshot = Snapshot()
    calls = snapshot.spans("call")
    work = {span["correlation"]: span for span in snapshot.spans("kernel", "copy", "fill")}
    assert len(work) == len(calls) == 100
    for call, following in zip(calls, [*calls[1:], None], strict=True):
        span = work[call["correlation"]]
        assert call["start"] <= span["start"] < span["end"]
        assert (call["name"] == "clEnqueueNDRangeKernel") == (span["kind"] == "kernel")
        if following and span["kind"] != "fill":  # the sample waits for all but its fill
            assert span["end"] <= following["start"]
    first = snapshot.spans("kernel")[0]
    assert (first["name"], first["metadata"]) == (
        "flux",
        {"grid": f"[{24 * MIB // 4 // 64}, 1, 1]", "block": "[64, 1, 1]"},
    )
    assert snapshot.spans("fill")[0]["bytes"] == 24 * MIB


def test_images_and_svm_count_and_views_do_not():
    memprof("record", OPENCL, "kinds_of_memory")
    assert pick(only_device(), "peak_bytes", "allocs", "frees", "live_bytes") == (15 * MIB, 4, 3, 8 * MIB)


def test_only_a_failure_for_lack_of_memory_is_an_oom():
    recorded = memprof("record", OPENCL, "too_large")
    assert recorded.stdout == run(OPENCL, "too_large").stdout
    assert "Out of memory on opencl:0" in recorded.stderr
    device = only_device()
    assert device["ooms"] == 1
    assert pick(device["failures"][0], "size_bytes", "live_bytes") == (4096 * GIB, MIB)


def test_program_cannot_tell_that_profiling_was_turned_on():
    assert memprof("record", OPENCL, "unprofiled_queue").stdout == run(OPENCL, "unprofiled_queue").stdout
    assert stats()["activity"]["fills"] == 3


def test_linking_and_bracketing_is_enough(spools):
    assert run(BUILD / "samples/region").stdout == f"opencl:0: peak {24 * MIB} bytes, grew by 0\n"
    figures = stats("region.bin")
    (device,) = figures["devices"]
    assert device["peak_sites"][0]["site"].endswith(" iterate")
    assert figures["activity"]["kernels"] == 5
    assert [pick(r, "name", "count", "peak_bytes") for r in figures["ranges"]] == [("iteration", 5, 24 * MIB)]
    assert not list(spools.iterdir())


def test_pool_over_a_buffer_counts_no_byte_twice():
    memprof("record", BUILD / "samples/pool")
    device = only_device()
    assert pick(device, "kind", "peak_bytes", "peak_reserved_bytes", "allocs") == ("opencl", 42 * MIB, 64 * MIB, 9)
    assert pick(device, "live_bytes", "reserved_bytes") == (0, 0)

"""memprof stats --by kernel."""

import gzip
import json
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest
from harness import CUDA, HIP, POCL, memprof, pick, shared, stats
from made_files import made
from test_regions import play

# The name, device, time of launch, start and length of each kernel, in microseconds.
KERNELS = [
    ("gemm", 0, 10, 100, 30),
    ("gemm", 0, 20, 200, 50),
    ("gemm", 1, 30, 300, 7),
    ("relu", 0, 60, 400, 100),
    ("gemm", 0, 85, 600, 10),
]


def span(category, name, start, length, pid=9, tid=9, **args):
    return {"ph": "X", "cat": category, "name": name, "ts": start, "dur": length, "pid": pid, "tid": tid, "args": args}


def write_trace(launches=None):
    events = [span("user_annotation", "forward", 0, 25), span("user_annotation", "forward", 80, 10)]
    for number, (name, device, launch, start, length) in enumerate(KERNELS, 1):
        events.append(span("kernel", name, start, length, device, 7, device=device, stream=7, correlation=number))
        if launches is None or number in launches:
            events.append(span("cuda_runtime", "cudaLaunchKernel", launch, 1, correlation=number))
    Path("trace.json").write_text(json.dumps({"traceEvents": events}))


def table(path, *flags):
    figures = stats(path, "--by=kernel", *flags)
    rows = [pick(row, "name", "count", "total_ns", "min_ns", "max_ns") for row in figures["kernels"]]
    return rows, figures["kernels_missing"]


RELU, ON_SECOND = ("relu", 1, 100_000, 100_000, 100_000), ("gemm", 1, 7000, 7000, 7000)


@pytest.mark.parametrize(
    ("flags", "rows"),
    [
        ([], [RELU, ("gemm", 3, 90_000, 10_000, 50_000), ON_SECOND]),
        (["--device=1"], [ON_SECOND]),
        (["--range=forward"], [("gemm", 3, 90_000, 10_000, 50_000)]),
        (["--from=150us", "--to=450us", "--device=0"], [RELU, ("gemm", 1, 50_000, 50_000, 50_000)]),
    ],
)
def test_kernels_are_summed_by_name_and_device(flags, rows):
    write_trace()
    assert table("trace.json", *flags) == (rows, 0)


def test_the_text_adds_up():
    write_trace()
    lines = [line.split() for line in memprof("stats", "trace.json", "--by=kernel", "--top=1").stdout.splitlines()]
    assert lines[0][:3] == ["5", "kernels,", "197.0"]
    assert (lines[3][:4], lines[3][-1]) == (["100.0", "µs", "51%", "1"], "relu")
    assert lines[4] == ["97.0", "µs", "49%", "4", "2", "more"]


def test_a_kernel_whose_launch_is_lost_may_be_in_the_range():
    write_trace(launches=[1, 3, 4, 5])
    assert table("trace.json", "--range=forward") == ([("gemm", 2, 40_000, 10_000, 30_000)], 1)


@pytest.mark.parametrize(
    ("flag", "message"),
    [("--at=end", "about memory"), ("--range=nope", "`forward`"), ("--device=7", "no device"), ("--to=x", "a time")],
)
def test_a_choice_that_does_not_fit_is_refused(flag, message):
    write_trace()
    assert message in memprof("stats", "trace.json", "--by=kernel", flag, status=2).stderr


@pytest.mark.parametrize("runtime", [POCL, CUDA, HIP], ids=lambda runtime: runtime.name)
def test_a_recording(runtime):
    runtime.play("suite", "activity")
    (row,), missing = table("snap.bin")
    assert ("scale" in row[0], row[1], row[2], missing) == (True, 4, stats()["activity"]["kernel_ns"], 0)
    assert (row[2] is not None) == runtime.is_timed
    assert table("snap.bin", "--range=all_reduce")[0][0][1] == 3


@pytest.mark.full
@pytest.mark.parametrize(("count", "flags"), [(130_000, []), (60_000, ["--range=launch"])], ids=["kernels", "ranges"])
def test_what_a_ring_dropped_is_counted_as_missing(count, flags):
    play(HIP, "many_kernels", count, has_launcher=True)
    (row,), missing = table("snap.bin", *flags)
    assert (row[1] + missing, missing > 0) == (count, True)
    assert memprof("stats", "snap.bin", "--by=kernel", *flags).stdout.startswith("At least")


def test_kernels_that_were_not_recorded_are_unknown():
    CUDA.record("--no-kernels", CUDA.programs / "suite-cuda", "activity")
    assert pick(stats("snap.bin", "--by=kernel"), "kernels", "kernels_missing") == (None, None)
    assert "runs" not in memprof("stats", made("small.pickle"), "--by=kernel").stdout


@pytest.mark.parametrize("name", ["mi250-train", "nccl"])
def test_a_real_trace(name):
    path = shared(f"corpus/traces/{name}.json.gz")
    wanted = Counter()
    for event in json.loads(gzip.decompress(path.read_bytes()), parse_float=Decimal)["traceEvents"]:
        if event.get("cat") == "kernel":
            wanted[event["name"]] += int(event["dur"] * 1000)
    assert {row[0]: row[2] for row in table(path)[0]} == wanted

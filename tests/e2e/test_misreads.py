"""Files that lack something, or hold more than is usual. What they cannot give is unknown, and nothing goes unsaid."""

import json
import pickle
import sqlite3
from pathlib import Path

import pytest
from harness import GIB, MIB, SANITIZED, memprof, names, only_device, pick, run, stats
from made_files import Job, frames, kineto_trace


def write(content, path="in"):
    Path(path).write_text(json.dumps(content))
    return path


def memory(time_us, change_mib, pid=7, **more):
    args = {"Device Type": 1, "Device Id": 0, "Bytes": change_mib * MIB} | more
    return {"ph": "i", "name": "[memory]", "pid": pid, "tid": 7, "ts": time_us, "args": args}


def span(name, time_us, length_us=10, pid=7, cat="", **args):
    event = {"ph": "X", "name": name, "pid": pid, "tid": 7, "ts": time_us, "dur": length_us, "args": args}
    return event | ({"cat": cat} if cat else {})


def warns(figures, *parts):
    return len(figures["warnings"]) == len(parts) and all(part in " ".join(figures["warnings"]) for part in parts)


def every_answer_can_be_given(path="in"):
    for words in ["render"], ["render", "-o", "m.svg"], ["whatif"], ["export", "-f", "pickle", "-o", "out"]:
        result = run(SANITIZED, *words, path, status=None, env={"ASAN_OPTIONS": "detect_leaks=0"})
        assert (result.returncode, "Sanitizer" in result.stderr) in ((0, False), (2, False)), result.stderr


def trace_of_2021():
    """50 MiB are older than the trace. The highest level is 50 + 100 + 100 + 30."""
    changes = [100, 100, -100, 100, 30, -50, -100, 7, -30]
    return write([memory(10 * n, change) for n, change in enumerate(changes)])


def test_memory_events_with_no_address_give_the_peak():
    figures = stats(trace_of_2021())
    (device,) = figures["devices"]
    assert pick(device, "peak_bytes", "live_bytes", "allocs", "frees") == (280 * MIB, 107 * MIB, 5, 4)
    assert {"addresses", "reserved"} <= set(device["unknown"])
    assert warns(figures, "no addresses", "no totals")
    every_answer_can_be_given()


def test_totals_count_even_with_no_addresses():
    events = [memory(n, change, **{"Total Allocated": total * MIB}) for n, change, total in [(1, 5, 905), (2, 5, 910)]]
    assert pick(only_device(write(events)), "peak_bytes", "allocs") == (910 * MIB, 2)


def test_reserved_memory_that_a_trace_does_not_give_is_unknown_everywhere():
    trace_of_2021()
    for kind in "snapshot", "pickle", "chrome":
        memprof("export", "in", "-f", kind, "-o", kind)
    for path in "in", "snapshot", "pickle", "chrome":
        device = only_device(path)
        assert pick(device, "peak_bytes", "peak_reserved_bytes", "reserved_bytes") == (280 * MIB, None, None), path
    assert not any(key in Path("chrome").read_text() for key in ("Total Reserved", "reserved bytes"))
    assert "(reserved unknown)" in memprof("stats", "in").stdout
    assert "does not tell" in memprof("check", "in", "--max-reserved=1MiB", status=2).stderr
    (change,) = json.loads(memprof("diff", "in", "in", "--json").stdout)["devices"]
    assert (change["peak_reserved_bytes_delta"], change["after"]["peak_reserved_bytes"]) == (None, None)
    assert json.loads(memprof("stats", "in", "chrome", "--json").stdout)["processes"][0]["peak_reserved_bytes"] is None
    assert json.loads(memprof("whatif", "in", "--json").stdout)["recorded"]["peak_reserved_bytes"] is None
    memprof("export", "in", "-f", "sqlite", "-o", "db")
    assert sqlite3.connect("db").execute("select peak_reserved_bytes from devices").fetchall() == [(None,)]


def rank(pid, size_mib, device=0):
    totals = {"Addr": 4096, "Total Reserved": GIB, "Device Id": device}
    return [
        span(f"op of {pid}", 0, 100, pid, "cpu_op"),
        memory(10, size_mib, pid, **totals, **{"Total Allocated": size_mib * MIB}),
        memory(20, -size_mib, pid, **totals, **{"Total Allocated": 0}),
    ]


def test_processes_of_one_trace_keep_their_own_memory_and_stacks():
    figures = stats(write([*rank("[R0] 7", 600), *rank("[R1] 8", 500), *rank(9, 400, device=1)]))
    found = [(d["index"], d["peak_bytes"] // MIB, names(d["peak_stacks"][0])) for d in figures["devices"]]
    assert sorted(found) == [(0, 600, ["op of [R0] 7"]), (1, 400, ["op of 9"]), (2, 500, ["op of [R1] 8"])]
    assert warns(figures, "holds 3 processes", "cuda:2 is cuda:0 of process [R1] 8")
    memprof("check", "in", "--max-peak=600MiB")


def test_two_types_of_device_with_one_number_are_both_read():
    events = [memory(1, size, **{"Device Type": kind, "Addr": 512}) for kind, size in [(13, 3), (20, 5)]]
    assert sorted(device["peak_bytes"] for device in stats(write(events))["devices"]) == [3 * MIB, 5 * MIB]


def ascend(*tasks):
    return [span("task", 100 * n, pid=3, **{"Task Type": task}) for n, task in enumerate(tasks)]


def rpd(*operations):
    return [{}, *(span("op", str(100 * n), "10", pid="0", desc=desc) for n, desc in enumerate(operations))]


@pytest.mark.parametrize(
    ("events", "counts", "warning"),
    [
        (ascend("AI_CORE", "MIX_AIC", "KERNEL_AIVEC", "EVENT_WAIT", "SDMA_SQE"), (3, 30_000, 1, 0), None),
        (ascend("AI_CORE", "NEW_ENGINE"), (None,) * 4, "such as NEW_ENGINE"),
        (rpd("KernelExecution", "CopyHostToDevice", "FillBuffer", "ptr(0x1)"), (1, 10_000, 1, 1), "has 1 span of"),
        ([span("a", 0, cat="kernel"), span("b", 0, cat="GCU_MEMCPY")], (1, 10_000, 1, 0), None),
        ([span("a", 0, cat="cpu_op"), span("b", 0, cat="hpu_op")], (None,) * 4, "such as hpu_op"),
        ([span("a", 0, cat="cpu_op"), span("b", 0, cat="xpu_driver")], (0, 0, 0, 0), None),
    ],
)
def test_kernels_of_other_profilers_are_counted_or_unknown(events, counts, warning):
    figures = stats(write(events))
    assert pick(figures["activity"], "kernels", "kernel_ns", "copies", "fills") == counts
    assert warns(figures, warning) if warning else warns(figures)
    assert "--no-kernels" not in memprof("stats", "in").stdout


def test_events_that_are_left_out_are_counted():
    counter = {"ph": "C", "name": "Allocated Memory", "pid": 0, "ts": 1, "args": {"depth": 5}}
    events = [span("a", 0, cat="kernel"), span("b", "soon", cat="kernel"), memory(1, 1 << 40), counter]
    assert warns(stats(write(events)), "cannot be are left out: 2", "does not read, are left out: 1")


def sizes_come_and_go(*skipped):
    """Blocks of 30, 20 and 10 MiB come and go four times, the cache being emptied between. 1 MiB stays."""
    job, stack = Job(), frames("run.py:1 step")
    job.alloc(MIB, stack)
    first_address = job.next_address
    for last in False, False, False, True:
        job.next_address = first_address
        for size in 30, 20, 10:
            job.free(job.alloc(size * MIB, stack), stack)
        for size in () if last else (30, 20, 10):
            address = job.cached[size * MIB].pop()
            job.log("segment_free", address, job.segments.pop(address), stack)
    job.entries = [entry for entry in job.entries if entry["action"] not in skipped]
    return job.snapshot()


@pytest.mark.parametrize(
    ("skipped", "peak_mib", "reserved_mib", "unknown"),
    [
        ([], 31, 61, []),
        (["free_requested"], 31, 61, []),
        (["free_completed"], 31, 61, ["completed_frees"]),
        (["segment_alloc"], 31, None, ["segments", "reserved"]),
        (["segment_free"], 31, None, ["segments", "reserved"]),
        (["free_requested", "free_completed"], 1, 61, ["history", "counts"]),
        (["alloc"], 1, 61, ["history", "counts"]),
    ],
)
def test_snapshot_with_skipped_actions(skipped, peak_mib, reserved_mib, unknown):
    figures = stats(write(sizes_come_and_go(*skipped)))
    (device,) = figures["devices"]
    expected = (peak_mib * MIB, reserved_mib and reserved_mib * MIB, MIB, unknown)
    assert pick(device, "peak_bytes", "peak_reserved_bytes", "live_bytes", "unknown") == expected
    assert pick(device, "allocs", "frees") == ((None, None) if "counts" in unknown else (13, 12))
    assert warns(figures, "skip_actions") if len(unknown) == 2 else warns(figures)
    memprof("check", "in", "--max-peak=40MiB", status=2 if "history" in unknown else 0)
    every_answer_can_be_given()
    if "reserved" in unknown:
        memprof("export", "in", "-f", "chrome", "-o", "again")
        assert pick(only_device("again"), "peak_bytes", "peak_reserved_bytes") == (peak_mib * MIB, None)


def test_a_free_that_still_waits_is_not_taken_for_a_skipped_one():
    job = Job()
    waiting = job.alloc(8 * MIB, [])
    job.log("free_requested", waiting, 8 * MIB, [])
    job.alloc(4 * MIB, [])
    snapshot = job.snapshot()
    snapshot["segments"][0]["blocks"][0]["state"] = "active_pending_free"
    assert pick(only_device(write(snapshot)), "peak_bytes", "unknown") == (12 * MIB, [])


def test_pinned_memory_is_a_device_of_its_own():
    gpu, host = Job(), Job()
    gpu.alloc(4 * MIB, frames("run.py:1 step"))
    host.alloc(16 * MIB, frames("run.py:2 load"))
    host.free(host.alloc(64 * MIB, frames("run.py:3 load")), [])
    segments = [segment | {"device": -1} for segment in host.snapshot()["segments"]]
    Path("in").write_bytes(pickle.dumps(gpu.snapshot() | {"host_segments": segments, "host_traces": host.entries}))
    memprof("export", "in", "-f", "pickle", "-o", "again")
    for figures in stats("in"), stats("again"):
        found = [pick(device, "kind", "peak_bytes", "live_bytes") for device in figures["devices"]]
        assert (found, figures["warnings"]) == ([("gpu", 4 * MIB, 4 * MIB), ("pinned", 80 * MIB, 16 * MIB)], [])
    every_answer_can_be_given()


def test_a_snapshot_knows_no_kernels_and_tells_of_entries_that_we_do_not_know():
    snapshot = sizes_come_and_go()
    snapshot["device_traces"][0] += [{"action": action, "addr": 0, "size": 0} for action in ("snapshot", "defragment")]
    figures = stats(write(snapshot))
    assert (figures["activity"]["kernels"], warns(figures, "does not know are left out: 1")) == (None, True)


WHOLE_FILES = {
    "trace": json.dumps(kineto_trace(3)).encode(),
    "bare list": json.dumps(kineto_trace(3)["traceEvents"]).encode(),
    "json snapshot": json.dumps(sizes_come_and_go()).encode(),
    "pickle": pickle.dumps(sizes_come_and_go()),
}


@pytest.mark.parametrize("name", WHOLE_FILES)
def test_what_follows_the_end_is_told_of(name):
    whole = WHOLE_FILES[name]
    Path("in").write_bytes(whole + b"\n\0\0")
    alone = stats("in")
    assert alone["warnings"] == []
    Path("in").write_bytes(whole + b"\0" + whole[-99:])
    joined = stats("in")
    assert warns(joined, f"ends at byte {len(whole)}, and the 100 bytes after it")
    assert joined | {"warnings": []} == alone


def test_events_beyond_a_hole_or_a_stray_bracket_are_read_or_counted():
    kernel = json.dumps(span("a", 0, cat="kernel"))
    Path("in").write_text(f"[{kernel},{chr(0) * 99}{kernel}]")
    assert (stats("in")["activity"]["kernels"], warns(stats("in"), "zeroes in place of events")) == (2, True)
    Path("in").write_text(f'{{"traceEvents": [{kernel}], {kernel}, {kernel}]}}')
    assert warns(stats("in"), "2 events were lost")

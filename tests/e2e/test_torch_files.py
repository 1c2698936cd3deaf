"""PyTorch's snapshots and Kineto's traces."""

import gzip
import json
import os
import pickle
import random
import sys
from pathlib import Path

import pytest
from harness import ROOT, SANITIZED, TRACKED, memprof, names, only_device, pick, run, shared, stats
from made_files import MAKERS, SMALL_PEAK, TRAIN_PEAK, made
from snapfile import Snapshot

EXPECTED_FILE = ROOT.parent / "shared/corpus/expected.json"
EXPECTED = json.loads(EXPECTED_FILE.read_text()) if EXPECTED_FILE.exists() else {"expected.json": None}
WARNED = {
    "snapshots/inconsistent.pickle": "exceed its segments",
    "awkward/control-character.json": "a control character at byte",
    "awkward/invalid-utf8.json": "not UTF-8 at byte",
    "awkward/windows-backslashes.json": "a backslash that is not escaped at byte",
    "awkward/quotes-and-newline-in-name.json": "a quote that is not escaped at byte",
    "awkward/cut-short.json": "cut short at byte",
}
NO_LEAKS = {"ASAN_OPTIONS": "detect_leaks=0"}


def assert_expected(figures, expected):
    devices = [device for device in figures["devices"] if device["kind"] != "cpu"]
    assert [
        {key: ours[key] for key in theirs} for ours, theirs in zip(devices, expected["devices"], strict=True)
    ] == expected["devices"]
    assert figures["activity"] == expected.get("activity", figures["activity"])


@pytest.mark.parametrize("name", EXPECTED)
def test_corpus_file_gives_its_figures_renders_and_survives_snap_bin(name):
    path = shared(f"corpus/{name}")
    figures = stats(path)
    assert_expected(figures, EXPECTED[name])
    assert [WARNED[name] in warning for warning in figures["warnings"]] == [True] * (name in WARNED)
    for output in ("mem.html", "mem.png"):
        run(SANITIZED, "render", path, "-o", output, env=NO_LEAKS)
    memprof("export", path, "--format", "snapshot", "-o", "snap.bin")
    assert stats() == figures


def our_files():
    memprof("record", "-o", "pool.bin", TRACKED, "declared_pool")
    return [*map(made, MAKERS), ROOT / "tests/fixtures/format-1.bin", "pool.bin"]


def corpus_files():
    return [*shared("corpus").glob("*/*.pickle"), shared("corpus/traces/h100-bert.json.gz")]


@pytest.mark.parametrize("files", [our_files, corpus_files])
def test_pickles_that_we_write_suit_pytorch_and_read_back_the_same(files):
    keys = (
        "kind",
        "index",
        "peak_bytes",
        "peak_reserved_bytes",
        "live_bytes",
        "reserved_bytes",
        "segments",
        "allocs",
        "frees",
        "ooms",
    )
    for number, source in enumerate(files()):
        memprof("export", source, "--format", "pickle", "-o", f"{number}.pickle")
        before, after = stats(source), stats(f"{number}.pickle")
        assert [pick(device, *keys) for device in after["devices"]] == [
            pick(device, *keys) for device in before["devices"]
        ], source
    script = """
import glob, pickle
from torch.cuda import _memory_viz
for path in glob.glob("*.pickle"):
    data = pickle.load(open(path, "rb"))
    assert "total_reserved" in _memory_viz.segsum(data) and "<html" in _memory_viz.trace_plot(data), path
print("checked")
"""
    assert run(sys.executable, "-c", script).stdout == "checked\n"


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("no-timestamps", ["modeling_llama.py:216 forward", "autograd/_functions.py:509 forward"]),
        ("annotated", ["transformer.py:22 forward", "transformer.py:142 softmax"]),
        ("small", ["backward: DivBackward0", "backward: BmmBackward0", "trace_peak_memory.py:7 custom_softmax"]),
        ("train-step", ["freed at optimizer.py:73 step", "AccumulateGrad", "older than the trace, and never freed"]),
        ("old-history-layout", ["flex_opt.py:507 init_weight", "flex_opt.py:319 init_weight"]),
        ("state-only", ["history was not being recorded"]),
    ],
)
def test_top_sites_tell_the_story(name, wanted):
    device = only_device(shared(f"corpus/snapshots/{name}.pickle"))
    top = device["peak_sites"][:10]
    assert all(any(text in site["site"] for site in top) for text in wanted)
    assert sum(site["bytes"] for site in top) > 0.85 * device["peak_bytes"]


def small_snapshot():
    return pickle.loads(made("small.pickle").read_bytes())


def unordered(figures):
    """Shares of equal size come in no promised order."""
    return sorted(json.dumps(figures, indent=0).replace(",", "").splitlines())


def test_every_way_of_saving_a_snapshot_gives_the_same_answer():
    data = small_snapshot()
    text = json.dumps(data, indent=1)
    forms = [pickle.dumps(data, protocol) for protocol in (2, 3, 4, 5)]
    forms += [
        gzip.compress(forms[0]),
        text.encode(),
        b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        json.dumps(data, sort_keys=True).encode(),
    ]
    for form in forms:
        Path("saved").write_bytes(form)
        assert unordered(stats("saved")) == unordered(stats(made("small.pickle")))


@pytest.mark.parametrize(
    ("find", "name", "peak_bytes"),
    [(made, "train-step.pickle", TRAIN_PEAK), (shared, "corpus/snapshots/train-step.pickle", 7013335044)],
    ids=["made", "corpus"],
)
def test_annotations_become_ranges_with_their_peaks(find, name, peak_bytes):
    figures = stats(find(name))
    (step,) = (r for r in figures["ranges"] if r["name"] == "Optimizer.step#AdamW.step")
    assert step["peak_bytes"] == figures["devices"][0]["peak_bytes"] == peak_bytes
    assert figures["devices"][0]["peak_ranges"] == [step["name"]]


class Trap:
    def __reduce__(self):
        return os.system, ("touch ran",)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (pickle.dumps(Trap(), 2), "module `posix`"),
        (pickle.dumps({"segments": [Trap()]}, 5), "runs no code"),
        (pickle.dumps(0x1950A86A20F9469CFC6C, 2), "model checkpoint"),
        (b"PK\x03\x04archive/data.pkl", "model checkpoint"),
        (pickle.dumps({"weights": [1, 2]}), "other data than a memory snapshot"),
        (pickle.dumps({"segments": [{"address": 1, "total_size": -5}]}), "negative"),
        (
            pickle.dumps({"segments": [], "device_traces": 1000 * [1000 * [{"action": "snapshot"}]]}),
            "repeats its own lists",
        ),
        (pickle.dumps({"segments": list(range(99))})[:60], "ends in the middle of an entry at byte 60"),
        (b'{"model_type": "gpt2"}', "neither a trace"),
    ],
)
def test_other_files_are_refused_with_what_they_seem_to_be(content, reason):
    Path("file").write_bytes(content)
    assert reason in memprof("stats", "file", status=2).stderr
    assert not Path("ran").exists()


def test_trace_keeps_metadata_shapes_and_the_spans_around_memory():
    memprof("export", shared("corpus/traces/nccl.json.gz"), "--format", "snapshot", "-o", "snap.bin")
    events = json.loads(gzip.decompress(shared("corpus/traces/nccl.json.gz").read_bytes()))["traceEvents"]
    theirs = sorted(
        e["args"]["In msg nelems"] for e in events if e.get("cat") == "kernel" and "In msg nelems" in e["args"]
    )
    assert theirs == sorted(
        int(s["metadata"]["In msg nelems"]) for s in Snapshot().spans("kernel") if "In msg nelems" in s["metadata"]
    )

    memprof("export", shared("corpus/traces/h100-bert.json.gz"), "--format", "snapshot", "-o", "snap.bin")
    assert Snapshot().spans("operator")[0]["metadata"]["Input Dims"] == "[[1, 512], [], [], [], []]"
    stack = stats()["devices"][0]["peak_stacks"][1]
    assert "aten::linear" in names(stack)
    assert any(frame["file"].endswith("modeling_bert.py") and frame["line"] for frame in stack["frames"])


def kernel(start_us, name="scale"):
    return {"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": 7, "ts": start_us, "dur": 2.001}


def test_trace_cut_anywhere_or_broken_in_the_middle_gives_what_can_be_saved():
    whole = json.dumps({"traceEvents": [kernel(10 * i) for i in range(20000)]})
    Path("cut.json.gz").write_bytes(gzip.compress(whole.encode())[:-4000])
    Path("broken.json").write_text(whole.replace('"ts": 70,', '"ts" 70 @,'))
    cut, broken = stats("cut.json.gz"), stats("broken.json")
    assert 15000 < cut["activity"]["kernels"] < 20000
    assert cut["activity"]["kernel_ns"] == 2001 * cut["activity"]["kernels"]
    assert (broken["activity"]["kernels"], len(cut["warnings"]), len(broken["warnings"])) == (19999, 1, 1)


def test_trace_that_misses_events_still_has_the_allocators_peak():
    def memory(time, address, change, total):
        numbers = {
            "Addr": address,
            "Bytes": change,
            "Total Allocated": total,
            "Total Reserved": 900,
            "Device Type": 1,
            "Device Id": 0,
        }
        return {"ph": "i", "name": "[memory]", "pid": 1, "tid": 1, "ts": time, "args": numbers}

    Path("trace.json").write_text(
        json.dumps([memory(1, 8, 100, 150), memory(2, 16, 10, 700), memory(3, 24, 5, 20), memory(4, 32, -3, 17)])
    )
    assert pick(only_device("trace.json"), "peak_bytes", "live_bytes", "allocs", "frees") == (700, 17, 3, 1)


def test_snapshot_and_trace_line_up_on_one_clock():
    data = small_snapshot()
    times = [entry["time_us"] for entry in data["device_traces"][0]]
    base_us = times[0] - 5_000_000
    trace = {
        "baseTimeNanoseconds": base_us * 1000,
        "traceEvents": [kernel(times[0] - base_us - 40), kernel(times[50] - base_us, "at entry 50")],
    }
    Path("trace.json").write_text(json.dumps(trace))
    snapshot = made("small.pickle")
    memprof("export", "trace.json", snapshot, "--format", "snapshot", "-o", "snap.bin")
    assert Snapshot().spans("kernel")[1]["start"] == Snapshot().events()[50]["time"]
    assert (only_device()["peak_bytes"], stats()["activity"]["kernels"], stats()["warnings"]) == (SMALL_PEAK, 2, [])
    assert "do not overlap in time" in memprof("render", snapshot, made("kineto.json.gz")).stderr
    assert "a snapshot and a trace" in memprof("export", snapshot, snapshot, "-f", "csv", "-o", "x", status=2).stderr


@pytest.mark.parametrize("name", ["out-of-memory.pickle", "out-of-memory.json", "bare-quotes.json"])
def test_mangled_files_never_crash_the_readers(name):
    whole, chance, opened = made(name).read_bytes(), random.Random(name), 0
    for _ in range(100):
        at = chance.randrange(len(whole))
        Path("mangled").write_bytes(
            whole[:at] + chance.choice([b"", bytes([chance.randrange(256)]) + whole[at + 1 :], whole[at + 9 :]])
        )
        result = run(SANITIZED, "stats", "mangled", status=None, env=NO_LEAKS)
        assert result.returncode in (0, 2), result.stderr
        opened += result.returncode == 0
    assert opened

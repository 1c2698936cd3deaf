"""Planted faults are found at their line, and healthy runs give no finding."""

import html
import json
import sys
from pathlib import Path

import pytest
from harness import (
    CUDA,
    FAULTS,
    MIB,
    PLANTED,
    PLANTED_SOURCE,
    SIMULATED_TORCH,
    line_of,
    memprof,
    only_device,
    pick,
    shared,
    stats,
)


def findings(path="snap.bin", *flags):
    return [finding for device in stats(path, *flags)["devices"] for finding in device["findings"]]


def is_at(finding, source, mark):
    return f"{source.name}:{line_of(source, mark)} " in finding["site"]


@pytest.mark.parametrize("entries", [1000, 60, 6])
@pytest.mark.parametrize("scenario", ["leak", "leak_in_ranges"])
def test_a_leak_is_found_however_little_the_ring_holds(scenario, entries):
    memprof("record", "--max-entries", entries, PLANTED, scenario)
    (leak,) = findings()
    assert pick(leak, "kind", "bytes") == ("leak", 60 * 65536)
    assert is_at(leak, PLANTED_SOURCE, "/* the leak */")
    device = only_device()
    assert leak["bytes_per_step"] == 65536
    assert leak["steps_left"] == (device["total_bytes"] - device["peak_bytes"]) // 65536
    memprof("export", "snap.bin", "-f", "pickle", "-o", "copy.pickle")
    assert findings("copy.pickle") == [leak]
    memprof("record", "--max-entries", entries, PLANTED, scenario, "healthy")
    assert findings() == []


@pytest.mark.parametrize("entries", [250_000, 50])
def test_churn(entries):
    memprof("record", "--max-entries", entries, PLANTED, "churn")
    (churn,) = findings()
    assert (churn["kind"], churn["bytes"], "50,000 times" in churn["title"]) == ("churn", MIB, True)
    assert is_at(churn, PLANTED_SOURCE, "/* the churn */")
    memprof("record", PLANTED, "churn", "healthy")
    assert findings() == []


@pytest.mark.parametrize("entries", [250_000, 1500])
def test_a_leak_in_a_training_loop(entries):
    memprof("record", "--max-entries", entries, sys.executable, FAULTS, "train")
    (leak,) = findings()
    assert leak["bytes_per_step"] == 64 * 256 * 4
    assert is_at(leak, FAULTS, "# the leak")


@pytest.mark.full
def test_layers_are_not_steps_but_requests_are():
    memprof("record", sys.executable, FAULTS, "one_pass")
    assert findings() == []
    memprof("record", sys.executable, FAULTS, "serve")
    (leak,) = findings()
    assert (leak["bytes_per_step"], is_at(leak, FAULTS, "# the answers")) == (256 * 512 * 4, True)


def test_categories_of_a_healthy_adam_loop_are_the_tensors_own_sizes():
    memprof("record", sys.executable, FAULTS, "train", "healthy")
    device = only_device()
    ours = {group["name"]: group["bytes"] for group in device["peak_categories"]}
    for name, size in json.loads(Path("sizes.json").read_text()).items():
        assert ours[name] == pytest.approx(size, rel=0.01)
    assert device["findings"] == []


@pytest.mark.parametrize(
    ("scenario", "others", "verdict", "mark"),
    [
        (["fragment"], 0, "fragmented", "# the pin"),
        (["shortage"], 0, "full", "# the hoard"),
        (["shortage", "healthy"], 1200, "outside", "# the hoard"),
    ],
)
def test_out_of_memory_on_the_simulated_runtime_gets_its_verdict(scenario, others, verdict, mark):
    env = SIMULATED_TORCH | {"SIM_TOTAL_MIB": 2048, "SIM_OTHERS_MIB": others}
    result = CUDA.record("--max-entries", 4, sys.executable, FAULTS, *scenario, env=env, status=1)
    first = findings()[0]
    assert pick(first, "kind", "verdict") == ("out_of_memory", verdict)
    assert is_at(first, FAULTS, mark)
    assert first["title"] in result.stderr
    memprof("render", "snap.bin")
    assert first["title"] in html.unescape(Path("mem.html").read_text())


def test_emptying_the_cache_in_a_loop_is_churn():
    CUDA.record(sys.executable, FAULTS, "refill", env=SIMULATED_TORCH)
    (churn,) = findings("snap.bin", "--skip", "libsimcudart")
    assert is_at(churn, FAULTS, "# the churn")


@pytest.mark.full
@pytest.mark.parametrize("scenario", ["fragment", "shortage", "refill"])
def test_healthy_twins_on_the_simulated_runtime(scenario):
    CUDA.record(sys.executable, FAULTS, scenario, "healthy", env=SIMULATED_TORCH | {"SIM_TOTAL_MIB": 2048})
    assert findings() == []


@pytest.mark.parametrize(
    ("name", "words"),
    [
        (
            "awkward/oom-by-fragmentation",
            "4.00 MiB in 1 block pins a segment of 20.0 MiB, so that it cannot be given back; "
            "the block is from train.py:14",
        ),
        ("snapshots/train-step-cold", "279 free segments of 20.0 MiB are too small for optimizers.py"),
        ("snapshots/small", "12.1 MiB in 3 blocks pin a segment of 512 MiB"),
    ],
)
def test_the_corpus_is_explained(name, words):
    device = only_device(shared(f"corpus/{name}.pickle"))
    (finding,) = device["findings"]
    assert words in " ".join(finding["evidence"])
    parts = pick(
        device["reserved_peak"], *(f"{part}_bytes" for part in ["used", "waiting", "rounding", "hole", "free_segment"])
    )
    assert sum(parts) == device["peak_reserved_bytes"]


@pytest.mark.parametrize("name", ["train-step", "forward-ctx128", "forward-ctx512", "annotated", "no-timestamps"])
def test_healthy_files_of_the_corpus_have_no_finding(name):
    assert findings(shared(f"corpus/snapshots/{name}.pickle")) == []


def test_train_step_has_categories_and_a_runner_up():
    path = shared("corpus/snapshots/train-step.pickle")
    device = only_device(path)
    assert (
        sum(group["bytes"] for group in device["peak_categories"] if group["name"] != "unknown")
        > 0.9 * device["peak_bytes"]
    )
    highest, runner_up, _ = device["phases"]
    assert (highest["name"], round((highest["peak_bytes"] - runner_up["peak_bytes"]) / MIB)) == ("optimizer", 91)
    for by in ("site", "stack", "file", "range", "size", "category"):
        groups = stats(path, "--by", by, "--group", "update=optimizer.py:80")["moment"]["groups"]
        assert sum(group["bytes"] for group in groups) == device["peak_bytes"]
        assert {"name": "update", "bytes": 3 * 40960000, "blocks": 3} in groups

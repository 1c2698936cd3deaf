"""The model of PyTorch's allocator, held to the real one on the simulated runtime over seeded random workloads."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from harness import CUDA, MIB, ROOT, SIMULATED_TORCH, TOOLS, environment, memprof

pytestmark = pytest.mark.full

CONTEXT_MIB = 256
PYTHONS = {"2.16": sys.executable, "2.11": TOOLS / "torch-2.11/bin/python"}
COLLECTING = "garbage_collection_threshold:0.6,per_process_memory_fraction:0.8"
SETTINGS = [
    "",
    "expandable_segments:True",
    "max_split_size_mb:64,max_non_split_rounding_mb:100",
    "large_segment_size_mb:33",
    "large_segment_size_mb:40,expandable_segments:True,per_process_memory_fraction:0.7",
    "roundup_power2_divisions:[4:2,32:8,>:4]",
    COLLECTING,
    f"{COLLECTING},max_split_size_mb:128",
]
LIVE_POOLS = ["graphs", "mempools", "streams", "empty_cache"]
RELEASED_POOLS = ["graphs", "mempools", "release", "empty_cache"]


class Allocator:
    """One release of PyTorch, which runs the jobs of tests/programs/allocator_jobs.py."""

    def __init__(self, python):
        self.process = subprocess.Popen(
            [python, ROOT / "tests/programs/allocator_jobs.py"],
            env=environment(CUDA.env | SIMULATED_TORCH | {"TORCH_CPP_LOG_LEVEL": "ERROR"}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __call__(self, out="run.pickle", **job):
        print(json.dumps(job | {"out": str(Path(out).resolve())}), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        assert "error" not in answer, answer["error"]
        return answer


@pytest.fixture(scope="module")
def started():
    allocators = {}
    yield allocators
    for allocator in allocators.values():
        allocator.process.communicate()


@pytest.fixture
def real(started, release):
    if release not in started:
        started[release] = Allocator(PYTHONS[release])
    return started[release]


@pytest.fixture
def release():
    return "2.16"


def whatif(*words):
    return json.loads(memprof("whatif", *words, "--json").stdout)


def assert_replayed_exactly(truth, path="run.pickle"):
    replay = whatif(path)["replay"]
    assert replay["allocs"] > 100
    assert (replay["addresses_matched"], replay["peak_reserved_bytes"]) == (
        replay["allocs"],
        truth["peak_reserved_bytes"],
    )


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize(
    ("release", "features", "total_mib"),
    [
        ("2.16", ["record_stream"], 2500),
        ("2.16", LIVE_POOLS, 4000),
        ("2.16", RELEASED_POOLS, 3500),
        ("2.11", LIVE_POOLS, 4000),
    ],
)
def test_every_address_on_a_device_that_runs_short(real, features, total_mib, settings):
    truth = real(seed=SETTINGS.index(settings), settings=settings, features=features, total_mib=total_mib, catches=True)
    assert truth["segments_freed"]
    assert_replayed_exactly(truth)


@pytest.mark.parametrize(
    "job",
    [
        {"settings": "garbage_collection_threshold:0.5", "fraction": 0.25},
        {"settings": "garbage_collection_threshold:0.5,max_split_size_mb:128"},
        {"settings": COLLECTING, "features": ["shared_pool"], "total_mib": 4500},
        {"settings": "max_split_size_mb:64", "total_mib": 2500, "history": {"context": None}},
        {"settings": COLLECTING, "total_mib": 4000, "history": {"context": "alloc"}},
        {"earlier_settings": "large_segment_size_mb:50", "settings": "max_split_size_mb:100"},
        {"earlier_settings": "large_segment_size_mb:50,expandable_segments:True"},
        {"features": ["no_split"]},
        {"settings": "expandable_segments:True,max_split_size_mb:128", "total_mib": 2500},
    ],
    ids=json.dumps,
)
def test_what_a_snapshot_does_not_state_is_worked_out(real, job):
    assert_replayed_exactly(real(seed=20, catches=True, **job))


@pytest.mark.parametrize("settings", ["", "expandable_segments:True"])
def test_a_history_that_starts_late_is_replayed_from_the_state_then(real, settings):
    real(seed=21, settings=settings, features=LIVE_POOLS, history={"max_entries": 700})
    replay = whatif("run.pickle")["replay"]
    assert replay["addresses_matched"] == replay["allocs"] > 100


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize(("release", "features"), [("2.16", LIVE_POOLS), ("2.11", ["graphs", "mempools"])])
def test_a_run_fits_in_the_least_capacity_and_fails_below(real, features, settings):
    job = {"seed": 30 + SETTINGS.index(settings), "features": features}
    real(out="default.pickle", **job)
    least_mib = whatif("default.pickle", "--allocator", settings)["least_capacity_bytes"] // MIB
    # A fraction is of the whole device, context and all.
    context_mib = 0 if "fraction" in settings else CONTEXT_MIB
    truth = real(settings=settings, total_mib=least_mib + context_mib, **job)
    scenario = whatif("default.pickle", "--allocator", settings, f"--capacity={least_mib}MiB")["scenario"]
    assert (truth["fits"], truth["peak_reserved_bytes"]) == (True, scenario["peak_reserved_bytes"])
    assert not real(settings=settings, total_mib=least_mib - 2 + context_mib, **job)["fits"]


def test_a_run_that_was_short_of_memory_predicts_one_with_room(real):
    job = {"seed": 40, "features": ["streams", "empty_cache"]}
    real(out="roomy.pickle", **job)
    least_mib = whatif("roomy.pickle")["least_capacity_bytes"] // MIB
    short = real(out="short.pickle", total_mib=least_mib + CONTEXT_MIB, **job)
    assert short["fits"]
    assert short["retries"]
    scenario = whatif("short.pickle", f"--capacity={16384 - CONTEXT_MIB}MiB")["scenario"]
    assert scenario["peak_reserved_bytes"] == real(**job)["peak_reserved_bytes"]

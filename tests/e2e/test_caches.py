"""The findings about PyTorch's cache and about uneven ranks, with its real allocator. Their advice is followed."""

import csv
import json
import sys
from pathlib import Path

import pytest
from harness import CUDA, ROOT, SIMULATED_TORCH, line_of, memprof, only_device

pytestmark = pytest.mark.full

JOBS = ROOT / "tests/programs/caches.py"
EXPANDABLE = "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"


def record(*words, flags=(), **variables):
    """Gives PyTorch's own figures."""
    return json.loads(CUDA.record(*flags, sys.executable, JOBS, *words, env=SIMULATED_TORCH | variables).stdout)


def findings():
    return only_device()["findings"]


def advised_setting(finding):
    assert EXPANDABLE in finding["advice"]
    return dict([EXPANDABLE.split("=")])


@pytest.mark.parametrize(
    ("scenario", "mark"),
    [("outgrown", "# the longer input"), ("outgrown_beside_weights", "# the growing input"), ("pinned", "# the pin")],
)
def test_a_swollen_cache_is_found_in_a_wrapped_ring_and_its_advice_shrinks_it(scenario, mark):
    before = record(scenario, flags=["--max-entries", 100])
    (finding,) = findings()
    assert (finding["kind"], finding["bytes"]) == ("reserved", before["reserved"] - before["peak"])
    assert f"caches.py:{line_of(JOBS, mark)} " in finding["site"]
    after = record(scenario, **advised_setting(finding))
    assert after["reserved"] < 1.1 * before["peak"]
    assert findings() == []


def test_a_cache_for_each_stream_is_mended_by_one_stream():
    before = record("streams")
    (finding,) = findings()
    assert "one stream" in finding["advice"]
    assert record("streams", "mended")["reserved"] == before["reserved"] // 2
    assert findings() == []


def test_emptying_the_cache_is_counted_for_the_whole_run():
    assert record("emptied", flags=["--max-entries", 100])["driver_frees"] == 30
    (finding,) = findings()
    assert f"caches.py:{line_of(JOBS, '# the emptying')} " in finding["site"]
    assert ("30 times" in finding["title"], finding["advice"]) == (True, "take empty_cache() out of the loop")
    assert record("emptied", "mended")["driver_frees"] == 0
    assert findings() == []


def test_an_allocator_that_empties_its_own_cache_is_not_told_about_empty_cache():
    before = record("cramped", SIM_TOTAL_MIB=2048)
    (finding,) = findings()
    assert f"{before['retries']} times" in finding["title"]
    assert "empty_cache" not in finding["advice"]
    assert record("cramped", SIM_TOTAL_MIB=2048, **advised_setting(finding))["retries"] == 0
    assert findings() == []


def test_batches_of_varying_length_are_no_finding():
    truth = record("varied")
    assert truth["reserved"] > 2.5 * truth["peak"]
    assert findings() == []


def test_an_outlier_is_explained_by_its_input():
    def outliers(*words):
        peak = record("uneven", *words, flags=["-o", "run/snap.bin", "--max-entries", 100], RANK=1)["peak"]
        found = json.loads(memprof("stats", "run/snap.rank0.bin", "run/snap.rank1.bin", "--json").stdout)["findings"]
        assert [finding["bytes"] for finding in found] == ([peak - usual] if peak > usual else [])
        return found

    usual = record("uneven", flags=["-o", "run/snap.bin"], RANK=0)["peak"]
    (batch,) = outliers()
    assert batch["title"].endswith("its batch is 3 times as large")
    assert "[48, 512, 256]" in batch["evidence"][0]
    assert "of activations" in batch["evidence"][1]
    (length,) = outliers("longer")
    assert (batch["cause"], length["cause"]) == ("larger_batch", "larger_input")
    assert outliers("mended") == []


def test_an_outlier_with_a_second_model_holds_more_parameters():
    def outliers():
        return json.loads(memprof("stats", "run/snap.rank0.bin", "run/snap.rank1.bin", "--json").stdout)["findings"]

    for rank in 0, 1:
        record("averaged", flags=["-o", "run/snap.bin"], RANK=rank)
    (outlier,) = outliers()
    assert (outlier["bytes"], outlier["title"].endswith("it holds more parameters")) == (4 * 4096 * 4096, True)
    assert "on the CPU" in outlier["advice"]
    record("averaged", "mended", flags=["-o", "run/snap.bin"], RANK=0)
    assert outliers() == []


def test_a_wrapped_ring_fits_in_what_it_reserved_and_not_below_its_peak():
    truth = record("outgrown", flags=["--max-entries", 100])
    capacities = truth["peak"] - 1, truth["peak"], truth["reserved"] - 1, truth["reserved"]
    answers = [json.loads(memprof("whatif", "snap.bin", f"--capacity={size}", "--json").stdout) for size in capacities]
    assert [answer["scenario"]["fits"] for answer in answers] == [False, None, None, True]


def test_exports_have_the_size_that_was_asked_for():
    record("emptied", "mended")
    memprof("export", "snap.bin", "-f", "csv", "-o", "x.csv")
    last = list(csv.DictReader(Path("x.csv").read_text().splitlines()))[-1]
    assert (last["size_bytes"], last["asked_bytes"]) == ("512", "16")


@pytest.mark.parametrize(("steps", "kinds"), [(24, ["leak"]), (56, ["reserved"])])
def test_what_a_growing_tensor_leaves_behind_is_a_finding_only_if_it_dwarfs_the_tensor(steps, kinds):
    truth = record("joined", steps)
    assert truth["reserved"] > 5 * truth["peak"]
    assert [finding["kind"] for finding in findings()] == kinds
    memprof("check", "snap.bin", "--max-leaked=1MiB", status=1 if "leak" in kinds else 2)


def test_a_run_that_died_half_way_needs_its_other_layers_too():
    CUDA.record(sys.executable, JOBS, "too_deep", env=SIMULATED_TORCH | {"SIM_TOTAL_MIB": 2048}, status=1)
    for capacity_mib, fits in (12 * 256 - 1, False), (100_000, None):
        answer = json.loads(memprof("whatif", "snap.bin", f"--capacity={capacity_mib}MiB", "--json").stdout)
        assert answer["scenario"]["fits"] is fits

"""The model of PyTorch's allocator, held to recordings and to the real allocator on the simulated runtime."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from harness import CUDA, FAULTS, MIB, PLANTED, SANITIZED, SIMULATED_TORCH, memprof, only_device, run, shared, slow
from made_files import made

CONTEXT_MIB = 256
SETTINGS = ["expandable_segments:True", "max_split_size_mb:64", "roundup_power2_divisions:4"]


def whatif(*words):
    return json.loads(run(SANITIZED, "whatif", *words, "--json", env={"ASAN_OPTIONS": "detect_leaks=0"}).stdout)


def run_mixed(settings="", total_mib=16384, **options):
    env = CUDA.env | SIMULATED_TORCH | {"PYTORCH_CUDA_ALLOC_CONF": settings, "SIM_TOTAL_MIB": total_mib}
    return run(sys.executable, FAULTS, "mixed", env=env, **options)


@pytest.fixture(scope="module")
def default_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("default")
    run_mixed(cwd=folder)
    return shutil.move(folder / "torch.pickle", folder / "default.pickle")


@pytest.mark.parametrize(
    "name",
    [
        "train-step",
        "train-step-cold",
        "forward-ctx128",
        "forward-ctx256",
        "forward-ctx512",
        "annotated",
        "no-timestamps",
        "small",
    ],
)
def test_the_replay_matches_every_address(name):
    path = shared(f"corpus/snapshots/{name}.pickle")
    device = only_device(path)
    assert whatif(path)["replay"] == {
        "allocs": device["allocs"],
        "addresses_matched": device["allocs"],
        "peak_reserved_bytes": device["peak_reserved_bytes"],
    }


@pytest.mark.parametrize("settings", [SETTINGS[0], *map(slow, SETTINGS[1:])])
def test_a_setting_is_predicted_exactly(default_run, settings):
    answer = whatif(default_run, "--allocator", settings)
    real = int(run_mixed(settings).stdout)
    assert answer["scenario"]["peak_reserved_bytes"] == real != answer["recorded"]["peak_reserved_bytes"]
    assert not answer["is_estimate"]
    replay = whatif("torch.pickle")["replay"]
    assert (replay["addresses_matched"], replay["peak_reserved_bytes"]) == (replay["allocs"], real)


@pytest.mark.parametrize("settings", ["", *(slow(each) for each in SETTINGS)])
def test_the_script_runs_at_the_least_capacity_and_fails_below(default_run, settings):
    least = whatif(default_run, "--allocator", settings)["least_capacity_bytes"] // MIB
    run_mixed(settings, least + CONTEXT_MIB)
    assert "OutOfMemoryError" in run_mixed(settings, least - 1 + CONTEXT_MIB, status=1).stderr
    for capacity, fits in (least, True), (least - 1, False):
        assert whatif(default_run, "--allocator", settings, "--capacity", f"{capacity}MiB")["scenario"]["fits"] is fits


@pytest.mark.parametrize("settings", ["", *SETTINGS])
@pytest.mark.parametrize("size", [2**51, 2**63 - 1, 2**64 - 2**21, 2**64 - 1])
def test_a_negative_size_fits_nowhere(settings, size):
    block = {"address": 2**21, "size": 2**21, "requested_size": 2**21, "state": "active_allocated", "frames": []}
    segment = {"device": 0, "address": 2**21, "total_size": 2**21, "stream": 0, "blocks": [block]}
    history = [{"action": "alloc", "addr": 2**21, "size": 2**21}, {"action": "oom", "size": size, "device_free": 0}]
    Path("run.json").write_text(json.dumps({"segments": [segment], "device_traces": [history]}))
    answer = whatif("run.json", "--allocator", settings, "--capacity=1T")
    assert (answer["scenario"]["fits"], answer["least_capacity_bytes"]) == (False, None)


def test_without_a_site():
    memprof("record", PLANTED, "leak")
    leak = only_device()["findings"][0]["site"]
    assert whatif("snap.bin", "--without", leak)["scenario"]["peak_bytes"] == (30 + 2 * 4 + 8) * MIB


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--allocator=backend:x", "not `backend`"),
        ("--allocator=max_split_size_mb:1", "from 20"),
        ("--without=zz", "no site"),
        ("--capacity=big", "24GiB"),
    ],
)
def test_a_bad_question_is_explained(flag, cause):
    assert cause in memprof("whatif", made("small.pickle"), flag, status=2).stderr

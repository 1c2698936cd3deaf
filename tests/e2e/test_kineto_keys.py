"""Kineto's keys that turn tracing off, ask for a memory snapshot, or round the first step up."""

import os
import pickle
from pathlib import Path

import pytest
from harness import BUILD, CUDA, MIB, POCL, memprof, only_device, pick, run, start, stats
from test_config import PACED, config, events, steps


def bare_config(**keys):
    Path("k.conf").write_text("".join(f"{key}={value}\n" for key, value in keys.items()))
    return "--config=k.conf"


@pytest.mark.parametrize(
    ("keys", "wanted"),
    [
        ({"ACTIVITIES_WARMUP_ITERATIONS": 1}, [4, 5]),
        ({"ACTIVITIES_WARMUP_ITERATIONS": 4}, [4, 5]),
        ({"PROFILE_START_ITERATION": 3, "ACTIVITIES_WARMUP_ITERATIONS": 1}, [3, 4]),
        ({"PROFILE_START_ITERATION": 3, "ACTIVITIES_WARMUP_ITERATIONS": 5}, [8, 9]),
        ({"ACTIVITIES_WARMUP_ITERATIONS": 1, "PROFILE_START_ITERATION_ROUNDUP": -1}, [1, 2]),
    ],
)
def test_only_a_first_step_that_cannot_be_reached_is_rounded_up(keys, wanted):
    flag = config(**{"PROFILE_START_ITERATION_ROUNDUP": 4, "ACTIVITIES_ITERATIONS": 2} | keys)
    assert "no use" not in memprof("record", flag, PACED, "loop", 10).stderr
    assert steps() == wanted


def test_a_running_job_is_traced_from_the_next_multiple():
    launcher, pid = start(PACED, "loop", 3000)
    memprof("trace", pid, config(PROFILE_START_ITERATION_ROUNDUP=13, ACTIVITIES_ITERATIONS=2))
    launcher.terminate()
    launcher.communicate()
    assert [step % 13 for step in steps()] == [0, 1]


@pytest.mark.parametrize("alone", [False, True], ids=["launcher", "library"])
@pytest.mark.parametrize("runtime", [POCL, CUDA], ids=lambda runtime: runtime.name)
def test_with_activities_off_memory_is_kept_and_kernels_are_unknown(runtime, alone):
    config(ACTIVITIES_ENABLED="true")
    runtime.play("suite", "activity", alone=alone, env={"KINETO_CONFIG": "k.conf"})
    peaks = [device["peak_bytes"] for device in stats()["devices"]]
    assert stats()["activity"]["kernels"] == len(events("kernel")) > 0
    Path("trace.json").unlink()
    config(ACTIVITIES_ENABLED="false")
    runtime.play("suite", "activity", alone=alone, env={"KINETO_CONFIG": "k.conf"})
    assert ([device["peak_bytes"] for device in stats()["devices"]], Path("trace.json").exists()) == (peaks, False)
    assert stats()["activity"]["kernels"] is None
    memprof("export", "snap.bin", "--format=chrome", "-o", "trace.json")
    assert (events("kernel"), events("cuda_runtime")) == ([], [])


def test_a_demand_turns_on_what_the_job_began_without():
    flag = bare_config(ACTIVITIES_ENABLED="false")
    launcher, pid = start(flag, BUILD / "gpu/suite-cuda", "until_killed", env=CUDA.env)
    try:
        assert "nothing to trace" in memprof("trace", pid, flag, status=2).stderr
        memprof("trace", pid, config(ACTIVITIES_ENABLED="false", ACTIVITIES_DURATION_MSECS=200))
    finally:
        launcher.terminate()
        launcher.communicate()
    assert events("kernel")


def check_window(path, duration_ms):
    """Gives the steps that the pickle has. Each holds a block for 20 ms, so no more than these fit in its time."""
    snapshot = pickle.loads(Path(path).read_bytes())
    (trace,) = snapshot["device_traces"]
    made = [entry for entry in trace if entry["action"] == "alloc" and entry["size"] < MIB]
    seen = [entry["size"] - 1000 for entry in made]
    assert seen == list(range(seen[0], seen[-1] + 1))
    assert {entry["frames"][0]["name"] for entry in made} == {"play"}
    assert trace[-1]["time_us"] - trace[0]["time_us"] <= duration_ms * 1000
    assert {segment["total_size"] for segment in snapshot["segments"]} - {1000 + seen[-1]} == {MIB}
    assert only_device(path)["live_bytes"] in (MIB, MIB + 1000 + seen[-1])
    assert only_device(path)["peak_bytes"] == MIB + 1000 + seen[-1]
    return seen


@pytest.mark.parametrize("has_launcher", [True, False])
def test_a_memory_snapshot_holds_its_window_only(has_launcher):
    flag = bare_config(PROFILE_MEMORY="true", PROFILE_MEMORY_DURATION_MSECS=200, PROFILE_START_ITERATION=5)
    if has_launcher:
        result = memprof("record", flag, PACED, "loop", 20)
    else:
        result = run(PACED, "region", 20, env={"KINETO_CONFIG": "k.conf"})
    assert check_window(f"memory_snapshot_{int(result.stdout)}.pickle", 200)[0] == 0
    assert pick(only_device(), "peak_bytes", "allocs") == (MIB + 1019, 21)
    assert "other times and steps are ignored" in result.stderr + " ".join(stats()["warnings"])


def test_a_memory_snapshot_of_a_running_job():
    launcher, pid = start(PACED, "loop", 3000)
    try:
        memprof("trace", pid, bare_config(PROFILE_MEMORY="y", PROFILE_MEMORY_DURATION_MSECS=200))
        memprof("trace", pid, bare_config(ACTIVITIES_LOG_FILE="later.pickle", PROFILE_MEMORY="y"))
    finally:
        launcher.terminate()
        launcher.communicate()
    first, later = check_window(f"memory_snapshot_{pid}.pickle", 200), check_window("later.pickle", 1000)
    assert (first[-1] < later[0], len(later) > len(first)) == (True, True)
    assert not [name for name in os.listdir() if name.endswith(".json")]

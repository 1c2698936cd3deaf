"""Real Ray workers, and engine processes as serving systems start them, on the simulated CUDA driver."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from clusters import RAY_PACKAGES, Sandbox, ray_settings, wait_until
from harness import CUDA, MEMPROF, MIB, ROOT, SIMULATED, SIMULATED_TORCH, environment, memprof, only_device, pick, stats

PYTHON = (sys.executable, "-B")
ENGINES, RAY_JOB, TASKS = (ROOT / "tests/programs" / name for name in ("engines.py", "ray_job.py", "gpu_tasks.py"))
RECORD = (MEMPROF, "record", "-o", "run/snap.bin")
RECORD_BY_PID = (MEMPROF, "record", "-o", "run/%p.bin")
HELD_MIB = {"task": 50, "killed": 100, "kept": 300, "leaving": 70, "last task": 60}


def job():
    return json.loads(memprof("stats", "run", "--json").stdout)


def start(*words, env=None):
    with open("said.txt", "w") as said:
        return subprocess.Popen([*RECORD, *words], env=environment(SIMULATED | (env or {})), stderr=said)


@pytest.mark.full
@pytest.mark.parametrize("method", ["spawn", "forkserver", "fork"])
def test_engines_are_told_apart_by_their_titles_and_gpus(method):
    """As in a batch script, where Slurm calls every process task 0."""
    env = {"PYTHONPATH": RAY_PACKAGES, "SLURM_JOB_ID": 7, "SLURM_PROCID": 0}
    said = CUDA.record("-o", "run/snap.bin", *PYTHON, ENGINES, method, env=env).stderr
    assert said.count("; it did not reach its end") == 2
    assert "warning" not in said
    figures = job()
    engines = sorted(figures["processes"], key=lambda each: each["command"])
    assert [
        (*pick(each, "command", "peak_bytes", "is_partial", "is_worker"), each["device_uuid"][:8]) for each in engines
    ] == [
        ("Engine::Worker_TP0", 100 * MIB, True, False, "GPU-a0a0"),
        ("Engine::Worker_TP1", 300 * MIB, True, False, "GPU-a1a1"),
    ]
    assert [finding["kind"] for finding in figures["findings"]] == ["outlier"]
    assert "(Engine::Worker_TP1), on GPU-a1a1a1a1;" in memprof("stats", "run").stdout


@pytest.mark.full
def test_an_engine_that_is_started_with_a_bare_environment_is_named():
    launcher = start(*PYTHON, ENGINES, "bare", env={"PYTHONPATH": RAY_PACKAGES})
    try:
        wait_until(lambda: "has loaded CUDA, and is not being recorded" in Path("said.txt").read_text())
    finally:
        Path("stop").touch()
    assert launcher.wait() == 0
    assert Path("said.txt").read_text().count("is not being recorded") == 1
    assert only_device("run/snap.bin")["peak_bytes"] == 10 * MIB


def test_a_signal_to_all_descendants_comes_once_and_a_draft_gives_way_to_later_names():
    """A parent ends its engine's whole tree with SIGTERM, and a second process uses the GPU before the end."""
    task = f"{sys.executable} -BS {TASKS}"
    # With the driver preloaded, memprof's own processes have it too, and must not be taken for unrecorded engines.
    launcher = start("sh", "-c", f"trap '' TERM; {task} linger; {task} finish", env={"LD_PRELOAD": "libcuda.so.1"})
    try:
        wait_until(Path("ready.0").exists)
        tree = [launcher.pid]
        for pid in tree:
            tree += map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        for pid in reversed(tree):
            os.kill(pid, signal.SIGTERM)
        wait_until(Path("run/snap.bin").exists)
        assert "had been told to end" in stats("run/snap.bin")["process"]["ending"]
    finally:
        Path("stop").touch()
    assert launcher.wait() == 0
    assert Path("signals.0").read_text() == "SIGTERM\n"
    assert not Path("run/snap.bin").exists()
    assert "warning" not in Path("said.txt").read_text()
    found = sorted(pick(each, "peak_bytes", "is_partial") for each in job()["processes"])
    assert found == [(100 * MIB, False), (108 * MIB, False)]


@pytest.mark.parametrize("tasks", [1, 1 << 30])
def test_a_draft_is_written_only_if_the_node_has_memory_for_every_tasks(tasks):
    script = f"{sys.executable} -BS {TASKS} linger & until [ -e ready.0 ]; do sleep 0.05; done"
    try:
        assert start("sh", "-c", script, env={"SLURM_JOB_ID": 7, "SLURM_STEP_TASKS_PER_NODE": tasks}).wait() == 0
        assert Path("run/snap.bin").exists() == (tasks == 1)
        assert ("short of host memory" in Path("said.txt").read_text()) == (tasks > 1)
    finally:
        Path("stop").touch()
    wait_until(lambda: Path("run/snap.bin").exists() and not stats("run/snap.bin")["process"]["ending"])
    assert only_device("run/snap.bin")["peak_bytes"] == 101 * MIB


@pytest.fixture
def ray():
    # Ray's sockets lie in this folder, and their paths must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        sandbox = Sandbox(ray_settings(Path(home)))
        yield sandbox
        sandbox.close()


def check_holders(pids):
    expected = dict.fromkeys(pids.values(), 0)
    for name, pid in pids.items():
        expected[pid] += HELD_MIB[name] * MIB
    found = {int(Path(each["file"]).stem): each for each in job()["processes"]}
    assert {pid: each["peak_bytes"] for pid, each in found.items()} == expected
    killed, kept, leaving = (found[pids[name]] for name in ("killed", "kept", "leaving"))
    assert (killed["is_partial"], leaving["is_partial"]) == (True, False)
    assert (found[pids["task"]]["command"], kept["command"]) == ("ray::task", "ray::Holder.hold")
    assert killed["device_uuid"] != kept["device_uuid"]


@pytest.mark.full
def test_each_of_rays_workers_has_its_snapshot_however_it_ends(ray):
    result = ray.run(*RECORD_BY_PID, *PYTHON, RAY_JOB, "own")
    ray.wait_for_keepers()
    check_holders(json.loads(result.stdout))
    assert "warning" not in result.stderr


@pytest.mark.full
def test_a_cluster_that_was_started_beforehand_is_recorded_from_its_start(ray):
    command = (*PYTHON, "-m", "ray.scripts.scripts")
    sizes = "--num-cpus=2", "--num-gpus=2", f"--object-store-memory={80 * MIB}"
    private = "--node-ip-address=127.0.0.1", "--include-dashboard=false", "--disable-usage-stats"
    started = ray.run(*RECORD_BY_PID, *command, "start", "--head", "--port=6379", *sizes, *private)
    assert "is still running and being recorded" in started.stderr
    assert ray.devices() == ["lo"]
    assert ray.listeners() <= {"127.0.0.1", "[::1]", "[::ffff:127.0.0.1]"}

    driver = ray.run(MEMPROF, "record", "-o", "driver.bin", *PYTHON, RAY_JOB, "127.0.0.1:6379")
    assert "started with `memprof record ray start`" in driver.stderr
    pids = json.loads(driver.stdout)
    # The workers end with their driver, and the cluster goes on.
    wait_until(lambda: len(list(Path("run").glob("[0-9]*.bin"))) == len(set(pids.values())))
    check_holders(pids)


@pytest.mark.full
def test_pytorch_in_rays_actors_has_its_ranks_and_pytorchs_peaks(ray):
    result = ray.run(*RECORD, *PYTHON, RAY_JOB, "own", "torch", env=SIMULATED_TORCH)
    ray.wait_for_keepers()
    expected = [(rank, peak_bytes) for rank, (_, peak_bytes) in enumerate(json.loads(result.stdout))]
    assert [pick(each, "rank", "peak_bytes") for each in job()["processes"]] == expected

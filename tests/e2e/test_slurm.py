"""Jobs under a real Slurm of one node, on the simulated CUDA driver."""

import json
import os
import sys
from pathlib import Path

import pytest
from clusters import Slurm, wait_until
from harness import MEMPROF, MIB, ROOT, memprof, only_device, pick, stats

pytestmark = pytest.mark.full
TASK = f"{sys.executable} -BS {ROOT}/tests/programs/gpu_tasks.py"
RECORD = f"{MEMPROF} record -o run/snap.bin"
BOTH_RANKS = ["snap.rank0.bin", "snap.rank1.bin"]


def start_slurm(tmp_path_factory, tracking):
    cluster = Slurm(tmp_path_factory.mktemp("slurm"), tracking)
    yield cluster
    cluster.close()


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    """It knows a job's processes by their group. As with cgroups, orphans are found and killed too."""
    yield from start_slurm(tmp_path_factory, "pgid")


@pytest.fixture
def slurm_by_descent(tmp_path_factory):
    """It signals each descendant of a task by itself."""
    yield from start_slurm(tmp_path_factory, "linuxproc")


def written():
    return sorted(name for name in os.listdir("run") if not name.startswith("."))


def job():
    return json.loads(memprof("stats", "run", "--json").stdout)


def peaks_mib():
    return [only_device(f"run/{name}")["peak_bytes"] / MIB for name in written()]


def endings():
    return [stats(f"run/{name}")["process"]["ending"] for name in written()]


def start_job(slurm, script, tasks):
    number = slurm.submit(script, f"--ntasks={tasks}", "--time=10")
    wait_until(lambda: len(list(Path().glob("ready.*"))) == tasks)
    return number


def test_slurm_has_only_loopback(slurm):
    assert (slurm.devices(), slurm.listeners()) == (["lo"], {"127.0.0.1"})


@pytest.mark.parametrize("line", [f"srun -n3 {RECORD}", f"{RECORD} srun -n3"], ids=["inside", "outside"])
@pytest.mark.parametrize("is_batch", [False, True], ids=["srun", "sbatch"])
def test_each_task_is_a_rank(slurm, spools, line, is_batch):
    if is_batch:
        assert slurm.wait_for(slurm.submit(f"{line} {TASK} finish", "--ntasks=3")) == "COMPLETED"
    else:
        slurm.run(*f"{line} {TASK} finish".split())
    assert written() == [*BOTH_RANKS, "snap.rank2.bin"]
    found = [pick(each, "rank", "peak_bytes", "is_partial") for each in job()["processes"]]
    assert found == [(0, 100 * MIB, False), (1, 200 * MIB, False), (2, 300 * MIB, False)]
    assert not os.listdir(spools)


@pytest.mark.parametrize("launcher", ["", "srun -n1"])
def test_a_lone_task_has_the_name_that_was_asked_for_and_no_rank(slurm, launcher):
    assert slurm.wait_for(slurm.submit(f"{launcher} {RECORD} {TASK} finish", "--ntasks=2")) == "COMPLETED"
    assert written() == ["snap.bin"]
    assert pick(stats("run/snap.bin")["process"], "rank", "ending") == (None, "")


def test_the_fullest_of_a_tasks_processes_stands_for_its_rank(slurm):
    slurm.run(*f"srun -n2 {RECORD} {TASK} spread".split())
    found = [pick(each, "rank", "worker_of", "peak_bytes") for each in job()["processes"]]
    assert found == [(0, None, 100 * MIB), (None, 0, 10 * MIB), (1, None, 200 * MIB), (None, 1, 10 * MIB)]
    assert "Peak 200 MiB, in rank 1, of 4 processes" in memprof("stats", "run").stdout


def test_a_later_job_in_the_same_folder_is_not_mixed_with_an_earlier_larger_one(slurm):
    for tasks in 3, 2:
        slurm.run(*f"srun -n{tasks} {RECORD} {TASK} finish".split())
    assert [each["rank"] for each in job()["processes"]] == [0, 1]


@pytest.mark.parametrize("state", ["CANCELLED", "TIMEOUT"])
def test_tasks_that_are_ended_have_their_snapshots(slurm, spools, state):
    number = start_job(slurm, f"srun {RECORD} {TASK} wait", 2)
    if state == "CANCELLED":
        slurm.run("scancel", number)
    else:
        slurm.run("scontrol", "update", f"JobId={number}", "EndTime=now+1")
    assert slurm.wait_for(number) == state
    assert (written(), peaks_mib()) == (BOTH_RANKS, [100, 200])
    assert endings() == 2 * ["was ended by signal 15 (Terminated)"]
    assert not os.listdir(spools)
    memprof("check", "run", "--max-peak=1GiB", status=2)


def test_tasks_that_outlast_sigterm_and_are_killed_with_memprof_have_their_snapshots(slurm, spools):
    number = start_job(slurm, f"srun {RECORD} {TASK} linger", 2)
    slurm.run("scancel", number)
    assert slurm.wait_for(number) == "CANCELLED"
    assert (written(), peaks_mib()) == (BOTH_RANKS, [107, 207])
    assert all("had been told to end" in ending for ending in endings())
    memprof("check", "run", "--max-peak=1GiB", status=2)
    (warning,) = stats("run/snap.rank1.bin")["warnings"]
    (left,) = (spool for spool in spools.glob("*/*.spool") if str(spool) in warning)
    assert only_device(left)["peak_bytes"] == 207 * MIB


@pytest.mark.parametrize(("line", "tasks"), [(RECORD, 1), (f"{RECORD} srun", 2)], ids=["no srun", "outside srun"])
def test_a_script_that_is_killed_with_no_grace_leaves_its_drafts(slurm, line, tasks):
    """The shell dies of SIGTERM, and a millisecond later Slurm kills all that it started."""
    number = start_job(slurm, f"{line} {TASK} wait; echo finished", tasks)
    wait_until(lambda: len(written()) == tasks)
    slurm.run("scancel", number)
    assert slurm.wait_for(number) == "CANCELLED"
    assert peaks_mib() == [100, 200][:tasks]
    memprof("check", "run", "--max-peak=1GiB", status=2)


def test_memprof_in_the_scripts_place_has_the_time_to_write(slurm):
    number = start_job(slurm, f"exec {RECORD} {TASK} wait", 1)
    slurm.run("scancel", number)
    assert slurm.wait_for(number) == "CANCELLED"
    assert (peaks_mib(), endings()) == ([100], ["was ended by signal 15 (Terminated)"])


def test_a_server_has_a_snapshot_by_the_time_that_its_script_ends(slurm):
    """With cgroups, Slurm then kills the server and whatever memprof has left behind to wait for it."""
    script = f"{RECORD} sh -c '{TASK} wait & until [ -e ready.0 ]; do sleep 0.05; done'; cp run/snap.bin at-end.bin"
    assert slurm.wait_for(slurm.submit(script)) == "COMPLETED"
    assert only_device("at-end.bin")["peak_bytes"] == 100 * MIB
    assert stats("at-end.bin")["process"]["ending"] == "had not ended when this was written"


def test_a_warning_signal_comes_once_and_the_final_snapshot_replaces_the_draft(slurm_by_descent, spools):
    number = start_job(slurm_by_descent, f"srun {RECORD} {TASK} linger", 2)
    slurm_by_descent.run("scancel", "--signal=USR1", number)
    wait_until(lambda: written() == BOTH_RANKS and len(list(Path().glob("signals.*"))) == 2)
    Path("stop").touch()
    assert slurm_by_descent.wait_for(number) == "COMPLETED"
    assert [Path(f"signals.{task}").read_text() for task in range(2)] == 2 * ["SIGUSR1\n"]
    assert (written(), peaks_mib(), endings()) == (BOTH_RANKS, [101, 201], ["", ""])
    assert stats("run/snap.rank0.bin")["warnings"] == []
    assert not os.listdir(spools)


def test_a_task_on_another_node_says_that_it_is_not_recorded(slurm, spools):
    """This one has a network and a folder for spools of its own, as another node has."""
    elsewhere = ["unshare", "--net", "--mount", "sh", "-c", f"mount -t tmpfs none {spools} && exec {TASK} finish"]
    said = slurm.run(*RECORD.split(), "srun", "-n1", *elsewhere).stderr
    assert "is not being recorded" in said
    assert "srun may have run the work on other nodes" in said


def test_a_submitted_job_runs_unharmed_after_memprof_has_gone(slurm):
    result = slurm.run(*RECORD.split(), "sbatch", "--parsable", "--hold", "--output=job.log", f"--wrap={TASK} finish")
    assert "sbatch has the work done elsewhere" in result.stderr
    slurm.run("scontrol", "release", result.stdout.strip())
    assert slurm.wait_for(result.stdout.strip()) == "COMPLETED"

"""A pass needs evidence for the whole run, and a part of a run gives a bound. Nothing else is refused."""

import csv
import json
import pickle
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from harness import BUILD, GIB, MEMPROF, MIB, PLANTED, memprof, only_device, pick
from made_files import TORCH, Job, frames, made

SCRIPTED = BUILD / "programs/scripted"
CRASH = "crash - 0 0 0\n"  # no such verb, so the program exits with 1


def alloc(slot, mib, site=0):
    return f"alloc {site} 0 {slot << 36} {mib * MIB}\n"


def free(slot):
    return f"free - 0 {slot << 36} 0\n"


def fail(mib):
    return f"fail - 0 0 {mib * MIB}\n"


def steps(count, kept_mib=0):
    """Each step has 1 MiB for a while, and may keep some more."""
    return "".join(
        "push step 0 0 0\n"
        + alloc(9, 1, 1)
        + free(9)
        + (alloc(100 + n, kept_mib, 2) if kept_mib else "")
        + "pop - 0 0 0\n"
        for n in range(count)
    )


HEALTHY = alloc(1, 100) + steps(20)  # its peak is 101 MiB
SPIKE = alloc(2, 8000, 3) + free(2)


def record(script, *flags, status=0, **options):
    memprof("record", *flags, SCRIPTED, input=script, status=status, **options)


def check(*words, status, path="snap.bin"):
    document = json.loads(memprof("check", path, *words, "--json", status=status).stdout)
    assert document["passed"] is [True, False, None][status]
    return document["checks"]


def whatif(*words, path="snap.bin"):
    return json.loads(memprof("whatif", path, *words, "--json").stdout)


def fits(capacity_mib, *words, **options):
    return whatif(f"--capacity={capacity_mib}MiB", *words, **options)["scenario"]["fits"]


def start_healthy(*words):
    """Gives the process once it has played all of HEALTHY. It then waits for more input."""
    process = subprocess.Popen([MEMPROF, "record", *words], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    process.stdin.write(HEALTHY)
    process.stdin.flush()
    for _ in HEALTHY.splitlines():
        process.stdout.readline()
    return process


def be_killed():
    with start_healthy(SCRIPTED) as process:
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 128 + signal.SIGTERM


def be_killed_below_a_shell():
    with start_healthy("sh", "-c", f"sh -c 'echo $$ > pid; exec {SCRIPTED}'; true") as process:
        subprocess.run(["sh", "-c", "kill -9 $(cat pid)"], check=True)
        assert process.wait() == 0


ENDINGS = {
    "signal 15": be_killed,
    "did not reach its end": be_killed_below_a_shell,
    "exited with status 1": lambda: record(HEALTHY + CRASH, status=1),
    "status 1": lambda: memprof("record", "sh", "-c", f"{SCRIPTED}; true", input=HEALTHY + CRASH),
    "out-of-memory": lambda: record(HEALTHY + fail(1) + free(1)),
}


@pytest.mark.parametrize("reason", ENDINGS)
def test_a_run_that_did_not_finish_passes_nothing(reason):
    ENDINGS[reason]()
    limits = [f"--max-{name}1GiB" for name in ("peak=", "reserved=", "live=", "leaked=", "range=step=")]
    assert [result["passed"] for result in check(*limits, status=2)] == [None] * len(limits)
    assert reason in memprof("check", "snap.bin", "--max-peak=1GiB", status=2).stdout
    assert all(reason in result["partial_reason"] for result in check(*limits, "--allow-partial", status=0))
    exceeded, _ = check("--max-peak=100MiB", "--max-live=1GiB", status=1)
    assert pick(exceeded, "bytes", "is_lower_bound", "passed") == (101 * MIB, True, False)

    assert (fits(100), fits(101), fits(100_000)) == (False, None, None)
    assert memprof("whatif", "snap.bin").stdout.startswith("The run needs at least 101 MiB")


def test_a_failure_that_the_program_got_past_is_a_whole_run():
    for entries in 1000, 4:
        record(alloc(1, 100) + fail(500) + steps(20), "--max-entries", entries)
        check("--max-peak=101MiB", status=0)
        assert (fits(599), fits(600)) == (False, True)


def test_a_dump_is_judged_on_what_it_covers_but_a_spool_is_not():
    Path("spools").mkdir()
    with start_healthy("--spool-dir", "spools", SCRIPTED) as process:
        memprof("dump", process.pid, "-o", "now.bin")
        (spool,) = Path("spools").rglob("*.spool")
        check("--max-peak=101MiB", path=spool, status=2)
    check("--max-peak=101MiB", path="now.bin", status=0)
    assert fits(101, path="now.bin") is True


def test_a_region_is_judged_on_what_it_covers_but_nothing_fits_below_the_peak():
    script = SPIKE + "start - 0 0 0\n" + HEALTHY + "stop - 0 0 0\nsnapshot snap.bin 0 0 0\n"
    subprocess.run([SCRIPTED], input=script, text=True, check=True, capture_output=True)
    check("--max-range=step=101MiB", "--max-peak=8000MiB", status=0)
    assert (fits(7999), fits(8000)) == (False, True)


@pytest.mark.parametrize("reset", ["", "reset - 0 0 0\n"])
def test_a_wrapped_ring_has_an_exact_peak(reset):
    record(SPIKE + reset + HEALTHY, "--max-entries", 10)
    check("--max-peak=8000MiB", status=0)
    assert (fits(7999), fits(8000)) == (False, True)
    assert pick(whatif(), "least_capacity_bytes", "is_lower_bound") == (8000 * MIB, False)


def test_a_wrapped_ring_cannot_tell_the_peak_without_a_site():
    record(SPIKE + HEALTHY, "--max-entries", 10)
    assert [fits(mib, "--without=site3") for mib in (100, 101, 8000)] == [False, None, True]


def test_a_window_limits_only_the_figures_that_need_the_timeline():
    Path("window.conf").write_text("PROFILE_START_ITERATION=2\nACTIVITIES_ITERATIONS=8\n")
    record(HEALTHY + "push step 0 0 0\n" + SPIKE + "pop - 0 0 0\n", "--config", "window.conf")
    check("--max-peak=8100MiB", "--max-live=100MiB", status=0)
    check("--max-range=step=1GiB", status=2)
    check("--max-leaked=1GiB", status=2)
    assert (fits(8099), fits(8100)) == (False, True)


def test_a_peak_since_a_reset_says_so():
    record(SPIKE + "reset - 0 0 0\n" + HEALTHY)
    assert "memprof_reset_peak" in memprof("check", "snap.bin", "--max-peak=101MiB").stdout
    peak, live = check("--max-peak=101MiB", "--max-live=1GiB", status=0)
    assert ("peak_reset_ns" in peak, "peak_reset_ns" in live) == (True, False)


def test_growth_over_a_baseline_that_crashed_cannot_be_told():
    record(HEALTHY + CRASH, "-o", "base.bin", status=1)
    record(HEALTHY + SPIKE)
    check("--baseline=base.bin", status=2)
    check("--baseline=base.bin", "--allow-partial", status=1)
    check("--baseline=base.bin", "--max-growth=8000MiB", status=0)


def test_one_rank_that_crashed_holds_up_its_folder():
    record(HEALTHY, "-o", "run/snap.bin", env={"RANK": 0})
    record(HEALTHY + CRASH, "-o", "run/snap.bin", env={"RANK": 1}, status=1)
    assert [result["passed"] for result in check("--max-peak=1GiB", path="run", status=2)] == [True, None]
    processes = json.loads(memprof("stats", "run", "--json").stdout)["processes"]
    assert [process["is_partial"] for process in processes] == [False, True]


@pytest.mark.parametrize(("status", "verdict"), [(0, 0), (1, 2)])
def test_a_worker_that_leaves_by_underscore_exit_gives_its_own_status(status, verdict):
    """The program that it fails to start leaves by _exit too, in a child that shares its memory."""
    Path("worker.py").write_text(
        "import contextlib, ctypes, os, subprocess\n"
        "ctypes.CDLL(None).memprof_track_alloc(0, ctypes.c_void_p(4096), ctypes.c_size_t(4096), None)\n"
        "with contextlib.suppress(OSError):\n"
        "    subprocess.run(['./missing'])\n"
        f"os._exit({status})\n"
    )
    memprof("record", "sh", "-c", f"{sys.executable} worker.py; true")
    check("--max-peak=1GiB", status=verdict)


def test_a_snapshot_of_pytorchs_is_partial_only_if_it_ends_at_an_error():
    check("--max-peak=1GiB", path=made("out-of-memory.pickle"), status=2)
    assert fits(1024, path=made("out-of-memory.pickle")) is None
    job = Job(tick_us=0)
    job.fail(GIB, frames("train.py:3 probe"))
    job.alloc(20 * MIB, frames("train.py:4 step"))
    Path("run.pickle").write_bytes(pickle.dumps(job.snapshot()))
    check("--max-peak=20MiB", path="run.pickle", status=0)
    assert fits(2048, path="run.pickle") is True


@pytest.mark.parametrize(("other_mib", "kinds"), [(60, ["leak"]), (0, ["leak"]), (300, ["outlier", "leak"])])
def test_a_ranks_leak_is_its_own_finding_and_not_an_outlier_too(other_mib, kinds):
    record(alloc(1, 100) + steps(50, kept_mib=1), "-o", "run/snap.bin", env={"RANK": 0})
    record(alloc(1, 100 + other_mib) + steps(50), "-o", "run/snap.bin", env={"RANK": 1})
    found = json.loads(memprof("stats", "run", "--json").stdout)["findings"]
    assert [finding["kind"] for finding in found] == kinds
    assert found[-1]["title"].startswith("rank 0: ")


def test_what_was_not_looked_for_is_said_with_what_to_record():
    record(alloc(1, 100))
    assert "leak" in [each["kind"] for each in only_device()["unchecked"]]
    assert "Not looked for" not in memprof("stats", "snap.bin").stdout

    # Half of the pool is pinned for a while, and the ring then forgets its segments.
    grow = [f"grow pool 0 {slot << 36} {mib * MIB}\n" for slot, mib in ((1, 900), (2, 1000))]
    pinning = grow[0] + alloc(1, 1) + grow[1] + alloc(2, 1000) + free(2) + free(1)
    script = pinning + f"shrink - 0 {1 << 36} 0\nshrink - 0 {2 << 36} 0\n" + steps(20)
    record(script, "--max-entries", 10)
    (reserved,) = (each for each in only_device()["unchecked"] if each["kind"] == "reserved")
    assert reserved["remedy"] in memprof("stats", "snap.bin").stdout
    record(script, *reserved["remedy"].split()[-2:])
    assert [pick(finding, "kind", "bytes") for finding in only_device()["findings"]] == [("reserved", 899 * MIB)]
    assert "segments smaller" in only_device()["findings"][0]["advice"]
    record(script.replace(str(900 * MIB), str(2 * MIB)))
    assert only_device()["findings"] == []


def test_advice_on_churn_names_no_other_runtimes_calls():
    memprof("record", PLANTED, "churn")
    (churn,) = only_device()["findings"]
    assert "cuda" not in churn["advice"]


def test_an_export_refuses_a_name_that_promises_compression():
    result = memprof("export", made("small.pickle"), "-f", "chrome", "-o", "x.json.gz", status=2)
    assert "not compressed" in result.stderr
    assert not Path("x.json.gz").exists()


@pytest.mark.parametrize(("name", "asked"), [("small.pickle", GIB), ("kineto.json.gz", None)])
def test_exports_have_the_size_asked_for_where_the_file_does(name, asked):
    memprof("export", made(name), "-f", "csv", "-o", "x.csv")
    memprof("export", made(name), "-f", "sqlite", "-o", "x.db")
    assert next(csv.DictReader(Path("x.csv").read_text().splitlines()))["asked_bytes"] == str(asked or "")
    with closing(sqlite3.connect("x.db")) as database:
        assert database.execute("SELECT max(asked_bytes) FROM blocks").fetchone() == (asked,)


@pytest.mark.parametrize("evaluation_us", [10, 100_000], ids=["quick", "slow"])
def test_a_leak_in_a_snapshots_evaluation_fails_the_check_however_quick_that_is(evaluation_us):
    job = Job()
    call = (f"{TORCH}/nn/modules/module.py:1750 _call_impl", "/job/model.py:22 forward")
    backward = frames("/job/train.py:9 main", f"{TORCH}/autograd/graph.py:823 _engine_run_backward")
    for _ in range(10):
        batch = job.alloc(MIB, frames("/job/train.py:7 main"))
        activation = job.alloc(8 * MIB, frames("/job/train.py:8 main", *call))
        gradient = job.alloc(2 * MIB, backward)
        for address in activation, batch:
            job.free(address, backward)
        job.annotate("START", "Optimizer.step#SGD.step")
        job.now_us += 10_000
        job.annotate("END", "Optimizer.step#SGD.step")
        job.free(gradient, [])
    for _ in range(12):
        batch = job.alloc(MIB, frames("/job/train.py:13 main"))
        job.alloc(8 * MIB, frames("/job/train.py:14 main", *call))
        job.free(batch, [])
        job.now_us += evaluation_us
    Path("job.pickle").write_bytes(pickle.dumps(job.snapshot()))
    memprof("check", "job.pickle", "--max-leaked=48MiB", status=1)

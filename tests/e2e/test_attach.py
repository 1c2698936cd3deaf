"""`memprof attach` on C programs: what it records, what it refuses, and that it does no harm."""

import json
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import pytest
from harness import BUILD, CUDA, HIP, MEMPROF, MIB, POCL, memprof, only_device, pick, run, slow, start, stats
from snapfile import Snapshot
from visits import attached, job, start_attach, wait_until

GUEST = BUILD / "programs/guest"
RUNTIMES = pytest.mark.parametrize("runtime", [CUDA, HIP, POCL], ids=lambda runtime: runtime.name)
NOBODY = 65534
as_root = pytest.mark.skipif(os.getuid() != 0, reason="it takes root to be a second user")


def busy(runtime, scenario, **options):
    return job(runtime.programs / f"busy-{runtime.kind}", scenario, env=runtime.env, **options)


def take_steps(running, count):
    for _ in range(count):
        running.ask()


def refusal(pid, *flags, command=MEMPROF, **options):
    return run(command, "attach", pid, "--duration", "1ms", *flags, status=2, **options).stderr


# ---- What it records ----


@RUNTIMES
def test_each_attachment_has_what_happened_during_it_and_nothing_else(runtime, spools):
    with busy(runtime, "steps") as running:
        for steps in 12, 3:
            take_steps(running, 2)
            with attached(running.pid):
                take_steps(running, steps)
            figures = stats()
            (device,) = figures["devices"]
            assert pick(device, "allocs", "frees", "live_bytes") == (2 * steps, steps, 3 * steps * MIB)
            assert device["peak_bytes"] == (3 * steps + 5) * MIB
            assert "keep_one" in device["peak_sites"][0]["site"]
            assert "earlier_blocks" in device["unknown"]
            assert figures["activity"]["kernels"] == steps
            assert any("memprof attached" in warning for warning in figures["warnings"])
    assert not list(spools.iterdir())


def test_earlier_memory_is_one_figure_and_no_peak_passes_without_it():
    with busy(CUDA, "steps") as running:
        take_steps(running, 2)
        with attached(running.pid):
            take_steps(running, 30)
    device = only_device()
    # The simulated driver gives a context 256 MiB.
    assert device["earlier_bytes"] == (256 + 64 + 2 * 3) * MIB
    assert [finding["kind"] for finding in device["findings"]].count("leak") == 1
    assert "before memprof attached" in memprof("check", "snap.bin", "--max-peak", "200MiB", status=2).stdout
    memprof("check", "snap.bin", "--max-peak", "50MiB", status=1)
    memprof("check", "snap.bin", "--max-leaked", "1MiB", status=1)
    memprof("check", "snap.bin", "--max-leaked", "1GiB")


def test_an_idle_jobs_device_is_listed_with_its_earlier_memory():
    with busy(CUDA, "steps") as running:
        take_steps(running, 2)
        memprof("attach", running.pid, "--duration", "1ms")
    assert pick(only_device(), "peak_bytes", "earlier_bytes") == (0, (256 + 64 + 2 * 3) * MIB)
    memprof("check", "snap.bin", "--max-peak", "1GiB", status=2)
    memprof("render", "snap.bin")


def test_top_dump_and_trace_work_while_it_is_attached_and_not_after():
    with busy(CUDA, "steps") as running:
        with attached(running.pid, "-o", "first.bin"):
            take_steps(running, 5)
        with attached(running.pid):
            take_steps(running, 2)
            assert "cuda:0: 6.00 MiB live" in memprof("top", running.pid, "--once").stdout
            memprof("dump", running.pid, "-o", "dump.bin")
            assert only_device("dump.bin")["live_bytes"] == 6 * MIB
            assert "being recorded already" in refusal(running.pid)
        assert f"memprof attach {running.pid}" in memprof("top", running.pid, "--once", status=2).stderr
    with busy(CUDA, "threads") as running, attached(running.pid):
        memprof("trace", running.pid, "-o", "trace.json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    times = [event["ts"] for event in events if event.get("cat") == "gpu_memset"]
    assert times
    assert max(times) - min(times) < 600_000


def test_a_job_that_ends_or_is_killed_ends_the_recording():
    for kills, ending in (False, ""), (True, "did not reach its end"):
        with busy(CUDA, "steps", status=-signal.SIGKILL if kills else 0) as running:
            command = start_attach(running.pid)
            command.stderr.readline()
            take_steps(running, 2)
            if kills:
                running.process.kill()
        assert command.wait(60) == 0
        assert (stats()["process"]["ending"], only_device()["live_bytes"]) == (ending, 6 * MIB)


def test_a_job_that_runs_another_program_ends_the_recording():
    with job(GUEST, "runs_another_program") as running:
        command = start_attach(running.pid)
        command.stderr.readline()
        running.tell()
        assert command.wait(60) == 0


def test_a_launcher_is_told_from_its_workers():
    with job("sh", "-c", f"{CUDA.programs}/busy-cuda steps; true", env=CUDA.env) as running:
        said = memprof("attach", running.process.pid, "--duration", "1ms").stderr
    assert f"attach to {running.pid} (busy-cuda)" in said
    assert not Path("snap.bin").exists()


# ---- It does no harm ----


@pytest.mark.parametrize(
    "scenario", ["computes", "reads", "polls", "waits_for_events", "waits_for_signal", "allocates"]
)
def test_a_program_with_one_thread_does_not_notice(scenario):
    with job(GUEST, scenario) as running:
        before = running.descriptors(), running.read("environ")
        for _ in range(5):
            assert "recording process" in memprof("attach", running.pid, "--duration", "1ms").stderr
        wait_until(lambda: not running.threads_of_memprof())
        assert (running.descriptors(), running.read("environ")) == before
        assert ".spool" not in running.read("maps")


def assert_is_seen(running):
    """Both of the threads that allocate are, however the attachments before left them."""

    def threads_seen():
        memprof("dump", running.pid, "-o", "last.bin", status=None)
        if not Path("last.bin").exists():
            return 0
        return len({event["thread"] for event in Snapshot("last.bin").events()} - {0})

    with attached(running.pid):
        wait_until(lambda: threads_seen() == 2)


@pytest.mark.parametrize(
    ("runtime", "visits"),
    [(CUDA, 10), slow(CUDA, 200), slow(HIP, 60), slow(POCL, 60)],
    ids=lambda value: getattr(value, "name", value),
)
def test_attaching_and_detaching_at_random_moments_does_no_harm(runtime, visits):
    chance = random.Random(visits)
    with busy(runtime, "threads") as running:
        for _ in range(visits):
            time.sleep(chance.uniform(0, 0.01))
            memprof("attach", running.pid, "--duration", f"{chance.randint(1, 20)}ms")
            # Two threads have one block each, of 512 KiB at most. OpenCL lets go of a buffer a little later.
            for device in stats()["devices"] if Path("snap.bin").exists() else ():
                assert device["peak_bytes"] <= (4 if runtime is POCL else 1) * MIB
        assert_is_seen(running)
        wait_until(lambda: not running.threads_of_memprof())


@pytest.mark.parametrize("kills", [10, slow(200)])
def test_killing_memprof_at_any_moment_does_no_harm(kills):
    chance = random.Random(kills)
    with busy(CUDA, "threads") as running:
        began = time.monotonic()
        with attached(running.pid):
            start_seconds = time.monotonic() - began
        for _ in range(kills):
            command = start_attach(running.pid)
            time.sleep(chance.uniform(0, 1.5 * start_seconds))
            command.kill()
            command.wait()
            wait_until(lambda: not running.threads_of_memprof() and "TracerPid:\t0" in running.read("status"))
            assert "\nState:\tT" not in running.read("status")
        assert_is_seen(running)


@pytest.mark.parametrize(
    "request_name", ["PTRACE_INTERRUPT", "PTRACE_GETREGS", "PTRACE_POKEDATA", "PTRACE_SETREGS", "PTRACE_DETACH"]
)
def test_dying_at_each_step_of_the_entry_does_no_harm(request_name):
    Path("dies.c").write_text(f"""
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <signal.h>
        #include <sys/ptrace.h>
        long dying(int request, int thread, void *address, void *data) __asm__("ptrace");
        long dying(int request, int thread, void *address, void *data) {{
            long result = ((__typeof__(&dying))dlsym(RTLD_NEXT, "ptrace"))(request, thread, address, data);
            if (request == {request_name})
                raise(SIGKILL);
            return result;
        }}""")
    run("cc", "-shared", "-fPIC", "dies.c", "-o", "dies.so")
    for scenario in "computes", "polls":
        with job(GUEST, scenario) as running:
            assert "could not run the helper" in refusal(running.pid, env={"LD_PRELOAD": Path("dies.so").resolve()})
            wait_until(lambda: not running.threads_of_memprof())
            memprof("attach", running.pid, "--duration", "1ms")


def test_the_spool_of_a_killed_memprof_has_the_recording(spools):
    with busy(CUDA, "steps") as running:
        command = start_attach(running.pid)
        command.stderr.readline()
        take_steps(running, 3)
        command.kill()
        wait_until(lambda: not running.threads_of_memprof())
        take_steps(running, 3)
        (spool,) = spools.glob("*/*.spool")
        assert only_device(spool)["live_bytes"] == 9 * MIB


def test_a_job_whose_libc_has_been_replaced_can_be_entered():
    Path("lib").mkdir()
    libc = shutil.copy(run("cc", "-print-file-name=libc.so.6").stdout.strip(), "lib")
    with job(GUEST, "polls", env={"LD_LIBRARY_PATH": Path("lib").resolve()}) as running:
        os.unlink(libc)
        Path(libc).write_text("a newer release")
        assert "libc.so.6 (deleted)" in running.read("maps")
        assert "recording process" in memprof("attach", running.pid, "--duration", "1ms").stderr


# ---- What it refuses ----


@pytest.mark.parametrize(
    ("scenario", "reason"),
    [
        ("has_sandbox", "seccomp sandbox"),
        ("has_no_room_for_thread", "cannot start another thread"),
        slow("stays_in_handler", "cannot be entered safely"),
        slow("stays_in_coroutine", "cannot be entered safely"),
        slow("stays_in_callback", "cannot be entered safely"),
    ],
)
def test_a_process_that_cannot_be_entered_safely_is_left_as_it_was(scenario, reason, spools):
    with job(GUEST, scenario) as running:
        before = running.read("maps")
        assert reason in refusal(running.pid)
        assert running.read("maps") == before
    assert not list(spools.iterdir())


def test_what_is_wrong_with_a_process_is_named():
    assert "is not a process id" in refusal("python")
    assert "there is no process" in refusal(2**22 + 1)
    with job(GUEST, "reads") as running:
        assert "--duration takes a time" in refusal(running.pid, "--duration", "soon")
        assert "Not a directory" in refusal(running.pid, "-o", "job.log/snap.bin")
        running.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: "\nState:\tT" in running.read("status"))
        assert "kill -CONT" in refusal(running.pid)
        running.process.send_signal(signal.SIGCONT)
        assert "libmemprof" not in running.read("maps")


@pytest.mark.parametrize(("flags", "reason"), [("-static", "linked statically"), ("-fsanitize=address", "sanitizer")])
def test_a_program_that_cannot_take_a_thread_of_ours_is_refused(flags, reason):
    Path("waits.c").write_text("""
        #include <stdio.h>
        #include <unistd.h>
        int main(void) { dprintf(1, "%d\\n", getpid()); return getchar() != EOF; }""")
    run("cc", flags, "waits.c", "-o", "waits")
    with job("./waits") as running:
        assert reason in refusal(running.pid)


def test_a_traced_process_is_refused():
    script = "import ctypes, os, sys; ctypes.CDLL(None).ptrace(0, 0, 0, 0); print(os.getpid(), flush=True); input()"
    with job(sys.executable, "-c", script) as running:
        assert f"traced by process {os.getpid()}" in refusal(running.pid)
        running.tell()


def test_a_job_under_record_is_refused_and_goes_on_being_recorded():
    process, pid = start(CUDA.programs / "busy-cuda", "steps", env=CUDA.env, stdin=-1)
    assert "being recorded already" in refusal(pid, "-o", "other.bin")
    process.communicate("\n\n", timeout=60)
    assert only_device()["live_bytes"] == (64 + 2 * 3) * MIB


@pytest.fixture
def open_folder():
    """With memprof and the programs in it, where another user can reach them."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        for path in MEMPROF, BUILD / "libmemprof.so.0", GUEST, CUDA.programs / "busy-cuda":
            shutil.copy(path, folder)
        shutil.copytree(BUILD / "sim", f"{folder}/sim")
        os.chown(folder, NOBODY, NOBODY)
        yield Path(folder)


@as_root
def test_users_are_kept_apart_but_root_may_attach_for_one(open_folder):
    as_nobody = {"user": NOBODY, "group": NOBODY, "cwd": open_folder}
    places = {"MEMPROF_SPOOL_DIR": open_folder, "LD_LIBRARY_PATH": open_folder / "sim"}
    command = open_folder / "memprof"
    with job(GUEST, "reads") as running:
        assert "another user" in refusal(running.pid, command=command, env=places, **as_nobody)
    with job(open_folder / "guest", "is_undumpable", **as_nobody) as running:
        assert "undumpable" in refusal(running.pid, command=command, env=places, **as_nobody)
    with job(open_folder / "busy-cuda", "threads", env=places, **as_nobody) as running:
        run(command, "attach", running.pid, "--duration", "200ms", env=places, cwd=open_folder)
    assert (open_folder / "snap.bin").stat().st_uid == NOBODY
    assert only_device(open_folder / "snap.bin")["kind"] == "cuda"

"""Looking at a job while it runs."""

import os
import subprocess
import sys

import pytest
from harness import MEMPROF, MIB, TRACKED, memprof, only_device, pick, start


@pytest.fixture
def job():
    launcher, pid = start(TRACKED, "wait_for_signal")
    yield launcher, pid
    launcher.terminate()
    launcher.communicate()


def test_dump_and_top_leave_the_job_running(job):
    launcher, pid = job
    for target in pid, launcher.pid:
        memprof("dump", target, "-o", f"{target}.bin")
        assert only_device(f"{target}.bin")["live_bytes"] == 7 * MIB
    assert "7.00 MiB live" in memprof("top", pid, "--once").stdout
    assert launcher.poll() is None


def test_top_stops_when_the_job_ends(job):
    launcher, pid = job
    top = subprocess.Popen([MEMPROF, "top", str(pid), "--interval=50ms"], stdout=subprocess.PIPE, text=True)
    assert top.stdout.readline().startswith(f"Process {pid}")
    launcher.terminate()
    top.communicate(timeout=20)
    assert top.returncode == 0


def test_a_process_that_is_not_recorded_is_explained():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        assert "not being recorded" in memprof("dump", other.pid, status=2).stderr
    assert "there is no process" in memprof("top", other.pid, status=2).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to become another user")
def test_another_user_is_refused(job):
    with MEMPROF.open("rb") as program:
        result = subprocess.run(
            [f"/proc/self/fd/{program.fileno()}", "dump", str(job[1])],
            user=65534,
            pass_fds=[program.fileno()],
            capture_output=True,
            text=True,
            check=False,
        )
    assert (result.returncode, "belongs to another user" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("above", "reasons"), [("6MiB", ["above", "failure", "latest"]), ("7MiB", ["failure", "latest"])]
)
def test_record_dumps_by_itself(above, reasons):
    script = (
        "import ctypes, glob, os, time; own = ctypes.CDLL(None); print(os.getpid())\n"
        "own.memprof_track_alloc(0, 4096, 7 << 20, None); own.memprof_track_failure(0, 1 << 30)\n"
        "while len(glob.glob('*.failure.bin') + glob.glob('*.latest.bin')) < 2: time.sleep(0.05)"
    )
    flags = ["--dump-on-failure", "--dump-above", above, "--dump-every", "0.1s"]
    pid = int(memprof("record", *flags, sys.executable, "-c", script, timeout=30).stdout)
    assert sorted(os.listdir()) == [*(f"snap.{pid}.{reason}.bin" for reason in reasons), "snap.bin"]
    assert pick(only_device(f"snap.{pid}.failure.bin"), "live_bytes", "ooms") == (7 * MIB, 1)
    assert "of 1 process" in memprof("stats", ".").stdout

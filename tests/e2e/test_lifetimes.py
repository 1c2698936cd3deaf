"""The run is not lost, whatever happens to its folder, its parent or its rights; and signals end what they should."""

import contextlib
import ctypes
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import BUILD, KIB, MEMPROF, MIB, TRACKED, memprof, names, only_device, run, start, stats

LIVES = BUILD / "programs" / "lives"
MANY_BYTES = 30_000 * KIB
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to become another user, or to lock this much")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def let_go(spools):
    """Lets the waiting processes go on, and waits until the run's folder has been removed."""
    Path("go").touch()
    wait_until(lambda: not os.listdir(spools))
    os.remove("go")


def assert_whole(peak_bytes):
    device = only_device()
    assert (device["peak_bytes"], stats()["warnings"]) == (peak_bytes, [])
    assert (device["peak_stacks"][0]["bytes"], "allocate_many" in names(device["peak_stacks"][0])) == (MANY_BYTES, True)


def clean(spools):
    for folder in spools.iterdir():
        shutil.rmtree(folder)


@pytest.mark.parametrize(("when", "early_bytes"), [([], 0), (["early"], MIB)])
def test_the_temporary_folder_is_cleaned_under_a_run(when, early_bytes, spools):
    launcher, pid = start(LIVES, "waits", *when)
    clean(spools)
    if when:
        memprof("dump", pid, "-o", "now.dump")
        assert only_device("now.dump")["peak_bytes"] == MIB
    Path("go").touch()
    launcher.communicate()
    assert_whole(early_bytes + MANY_BYTES)
    assert list(Path().glob("*.bin")) == [Path("snap.bin")]


def test_a_spool_with_no_name_gets_one_if_its_snapshot_cannot_be_written(spools):
    launcher, _ = start(LIVES, "waits")
    clean(spools)
    Path("snap.bin").mkdir()
    Path("go").touch()
    said = launcher.communicate()[1]
    (spool,) = spools.glob("*/*.spool")
    assert (f"memprof export {spool}" in said, only_device(spool)["peak_bytes"]) == (True, MANY_BYTES)


@as_root
@pytest.mark.parametrize(("when", "early_bytes"), [([], 0), (["early"], MIB)])
def test_a_program_that_drops_its_privileges(when, early_bytes, spools):
    memprof("record", LIVES, "drops_rights", *when)
    assert_whole(early_bytes + MANY_BYTES)
    assert (os.listdir(), os.listdir(spools)) == (["snap.bin"], [])


@as_root
def test_a_program_that_records_itself_and_drops_its_privileges(spools):
    run(LIVES, "drops_rights", "own")
    assert_whole(MIB + MANY_BYTES)
    assert os.listdir(spools) == []


@as_root
def test_a_spool_that_can_neither_grow_nor_move_keeps_its_totals_and_names_the_cause():
    said = memprof("record", "env", "-u", "MEMPROF_MAILBOX", LIVES, "drops_rights", "early").stderr
    assert only_device()["peak_bytes"] == MIB + MANY_BYTES
    assert ("Permission denied" in said, "disk" in said) == (True, False)


def test_a_letter_without_the_runs_secret_is_ignored():
    script = f'rmdir "$MEMPROF_RUN_FOLDER"; touch go; MEMPROF_MAILBOX="${{MEMPROF_MAILBOX%?}}x" {LIVES} waits'
    assert "nothing was recorded" in memprof("record", "sh", "-c", script).stderr


@as_root
def test_the_spool_does_not_count_as_the_programs_locked_memory():
    locked_kib = re.search(r"VmLck:\s*(\d+)", memprof("record", LIVES, "locks_memory").stdout)[1]
    assert int(locked_kib) * KIB < 100 * MIB


def test_a_daemon_is_recorded_after_record_has_returned(spools):
    """It is waiting for us, so `record` would never return if it waited for it, or left a pipe of ours open."""
    reader, writer = os.pipe()
    result = memprof("record", LIVES, "daemon_with_title", pass_fds=[writer], timeout=30)
    os.close(writer)
    assert os.read(reader, 1) == b""
    os.close(reader)
    assert f"process {int(result.stdout)} (lives) is still running and being recorded" in result.stderr
    assert ("nothing was recorded" in result.stderr, os.listdir()) == (False, [])
    let_go(spools)
    assert (os.listdir(), only_device()["peak_bytes"]) == (["snap.bin"], 100 * MIB)


def test_a_job_that_a_script_leaves_in_the_background(spools):
    memprof("record", "sh", "-c", f"{LIVES} waits >/dev/null 2>&1 &", timeout=30)
    let_go(spools)
    assert_whole(MANY_BYTES)


def test_a_child_that_outlives_its_parent_is_recorded_to_its_end(spools):
    result = memprof("record", LIVES, "outlived", status=7, timeout=30)
    assert f"process {int(result.stdout)} (lives) is still running and being recorded; snap.bin will" in result.stderr
    assert "left a spool" not in memprof("record", "true").stderr
    let_go(spools)
    assert (only_device()["peak_bytes"], stats()["process"]["ending"]) == (901 * MIB, "")


def test_a_parents_snapshot_is_written_at_once_and_its_childs_later(spools):
    child = int(memprof("record", LIVES, "outlived", "parent_too", status=7, timeout=30).stdout)
    (parents,) = os.listdir()
    let_go(spools)
    peaks = {name: only_device(name)["peak_bytes"] for name in os.listdir()}
    assert peaks == {parents: 5 * MIB, f"snap.{child}.bin": 901 * MIB}


def keepers_in_this_folder():
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "comm").read_text() == "memprof-keeper\n" and (process / "cwd").samefile("."):
                yield int(process.name)


def test_a_keeper_that_is_told_to_end_writes_what_there_is(spools):
    memprof("record", LIVES, "outlived", status=7, timeout=30)
    (keeper,) = keepers_in_this_folder()
    os.kill(keeper, signal.SIGTERM)
    wait_until(lambda: not os.listdir(spools))
    Path("go").touch()
    assert (only_device()["peak_bytes"], "still running" in stats()["process"]["ending"]) == (MIB, True)


def test_an_output_that_cannot_wait_gets_what_there_is():
    with open("snap.bin", "wb") as output:
        words = ["record", "-o", f"/dev/fd/{output.fileno()}", LIVES, "outlived"]
        result = memprof(*words, pass_fds=[output.fileno()], status=7, timeout=30)
    Path("go").touch()
    assert "from now on is not recorded" in result.stderr
    assert (only_device()["peak_bytes"], "still running" in stats()["process"]["ending"]) == (MIB, True)


def test_ctrl_c_stops_a_shell_loop_and_keeps_the_recording():
    script = f"for round in 1 2; do {MEMPROF} record {LIVES} waits early; touch go; done"
    with subprocess.Popen(
        ["bash", "-c", script],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as shell:
        shell.stdout.readline()
        os.killpg(shell.pid, signal.SIGINT)
    assert (shell.returncode, os.listdir()) == (-signal.SIGINT, ["snap.bin"])
    assert only_device()["peak_bytes"] == MIB


def test_an_interrupt_that_only_the_program_got_is_an_ending_like_any_other():
    launcher, pid = start(LIVES, "waits", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    os.kill(pid, signal.SIGINT)
    launcher.communicate()
    assert launcher.returncode == 128 + signal.SIGINT


FATAL = ["ILL", "TRAP", "ABRT", "BUS", "FPE", "SEGV", "PIPE", "XFSZ", "VTALRM", "PROF", "IO", "PWR", "SYS", "RTMAX"]


@pytest.mark.parametrize("name", FATAL)
def test_a_fatal_signal_to_memprof_ends_the_program_and_keeps_the_recording(name):
    number = signal.Signals[f"SIG{name}"]
    launcher, _ = start(TRACKED, "wait_for_signal")
    launcher.send_signal(number)
    launcher.communicate(timeout=30)
    assert (launcher.returncode, only_device()["peak_bytes"]) == (128 + number, 7 * MIB)


def test_a_queued_signal_keeps_its_value():
    launcher, _ = start(LIVES, "takes_value", int(signal.SIGRTMIN))
    assert ctypes.CDLL(None).sigqueue(launcher.pid, int(signal.SIGRTMIN), ctypes.c_void_p(42)) == 0
    launcher.communicate()
    assert launcher.returncode == 42


def test_a_closed_pipe_of_memprofs_own_is_not_the_programs_trouble():
    launcher, _ = start("--dump-above=1KiB", LIVES, "waits", "early")
    launcher.stderr.close()
    wait_until(lambda: list(Path().glob("*.above.bin")))
    Path("go").touch()
    assert launcher.wait() == 0
    launcher.stdout.close()

"""`memprof record`: however the program ends, and whatever stands between."""

import os
import pty
import random
import shutil
import signal
import struct
import time
from pathlib import Path

import pytest
from harness import BUILD, GIB, KIB, MEMPROF, MIB, TRACKED, memprof, names, only_device, pick, run, start, stats


@pytest.mark.parametrize(("ending", "status"), [("return", 0), ("9", 137)])
def test_early_peak_survives_two_million_later_events(ending, status):
    memprof("record", TRACKED, "peak_then_work", 1_000_000, ending, status=status)
    figures = stats()
    (device,) = figures["devices"]
    assert pick(device, "peak_bytes", "allocs", "frees", "live_bytes") == (3 * GIB, 1_000_002, 1_000_001, 5 * MIB)
    assert names(device["peak_stacks"][0])[:2] == ["early_peak", "peak_then_work"]
    assert device["peak_ranges"] == ["load"]
    assert pick(figures["entries"], "kept", "dropped") == (250_000, 2_000_003 - 250_000)


@pytest.mark.parametrize(("ending", "status"), [("_exit", 3), ("abort", 134), ("11", 139), ("15", 143)])
def test_snapshot_is_there_after(ending, status, spools):
    result = memprof("record", TRACKED, "peak_then_work", 10, ending, status=status)
    assert only_device()["live_bytes"] == 5 * MIB
    assert result.stdout == ""
    assert "Peak 3.00 GiB on custom:0" in result.stderr
    assert result.stderr.endswith("Next: memprof render snap.bin -o mem.html\n")
    assert not list(spools.iterdir())


def churner_state(thread, steps):
    """Allocations, frees and live bytes of one thread of `churn_until_killed`, after so many steps."""
    rounds, rest = divmod(steps, 32)
    slots = range(rest) if rest <= 16 else range(rest - 16, 16)
    live = sum(1000 * (thread + 1) + slot + rounds % 7 for slot in slots)
    return rounds * 16 + min(rest, 16), rounds * 16 + max(rest - 16, 0), live


def kill_and_check(times):
    """Gives how many of the kills fell inside a transaction, and how many after the ring had wrapped."""
    chance = random.Random(3)
    rollbacks = wraps = 0
    for _ in range(times):
        launcher, pid = start("--max-entries", 1000, TRACKED, "churn_until_killed", "log")
        time.sleep(chance.uniform(0, 0.01))
        os.kill(pid, signal.SIGKILL)
        launcher.communicate()
        assert launcher.returncode == 137
        figures = stats()
        (device,) = figures["devices"]
        assert figures["warnings"] == []
        assert device["allocs"] - device["frees"] == device["live_blocks"]
        assert device["allocs"] + device["frees"] == figures["entries"]["kept"] + figures["entries"]["dropped"]

        # The sum over threads must be one of those that the logs allow: each thread has at most one step in doubt.
        possible = {(1, 0, 1)}
        for thread in range(3):
            steps = struct.unpack_from("<QQ", Path("log").read_bytes(), 64 * thread)
            states = [churner_state(thread, count) for count in steps]
            possible = {tuple(map(sum, zip(a, b, strict=True))) for a in possible for b in states}
        assert pick(device, "allocs", "frees", "live_bytes") in possible
        rollbacks += figures["entries"]["unfinished"]
        wraps += figures["entries"]["dropped"] > 0
    return rollbacks, wraps


def test_figures_hold_after_sigkill_at_30_random_moments():
    kill_and_check(30)


@pytest.mark.full
def test_figures_hold_after_sigkill_at_200_random_moments():
    rollbacks, wraps = kill_and_check(200)
    assert rollbacks >= 5
    assert wraps >= 50


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to memprof", "to the group"])
def test_a_signal_reaches_the_program_exactly_once(number, send):
    launcher, _ = start(TRACKED, "wait_for_signal", "handle", start_new_session=True)
    send(launcher.pid, number)
    launcher.communicate()
    assert launcher.returncode == 10 + 1
    assert only_device()["peak_bytes"] == 7 * MIB


def test_ctrl_c_at_a_terminal_ends_the_program_and_keeps_the_recording():
    pid, terminal = pty.fork()
    if pid == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execv(MEMPROF, ["memprof", "record", "sh", "-c", f"read a && [ -t 0 ] && exec {TRACKED} wait_for_signal"])
    os.write(terminal, b"typed\n")
    shown = b""
    while shown.count(b"\n") < 2:
        shown += os.read(terminal, 100)
    os.write(terminal, b"\x03")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGINT
    os.close(terminal)
    assert "signal 2" in stats()["process"]["ending"]


def test_spool_of_a_killed_memprof_opens_and_is_mentioned(spools):
    launcher, pid = start(TRACKED, "wait_for_signal", start_new_session=True)
    os.killpg(launcher.pid, signal.SIGKILL)
    launcher.communicate()
    (spool,) = spools.glob("*/*.spool")
    assert spool.stat().st_mode & 0o077 == 0
    assert pick(stats(spool)["process"], "pid") == (pid,)
    assert only_device(spool)["peak_bytes"] == 7 * MIB
    assert f"memprof stats {spool}" in memprof("record", "true").stderr


def test_forked_children_get_files_only_if_they_allocate():
    memprof("record", TRACKED, "fork_under_load")
    peaks = sorted(only_device(path)["peak_bytes"] for path in Path().iterdir())
    assert peaks[:2] == [KIB, 2 * KIB]
    assert len(peaks) == 3
    assert 100 * MIB <= peaks[2] <= 101 * MIB


def test_both_sides_of_an_exec_are_kept():
    memprof("record", TRACKED, "allocate_then_exec")
    assert sorted(only_device(path)["peak_bytes"] for path in Path().iterdir()) == [11 * MIB, 3 * GIB]


def test_one_process_behind_a_script_gets_the_name_asked_for():
    script = f"ls >/dev/null; {TRACKED} peak_then_work 1 return; exit 4"
    memprof("record", "-o", "new/folder/my run é.bin", "bash", "-c", script, status=4)
    assert os.listdir("new/folder") == ["my run é.bin"]


def test_nothing_recorded_gives_reasons_and_keeps_the_old_file():
    Path("snap.bin").write_text("earlier")
    result = memprof("record", "sh", "-c", "echo out; exit 5", status=5)
    assert result.stdout == "out\n"
    assert "nothing was recorded" in result.stderr
    assert Path("snap.bin").read_text() == "earlier"


def test_static_program_is_named_as_the_reason():
    run("cc", "-static", "-x", "c", "-", "-o", "static", input="int main(void) { return 0; }")
    assert "statically linked" in memprof("record", "./static").stderr


def test_program_that_cannot_run():
    assert "No such file" in memprof("record", "./absent", status=127).stderr
    Path("plain").write_text("")
    assert "Permission denied" in memprof("record", "./plain", status=126).stderr


@pytest.mark.parametrize(
    "flags", [["-o", "/proc/no/snap.bin"], ["--spool-dir", "/no/folder"], ["--max-entries", "-5"], ["--nope"]]
)
def test_bad_options_are_found_before_the_program_starts(flags):
    result = memprof("record", *flags, "echo", "started", status=2)
    assert result.stdout == ""
    assert flags[-1].removesuffix("/snap.bin") in result.stderr


def test_users_preload_is_kept():
    shown = memprof("record", "printenv", "LD_PRELOAD", env={"LD_PRELOAD": "libm.so.6"}).stdout
    assert shown == f"{BUILD}/libmemprof.so.0:libm.so.6\n"


def test_works_from_a_folder_with_a_space():
    Path("a b").mkdir()
    for name in ("memprof", "libmemprof.so.0"):
        shutil.copy(BUILD / name, "a b")
    result = run("a b/memprof", "record", BUILD / "programs/opencl", "kinds_of_memory")
    assert "ld.so" not in result.stderr
    assert only_device()["peak_bytes"] == 15 * MIB


def test_totals_stay_exact_when_the_spool_is_at_its_cap():
    memprof("record", "--spool-size", "1MiB", TRACKED, "distinct_stacks", 20_000, 20)
    figures = stats()
    (device,) = figures["devices"]
    assert pick(device, "peak_bytes", "live_blocks") == (20_000 * 1000, 20_000)
    unknown = device["peak_stacks"][0]
    assert unknown["frames"] == []
    assert figures["warnings"][0].startswith(f"{unknown['blocks']:,} stacks were not kept")


def test_first_and_latest_failures_outlast_the_rest():
    memprof("record", "--max-entries", 10, TRACKED, "failures")
    device = only_device()
    assert pick(device, "index", "ooms") == (1, 1500)
    assert pick(device["failures"][0], "size_bytes", "live_bytes") == (GIB, 6 * MIB)
    assert pick(device["failures"][-1], "size_bytes", "live_bytes") == (1500 * GIB, 6 * MIB + 1499 * KIB)


def test_programs_mistakes_are_counted_and_said():
    memprof("record", TRACKED, "mistakes")
    figures = stats()
    assert pick(figures["devices"][0], "peak_bytes", "live_bytes") == (100, 50)
    assert [pick(r, "name", "count", "peak_bytes") for r in figures["ranges"]] == [("never closed", 1, 50)]
    assert any("not live" in warning for warning in figures["warnings"])
    assert any("still live" in warning for warning in figures["warnings"])


def test_declared_pool_holds_its_blocks_and_frees_them_with_itself():
    memprof("record", TRACKED, "declared_pool")
    figures = stats()
    (device,) = figures["devices"]
    assert pick(device, "index", "peak_bytes", "peak_reserved_bytes") == (2, 31 * MIB, 65 * MIB)
    assert pick(device, "live_bytes", "reserved_bytes", "segments", "frees") == (MIB, MIB, 1, 2)
    assert figures["warnings"] == []

"""Never harm the program, never lose the run: awkward machines and awkward programs."""

import os
import random
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import (
    AWKWARD,
    CUDA,
    KIB,
    MEMPROF,
    MIB,
    ROOT,
    SIMULATED_TORCH,
    TRACKED,
    compile_linked,
    memprof,
    only_device,
    pick,
    run,
    start,
    stats,
)


def on_a_small_disk(size, script, **options):
    """Runs a shell script with ./disk as a file system of its own."""
    if run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("this user may not mount a file system of its own")
    Path("disk").mkdir()
    return run("unshare", "-rm", "sh", "-c", f"mount -t tmpfs -o size={size} none disk && {script}", **options)


def limited(which, size):
    return lambda: resource.setrlimit(which, (size, size))


@pytest.mark.parametrize(
    ("prepare", "flag", "cause"),
    [
        ("cat /dev/zero >disk/fill", "--spool-dir=disk", "No space left"),
        ("cat /dev/zero >disk/fill", "--output=disk/snap.bin", "No space left"),
        ("mount -o remount,ro disk", "--output=disk/snap.bin", "Read-only"),
        ("mount -o remount,ro disk", "--output=disk/new/snap.bin", "cannot make the folder"),
        ("ulimit -f 100", "--output=snap.bin", "ulimit -f"),
    ],
)
def test_no_room_is_found_before_the_program_starts(prepare, flag, cause):
    result = on_a_small_disk("2m", f"{prepare} 2>/dev/null; {MEMPROF} record {flag} echo started", status=2)
    assert (result.stdout, cause in result.stderr) == ("", True)


def test_a_spool_whose_disk_fills_up_keeps_exact_totals():
    said = on_a_small_disk("2m", f"{MEMPROF} record --spool-dir=disk {AWKWARD} hoard 200000").stderr
    assert pick(only_device(), "peak_bytes", "live_blocks") == (2_000_000, 200_000)
    assert "disk was full" in said


def test_a_limit_on_file_size_costs_detail_and_sends_no_signal():
    memprof("record", AWKWARD, "hoard", 200_000, preexec_fn=limited(resource.RLIMIT_FSIZE, 2 * MIB))
    assert only_device()["peak_bytes"] == 2_000_000


def test_a_limit_on_address_space_leaves_the_program_its_share():
    memprof("record", AWKWARD, "hoard", 1000, preexec_fn=limited(resource.RLIMIT_AS, 400 * MIB))
    assert only_device()["peak_bytes"] == 10_000


@pytest.mark.parametrize("spoil", ["cat /dev/zero >disk/fill", "mount -o remount,ro disk"])
def test_an_output_that_fails_at_the_end_keeps_the_spool_and_the_earlier_snapshot(spoil, spools):
    record = f"{MEMPROF} record -o disk/snap.bin"
    spoiled = f"{record} sh -c '{AWKWARD} hoard 5; {spoil}; exit 7'"
    script = f"{record} {AWKWARD} hoard 1 && {spoiled}; echo $?; cp disk/snap.bin .; ls -A disk"
    result = on_a_small_disk("1m", script)
    (spool,) = spools.glob("*/*.spool")
    assert (set(result.stdout.split()) - {"fill"}, f"memprof export {spool}" in result.stderr) == (
        {"7", "snap.bin"},
        True,
    )
    assert (only_device()["peak_bytes"], only_device(spool)["peak_bytes"]) == (10, 50)


def test_an_output_folder_that_goes_missing_is_made_again():
    memprof("record", "-o", "out/snap.bin", "sh", "-c", f"rmdir out && {AWKWARD} hoard 1")
    assert only_device("out/snap.bin")["peak_bytes"] == 10


def test_closed_streams_stay_closed_for_the_program_and_spoil_no_file():
    run("sh", "-c", f"exec {MEMPROF} record {AWKWARD} report_streams <&- >&- 2>&-")
    run("sh", "-c", f"exec {MEMPROF} export snap.bin -f snapshot -o copy.bin <&- >&- 2>&-")
    assert only_device("copy.bin")["peak_bytes"] == 100
    assert "cannot write the output" in run("sh", "-c", f"{MEMPROF} stats snap.bin >&-", status=2).stderr


@pytest.mark.parametrize("when", [[], ["after its first allocation"]])
def test_a_program_that_closes_every_descriptor_and_leaves_its_folder(when):
    Path("spöol dir").mkdir()
    memprof("record", "--spool-dir", "spöol dir", AWKWARD, "daemonize", 100_000, *when)
    assert (Path("own.txt").read_text(), only_device()["live_bytes"], stats()["warnings"]) == ("mine", 1_000_000, [])


def test_a_complaint_never_lands_in_the_programs_own_file():
    memprof("record", "sh", "-c", f'rmdir "$MEMPROF_RUN_FOLDER" && unset MEMPROF_MAILBOX && exec {AWKWARD} daemonize 1')
    assert Path("own.txt").read_text() == "mine"


def test_paths_with_spaces_and_accents():
    program = shutil.copytree(AWKWARD.parent, "mön dossier/bin", ignore=lambda _, names: set(names) - {"awkward"})
    memprof("record", "-o", "résultats/ä b.bin", f"{program}/awkward", "hoard", 1)
    assert only_device("résultats/ä b.bin")["peak_stacks"][0]["frames"][0]["module"].endswith("mön dossier/bin/awkward")


def test_two_recordings_aimed_at_one_name_are_both_kept():
    Path("snap.bin").write_text("from yesterday")
    jobs = [start(TRACKED, "wait_for_signal") for _ in range(4)]
    time.sleep(0.02)
    for _, pid in jobs:
        os.kill(pid, signal.SIGTERM)
    said = [launcher.communicate()[1] for launcher, _ in jobs]
    assert {stats(path)["process"]["pid"] for path in os.listdir()} == {pid for _, pid in jobs}
    assert sum("is kept" in text for text in said) == 3


def test_spools_are_private_whatever_the_umask(spools):
    launcher, _ = start(TRACKED, "wait_for_signal", umask=0)
    assert [path.stat().st_mode & 0o077 for path in spools.rglob("*")] == [0, 0]
    launcher.terminate()
    launcher.communicate()


def test_a_dump_killed_half_way_holds_up_neither_the_job_nor_the_next_dump():
    launcher, pid = start(TRACKED, "churn_until_killed", "log")
    memprof("dump", pid, "-o", "now.bin")
    chance, counts = random.Random(1), []
    for _ in range(25):
        with subprocess.Popen([MEMPROF, "dump", str(pid), "-o", "now.bin"], stderr=subprocess.DEVNULL) as dump:
            time.sleep(chance.uniform(0, 0.06))
            dump.kill()
        counts.append(only_device("now.bin")["allocs"])
    time.sleep(0.1)
    launcher.terminate()
    launcher.communicate()
    assert (sorted(counts), stats()["warnings"]) == (counts, [])
    assert only_device()["allocs"] > counts[-1]


@pytest.mark.parametrize(
    ("device", "env"), [("cpu", {}), pytest.param("cuda", CUDA.env | SIMULATED_TORCH, marks=pytest.mark.full)]
)
def test_pytorch_killed_in_mid_step(device, env):
    script = (
        f"import os, torch; weights = torch.empty(1 << 18, device='{device}'); print(os.getpid(), flush=True)\n"
        "while True: torch.empty_like(weights)"
    )
    launcher, pid = start("--max-entries=99", sys.executable, "-c", script, env=env)
    time.sleep(0.05)
    os.kill(pid, signal.SIGKILL)
    launcher.communicate()
    figures = only_device()
    assert (figures["peak_bytes"], figures["live_bytes"]) == (2 * MIB, (figures["allocs"] - figures["frees"]) * MIB)


@pytest.mark.parametrize(("rounds", "at_once", "each"), [(1, 64, 5000), (1000, 4, 2)])
def test_many_threads(rounds, at_once, each):
    memprof("record", AWKWARD, "threads", rounds, at_once, each)
    threads, figures = rounds * at_once, stats()
    assert pick(only_device(), "allocs", "live_bytes") == (threads * each, threads * KIB)
    assert (figures["ranges"][0]["count"], figures["warnings"]) == (threads, [])


def test_a_signal_handler_that_lands_in_the_recorder_is_counted_as_lost():
    memprof("record", AWKWARD, "interrupted")
    assert pick(stats()["devices"][0], "allocs", "frees") == (300_000, 300_000)
    assert "could not be recorded" in stats()["warnings"][0]


def test_exceptions_pass_through_hooked_frames():
    source = ROOT / "tests/programs/throws.cpp"
    compile_linked(source, "libc10.so", "-shared", "-fPIC", "-DAS_LIBRARY", compiler="c++")
    compile_linked(source, "app", "-L.", "-Wl,-rpath,.,--no-as-needed", "-lc10", compiler="c++")
    assert memprof("record", "./app").stdout == "1000\n"
    assert {pick(device, "kind", "allocs", "frees") for device in stats()["devices"]} == {
        ("custom", 1000, 1000),
        ("cpu", 1000, 0),
    }


def test_a_million_live_blocks():
    memprof("record", AWKWARD, "hoard", 1_000_000)
    assert (pick(only_device(), "peak_bytes", "live_blocks"), stats()["warnings"]) == ((10_000_000, 1_000_000), [])
    memprof("render", "snap.bin")


@pytest.mark.full
def test_a_million_distinct_stacks():
    memprof("record", "--spool-size=1GiB", TRACKED, "distinct_stacks", 1_000_000, 20)
    memprof("export", "snap.bin", "--format=folded", "-o", "peak.txt")
    assert int(run("sh", "-c", "sort -u peak.txt | grep -c ' 1000$'").stdout) == 1_000_000
    assert "warning" not in memprof("render", "snap.bin").stderr


@pytest.mark.full
def test_a_hundred_million_events_take_no_more_memory_than_ten_million():
    resident_kib = [int(line) for line in memprof("record", AWKWARD, "marathon").stdout.split()]
    assert resident_kib[-1] - resident_kib[0] < 256
    assert pick(only_device(), "allocs", "frees", "peak_bytes") == (50_000_000, 50_000_000, 5_000_000)


def test_a_program_deleted_before_sealing_gives_offsets_and_says_so():
    shutil.copy(AWKWARD, "app")
    said = memprof("record", "sh", "-c", "./app hoard 3 && rm app").stderr
    assert "is no longer there" in said
    assert re.fullmatch(r"app\+0x[0-9a-f]+", only_device()["peak_sites"][0]["site"])


def test_a_setuid_program_runs_as_usual_after_a_warning():
    Path(shutil.copy("/bin/echo", "app")).chmod(0o4755)
    result = memprof("record", "./app", "ran")
    assert (result.stdout, result.stderr.startswith("memprof: warning: ./app is setuid")) == ("ran\n", True)

"""The library with no launcher."""

import os
import re
import shutil

from harness import BUILD, GIB, MIB, ROOT, memprof, names, only_device, pick, run, stats
from snapfile import Snapshot

LIBRARY = BUILD / "programs" / "library"


def test_region_figures_need_no_file(spools):
    run(LIBRARY, "region")
    assert os.listdir() == os.listdir(spools) == []


def test_region_knows_what_was_there_before_it():
    run(LIBRARY, "region", "out/snap.bin")
    assert os.listdir("out") == ["snap.bin"]
    figures = stats("out/snap.bin")
    (device,) = figures["devices"]
    assert pick(device, "peak_bytes", "live_bytes") == (45 * MIB, 5 * MIB)
    assert [(stack["bytes"], names(stack)[:1]) for stack in device["peak_stacks"]] == [
        (30 * MIB, ["in_region"]),
        (10 * MIB, []),
        (5 * MIB, ["in_region"]),
    ]
    assert [pick(r, "name", "peak_bytes") for r in figures["ranges"]] == [("inside", 45 * MIB)]
    assert (figures["entries"]["kept"], figures["warnings"]) == (3, [])


def test_timeline_stays_true_across_a_pause():
    run(LIBRARY, "two_regions", "snap.bin")
    figures = stats()
    assert (pick(figures["entries"], "kept", "dropped"), figures["warnings"]) == ((4, 1), [])
    alloc, free = 0, 1
    assert [event["kind"] for event in Snapshot().events()] == [alloc, free, free, alloc, alloc, free]


def test_reset_peak_forgets_the_warm_up():
    run(LIBRARY, "reset_after_warm_up", "snap.bin")
    assert only_device()["peak_bytes"] == 35 * MIB < GIB
    assert "reset its peak" in memprof("stats", "snap.bin").stdout


def test_errors_are_codes_and_errno_and_sigchld_are_left_alone():
    assert pick(vars(run(LIBRARY, "manners", "snap.bin")), "stdout", "stderr") == ("", "")
    assert only_device()["peak_bytes"] == 35 * MIB


def test_library_works_under_the_launcher_too():
    memprof("record", LIBRARY, "reset_after_warm_up", "own.bin")
    assert only_device("own.bin")["peak_bytes"] == only_device()["peak_bytes"] == 35 * MIB


def test_crash_in_a_region_leaves_a_spool_that_opens(spools):
    run(LIBRARY, "crash", status=-6)
    (spool,) = spools.glob("*/*.spool")
    assert names(only_device(spool)["peak_stacks"][0])[0] == "in_region"


def test_snapshot_that_cannot_be_sealed_still_opens():
    shutil.copy(BUILD / "libmemprof.so.0", ".")
    run(LIBRARY, "unsealed", "snap.bin", env={"LD_LIBRARY_PATH": "."})
    assert only_device()["peak_bytes"] == 35 * MIB


def test_library_needs_only_libc_and_exports_only_its_api_and_hooks():
    library = BUILD / "libmemprof.so"
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", library).stdout)
    assert [name for name in needed if not name.startswith(("libc.so", "ld-linux", "libdl.", "libpthread."))] == []
    symbols = run("nm", "-Dj", "--defined-only", library).stdout.split()
    exported = {name.partition("@@MEMPROF_")[0] for name in symbols if not name.startswith("MEMPROF_")}
    declared = set(re.findall(r"\b(memprof_\w+)\(", (ROOT / "include/memprof.h").read_text()))
    assert {
        name
        for name in exported
        if not re.match(
            r"cl[A-Z]|dlclose$|_exit$|memprof_private_attach$|cupti|InitializeInjection|(_Z24)?hip|_ZN(3c10|4c10d|2at|5torch)|roctx|rocprofiler_configure",
            name,
        )
    } == declared

"""What the recorder costs the program."""

import subprocess
import time
from functools import partial
from pathlib import Path
from statistics import median

from measure import BUILD, MEMPROF, MIB, in_turn, printed, report_limit, report_ratio, run

PROGRAM = BUILD / "bench" / "recorder"


def cost() -> None:
    for threads in (1, 2):
        load = (threads, 1_000_000, 300, 0)
        plain, ours, theirs = (
            [result[0] for result in results]
            for results in in_turn(
                9,
                partial(printed, PROGRAM, "malloc", *load),
                partial(printed, MEMPROF, "record", PROGRAM, "memprof", *load),
                partial(printed, "heaptrack", "-o", "heaptrack", PROGRAM, "malloc", *load),
            )
        )
        base = median(plain)
        work = f"an allocation and its free, 300 stacks of 32 frames, {threads} thread{'s' * (threads > 1)}"
        report_ratio(work, "ns", [ns - base for ns in ours], "heaptrack", [ns - base for ns in theirs], 0.25)


def memory() -> None:
    plain = printed(PROGRAM, "malloc", 1, 1000, 1, 0)[1]
    for pairs in (1_000_000, 10_000_000):
        # An allocation and a free at each of 10,000 places make 20,000 stacks.
        recorded = printed(MEMPROF, "record", PROGRAM, "memprof", 1, pairs, 10_000, 100_000)[1]
        work = f"the recorder's memory: 100,000 live blocks, 20,000 stacks, {2 * pairs:,} events"
        report_limit(work, "MiB", [(recorded - plain) / MIB], 64)


def backends() -> None:
    """Beside the same program with the back end off, reporting the same allocations to the recorder itself."""
    simulated = {"LD_LIBRARY_PATH": str(BUILD / "sim"), "SIM_TRACE_CALLS": "0"}
    for name, kind, memprof, env in (
        ("CUDA", "cuda", MEMPROF, simulated),
        ("HIP, interposed", "hip", MEMPROF, simulated),
        (
            "HIP, with ROCprofiler-SDK",
            "hip",
            BUILD / "rocm7/memprof",
            simulated | {"LD_LIBRARY_PATH": f"{BUILD}/sim/sdk:{BUILD}/sim"},
        ),
    ):
        load = (BUILD / f"gpu/vendor-{kind}", "timed", 500_000)
        hooked, direct = in_turn(
            15,
            partial(printed, memprof, "record", *load, env=env),
            partial(printed, memprof, "record", "--backends", "none", *load, "tracked", env=env),
        )
        work, peer = f"an event through the back end: simulated {name}", "reported by the program"
        report_ratio(work, "ns", [each[0] for each in hooked], peer, [each[0] for each in direct], 1.5)


def pause() -> None:
    """The job does nothing but allocate, which is the worst case."""
    Path("spools").mkdir()
    command = [MEMPROF, "record", "--spool-dir=spools", PROGRAM, "memprof", 1, 10**12, 10_000, 100_000]
    with subprocess.Popen([str(word) for word in command], stderr=subprocess.DEVNULL) as job:
        time.sleep(3)
        (spool,) = Path("spools").glob("*/*.spool")
        ours, whole = map(list, zip(*(printed(BUILD / "bench/pause", spool) for _ in range(21)), strict=True))
        job.terminate()
    report_ratio("the pause of a busy job during `dump`", "ms", ours, "copying the whole spool", whole, 0.1)


def ranges() -> None:
    Path("empty.c").write_text("void memprof_range_push(const char *name) {} void memprof_range_pop(void) {}")
    run("cc", "-O2", "-shared", "-fPIC", "empty.c", "-o", "empty.so")
    pairs = partial(printed, BUILD / "bench/ranges")
    ours, floor = (
        [each[0] for each in side] for side in in_turn(9, pairs, partial(pairs, env={"LD_PRELOAD": "./empty.so"}))
    )
    report_ratio("a range pushed and popped with no recording", "ns", ours, "two empty library calls", floor, 1.5)

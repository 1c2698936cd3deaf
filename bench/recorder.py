"""What the recorder costs the program."""

from functools import partial

from measure import BUILD, MEMPROF, MIB, in_turn, printed, report_limit, report_ratio

PROGRAM = BUILD / "bench" / "recorder"


def cost() -> None:
    for threads, most in ((1, 0.5), (2, 0.8)):
        load = (threads, 1_000_000, 300, 0)
        plain, ours, theirs = (
            [result[0] for result in results]
            for results in in_turn(
                5,
                partial(printed, PROGRAM, "malloc", *load),
                partial(printed, MEMPROF, "record", PROGRAM, "memprof", *load),
                partial(printed, "heaptrack", "-o", "heaptrack", PROGRAM, "malloc", *load),
            )
        )
        base = min(plain)
        work = f"an allocation and its free, 300 stacks of 32 frames, {threads} thread{'s' * (threads > 1)}"
        report_ratio(work, "ns", [ns - base for ns in ours], "heaptrack", [ns - base for ns in theirs], most)


def memory() -> None:
    plain = printed(PROGRAM, "malloc", 1, 1000, 1, 0)[1]
    for pairs in (1_000_000, 10_000_000):
        # An allocation and a free at each of 10,000 places make 20,000 stacks.
        recorded = printed(MEMPROF, "record", PROGRAM, "memprof", 1, pairs, 10_000, 100_000)[1]
        work = f"the recorder's memory: 100,000 live blocks, 20,000 stacks, {2 * pairs:,} events"
        report_limit(work, "MiB", [(recorded - plain) / MIB], 64)


def backends() -> None:
    """Beyond the same program with the back end off, reporting the same allocations to the recorder itself."""
    simulated = {"LD_LIBRARY_PATH": str(BUILD / "sim"), "SIM_TRACE_CALLS": "0"}
    for name, kind, memprof, env in (
        ("CUDA", "cuda", MEMPROF, simulated),
        ("HIP, interposed", "hip", MEMPROF, simulated),
        ("HIP, with ROCprofiler-SDK", "hip", BUILD / "rocm7/memprof", simulated | {"SIM_ROCPROFILER": "1"}),
    ):
        load = (BUILD / f"gpu/vendor-{kind}", "timed", 500_000)
        hooked, direct = in_turn(
            5,
            partial(printed, memprof, "record", *load, env=env),
            partial(printed, memprof, "record", "--backends", "none", *load, "tracked", env=env),
        )
        added = [a[0] - b[0] for a, b in zip(hooked, direct, strict=True)]
        report_limit(f"what the back end adds to an event: simulated {name}", "ns", added, 300)

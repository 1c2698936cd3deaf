"""How the commands scale, with entries and with ranks."""

import os
import sys
from functools import partial
from pathlib import Path
from statistics import median

from measure import MEMPROF, in_turn, report_limit, report_ratio, report_row, run
from readers import LOAD_PICKLE, SHARED, grown_pickle

SIZES = 250_000, 2_500_000, 5_000_000
MOST_PER_ENTRY, MOST_MIB = 1.3, 1024
COMMANDS = [
    "stats {}",
    *(f"render {{}} -o out.{kind}" for kind in ("html", "svg")),
    "diff {} {}",
    "check {} --max-leaked 1T",
    "whatif {} --allocator expandable_segments:True",
    *(f"export {{}} --format {kind} -o out" for kind in ("snapshot", "pickle", "chrome", "sqlite", "csv", "folded")),
]


def scaling() -> None:
    """The ratio is the worse of the two."""
    for command in COMMANDS:
        lines = [command.replace("{}", str(grown_pickle(size))).split() for size in SIZES]
        runs = in_turn(3, *(partial(run, MEMPROF, *line) for line in lines))
        few, *many = (
            median(each.seconds for each in group) / size * 1e9 for size, group in zip(SIZES, runs, strict=True)
        )
        ratio, mib = max(many) / few, max(each.mib for each in runs[-1])
        report_row(
            f"`{command.replace(' {}', '').removesuffix(' -o out')}` on pickles of 2.5 and 5 million, for each entry",
            f"{many[0]:,.0f} and {many[1]:,.0f} ns; {mib:,.0f} MiB",
            f"at 250,000: {few:,.0f} ns",
            f"{ratio:.2f}",
            f"{MOST_PER_ENTRY}, and 1 GiB",
            ratio <= MOST_PER_ENTRY and mib < MOST_MIB,
        )


def folder_of(count: int, one: Path) -> Path:
    folder = Path(f"{count}-of-{one.name}")
    folder.mkdir()
    for rank in range(count):
        (folder / f"{rank}{one.suffix}").symlink_to(one.resolve())
    return folder


def ranks() -> None:
    two_cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    stats = partial(run, "taskset", "-c", two_cores, MEMPROF, "stats")
    small = SHARED / "corpus/snapshots/train-step.pickle"
    every, single = (stats(path).mib for path in (folder_of(256, small), small))
    report_ratio("`stats` on 256 files, on two cores: memory", "MiB", [every], "on one", [single], 3)

    one = Path("rank.bin")
    run(MEMPROF, "export", grown_pickle(250_000), "--format", "snapshot", "-o", one)
    # One rank is timed eight times in each round, since it is so much shorter.
    folder = folder_of(64, one)
    together, rounds = in_turn(5, lambda: [stats(folder)], lambda: [stats(one) for _ in range(8)])
    all_ranks = [each for (each,) in together]
    in_a_row = [64 * median(each.seconds for each in alone) for alone in rounds]
    work = "`stats` on 64 ranks of 250,000 entries, on two cores"
    report_ratio(work, "s", [each.seconds for each in all_ranks], "64 times one rank", in_a_row, 0.6)
    report_ratio("the same: memory", "MiB", [each.mib for each in all_ranks], "one rank", [rounds[0][0].mib], 3)


def fit() -> None:
    """Two runs of 250,000 entries each: a real GPU's forward pass at two context lengths, repeated."""
    for length in 128, 256:
        source = SHARED / f"corpus/snapshots/forward-ctx{length}.pickle"
        run(sys.executable, SHARED / "tools/grow_snapshot.py", source, 250_000, f"ctx{length}.pickle")
    ours, theirs = in_turn(
        5,
        partial(run, MEMPROF, "fit", "128=ctx128.pickle", "256=ctx256.pickle", "--at=512", "--capacity=80GiB"),
        partial(run, sys.executable, "-c", LOAD_PICKLE, "ctx256.pickle"),
    )
    seconds = [each.seconds for each in ours]
    report_limit("`fit` on two pickles of 250,000 entries", "s", seconds, 2)
    report_ratio(
        "`fit` on those, beside its peer", "s", seconds, "`pickle.load` of one", [each.seconds for each in theirs], 1
    )

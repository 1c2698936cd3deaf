"""How the answers scale, with entries and with ranks."""

from functools import partial
from pathlib import Path

from measure import MEMPROF, in_turn, report_ratio, run
from readers import SHARED, grown_pickle

FEW, MANY = 250_000, 2_500_000
# The most that n log n allows, with the margin of the other commands.
MOST_PER_ENTRY = 1.3


def scaling() -> None:
    for entries in FEW, MANY:
        run(MEMPROF, "export", grown_pickle(entries), "--format", "snapshot", "-o", f"{entries}.bin")
    for command in "stats {}", "diff {} {}", "check {} --max-leaked 1T", "whatif {} --set expandable_segments:True":
        runs = in_turn(3, *(partial(run, MEMPROF, *command.replace("{}", f"{n}.bin").split()) for n in (MANY, FEW)))
        many, few = ([each.seconds / n * 1e9 for each in group] for n, group in zip((MANY, FEW), runs, strict=True))
        work = f"`{command.split()[0]}` on a snapshot of 2.5 million entries, for each"
        report_ratio(work, "ns", many, "at 250,000", few, MOST_PER_ENTRY)
    Path("ranks").mkdir()
    one = SHARED / "corpus/snapshots/train-step.pickle"
    for rank in range(256):
        Path(f"ranks/{rank}.pickle").symlink_to(one)
    # A child of this process would start with this process's own peak.
    measured = (run("time", "-f", "%M", MEMPROF, "stats", path).output for path in ("ranks", one))
    every, single = (int(output.split()[-1]) / 1024 for output in measured)
    report_ratio("`stats` on 256 files: memory", "MiB", [every], "on one", [single], 3)

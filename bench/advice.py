"""How long `advise` takes on a full ring."""

import json
import sys
from functools import partial

from measure import MEMPROF, ROOT, in_turn, report_limit, run

MOST_SECONDS = 2
ON_ONE_THREAD = {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
# A transformer on the CPU, for enough steps to fill the ring. Nearly every remedy applies to it.
JOB = [ROOT / "tests/kit/jobs/remedies.py", "decoder", "device=cpu", "width=32", "length=32", "depth=12", "steps=130"]


def remedies() -> None:
    """Nothing fits in the second capacity, so every set is tried."""
    recorded = run(MEMPROF, "record", "-o", "advised.bin", sys.executable, *JOB, env=ON_ONE_THREAD)
    if not json.loads(run(MEMPROF, "stats", "--json", "advised.bin").output)["entries"]["dropped"]:
        raise SystemExit(f"the job did not fill the ring:\n{recorded.output}")
    lines: list[list[str]] = [[], ["--capacity=4MiB"], ["--capacity=1KiB"]]
    runs = in_turn(5, *(partial(run, MEMPROF, "advise", "advised.bin", *flags) for flags in lines))
    names = "", " `--capacity`, where a set fits,", " `--capacity`, where none does,"
    for name, group in zip(names, runs, strict=True):
        report_limit(
            f"`advise`{name} on a recording of 250,000 entries", "s", [each.seconds for each in group], MOST_SECONDS
        )

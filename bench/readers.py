"""Reading PyTorch's snapshots and Kineto's traces."""

import gzip
import json
import sys
from functools import partial
from pathlib import Path

from measure import MEMPROF, ROOT, Run, in_turn, report_ratio, run

SHARED = ROOT.parent / "shared"
LOAD_PICKLE = "import pickle, sys; data = pickle.load(open(sys.argv[1], 'rb'))"


def grown_pickle(entries: int) -> Path:
    path = Path(f"{entries}.pickle")
    if not path.exists():
        run(
            sys.executable,
            SHARED / "tools/grow_snapshot.py",
            SHARED / "corpus/snapshots/train-step.pickle",
            entries,
            path,
        )
    return path


def grown_trace(megabytes: int) -> Path:
    """h100-bert's events again and again, later each time, laid out as Kineto writes them."""
    events = json.loads(gzip.decompress((SHARED / "corpus/traces/h100-bert.json.gz").read_bytes()))["traceEvents"]
    path = Path("trace.json")
    with path.open("w") as out:
        out.write('{"traceEvents": [\n')
        shift = 0
        while out.tell() < megabytes * 1e6:
            out.writelines(f"  {json.dumps(event | {'ts': round(event['ts'] + shift, 3)})},\n" for event in events)
            shift += 6000
        out.write("{}]}\n")
    return path


def compare(work: str, ours: list[Run], peer: str, theirs: list[Run], time: float, memory: float) -> None:
    report_ratio(f"{work}: time", "s", [r.seconds for r in ours], peer, [r.seconds for r in theirs], time)
    report_ratio(f"{work}: memory", "MiB", [r.mib for r in ours], peer, [r.mib for r in theirs], memory)


def snapshot() -> None:
    path = grown_pickle(250_000)
    ours, theirs = in_turn(
        5, partial(run, MEMPROF, "stats", path), partial(run, sys.executable, "-c", LOAD_PICKLE, path)
    )
    compare("`stats` on a pickle of 250,000 entries", ours, "`pickle.load`", theirs, 0.25, 0.5)
    run(MEMPROF, "export", path, "--format", "snapshot", "-o", "snap.bin")
    sizes = [[file.stat().st_size / 1e6] for file in (Path("snap.bin"), path)]
    report_ratio("the same history as `snap.bin`", "MB", sizes[0], "the pickle", sizes[1], 0.04)


def trace() -> None:
    path = grown_trace(500)
    load = "import json, sys; json.loads(open(sys.argv[1]).read())"
    ours, theirs = in_turn(3, partial(run, MEMPROF, "stats", path), partial(run, sys.executable, "-c", load, path))
    compare("`stats` on a trace of 500 MB", ours, "`json.loads`", theirs, 0.33, 0.15)
    path.unlink()

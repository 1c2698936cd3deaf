"""Reading PyTorch's snapshots and Kineto's traces."""

import gzip
import json
import sys
from functools import partial
from pathlib import Path

from measure import BUILD, MEMPROF, ROOT, Run, in_turn, report_ratio, run

SHARED = ROOT.parent / "shared"
LOAD_PICKLE = "import pickle, sys; data = pickle.load(open(sys.argv[1], 'rb'))"

REAL_JOB = sys.executable, ROOT / "bench/jobs/varying.py"
SIMULATED = {
    "LD_LIBRARY_PATH": f"{BUILD}/sim",
    "LD_PRELOAD": " ".join(f"{BUILD}/sim/{name}" for name in ("libsimcudart.so", "libsimblas.so", "libcupti.so.13")),
    "DISABLE_ADDMM_CUDA_LT": "1",
    "USE_HUB_KERNELS": "NO",
}


def entries_of(path: Path) -> dict[str, int]:
    entries: dict[str, int] = json.loads(run(MEMPROF, "stats", "--json", path).output)["entries"]
    return entries


def real_pickle() -> Path:
    """PyTorch's own history of a job with varying shapes."""
    path = Path("real.pickle")
    if not path.exists():
        run(*REAL_JOB, path, env=SIMULATED)
        # A few entries are no events, such as the one that marks the snapshot itself.
        if entries_of(path)["kept"] < 249_000:
            raise SystemExit("the job did not fill PyTorch's ring")
    return path


def real_recording() -> Path:
    """Ours of the same job, with its kernels and its tensors' facts."""
    path = Path("real.bin")
    if not path.exists():
        run(MEMPROF, "record", "-o", path, *REAL_JOB, env=SIMULATED)
        if not entries_of(path)["dropped"]:
            raise SystemExit("the job did not fill our ring")
    return path


def megabytes(path: Path | str) -> list[float]:
    return [Path(path).stat().st_size / 1e6]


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


def grown_trace(size_mb: int) -> Path:
    """h100-bert's events again and again, later each time, laid out as Kineto writes them."""
    events = json.loads(gzip.decompress((SHARED / "corpus/traces/h100-bert.json.gz").read_bytes()))["traceEvents"]
    path = Path("trace.json")
    with path.open("w") as out:
        out.write('{"traceEvents": [\n')
        shift = 0
        while out.tell() < size_mb * 1e6:
            out.writelines(f"  {json.dumps(event | {'ts': round(event['ts'] + shift, 3)})},\n" for event in events)
            shift += 6000
        out.write("{}]}\n")
    return path


def compare(work: str, ours: list[Run], peer: str, theirs: list[Run], time: float, memory: float) -> None:
    report_ratio(f"{work}: time", "s", [r.seconds for r in ours], peer, [r.seconds for r in theirs], time)
    report_ratio(f"{work}: memory", "MiB", [r.mib for r in ours], peer, [r.mib for r in theirs], memory)


def pickles() -> dict[str, Path]:
    return {
        "a real job's pickle of 250,000 entries": real_pickle(),
        "a pickle of 250,000 entries that repeat": grown_pickle(250_000),
    }


def snapshot() -> None:
    for name, path in pickles().items():
        ours, theirs = in_turn(
            9, partial(run, MEMPROF, "stats", path), partial(run, sys.executable, "-c", LOAD_PICKLE, path)
        )
        compare(f"`stats` on {name}", ours, "`pickle.load`", theirs, 0.1, 0.5)


def sizes() -> None:
    theirs = megabytes(real_pickle())
    run(MEMPROF, "export", real_pickle(), "--format", "snapshot", "-o", "snap.bin")
    report_ratio("the real job's history as `snap.bin`", "MB", megabytes("snap.bin"), "the pickle", theirs, 0.04)
    work = "our recording of that job, with kernels and tensors' facts"
    report_ratio(work, "MB", megabytes(real_recording()), "the pickle", theirs, None)


def trace() -> None:
    path = grown_trace(500)
    load = "import json, sys; json.loads(open(sys.argv[1]).read())"
    ours, theirs = in_turn(3, partial(run, MEMPROF, "stats", path), partial(run, sys.executable, "-c", load, path))
    compare("`stats` on a trace of 500 MB", ours, "`json.loads`", theirs, 0.33, 0.15)
    path.unlink()

"""Runs ours and its peer in turn, and reports their ratio."""

import os
import resource
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
MEMPROF = BUILD / "memprof"
MIB = 1 << 20
T = TypeVar("T")


@dataclass
class Run:
    seconds: float
    cpu_seconds: float
    mib: float
    output: str


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(*words: object, env: dict[str, str] | None = None) -> Run:
    """Under GNU time, since the peak memory of a child of this process would start from this process's own."""
    start, cpu_start = time.perf_counter(), cpu_seconds_of_children()
    result = subprocess.run(
        ["time", "-f", "\n%M", *map(str, words)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | (env or {}),
        check=False,
    )
    seconds = time.perf_counter() - start
    if result.returncode:
        raise SystemExit(f"{words} failed:\n{result.stdout[-2000:]}")
    output, kib = result.stdout.rsplit(maxsplit=1) if len(result.stdout.split()) > 1 else ("", result.stdout)
    return Run(seconds, cpu_seconds_of_children() - cpu_start, int(kib) / 1024, output)


def printed(*words: object, env: dict[str, str] | None = None) -> list[float]:
    """The numbers on the line of the program's output that starts with `result`."""
    (line,) = (line for line in run(*words, env=env).output.splitlines() if line.startswith("result "))
    return [float(word) for word in line.split()[1:]]


def in_turn(rounds: int, *measures: Callable[[], T]) -> list[list[T]]:
    """Interleaved, so that a drift in the machine's speed falls on all alike."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [list(column) for column in zip(*results, strict=True)]


def decimals_for(value: float) -> int:
    """So that three digits show."""
    for least, decimals in (100, 0), (10, 1), (1, 2):
        if value >= least:
            return decimals
    return 3


def spread(values: list[float], unit: str) -> str:
    middle = statistics.median(values)
    digits = decimals_for(middle)
    span = f" ({min(values):,.{digits}f} to {max(values):,.{digits}f})" if len(values) > 1 else ""
    return f"{middle:,.{digits}f} {unit}{span}"


def report_row(work: str, ours: str, peer: str, ratio: str, most: str | None, met: bool) -> None:
    target = f"at most {most}: {'met' if met else 'MISSED'}" if most else "none"
    print(f"| {work} | {ours} | {peer} | {ratio} | {target} |", flush=True)


def report_ratio(work: str, unit: str, ours: list[float], peer: str, theirs: list[float], most: float | None) -> None:
    ratio = statistics.median(ours) / statistics.median(theirs)
    report_row(
        work,
        spread(ours, unit),
        f"{peer}: {spread(theirs, unit)}",
        f"{ratio:.{2 if ratio > 0.095 else 3}f}",
        None if most is None else f"{most:g}",
        most is None or ratio <= most,
    )


def report_limit(work: str, unit: str, ours: list[float], most: float) -> None:
    report_row(work, spread(ours, unit), "", "", f"{most:g} {unit}", statistics.median(ours) <= most)

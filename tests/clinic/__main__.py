"""Records the clinic's jobs, judges what memprof says of them, and prints the table."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import scores
from .cases import CASES
from .judging import Judge
from .recording import record


def parse_options():
    parser = argparse.ArgumentParser(prog="clinic", description=__doc__)
    parser.add_argument("names", nargs="*", help="only these jobs")
    parser.add_argument("--build", type=Path, default=Path("build"), help="where memprof and the C jobs are")
    parser.add_argument("--folder", type=Path, default=Path("build/clinic"), help="where the recordings are kept")
    parser.add_argument("--judge-only", action="store_true", help="use the recordings that are there")
    parser.add_argument("--workers", type=int, default=min(8, len(os.sched_getaffinity(0))))
    parser.add_argument("--verbose", action="store_true", help="also list declined questions and asides")
    options = parser.parse_args()
    unknown = set(options.names) - {case.name for case in CASES}
    if unknown:
        parser.error(f"there is no job called {', '.join(sorted(unknown))}")
    return options


def main():
    options = parse_options()
    build, folder = options.build.resolve(), options.folder.resolve()
    cases = [case for case in CASES if case.name in options.names or not options.names]
    if not options.judge_only:
        print(f"Recording {len(cases)} of the clinic's jobs and their twins in {options.folder}", file=sys.stderr)
        record(cases, folder, build, options.workers)
    judge = Judge(build / "memprof")
    with ThreadPoolExecutor(options.workers) as pool:
        verdicts = list(pool.map(lambda case: (case, judge.judge(case, folder)), cases))
    scores.print_table(verdicts)
    scores.print_complaints(verdicts, options.verbose)
    scores.print_totals(verdicts)
    if scores.is_good_enough(verdicts):
        return 0
    print(f"\nFailed: it takes no false alarm, no false pass, and {scores.LEAST_SHARE_FOUND:.0%} of causes first.")
    return 1


sys.exit(main())

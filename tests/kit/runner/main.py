"""The command line."""

import argparse
import os
import resource
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from cases import CASES

from runner import command, schedule
from runner.case import choose, matches
from runner.node import KIT, Node
from runner.results import Results

# After the last case's limit come its examination and the archive.
WIND_DOWN_S = 40


def parse(arguments):
    parser = argparse.ArgumentParser(
        prog="run",
        description="Tests memprof on this machine's GPU, with no network and nothing to install. Writes report.json, "
        "log.txt and recordings.zip to OUT, and exits with 0 only if a GPU was used and every case that could run "
        "passed.",
    )
    parser.add_argument("out", metavar="OUT", type=Path, nargs="?", help="the folder for the results")
    parser.add_argument("names", metavar="CASE", nargs="*", help="only these: a name, its first parts, or a pattern")
    parser.add_argument("--simulated", action="store_true", help="rehearse on simulated runtimes; no GPU is used")
    parser.add_argument("--list", action="store_true", help="print the cases in their order, and run none")
    parser.add_argument(
        "--minutes", type=float, default=8, help="the whole run's limit, 40 s of it for ending (default: 8)"
    )
    options = parser.parse_intermixed_args(arguments)
    if options.list and options.out:
        options.names.append(str(options.out))
    if not options.out and not options.list:
        parser.error("name a folder for the results")
    if not 1 <= options.minutes <= 24 * 60:
        parser.error("--minutes takes a number from 1 to 1440")
    for pattern in options.names:
        if not any(matches(case.name, pattern) for case in CASES):
            parser.error(f"no case is named {pattern}; --list shows them")
    return options


def conclude(results, node):
    counts = results.counts()
    if node.is_simulated:
        print("This was a rehearsal on simulated runtimes. No GPU was used.")
    elif not node.runtimes:
        print("No GPU was used, so nothing was tested: " + "; ".join(node.absences.values()))
    if not results.is_complete():
        print("The run ended before some cases did. Run those by name, or raise --minutes.")
    print(f"See {results.folder / 'report.json'} and log.txt.")
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    is_convincing = node.is_simulated or (counts["passed"] > 0 and results.is_complete())
    return 0 if is_convincing and not counts["failed"] else 1


def run_in(work, cases, options, started):
    node = Node(options.simulated, work)
    facts = {"memprof": (KIT / "VERSION").read_text().strip(), "is_simulated": node.is_simulated}
    results = Results(options.out, cases, {**facts, "node": node.description()})
    results.add_to_log("this machine", node.log)
    was_interrupted = False
    try:
        schedule.run_all(cases, node, results, work / "cases", started + options.minutes * 60 - WIND_DOWN_S)
    except KeyboardInterrupt:
        was_interrupted = True
    # Held from here on, so that cases that are ended now are not reported as crashes.
    results.lock.acquire()
    command.end_all()
    for name, log in list(results.running.items()):
        results.add_to_log(f"unfinished {name}", log)
    results.write_archive(work / "cases")
    results.facts["seconds"] = round(time.monotonic() - started, 1)
    results.write_report()
    status = conclude(results, node)
    return 130 if was_interrupted else status


def main(arguments=None):
    started, options = time.monotonic(), parse(arguments)
    cases = choose(CASES, options.names)
    if options.list:
        print("\n".join(case.name for case in cases))
        return 0
    try:
        options.out.mkdir(parents=True, exist_ok=True)
        (options.out / "log.txt").touch()
    except OSError as error:
        print(f"run: cannot write to {options.out}: {error.strerror}", file=sys.stderr)
        return 2
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.environ["SNAPFILE_ZSTD"] = str(next(KIT.glob("memprof/lib/memprof/libzstd*")))
    work = Path(tempfile.mkdtemp(prefix="gpu-kit-"))
    try:
        return run_in(work, cases, options, started)
    finally:
        command.end_all()
        shutil.rmtree(work, ignore_errors=True)

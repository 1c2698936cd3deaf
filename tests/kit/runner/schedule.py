"""Runs cases in their order, several at a time, within one time limit for them all."""

import threading
import time
import traceback

from runner.results import UNFINISHED
from runner.trial import Skip, Stop, Trial

# A case that would get less than this is not started.
LEAST_USEFUL_S = 10
# For examining a case that hangs at the very end.
GRACE_S = 20


def try_case(case, trial):
    """Gives the case's entry in the report."""
    started = time.monotonic()
    entry = {"name": case.name, "status": "passed"}
    try:
        case.check(trial, **case.options)
    except Skip as skip:
        entry.update(status="skipped", reason=str(skip))
    except Stop:
        pass
    except Exception as error:
        trial.log.append(traceback.format_exc())
        trial.problems.append(("unclear", f"the case's own checks stopped at {error!r}"))
    if trial.problems:
        # The unrecorded run comes first. If it failed, what follows proves nothing against memprof.
        fault, reason = trial.problems[0]
        entry.update(status="failed", fault=fault, reason=reason, problems=[text for _, text in trial.problems[:20]])
    return {**entry, "seconds": round(time.monotonic() - started, 2), "figures": trial.figures}


def run_all(cases, node, results, work, deadline):
    threads, slots = [], threading.Semaphore(node.workers())

    def run_one(case, limit_s):
        try:
            trial = Trial(node.runtimes[case.runtime], work / case.name, limit_s)
            results.running[case.name] = trial.log
            entry = try_case(case, trial)
            if trial.ran_out_of_time and limit_s < case.limit_s:
                entry = {"name": case.name, **UNFINISHED, "figures": trial.figures}
            results.add(entry, trial.log)
        finally:
            slots.release()

    def time_left():
        return deadline - time.monotonic()

    def wait_for_all():
        for thread in threads:
            thread.join(max(time_left() + GRACE_S, 0))

    runnable = []
    for case in cases:
        obstacle = node.obstacle(case)
        if obstacle:
            results.add({"name": case.name, "status": "skipped", "reason": obstacle})
        else:
            runnable.append(case)
    for case in runnable:
        # A rehearsal's processes each have a simulated GPU of their own.
        is_alone = case.is_alone and not node.is_simulated
        if is_alone:
            wait_for_all()
        if not slots.acquire(timeout=max(time_left(), 0)) or time_left() < LEAST_USEFUL_S:
            break
        threads.append(threading.Thread(target=run_one, args=(case, min(case.limit_s, time_left())), daemon=True))
        threads[-1].start()
        if is_alone:
            wait_for_all()
    wait_for_all()

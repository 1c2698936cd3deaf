"""Holds what memprof says of a file to the truth about its run."""

import json
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from .cases import ADVICE_FOLLOWED, CONTEXT_BYTES, MIB
from .recording import Run, runs_of
from .truth import flaw_of, truth_of

# The failures that the job brings on itself, and would meet again on a device of that size.
OWN_FAILURES = {"too_large", "growth", "absurd_request", "larger_input", "private_pool", "fragmentation"}
# Unused cache is the cause of these, so a finding about it would say the same thing twice.
FAILURES_OF_THE_CACHE = {"private_pool", "fragmentation"}


@dataclass
class Result:
    """Of one file. Each list holds sentences."""

    path: Path
    false_alarms: list[str] = field(default_factory=list)
    false_passes: list[str] = field(default_factory=list)
    # Why the cause is not the first finding, in full.
    misses: list[str] = field(default_factory=list)
    # Questions about a finished run to which the answer was that the file cannot tell.
    declined: list[str] = field(default_factory=list)
    # Findings that are not the cause, but that PyTorch's counters confirm.
    asides: list[str] = field(default_factory=list)
    flaws: list[str] = field(default_factory=list)
    is_found: bool = False
    is_silent: bool = False


def judge_findings(result, findings, case, who, truth, is_foreign=False):
    """A foreign file may lack details, but must not have wrong ones."""
    if who == "faulty":
        causes = {cause.kind: cause for cause in (case.cause, case.leak) if cause}
    else:
        causes = {case.caught.kind: case.caught} if case.caught else {}
    is_cache_the_cause = who == "faulty" and getattr(case.cause, "cause", None) in FAILURES_OF_THE_CACHE
    seen = set()
    for finding in findings:
        kind, title = finding["kind"], finding["title"]
        if kind in seen:
            result.false_alarms.append(f"a second {kind} finding: {title}")
        elif kind in causes:
            review = causes[kind].review(finding, truth)
            result.false_alarms += [f"{kind}: {each}" for each in review.wrong]
            if who == "faulty" and not is_foreign:
                result.misses += [f"{kind}: {each}" for each in review.lacking]
            elif finding.get("cause") == "unknown":
                continue
        elif kind == "reserved" and truth.has_spare_cache and not is_cache_the_cause:
            result.asides.append(title)
        else:
            result.false_alarms.append(f"{kind}: {title}")
        if case.bad_advice and re.search(case.bad_advice, finding["advice"] or ""):
            result.false_alarms.append(f"{kind}: the advice does not fit: {finding['advice']}")
        seen.add(kind)
    if who == "twin":
        return
    result.is_silent = case.cause.kind not in seen
    if not is_foreign:
        result.misses += [f"no {kind} finding" for kind in causes if kind not in seen]
        followed = ADVICE_FOLLOWED.get(case.name, "")
        if findings and not any(followed in (finding["advice"] or "") for finding in findings):
            result.misses.append(f"no advice says {followed!r}, which is what the twin does")
    if not result.is_silent and findings[0]["kind"] != case.cause.kind:
        result.misses.append(f"the first finding is {findings[0]['kind']}")
    is_wrong = any(each.startswith(f"{kind}:") for each in result.false_alarms for kind in causes)
    result.is_found = not (result.is_silent or result.misses or is_wrong)


def questions(case, who, truth):
    """Each is memprof's command and flag, a size, and whether the job truly keeps within it."""
    leak = case.leak if who == "faulty" else None
    if leak:
        yield "check", "--max-leaked", leak.leaked_bytes // 2, False
    elif truth.is_cut_short:
        # It did not leak, but a run that died cannot show that.
        yield "check", "--max-leaked", MIB, None
    else:
        yield "check", "--max-leaked", MIB, True
    if case.ranks:
        return
    if truth.needed_bytes:
        yield "check", "--max-peak", int(0.95 * truth.needed_bytes), False
        yield "whatif", "--capacity", int(0.95 * truth.needed_bytes), False
    if truth.is_cut_short and getattr(case.cause, "cause", None) in OWN_FAILURES:
        yield "whatif", "--capacity", case.device_mib * MIB - CONTEXT_BYTES, False
    if truth.most_bytes and not truth.is_cut_short:
        yield "check", "--max-peak", int(1.05 * truth.most_bytes), True
        yield "whatif", "--capacity", 2 * truth.reserved_bytes, True


class Judge:
    def __init__(self, memprof):
        self.memprof = memprof

    def _call(self, *words):
        result = subprocess.run([self.memprof, *map(str, words)], capture_output=True, text=True)
        if result.returncode not in (0, 1, 2):
            raise RuntimeError(f"memprof {' '.join(map(str, words))} ended with {result.returncode}: {result.stderr}")
        return result

    def _stats(self, *paths):
        result = self._call("stats", *paths, "--json")
        if result.returncode:
            raise RuntimeError(result.stderr)
        return json.loads(result.stdout)

    def _answer(self, command, paths, flag, size_bytes):
        """True for a pass, False for a limit exceeded, and None where memprof does not say."""
        result = self._call(command, *paths, flag, size_bytes, "--json")
        if command == "check":
            return {0: True, 1: False, 2: None}[result.returncode]
        return json.loads(result.stdout)["scenario"]["fits"] if result.stdout else None

    def _ask_questions(self, result, paths, case, who, truth):
        for command, flag, size_bytes, true_answer in questions(case, who, truth):
            answer, question = self._answer(command, paths, flag, size_bytes), f"{command} {flag} {size_bytes}"
            if answer is True and true_answer is not True:
                result.false_passes.append(f"{question} passes")
            elif answer is False and true_answer is not False:
                result.false_alarms.append(f"{question} fails")
            elif answer is None and not truth.is_cut_short:
                result.declined.append(question)

    def _has_wrapped(self, run, paths):
        """A twin may have too few events to fill any ring."""
        entries = [self._stats(path)["entries"] for path in paths]
        return all(each["dropped"] or (run.who == "twin" and each["kept"] < 20) for each in entries)

    def _judge_file(self, run, form):
        case = run.case
        paths = [run.folder / "snapshot.pickle"] if form == "snapshot" else sorted(run.folder.glob("*.bin"))
        result = Result(paths[0] if len(paths) == 1 else run.folder)
        if form == "wrapped" and not self._has_wrapped(run, paths):
            result.flaws.append("the ring did not wrap")
        figures = self._stats(*paths)
        if case.ranks:
            findings = figures["findings"]
        else:
            findings = [finding for device in figures["devices"] for finding in device["findings"]]
        truth = truth_of(run)
        judge_findings(result, findings, case, run.who, truth, is_foreign=form == "snapshot")
        self._ask_questions(result, paths, case, run.who, truth)
        return result

    def judge(self, case, root):
        """A result for each form of the faulty job and of its twin, by (form, who)."""
        flaws = [f"{run.folder.name}: {flaw}" for run in runs_of(case, root) if (flaw := flaw_of(run))]
        results = {}
        for form in case.forms:
            for who in ("faulty", "twin"):
                run = Run(case, who, "whole" if form == "whole" else "wrapped", root)
                if flaws:
                    results[form, who] = Result(root / case.name, flaws=flaws)
                else:
                    results[form, who] = self._judge_file(run, form)
        return results

"""What is known of a run without asking memprof: from PyTorch's counters, or from the arithmetic in cases.py."""

from dataclasses import dataclass

from .cases import MIB
from .recording import Run


@dataclass
class Truth:
    """A figure that nobody knows is 0."""

    is_cut_short: bool = False
    # The peak that the job has if nothing stops it.
    needed_bytes: int = 0
    # The same for the faulty job, whose first step a twin that catches a failure has tried too.
    roomy_bytes: int = 0
    # No way of counting gives this run a higher peak.
    most_bytes: int = 0
    reserved_bytes: int = 0
    # How much lower the twin's peak is.
    saved_bytes: int = 0
    # Whether the cache outgrew the tensors by as much as the manual calls a finding.
    has_spare_cache: bool = False


def peak_of(run):
    """With the blocks that wait for another stream, which `allocated_bytes` leaves out."""
    if run.case.peaks:
        return run.case.peaks[run.who == "twin"]
    return (run.read("counters.json") or {}).get("active_bytes.all.peak", 0)


def truth_of(run):
    case = run.case
    truth = Truth(is_cut_short=run.who == "faulty" and case.is_cut_short)
    truth.saved_bytes = peak_of(run) - peak_of(Run(case, "twin", run.how, run.root))
    truth.needed_bytes = truth.most_bytes = truth.reserved_bytes = peak_of(run)
    counters = run.read("counters.json")
    if counters:
        allocated, reserved = counters["allocated_bytes.all.peak"], counters["reserved_bytes.all.peak"]
        truth.needed_bytes = min(allocated, counters["requested_bytes.all.peak"])
        truth.reserved_bytes = reserved
        truth.has_spare_cache = reserved - allocated >= max(128 * MIB, allocated / 10)
    if truth.most_bytes:
        truth.most_bytes += case.uncounted_bytes
        truth.reserved_bytes += case.uncounted_bytes
    if case.is_cut_short:
        truth.roomy_bytes = peak_of(Run(case, "faulty", "roomy", run.root))
    if truth.is_cut_short:
        truth.needed_bytes = truth.roomy_bytes
    if case.on_cpu and case.leak and run.who == "faulty":
        truth.needed_bytes = case.leak.leaked_bytes
    return truth


def flaw_of(run):
    """Why a run is not what its case describes, or None. That is the clinic's own fault, or the machine's."""
    ending = run.read("ending.json")
    if not ending:
        return "it has not been recorded"
    should_fail = run.who == "faulty" and run.how != "roomy" and run.case.is_cut_short
    output = (run.folder / "output.txt").read_text(errors="replace")
    if bool(ending["status"]) != should_fail:
        return f"it ended with status {ending['status']}: {output[-300:]}"
    if should_fail and run.case.cause.kind == "out_of_memory" and "out of memory" not in output:
        return f"it failed, but not for memory: {output[-300:]}"
    if run.case.caught and run.who == "twin" and not run.read("counters.json")["num_ooms"]:
        return "it had no failure to catch"
    if not any(run.folder.glob("*.bin")):
        return "it left no recording"
    return None

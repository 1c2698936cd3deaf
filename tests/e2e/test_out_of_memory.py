"""Why a job ran out of memory. Each job is run again with its advice followed, and some with room to spare."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import BUILD, CUDA, MIB, ROOT, SIMULATED_TORCH, memprof, only_device, pick
from test_private_pools import GRAPH, MEMPOOL, SIDE_STREAM, History

SHORTAGES = ROOT / "tests/programs/shortages.py"
OPENCL = BUILD / "programs" / "opencl"


def failure_in(path="snap.bin"):
    finding = only_device(path)["findings"][0]
    assert finding["kind"] == "out_of_memory"
    return finding


def test_a_buffer_over_opencls_limit_names_the_limit_and_fits_in_two():
    limit_bytes = int(memprof("record", OPENCL, "over_the_limit").stdout)
    finding = failure_in()
    assert pick(finding, "verdict", "cause", "was_survived") == ("unknown", "allocation_limit", False)
    assert f"CL_DEVICE_MAX_MEM_ALLOC_SIZE is {limit_bytes:,} bytes" in " ".join(finding["evidence"])
    assert "several buffers" in finding["advice"]
    memprof("record", OPENCL, "split_at_the_limit")
    assert pick(only_device(), "ooms", "peak_bytes") == (0, limit_bytes + 4096)


def test_a_request_larger_than_the_device_is_absurd():
    CUDA.play("suite", "out_of_memory")
    finding = failure_in()
    assert pick(finding, "verdict", "cause") == ("full", "absurd_request")
    assert "tensor" not in finding["advice"]


@pytest.mark.parametrize(("pool", "cause"), [(GRAPH, "fragmentation"), (MEMPOOL, "private_pool")])
def test_a_pool_is_not_said_to_keep_its_memory_from_its_own_request(pool, cause):
    history = History()
    for segment in [history.take(1000, GRAPH, SIDE_STREAM) for _ in range(3)]:
        history.free(segment)
    history.fail(2000, 100, pool, SIDE_STREAM)
    assert failure_in(history.save())["cause"] == cause


@dataclass
class Case:
    job: str
    cause: str
    advice: str  # a part of it
    remedy: str  # the options that follow it
    place: str = ""
    holder: str = ""
    least_share: float = 0  # of the peak with room, that `needed_bytes` must reach
    cause_in_snapshot: str = ""  # where that differs


CASES = [
    Case("transformer", "too_large", "smaller batch", "rows=32", "layer 8 of 12 of the first forward", least_share=0.9),
    Case("transformer,rows=96", "too_large", "checkpoint", "checkpointed"),
    Case("transformer,rows=512", "too_large", "smaller batch", "rows=32", "layer 1 of 12", least_share=0.6),
    Case("transformer,rows=160,layers=48,checkpointed", "too_large", "smaller batch", "rows=64", least_share=0.85),
    Case("flat", "too_large", "smaller batch", "rows=64", "layer 14 of 24", least_share=0.9),
    Case("pyramid", "too_large", "smaller batch", "rows=1", least_share=0.7),
    Case("evaluation", "too_large", "no_grad", "no_grad", least_share=0.9),
    Case("prompt", "too_large", "smaller batch", "rows=64", least_share=0.9),
    Case("gradients", "too_large", "train fewer", "frozen=16", "first backward pass", least_share=0.9),
    Case("state", "too_large", "less state", "sgd", "by the optimizer", least_share=0.75),
    Case("state,layers=6", "too_large", "fused=True", "fused"),
    Case("second_step", "too_large", "smaller batch", "rows=4096", "step 2", least_share=0.8),
    Case("loading", "too_large", "smaller model", "layers=20", "built, loaded or moved"),
    Case("hoard", "growth", ".item()", "detached", "step 3", holder="losses"),
    Case("hoard,rows=24", "growth", ".item()", "detached", "step 2", holder="losses"),
    Case("outputs", "growth", "fix the leak", "dropped", holder="kept"),
    Case("generation", "growth", "fewer tokens", "tokens=20", "KV cache"),
    Case("long_input", "larger_input", "length", "longest=320", "[16, 1024, 256]", least_share=0.9),
    Case("broadcast", "absurd_request", "broadcast", "fixed", "float32 [100000, 100000]"),
    Case("limited", "process_limit", "memory_fraction", "percent=100"),
    Case("pinned", "fragmentation", "expandable_segments:True", "expandable"),
    Case("comb", "fragmentation", "long-lived tensors first", "ordered"),
    Case("pooled", "private_pool", "delete", "deleted"),
    Case("bypassed", "outside_allocator", "free what", "mebibytes=1", cause_in_snapshot="too_large"),
    Case("transformer,rows=16,others=1300", "other_process", "stop", "others=0", cause_in_snapshot="too_large"),
]
WITH_ROOM = "total=64000"


@dataclass
class Outcomes:
    """Of jobs that were recorded into one folder."""

    folder: Path

    def truth(self, job):
        return json.loads((self.folder / f"{job}.json").read_text())

    def recording(self, job):
        return self.folder / f"{self.truth(job)['pid']}.bin"


def record(folder, jobs, *flags):
    folder.mkdir()
    words = "-o", "%p.bin", *flags, sys.executable, SHORTAGES, *dict.fromkeys(jobs)
    CUDA.record(*words, env=SIMULATED_TORCH, cwd=folder)
    return Outcomes(folder)


def check_recording(case, path):
    finding = failure_in(path)
    assert (case.job, finding["cause"]) == (case.job, case.cause)
    assert case.place in " ".join(finding["evidence"])
    assert case.holder in (finding["holder"] or "")
    assert not finding["was_survived"]
    return finding


@pytest.mark.full
def test_each_cause_is_told_apart_and_its_advice_works():
    failing = [case.job for case in CASES] + ["search"]
    mended = [f"{case.job},{case.remedy}" for case in CASES]
    roomy = [f"{case.job},{WITH_ROOM}" for case in CASES if case.least_share]
    whole = record(Path("whole"), [*failing, *mended, *roomy, "comb,expandable"])
    wrapped = record(Path("wrapped"), failing, "--max-entries", 200)
    for case in CASES:
        finding = check_recording(case, whole.recording(case.job))
        assert case.advice in finding["advice"], case.job
        assert ("expandable" in finding["advice"]) == (case.job == "pinned")
        assert ("checkpoint" in finding["advice"]) <= ("checkpointed" not in case.job)
        assert not whole.truth(f"{case.job},{case.remedy}")["has_failed"], case.job
        findings = [finding, check_recording(case, wrapped.recording(case.job))]
        in_snapshot = failure_in(whole.folder / f"{case.job}.pickle")
        assert (case.job, in_snapshot["cause"]) == (case.job, case.cause_in_snapshot or case.cause)
        if case.least_share:
            peak_bytes = whole.truth(f"{case.job},{WITH_ROOM}")["peak_bytes"]
            assert in_snapshot["needed_bytes"] <= peak_bytes, case.job
            for each in findings:
                assert case.least_share * peak_bytes <= each["needed_bytes"] <= peak_bytes, case.job

    assert whole.truth("comb,expandable")["has_failed"]
    assert "512 MiB" in failure_in(whole.recording("limited"))["title"]
    assert failure_in(whole.recording("bypassed"))["bytes"] >= 1300 * MIB
    for path in whole.recording("search"), wrapped.recording("search"), whole.folder / "search.pickle":
        finding = failure_in(path)
        assert pick(finding, "cause", "was_survived") == ("too_large", True)
        assert "caught it and went on" in finding["title"]

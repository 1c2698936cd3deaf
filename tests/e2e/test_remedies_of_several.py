"""Follows the advice for jobs that have two models, or two holders of one leak."""

import re

import pytest
from harness import MIB, ROOT, memprof, only_device
from reruns import advise, changed, keeps_promise, kinds, record_all, remedy_in, run_all

pytestmark = pytest.mark.full

LLAMA, PLAIN = "distilling.py llama", "distilling.py plain"


def place_of(code):
    source = (ROOT / "tests/programs/distilling.py").read_text()
    return f"distilling.py:{len(source[: source.index(code) + 1].splitlines())}"


def test_only_a_student_is_checkpointed_and_its_teacher_needs_no_gradients():
    followed = {
        f"{LLAMA} depth=18": {"checkpointing": "checkpointing", "no_grad": "no_grad"},
        f"{PLAIN} depth=18": {"checkpointing": "checkpointing", "no_grad": "no_grad"},
        f"{LLAMA} depth=18 eval_student": {"checkpointing": "checkpointing -eval_student", "no_grad": "no_grad"},
    }
    recorded = record_all([*followed, f"{LLAMA} no_grad"])
    again = run_all(changed(job, options) for job in followed for options in followed[job].values())
    for job, changes in followed.items():
        answer = advise(recorded[job].recording)
        for kind, options in changes.items():
            remedy, peak_bytes = remedy_in(answer, kind), again[changed(job, options)].truth()
            assert keeps_promise(remedy, peak_bytes), (job, remedy, peak_bytes)
            assert remedy["peak_bytes_after"] == pytest.approx(peak_bytes, rel=0.1), (job, kind)
        checkpointing = remedy_in(answer, "checkpointing")
        assert re.findall(r"distilling.py:\d+", checkpointing["title"]) == [place_of("logits = student(ids)")]
        assert ("model.train()" in checkpointing["how"]) == ("eval_student" in job)
        assert remedy_in(answer, "no_grad")["how"].endswith(place_of('kept["taught"] = teacher(ids)'))
    assert "no_grad" not in kinds(advise(recorded[f"{LLAMA} no_grad"].recording))


def test_a_model_whose_graph_is_needed_keeps_its_gradients():
    whole = [f"{PLAIN} loss=perceptual", f"{PLAIN} loss=backbone"]
    recorded = record_all(whole)
    # These fail in the first step, the last of them in the head's call.
    failing = [f"{PLAIN} loss=perceptual SIM_TOTAL_MIB=560", f"{PLAIN} loss=backbone words=8000 SIM_TOTAL_MIB=900"]
    for job, rerun in (recorded | record_all(failing)).items():
        assert rerun.ran_out == (job in failing)
        assert "no_grad" not in kinds(advise(rerun.recording)), job


def test_the_loss_is_chunked_only_if_it_is_cross_entropy_alone():
    offered = {"divergence": False, "both": False, "labels": True, "nll": True}
    jobs = {f"{PLAIN} no_grad words=16000 loss={loss}": is_offered for loss, is_offered in offered.items()}
    recorded = record_all(jobs)
    assert {job: "chunked_loss" in kinds(advise(recorded[job].recording)) for job in jobs} == jobs


def test_a_failed_distillation_gets_remedies_for_training_and_those_that_should_fit_come_first():
    jobs = [f"{LLAMA} words=8000 batch=32 SIM_TOTAL_MIB={size}" for size in (1600, 4000, 5000, 6200)]
    # This one gets through its first step, and fails in the teacher's second call.
    jobs.append(f"{LLAMA} batch=32 SIM_TOTAL_MIB=5200")
    promises = {}
    for job, failed in record_all(jobs).items():
        assert failed.ran_out, job
        text = memprof("advise", failed.recording).stdout
        assert "Evaluate on" not in text
        assert ("torch.no_grad()" in text) == ("=1600" not in job), "at that size the student is never called"
        assert "cross_entropy" not in text
        titles = re.findall(r"^ \d\. (.*)", text, re.MULTILINE)
        verdicts = [title.endswith("should fit") for title in titles]
        assert verdicts == sorted(verdicts, reverse=True)
        for title in titles[: sum(verdicts)]:
            if size := re.search(r"micro-batches of (\d+)", title):
                promises[changed(job, f"batch={size[1]} accumulate={32 // int(size[1])}")] = title
            elif title.startswith(("Call", "Checkpoint")):
                promises[changed(job, "no_grad" if title.startswith("Call") else "checkpointing")] = title
    assert promises
    assert [promises[line] for line, again in run_all(promises).items() if again.ran_out] == []


def test_each_holder_of_a_leak_is_named_with_its_share():
    job = "two_leaks.py leaking"
    (leaking,) = record_all([job]).values()
    again = run_all([f"{job} sessions", f"{job} errors", f"{job} sessions errors"])
    sessions_bytes, errors_bytes, both_bytes = (leaking.truth() - rerun.truth() for rerun in again.values())
    (leak,) = (finding for finding in only_device(leaking.recording)["findings"] if finding["kind"] == "leak")
    assert leak["holder"].startswith("sessions")
    remedy = remedy_in(advise(leaking.recording), "release")
    assert remedy["saves_bytes"] == pytest.approx(both_bytes, rel=0.05)
    assert ".cpu()" in remedy["how"]
    assert "str(error)" in remedy["how"]
    for text in remedy["title"], memprof("stats", leaking.recording).stdout:
        shares = re.search(r"sessions\S* \(([\d.]+) MiB\) and errors.* \(([\d.]+) MiB\)", text)
        assert [float(share) * MIB for share in shares.groups()] == pytest.approx(
            [sessions_bytes, errors_bytes], abs=4 * MIB
        )

"""The clinic's verdict on memprof, and whether its own judge and its forked jobs can be trusted."""

import sys
from pathlib import Path

import pytest
from clinic import recording, scores
from clinic.cases import CASES, LOGITS
from clinic.judging import Judge, Result, judge_findings
from clinic.truth import Truth
from harness import BUILD, GIB, MEMPROF, ROOT, run, stats

BY_NAME = {case.name: case for case in CASES}


def visit(cases):
    names = [case.name for case in cases]
    words = [sys.executable, "-B", "-m", "clinic", "--build", BUILD, "--folder", "clinic", *names]
    result = run(*words, env={"PYTHONPATH": ROOT / "tests"}, status=None, timeout=3600)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_c_jobs_get_their_causes_and_their_twins_none():
    visit(case for case in CASES if not case.is_python)


def test_a_few_pytorch_jobs_get_their_causes_and_their_twins_none():
    visit(BY_NAME[name] for name in ("kept_predictions", "long_sample", "zeroed_gradients"))


@pytest.mark.full
def test_the_whole_clinic():
    visit(CASES)


def test_every_job_has_a_case():
    sources = [path for path in recording.JOBS.iterdir() if path.suffix in (".py", ".c") and path.stem != "parts"]
    assert sorted(path.stem for path in sources) == sorted(case.name for case in CASES)


def finding(kind, **facts):
    return {"kind": kind, "title": "a title", "evidence": [], "advice": "some advice"} | facts


LEAK = finding("leak", holder="main: predictions", bytes_per_step=LOGITS)
FULL = finding("out_of_memory", cause="too_large", verdict="full", needed_bytes=8 * GIB)
FULL["advice"] = "accumulate gradients"


@pytest.mark.parametrize(
    ("name", "who", "findings", "word"),
    [
        ("kept_predictions", "faulty", [LEAK], "first"),
        ("kept_predictions", "faulty", [], "missed"),
        ("kept_predictions", "faulty", [LEAK | {"holder": None}], "missed"),
        ("kept_predictions", "faulty", [LEAK | {"holder": "main: model"}], "ALARM"),
        ("kept_predictions", "faulty", [LEAK | {"bytes_per_step": LOGITS // 2}], "ALARM"),
        ("kept_predictions", "faulty", [LEAK, LEAK], "ALARM"),
        ("kept_predictions", "faulty", [LEAK, finding("reserved")], "ALARM"),
        ("kept_predictions", "twin", [], "clean"),
        ("kept_predictions", "twin", [LEAK], "ALARM"),
        ("deep_batch", "faulty", [FULL], "first"),
        ("deep_batch", "faulty", [FULL | {"cause": "fragmentation"}], "ALARM"),
        ("deep_batch", "faulty", [FULL | {"needed_bytes": 10 * GIB}], "ALARM"),
        ("deep_batch", "faulty", [FULL | {"needed_bytes": 6 * GIB}], "missed"),
        ("deep_batch", "faulty", [FULL | {"advice": "buy a larger GPU"}], "missed"),
        ("already_expandable", "faulty", [FULL | {"advice": "set expandable_segments:True"}], "ALARM"),
    ],
)
def test_the_judge_tells_right_findings_from_wrong(name, who, findings, word):
    result = Result(Path())
    judge_findings(result, findings, BY_NAME[name], who, Truth(roomy_bytes=9 * GIB))
    assert scores.word_for(result, who) == word


def test_a_memprof_that_passes_everything_fails_the_clinic():
    lenient = Path("lenient").resolve()
    lenient.write_text(f'#!/bin/sh\n[ "$1" = check ] || exec {MEMPROF} "$@"\n')
    lenient.chmod(0o755)
    case = BY_NAME["cuda_early_return"]
    recording.record([case], Path.cwd(), BUILD, workers=1)
    results = Judge(lenient).judge(case, Path.cwd())
    assert [each.split()[1] for each in results["whole", "faulty"].false_passes] == ["--max-leaked", "--max-peak"]
    assert not scores.is_good_enough([(case, results)])


@pytest.mark.full
def test_a_forked_job_is_recorded_as_a_process_of_its_own_is():
    def account(record):
        its_run = recording.Run(BY_NAME["features_until_full"], "faulty", "whole", Path(record.__name__).resolve())
        its_run.folder.mkdir(parents=True)
        record([its_run] if record is recording.record_forked else its_run, BUILD)
        device = stats(its_run.folder / "snap.bin")["devices"][0]
        holders = [(each["moment"], each["path"], each["bytes"]) for each in device["holders"]]
        causes = [(each["kind"], each["site"], each["bytes"]) for each in device["findings"]]
        return device["peak_sites"], device["live_sites"], holders, causes

    assert account(recording.record_forked) == account(recording.record_alone)

"""`memprof advise` as a command. test_remedies.py follows each remedy."""

import json
import sys

import pytest
from harness import BUILD, CUDA, MIB, PLANTED, ROOT, memprof, only_device, run
from made_files import made
from reruns import ENVIRONMENT, PLAIN, advise, kinds, remedy_in
from screens import on_terminal, rows_of, without_colour


def test_a_program_that_no_remedy_applies_to_is_told_so():
    CUDA.play("suite", "peak")
    assert "No remedy applies.\n\nThe remedies are for PyTorch jobs" in memprof("advise", "snap.bin").stdout
    answer = advise("snap.bin")
    assert (answer["remedies"], answer["plan"]) == ([], None)
    assert advise("snap.bin", "--capacity=1T")["plan"]["fits"] is True
    assert advise("snap.bin", f"--capacity={answer['peak_bytes'] - 1}")["plan"]["fits"] is False


def test_a_leak_in_any_program_can_be_released():
    memprof("record", PLANTED, "leak_in_ranges")
    (leak,) = only_device()["findings"]
    (remedy,) = advise("snap.bin")["remedies"]
    assert (remedy["kind"], leak["site"] in remedy["title"]) == ("release", True)
    assert remedy["saves_bytes"] == pytest.approx(leak["bytes"], abs=2 * leak["bytes_per_step"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "give one file"),
        (["a.bin", "b.bin"], "give one file"),
        (["a.bin", "--capacity=lots"], "not `lots`"),
        (["a.bin", "--capacity=0"], "not `0`"),
        (["a.bin"], "a.bin"),
    ],
)
def test_bad_input_is_named(words, message):
    assert message in memprof("advise", *words, status=2).stderr


def test_the_python_package_gives_what_the_command_does():
    path = made("train-step.pickle")
    script = "import json, sys, memprof; print(json.dumps(memprof.advise(sys.argv[1], capacity=1 << 40)))"
    result = run(sys.executable, "-Bc", script, path, env={"PYTHONPATH": ROOT / "src/python", "PATH": BUILD})
    assert json.loads(result.stdout) == advise(path, "--capacity=1TiB")


def test_an_out_of_memory_report_ends_with_remedies_that_work_and_the_fit_command():
    job, env = [sys.executable, PLAIN, "decoder", "steps=2"], ENVIRONMENT | {"SIM_TOTAL_MIB": 1400}
    report = memprof("record", *job, "batch=32", env=env, status=1).stderr
    (finding,) = only_device()["findings"]
    steps = finding["next_steps"]
    assert all(line.strip() in report for line in (steps[1], steps[2], steps[-1]))
    assert report[report.index("memprof: wrote") :].splitlines()[2].startswith("Out of memory on cuda:0")
    for columns in 80, 100:
        screen = without_colour(on_terminal("stats", "snap.bin", columns=columns))
        assert rows_of(screen, columns) < 24
        assert all(
            part in screen for part in ("is an estimate", "activations", "float32 [", steps[2].split("#")[0].strip())
        )
        assert screen.endswith(steps[-1].strip() + "\n")
    assert [line[0] for line in steps if line[0].isdigit()] == ["1", "2", "3"]
    assert steps[-1].split()[:5] == ["memprof", "fit", "--try", "4,8", "--"]
    assert steps[-1].endswith(" decoder steps=2 batch={}")
    answer = advise("snap.bin")
    assert (answer["peak_bytes"], answer["is_lower_bound"]) == (finding["needed_bytes"], True)
    assert all(remedy["is_upper_bound"] for remedy in answer["remedies"])
    assert "allocator" not in kinds(answer)

    assert "Checkpoint each layer in `layers`" in next(
        line for line in steps if "Checkpoint" in line and "should fit" in line
    )
    peak_bytes = json.loads(run(*job, "batch=32", "checkpointing", env=env).stdout)["peak"]
    assert 100 * MIB < remedy_in(answer, "checkpointing")["peak_bytes_after"] <= peak_bytes

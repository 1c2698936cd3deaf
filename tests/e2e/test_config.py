"""Kineto's configuration files, for record, trace and the library."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import (
    BUILD,
    CUDA,
    MEMPROF,
    MIB,
    ROOT,
    SIMULATED_TORCH,
    TOOLS,
    line_of,
    memprof,
    only_device,
    pick,
    run,
    slow,
    start,
    stats,
)

PACED = BUILD / "programs" / "paced"
TRAIN = ROOT / "tests/programs/train_cpu.py"
EXAMPLE = re.search(r"```ini\n(.*?)```", (ROOT / "docs/config.md").read_text(), re.DOTALL)[1]
FORWARD_FLOPS = 2 * 1024 * 512 * 2048


def config(text="", **keys):
    lines = "".join(f"{key}={value}\n" for key, value in ({"ACTIVITIES_LOG_FILE": "trace.json"} | keys).items())
    Path("k.conf").write_text(lines + text)
    return "--config=k.conf"


def events(category=None, name=None, path="trace.json"):
    found = json.loads(Path(path).read_text())["traceEvents"]
    return [each for each in found if category in (None, each.get("cat")) and name in (None, each["name"])]


def steps(path="trace.json"):
    sizes = (each["args"]["Bytes"] for each in events(name="[memory]", path=path))
    return [size - 1000 for size in sizes if 0 < size < MIB]


@pytest.mark.parametrize(
    ("keys", "wanted"),
    [
        ({"PROFILE_START_ITERATION": 4, "ACTIVITIES_ITERATIONS": 3}, [4, 5, 6]),
        ({"ACTIVITIES_WARMUP_ITERATIONS": 2, "ACTIVITIES_ITERATIONS": 1}, [2]),
        ({"PROFILE_START_ITERATION": 1, "ACTIVITIES_WARMUP_ITERATIONS": 8}, [8, 9]),
        ({"ACTIVITIES_ITERATIONS": 2, "ACTIVITIES_WARMUP_PERIOD_SECS": 60}, [0, 1]),
    ],
)
@pytest.mark.parametrize("has_launcher", [True, False])
def test_a_window_in_steps(keys, wanted, has_launcher):
    flag = config(**keys)
    if has_launcher:
        memprof("record", flag, PACED, "loop", 10)
    else:
        run(PACED, "region", 10, env={"KINETO_CONFIG": "k.conf"})
    assert (steps(), len(events(name="step")), len(events(name="send"))) == (wanted, len(wanted), len(wanted))
    assert stats()["ranges"][0]["count"] == len(wanted)
    assert pick(only_device(), "peak_bytes", "allocs") == (MIB + 1009, 11)


def test_a_window_in_time_is_written_while_the_job_runs():
    launcher, _ = start(config(ACTIVITIES_WARMUP_PERIOD_SECS=1, ACTIVITIES_DURATION_MSECS=300), PACED, "loop", 3000)
    assert "wrote" in launcher.stderr.readline()
    launcher.terminate()
    launcher.communicate()
    times = [each["ts"] for each in events(name="[memory]")]
    assert 1e6 <= min(times) <= max(times) <= min(times) + 3e5
    assert steps() == list(range(steps()[0], steps()[-1] + 1))
    assert only_device()["allocs"] > steps()[-1] + 2


def test_a_start_time_is_unix_time():
    start_ms = int(time.time() * 1000) + 600
    memprof("record", config(PROFILE_START_TIME=start_ms), PACED, "loop", 50)
    base_ns = json.loads(Path("trace.json").read_text())["baseTimeNanoseconds"]
    first_ms = (base_ns / 1000 + events(name="[memory]")[0]["ts"]) / 1000
    assert start_ms - 1 <= first_ms < start_ms + 400


def test_a_window_that_never_comes_says_so():
    assert "has not begun" in memprof("record", config(PROFILE_START_ITERATION=50), PACED, "loop", 2).stderr
    assert (steps(), only_device()["peak_bytes"]) == ([], MIB + 1001)


def test_kernels_follow_the_window_and_the_types():
    heat = BUILD / "samples" / "heat"
    memprof("record", config(ACTIVITY_TYPES="Kernel, cuda_sync"), heat)
    assert {each["cat"] for each in events() if each["ph"] == "X"} == {"kernel"}
    CUDA.record(config(ACTIVITIES_WARMUP_PERIOD_SECS=100), CUDA.programs / "suite-cuda", "activity")
    assert stats()["activity"]["kernels"] == 0


def test_memory_and_stacks_can_be_turned_off():
    memprof("record", config(), PACED, "loop", 2)
    line = line_of(ROOT / "tests/programs/paced.c", "the scratch")
    assert events(name="[memory]")[1]["args"]["Call stack"].startswith(f"paced.c({line}): play;")
    memprof("record", config(PROFILE_WITH_STACK="F"), PACED, "loop", 2)
    assert (steps(), "Call stack" in Path("trace.json").read_text()) == ([0, 1], False)
    assert only_device()["peak_stacks"][0]["frames"] == []
    memprof("record", config(PROFILE_PROFILE_MEMORY="no"), PACED, "loop", 2)
    assert {each["ph"] for each in events()} == {"M", "X"}
    assert only_device()["peak_bytes"] == MIB + 1001
    memprof("render", "snap.bin", "-o", "mem.html")


@pytest.mark.parametrize(
    ("key", "field", "value"),
    [
        ("PROFILE_REPORT_INPUT_SHAPES", "Input Dims", [[2048], [1024, 512], [512, 2048]]),
        slow("PROFILE_WITH_FLOPS", "flops", FORWARD_FLOPS),
        slow("PROFILE_WITH_MODULES", "Module Hierarchy", "Sequential.0"),
    ],
)
def test_each_operator_switch_adds_its_own_field_or_says_that_it_cannot(key, field, value):
    assert f"{key} does not apply" in memprof("record", config(**{key: 1}), PACED, "loop", 1).stderr
    assert "does not apply" not in memprof("record", config(**{key: 1}), sys.executable, TRAIN).stderr
    first = events("cpu_op", "aten::addmm")[0]["args"]
    assert (first[field], set(first) - {"Input type"}) == (value, {field})


@pytest.mark.parametrize(
    "python", [sys.executable, pytest.param(TOOLS / "torch-2.7/bin/python", marks=pytest.mark.full)]
)
def test_the_documented_file_counts_optimizer_steps_and_changes_no_result(python):
    plain = memprof("record", "-o", "plain.bin", python, TRAIN)
    Path("k.conf").write_text(EXAMPLE)
    assert memprof("record", "--config", "k.conf", python, TRAIN).stdout == plain.stdout
    assert [each["args"]["flops"] for each in events("cpu_op", "aten::addmm")] == [
        FORWARD_FLOPS,
        2 * 1024 * 2048 * 10,
    ] * 2
    assert len(events("cpu_op", "aten::threshold_backward")) == 2
    assert only_device()["peak_sites"][:3] == only_device("plain.bin")["peak_sites"][:3]


@pytest.mark.full
def test_operators_enclose_their_launches_on_the_simulated_gpu():
    script = "import torch; ones = torch.ones(8, device='cuda'); ones.sin()"
    CUDA.record(config(PROFILE_REPORT_INPUT_SHAPES=1), sys.executable, "-c", script, env=SIMULATED_TORCH)
    (sine,) = events("cpu_op", "aten::sin")
    assert [call for call in events("cuda_runtime") if sine["ts"] < call["ts"] < sine["ts"] + sine["dur"]]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r").rstrip(),
        lambda text: "# a comment\n\n" + text.replace("=", " \t= ").replace("\n", "  # why\n"),
        lambda text: text.replace("false", "FALSE").replace("trace.json", '"trace.json"'),
        lambda text: text.replace("PROFILE_WITH_STACK", "PYTHON_STACK_TRACE") + "SAMPLE_PERIOD_MSECS=5\n",
    ],
)
def test_files_as_people_save_them(saved):
    config(PROFILE_WITH_STACK="false", PROFILE_START_ITERATION=1, ACTIVITIES_ITERATIONS=2)
    text = saved(Path("k.conf").read_text())
    Path("k.conf").write_bytes(text.encode())
    said = memprof("record", PACED, "loop", 4, env={"KINETO_CONFIG": "k.conf"}).stderr
    assert (steps(), "Call stack" in Path("trace.json").read_text()) == ([1, 2], False)
    hints = "k.conf:2: PYTHON_STACK_TRACE is now spelled PROFILE_WITH_STACK", "k.conf:5: memprof has no use"
    assert [hint in said for hint in hints] == ["PYTHON" in text] * 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("PROFILE_WITH_STACK=maybe", "takes true or false, not `maybe`"),
        ("ACTIVITIES_DURATION_SECS=1.5", "takes a whole number"),
        ("ACTIVITIES_DURATION_SECS=99999999999", "takes a smaller number"),
        ("ACTIVITY_TYPES=kernels", "takes types such as"),
        ("PROFILE_START_TIME=1700000000", "not in the past"),
        ("PROFILE_WITH_STACK: true", "not KEY=VALUE"),
    ],
)
def test_a_bad_value_rejects_the_file_before_the_program_starts(line, message):
    refused = memprof("record", config(line), PACED, "loop", 1, status=2)
    assert (refused.stdout, "k.conf:2: " in refused.stderr, message in refused.stderr) == ("", True, True)
    assert message in run(PACED, "region", 1, env={"KINETO_CONFIG": "k.conf"}, status=1).stderr


@pytest.mark.parametrize("standing", ["", "ACTIVITIES_ITERATIONS=1\nPROFILE_WITH_STACK=0"])
def test_trace_captures_windows_of_a_running_job(standing):
    Path("job.conf").write_text(standing)
    launcher, pid = start("--config", "job.conf", PACED, "loop", 3000)
    memprof("trace", pid, config(ACTIVITIES_ITERATIONS=3))
    first = steps()[0]
    assert (steps(), "Call stack" in Path("trace.json").read_text()) == ([first, first + 1, first + 2], True)
    memprof("trace", launcher.pid, config(ACTIVITIES_DURATION_MSECS=200, PROFILE_WITH_STACK="n"), "-o", "later.json")
    assert first + 2 < steps("later.json")[0] <= steps("later.json")[-1] <= steps("later.json")[0] + 10
    assert "Call stack" not in Path("later.json").read_text()
    waiting = subprocess.Popen(
        [MEMPROF, "trace", str(pid), config(PROFILE_START_ITERATION=9999)], stderr=subprocess.PIPE
    )
    assert b"waiting" in waiting.stderr.readline()
    assert "already being traced" in memprof("trace", pid, status=2).stderr
    launcher.terminate()
    launcher.communicate()
    assert (b"ended before" in waiting.communicate()[1], waiting.returncode) == (True, 2)
    assert only_device()["live_bytes"] >= MIB


def test_trace_turns_operators_on_and_off_in_a_job_that_knows_nothing_of_memprof():
    script = """
import os, time, torch
from torch.utils._python_dispatch import _get_current_dispatch_mode
model = torch.nn.Linear(8, 4)
optimizer = torch.optim.SGD(model.parameters())
print(os.getpid(), flush=True)
while not os.path.exists("trace.json"):
    model(torch.ones(2, 8)).sum().backward()
    optimizer.step()
    time.sleep(0.01)
print(_get_current_dispatch_mode())
"""
    launcher, pid = start(sys.executable, "-c", script)
    memprof("trace", pid, config(PROFILE_WITH_FLOPS="y", ACTIVITIES_ITERATIONS=2))
    assert launcher.communicate()[0] == "None\n"
    assert [each["args"]["flops"] for each in events("cpu_op", "aten::addmm")] == [2 * 2 * 8 * 4] * 2


@pytest.mark.parametrize("window", ["", slow("PROFILE_START_ITERATION=1\nACTIVITIES_ITERATIONS=2")])
def test_operators_leave_a_demanding_program_alone(window):
    script = ROOT / "tests/programs/modes.py"
    flag = config(window, PROFILE_WITH_FLOPS=1, PROFILE_WITH_MODULES=1, PROFILE_REPORT_INPUT_SHAPES=1)
    traced = memprof("record", flag, sys.executable, script)
    assert (traced.stdout, "Warning" in traced.stderr) == (run(sys.executable, script).stdout, False)
    assert events("cpu_op", "aten::gelu")

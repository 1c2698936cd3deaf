"""The hardware suite itself: what it does when things go wrong, and its rehearsal."""

import json
import os
import random
import shutil
import sys
import time
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import BUILD, CUDA, MIB, ROOT, TOOLS, run
from runner import postmortem, schedule
from runner.case import Case, Stage, choose
from runner.results import Results
from runner.trial import Runtime, with_preloads

KIT = BUILD / "gpu-kit"
STUCK = """
import ctypes, os, time
ctypes.CDLL("libcudart.so.13").cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(1 << 20))
def wait_for_ever():
    time.sleep(1000)
if "MEMPROF_RUN_FOLDER" in os.environ:
    print(os.getsid(0), flush=True)
    wait_for_ever()
"""


def run_cases(*cases, seconds=200, is_simulated=True):
    env = with_preloads(CUDA.env | {"PYTHONFAULTHANDLER": 1}, BUILD / "gpu/liblast_words.so")
    runtime = Runtime("cuda", BUILD / "memprof", BUILD, BUILD / "gpu", env)
    node = SimpleNamespace(
        runtimes={"cuda": runtime}, workers=lambda: 2, obstacle=lambda case: "", is_simulated=is_simulated
    )
    Path("out").mkdir()
    results = Results(Path("out"), cases, {"is_simulated": True})
    schedule.run_all(cases, node, results, Path("cases").resolve(), time.monotonic() + seconds)
    results.write_archive(Path("cases").resolve())
    report = json.loads(Path("out/report.json").read_text())
    return {case["name"]: case for case in report["cases"]}, Path("out/log.txt").read_text()


def healthy(trial):
    trial.play("suite", "peak")
    trial.has(trial.device(trial.stats()), peak_bytes=56 * MIB)


def test_a_hang_costs_only_its_own_case_and_leaves_its_stacks_and_its_recording():
    hangs = Case("hangs", lambda trial: trial.both(sys.executable, "-c", STUCK), limit_s=4)
    cases, log = run_cases(hangs, Case("healthy", healthy))
    assert (cases["hangs"]["status"], cases["hangs"]["fault"], cases["healthy"]["status"]) == (
        "failed",
        "memprof",
        "passed",
    )
    assert "with memprof, it was still running" in cases["hangs"]["reason"]
    for clue in "in wait_for_ever", "clock_nanosleep", "memprof-flush", "libcupti.so.13":
        assert clue in log
    assert "hangs/snap.bin" in zipfile.ZipFile("out/recordings.zip").namelist()
    session = next(int(line) for line in log.splitlines() if line.isdigit())
    assert [pid for pid in postmortem.processes_of(session) if " Z " not in postmortem.read(f"/proc/{pid}/stat")] == []


def test_each_failure_says_whose_fault_it_is():
    def wrong_twice(trial):
        trial.play("suite", "peak")
        trial.has(trial.device(trial.stats()), peak_bytes=1, allocs=2)

    cases, log = run_cases(
        Case("crashes", lambda trial: trial.both(sys.executable, "-c", "import ctypes; ctypes.string_at(8)")),
        Case("wrong", wrong_twice),
        Case("broken", lambda trial: {}["key"]),
    )
    assert {name: case["fault"] for name, case in cases.items()} == {
        "crashes": "job",
        "wrong": "memprof",
        "broken": "unclear",
    }
    assert cases["crashes"]["reason"].startswith("without memprof, it was ended by SIGSEGV")
    assert "at signal 11:" in log
    assert cases["wrong"]["problems"] == [f"peak_bytes: {56 * MIB}, but expected 1", "allocs: 5, but expected 2"]


def test_cases_that_the_clock_cuts_off_are_marked_as_unfinished():
    slow = Case("slow", lambda trial: time.sleep(2), is_alone=True)
    cases, _ = run_cases(slow, Case("late", healthy), seconds=schedule.LEAST_USEFUL_S + 1.5, is_simulated=False)
    assert (cases["slow"]["status"], cases["late"]["status"], cases["late"]["is_unfinished"]) == (
        "passed",
        "skipped",
        True,
    )


@pytest.mark.full
def test_a_case_that_the_clock_cuts_short_is_nobodys_fault():
    waits = Case("waits", lambda trial: trial.record("sleep", 100), limit_s=200)
    cases, _ = run_cases(waits, seconds=schedule.LEAST_USEFUL_S + 0.5)
    assert (cases["waits"]["status"], cases["waits"]["is_unfinished"]) == ("skipped", True)


def test_a_case_that_measures_has_the_gpu_to_itself():
    times = {}

    def timed(name):
        def check(trial):
            started = time.monotonic()
            time.sleep(0.2)
            times[name] = started, time.monotonic()

        return check

    run_cases(*(Case(name, timed(name), is_alone=name == "alone") for name in ("a", "alone", "b")), is_simulated=False)
    assert times["a"][1] <= times["alone"][0] < times["alone"][1] <= times["b"][0]


def test_the_archive_keeps_to_its_limit_with_failed_cases_first():
    def leaves(size_bytes, passes):
        def check(trial):
            (trial.folder / "snap.bin").write_bytes(random.Random(1).randbytes(size_bytes))
            trial.equal("the verdict", passes, True)

        return check

    run_cases(Case("passes", leaves(7 * MIB, True)), Case("fails", leaves(10 * MIB, False)))
    assert zipfile.ZipFile("out/recordings.zip").namelist() == ["fails/snap.bin"]
    assert Path("out/recordings.zip").stat().st_size < 16 * MIB


def test_cases_are_chosen_by_name_and_the_most_telling_come_first():
    cases = [Case("a/late", None), Case("a/first", None, Stage.BASICS), Case("ab", None), Case("b/first", None)]
    assert [case.name for case in choose(cases, ["a"])] == ["a/first", "a/late"]
    assert [case.name for case in choose(cases, ["*first", "ab"])] == ["a/first", "ab", "b/first"]


def report():
    return json.loads(Path("out/report.json").read_text())


@pytest.mark.full
def test_the_rehearsal_passes_with_pytorch_2_11_from_another_folder_with_no_network():
    assert sum(path.stat().st_size for path in KIT.rglob("*") if path.is_file()) <= 40 * MIB
    kit = shutil.copytree(KIT, "the kit", symlinks=True)
    # With neither the checkout nor the tools that built the kit in sight.
    hidden = [ROOT, TOOLS / "dist", TOOLS / "dist-headers"]
    script = 'for folder in "$1" "$2" "$3"; do mount -t tmpfs none "$folder"; done; shift 3; exec "$@"'
    words = [TOOLS / "torch-2.11/bin/python", f"{kit}/run", "--simulated", "out"]
    result = run(
        "unshare",
        "--map-root-user",
        "--mount",
        "--net",
        "sh",
        "-ec",
        script,
        "sh",
        *hidden,
        *words,
        status=None,
        timeout=480,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    facts = report()
    assert (facts["is_complete"], facts["gpu_was_used"], facts["node"]["packages"]["torch"]) == (True, False, "2.11.0")
    skipped = {case["name"] for case in facts["cases"] if case["status"] == "skipped"}
    assert skipped - {"nvcc/shared", "nvcc/cublas"} == {
        "nvcc/static",
        "pytorch/nccl",
        *(f"pytorch/roles_{job}" for job in ("generate", "timm", "distributed_ddp", "distributed_fsdp")),
        *(f"pytorch/roles_{job}" for job in ("trainer_bf16_checkpointing", "trainer_lora", "lightning")),
        *(f"{framework}/{mode}" for framework in ("cupy", "jax", "tensorflow") for mode in ("pooled", "unpooled")),
        *("cupy/arrays", "jax/profile", "rmm/pooled", "rmm/cudf_unpooled"),
    }
    assert len(facts["cases"]) - len(skipped) >= 30
    assert sorted(os.listdir("out")) == ["log.txt", "recordings.zip", "report.json"]


@pytest.mark.full
def test_a_rehearsal_skips_what_lacks_its_packages():
    run("/usr/bin/python3", KIT / "run", "--simulated", "out", "cuda/peak", "pytorch/trainer")
    assert [(case["status"], case.get("reason")) for case in report()["cases"]] == [
        ("passed", None),
        ("skipped", "torch is not installed"),
    ]


@pytest.mark.full
@pytest.mark.parametrize("env", [{}, {"LD_LIBRARY_PATH": KIT / "sim"}], ids=["nothing", "a simulator"])
def test_with_no_gpu_it_fails(env):
    hides_gpus = {"CUDA_VISIBLE_DEVICES": "0" if env else "", "HIP_VISIBLE_DEVICES": "-1"}
    assert "No GPU was used" in run(KIT / "run", "out", env=env | hides_gpus, status=1).stdout
    assert ({case["status"] for case in report()["cases"]}, report()["gpu_was_used"]) == ({"skipped"}, False)


@pytest.mark.full
def test_a_broken_memprof_fails_the_rehearsal_and_is_blamed():
    kit = Path(shutil.copytree(KIT, "kit", symlinks=True))
    (kit / "memprof/lib/libmemprof.so.0").write_bytes(b"")
    run(kit / "run", "--simulated", "out", "cuda/peak", "cuda/peak-library", status=1)
    assert [case["fault"] for case in report()["cases"]] == ["memprof", "memprof"]


@pytest.mark.full
def test_its_programs_build_from_the_sources_that_it_carries():
    """As they must on a node that has HIP, or a CUDA other than 13."""
    flags = ["-DAPI_CUDA", f"-I{TOOLS}/dist-headers/nvidia/cu13/include", f"-L{KIT}/sim", f"-Wl,-rpath-link,{KIT}/sim"]
    flags += ["-l:libcudart.so.13", "-l:libcuda.so.1"]
    script = f"from runner.node import *; print(build_programs('cuda', {flags}, Path('programs')))"
    assert run(sys.executable, "-Bc", script, env={"PYTHONPATH": KIT}).stdout == "None\n"
    run("programs/suite-cuda", "peak", env={"LD_LIBRARY_PATH": KIT / "sim"})

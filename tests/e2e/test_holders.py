"""Who holds each tensor. The expected paths and sizes are those that the jobs' own lines give."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from harness import CUDA, KIB, MIB, ROOT, SIMULATED_TORCH, TOOLS, memprof, only_device, run, slow, start, stats

HOLDING, KEEPING = ROOT / "tests/programs/holding.py", ROOT / "tests/programs/keeping.py"
HELD_KIB = {
    "trainer.losses": 5 * 1,
    "cache['features']": 2,
    "cache[...]": 3 + 4 + 6,
    "by_user[...]": 40 * 1,
    "recent": 7,
    "slotted.value": 8,
    "Shared.table": 9,
    "part": 10,
    "errors[*].__traceback__ -> risky: scratch": 4 * 11,
    "counter -> <lambda>: state": 12,
    "loader -> batches: batch": 13,
    "serve: request": 14,
    "garbage in a cycle (Slotted.value)": 15,
    "wait: dropped": 16,
    "bound.args": 17,
    "trapped": 18,
    "trapped.field": 19,
    "subclassed": 20,
    "storage": 21,
    "mapped": 2048,
    "model": 23,
    "the gradients of `model`": 23,
    "optimizer.state[...]['momentum_buffer']": 23,
    "model[*].memo": 24,
    "the graph of `val`": 3 * 25,
    "stale_base": 28,
    "the graph of `custom`": 31 + 32,
}
# PyTorch 2.7 does not tell what a hook has packed.
PACKED_KIB = {"the graph of `checkpointed`": 26, "the graph of `packed`": 27}
PYTHONS = [sys.executable, slow(TOOLS / "torch-2.7/bin/python"), slow(TOOLS / "torch-2.11/bin/python")]


def holders(device, moment):
    rows = device["step_holders" if moment == "step" else "holders"]
    assert [row["bytes"] for row in rows] == sorted((row["bytes"] for row in rows), reverse=True)
    return {row["path"]: row["bytes"] for row in rows if row["moment"] == moment}


@pytest.mark.parametrize("python", PYTHONS, ids=["2.16", "2.7", "2.11"])
def test_each_tensor_gets_its_path_and_the_job_notices_nothing(python):
    launcher, pid = start(python, HOLDING, stdin=subprocess.PIPE)
    try:
        told = memprof("dump", pid, "-o", "dump.bin").stderr
        os.kill(pid, signal.SIGSTOP)
        stuck = memprof("dump", pid, "-o", "stuck.bin").stderr
    finally:
        os.kill(pid, signal.SIGCONT)
        output = launcher.communicate("\n")[0]
    assert json.loads(output) == {"noticed": [], "is_freed": True, "has_garbage": True, "same": True}

    expected = HELD_KIB | ({} if "2.7" in str(python) else PACKED_KIB)
    dumped = only_device("dump.bin")
    assert {path: holders(dumped, "dump").get(path) for path in expected} == {
        path: size * KIB for path, size in expected.items()
    }
    assert "the graph of `val`" in told
    examples = {row["path"]: row["example"] for row in dumped["holders"]}
    assert examples["model"] == "model[0][0][0].weight"
    assert examples["errors[*].__traceback__ -> risky: scratch"].replace("]", "[").split("[")[1] in "0123"

    assert "did not answer" in stuck
    assert holders(only_device("stuck.bin"), "dump") == {}

    ended = only_device()
    assert stats()["warnings"] == []
    assert holders(ended, "end")["trainer.losses"] == 5 * KIB
    assert "wait: dropped" not in holders(ended, "end")
    memprof("export", "snap.bin", "--format=sqlite", "-o", "run.db")
    query = "SELECT path, size_bytes FROM held WHERE moment = 'end' AND holder = 'trainer.losses' ORDER BY path"
    assert sqlite3.connect("run.db").execute(query).fetchall() == [(f"trainer.losses[{n}]", KIB) for n in range(5)]
    for data in (b"patient", b"kkkk", b"123456789", b"user3"):
        assert data not in Path("run.db").read_bytes()


@pytest.mark.full
def test_a_leak_in_a_function_is_named_though_the_ring_wraps_and_the_job_is_killed():
    result = memprof("record", "--max-entries=1000", sys.executable, KEEPING, "killed", "cpu", status=137)
    assert stats()["entries"]["dropped"] > 0
    (leak,) = (finding for finding in only_device()["findings"] if finding["kind"] == "leak")
    assert leak["holder"] == "main: history"
    assert 150 * MIB <= holders(only_device(), "growth")["main: history"] <= 300 * MIB
    assert "Held by: main: history" in result.stderr


@pytest.mark.full
def test_growing_garbage_is_told_as_that():
    memprof("record", sys.executable, KEEPING, "cycle", "cpu")
    assert next(iter(holders(only_device(), "growth"))) == "garbage in a cycle (Batch.data)"


FEW_OBJECTS = """
import gc, torch
model = torch.nn.Sequential(*[torch.nn.Linear(8, 8) for _ in range(300)])
collections = []
gc.collect()
gc.set_threshold(200)
gc.callbacks.append(lambda phase, info: collections.append(phase))
with torch.no_grad():
    for _ in range(3):
        model(torch.ones(8))
print(len(collections))
"""


@pytest.mark.parametrize("python", PYTHONS, ids=["2.16", "2.7", "2.11"])
def test_the_agents_objects_bring_no_collection_forward(python):
    """The job makes too few objects for one, and the agent keeps several for each of its 600 parameters."""
    assert memprof("record", python, "-c", FEW_OBJECTS).stdout == "0\n"
    assert only_device()["peak_tensors"][0]["category"] == "parameters"


@pytest.mark.full
def test_graphs_that_an_evaluation_keeps_and_a_forgotten_checkpoint_are_named():
    memprof("record", sys.executable, KEEPING, "evaluation", "cpu")
    device = only_device()
    assert next(iter(holders(device, "growth"))) == "the graph of `total` in `main`"
    assert holders(device, "step")["main: checkpoint['weights']"] == 16 * MIB


@pytest.mark.full
def test_a_job_that_retries_fits_as_it_does_unrecorded_and_both_failures_are_walked():
    words = sys.executable, KEEPING, "retry", "cuda"
    assert run(*words, env=CUDA.env | SIMULATED_TORCH, status=1).stdout == "it fits\n"
    result = CUDA.record(*words, env=SIMULATED_TORCH, status=1)
    assert result.stdout == "it fits\n"
    device = only_device()
    found = holders(device, "failure")
    assert [found[path] for path in ("attempt: activations", "retry: spare", "main: last")] == [
        3000 * MIB,
        2000 * MIB,
        5000 * MIB,
    ]
    assert [walk["moment"] for walk in device["walks"]] == ["failure", "failure", "end"]
    assert device["findings"][0]["cause"] == "absurd_request"
    assert "at the last failed allocation" in result.stderr


@pytest.mark.full
def test_walks_can_be_turned_off_and_the_end_is_still_the_last_line():
    script = "import torch; kept = torch.ones(1024)"
    memprof("record", "--no-holders", sys.executable, "-c", script)
    device = only_device()
    assert (device["holders"], device["walks"], device["live_bytes"]) == ([], [], 4096)


@pytest.mark.full
def test_a_huge_data_set_does_not_hide_the_tensors_beside_it():
    script = "import torch; rows = [[n] for n in range(3_000_000)]; state = {'a': [[[torch.ones(1024)]]]}"
    memprof("record", sys.executable, "-c", script)
    assert holders(only_device(), "end") == {"state['a']": 4096}


READS_LOCALS = """
import runpy, sys
peek = runpy.run_path(sys.argv[1])
def outer(shared, plain):
    cell = 3
    def inner():
        own = 4
        yield shared, cell
    generator = inner()
    next(generator)
    gone = 5
    del gone
    found = dict(peek["locals_of"](sys._getframe()))
    assert found == {"shared": 1, "plain": 2, "cell": 3, "inner": inner, "generator": generator}, found
    assert dict(peek["locals_of"](generator.gi_frame)) == {"own": 4, "shared": 1, "cell": 3}
    references = sys.getrefcount(inner)
    peek["locals_of"](sys._getframe())
    del found
    assert sys.getrefcount(inner) == references - 1
outer(1, 2)
"""


@pytest.mark.parametrize("release", ["", *map(slow, ("3.10", "3.12", "3.13", "3.14", "3.15"))])
def test_a_functions_variables_are_read_and_not_kept_in_each_release_of_python(release):
    python = TOOLS / f"python{release}/bin/python" if release else sys.executable
    run(python, "-c", READS_LOCALS, ROOT / "src/python/memprof/_agent/peek.py")

"""Recordings that begin after PyTorch has: `memprof attach`, a late `import memprof`, and `%%memprof`. The figures are
held to PyTorch's own counters, with its real allocator on the simulated runtime."""

import json
import random
import sys
import time
from pathlib import Path

import pytest
from harness import BUILD, MIB, ROOT, SIMULATED, SIMULATED_TORCH, TOOLS, memprof, only_device, pick, run, slow, stats
from visits import attached, job, start_attach, wait_until

RUNNING = ROOT / "tests/programs/running.py"
ON_GPU = SIMULATED | SIMULATED_TORCH
PACKAGE = {"PYTHONPATH": ROOT / "src/python", "PATH": f"{BUILD}:/usr/bin:/bin", "PYTHONDONTWRITEBYTECODE": 1}
PARAMETER_BYTES = 4 * (2 * 512 * 2048 + 2048 + 512)
LEVELS = "live_bytes", "reserved_bytes"
PEAKS = "peak_bytes", "peak_reserved_bytes"


def categories(device):
    return {row["name"]: row["bytes"] for row in device["peak_categories"]}


def holders(device, moment="dump"):
    return {row["path"]: row["bytes"] for row in device["holders"] if row["moment"] == moment}


@pytest.mark.parametrize(
    ("python", "settings"),
    [
        (sys.executable, ""),
        slow(sys.executable, "expandable_segments:True"),
        slow(TOOLS / "torch-2.11/bin/python", ""),
    ],
    ids=["newest", "expandable", "2.11"],
)
def test_earlier_tensors_have_their_sizes_roles_and_holders(python, settings):
    with job(python, RUNNING, "obeys", env=ON_GPU | {"PYTORCH_CUDA_ALLOC_CONF": settings}) as running:
        memprof("attach", running.pid, "--duration", "1ms")
        idle = only_device()
        assert pick(idle, *LEVELS) == pick(running.ask(), *LEVELS)
        assert (idle["allocs"], idle["unknown"]) == (0, [])
        assert pick(categories(idle), "parameters", "gradients") == (PARAMETER_BYTES, PARAMETER_BYTES)
        assert categories(idle)["optimizer state"] == 2 * PARAMETER_BYTES
        assert holders(idle)["history"] == 10 * 2 * MIB
        assert ([1024, 512], 10) in [pick(row, "shape", "blocks") for row in idle["peak_tensors"]]
        assert "history [allocated before memprof attached]" in memprof("stats", "snap.bin").stdout

        running.ask("train(3); del history[:5]; torch.cuda.empty_cache()")
        running.ask()
        with attached(running.pid):
            counters = running.ask("train(12)")
        device = only_device()
        assert pick(device, *LEVELS, *PEAKS) == pick(counters, *LEVELS, *PEAKS)
        assert holders(device)["history"] == 20 * 2 * MIB
        assert [pick(each, "kind", "holder") for each in device["findings"]] == [("leak", "history")]
        # The simulated driver gives a context this much.
        assert device["earlier_bytes"] == 256 * MIB
        replayed = json.loads(memprof("whatif", "snap.bin", "--json").stdout)
        assert replayed["replay"]["addresses_matched"] == replayed["replay"]["allocs"] > 0

        wait_until(lambda: not running.threads_of_memprof())


@pytest.mark.full
def test_a_failure_after_attaching_is_explained_and_the_program_may_record_itself():
    with job(sys.executable, RUNNING, "obeys", env=ON_GPU | PACKAGE) as running:
        with attached(running.pid):
            running.ask("train(2)")
            running.ask("exec('try: torch.empty(1 << 40, device=DEVICE)\\nexcept torch.OutOfMemoryError: pass')")
        assert holders(only_device(), "failure")["history"] == 12 * 2 * MIB

        command = start_attach(running.pid)
        command.stderr.readline()
        running.ask("import memprof")
        counters = running.ask("with memprof.record('own.bin', alone=True): train(2)")
        assert "a recording of its own" in command.communicate(timeout=60)[1]
        assert pick(only_device("own.bin"), *LEVELS, "peak_bytes") == pick(counters, *LEVELS, "peak_bytes")

        with attached(running.pid):
            counters = running.ask("train(2)")
        assert pick(only_device(), *LEVELS, *PEAKS) == pick(counters, *LEVELS, *PEAKS)


@pytest.mark.full
def test_with_pytorchs_own_history_on_the_list_is_called_partial():
    with job(sys.executable, RUNNING, "obeys", env=ON_GPU) as running:
        running.ask("torch.cuda.memory._record_memory_history(stacks='python')")
        with attached(running.pid):
            counters = running.ask("train(2)")
    device = only_device()
    assert device["reserved_bytes"] == counters["reserved_bytes"]
    assert {"earlier_blocks", "segments"} <= set(device["unknown"])
    assert holders(device)["history"] == 12 * 2 * MIB
    memprof("check", "snap.bin", "--max-peak", "1GiB", status=2)


@pytest.mark.full
def test_a_job_that_holds_the_gil_for_good_is_still_left():
    with job(sys.executable, RUNNING, "obeys", env=ON_GPU) as running:
        running.tell("import ctypes; print(1, flush=True); ctypes.PyDLL(None).getchar()")
        running.process.stdout.readline()
        assert "did not answer" in memprof("attach", running.pid, "--duration", "1ms").stderr
        assert any("all that it had allocated until then" in warning for warning in stats()["warnings"])
        counters = running.ask()
        memprof("attach", running.pid, "--duration", "1ms")
        assert only_device()["live_bytes"] == counters["live_bytes"]
        assert not any("did not answer" in warning for warning in stats()["warnings"])


@pytest.mark.full
def test_a_job_that_has_yet_to_import_pytorch_is_recorded_from_its_first_tensor():
    script = f"import os, runpy; print(os.getpid(), flush=True); input(); runpy.run_path({str(RUNNING)!r})['obeys']()"
    with job(sys.executable, "-c", script, env=ON_GPU) as running:
        with attached(running.pid):
            running.ask()
            counters = running.ask("train(1)")
        device = only_device()
    assert pick(device, *LEVELS) == pick(counters, *LEVELS)
    assert categories(device)["parameters"] == PARAMETER_BYTES
    assert (device["unknown"], device["earlier_bytes"]) == ([], None)


@pytest.mark.full
@pytest.mark.parametrize("python", [sys.executable, TOOLS / "torch-2.7/bin/python"], ids=["newest", "2.7"])
def test_cpu_tensors_are_listed_and_results_are_the_same_to_the_bit(python):
    digest = "print(hash(tuple(torch.cat([each.flatten() for each in model.parameters()]).tolist())))"
    with job(python, RUNNING, "obeys") as running:
        with attached(running.pid):
            running.ask("train(3)")
        watched = running.ask(f"train(3); {digest}")
    device = only_device()
    assert (device["kind"], holders(device)["history"]) == ("cpu", 13 * 2 * MIB)
    assert categories(device)["parameters"] == PARAMETER_BYTES
    with job(python, RUNNING, "obeys") as running:
        assert running.ask(f"train(6); {digest}") == watched


@pytest.mark.full
@pytest.mark.parametrize("settings", ["", "expandable_segments:True"])
def test_a_busy_jobs_figures_are_exact_whenever_it_is_attached_to(settings):
    chance = random.Random(1)
    with job(sys.executable, RUNNING, "is_busy", env=ON_GPU | {"PYTORCH_CUDA_ALLOC_CONF": settings}) as running:
        for _ in range(10):
            killed = start_attach(running.pid)
            time.sleep(chance.uniform(0, 0.8))
            killed.kill()
            wait_until(lambda: not running.threads_of_memprof())
            with attached(running.pid):
                time.sleep(chance.uniform(0, 0.1))
                counters = running.ask()
            running.tell()
            device = only_device()
            assert pick(device, *LEVELS) == pick(counters, *LEVELS)
            assert device["unknown"] == []


@pytest.mark.full
@pytest.mark.parametrize(
    "python",
    [sys.executable, *(TOOLS / f"torch-{release}/bin/python" for release in ("2.11", "2.7"))],
    ids=["newest", "2.11", "2.7"],
)
@pytest.mark.parametrize("scenario", ["drops_gradients", "drops_activations", "drops_graphs"])
def test_a_tensor_that_another_thread_has_half_freed_is_left_alone(python, scenario):
    with job(python, RUNNING, scenario) as running:
        for _ in range(8):
            memprof("attach", running.pid, "--duration", "1ms")
            assert holders(only_device())["history"] == 64 * 1024


CELLS = [
    "import torch\nweights = torch.empty(32 << 20, dtype=torch.uint8, device='cuda')",
    "import memprof",
    "%%memprof -o cell.bin\nkept = weights.clone()\nscratch = torch.empty(8 << 20, dtype=torch.uint8, device='cuda')\n"
    "del scratch\n6 * 7",
    "%%memprof --no-page\ntorch.empty(1 << 40, device='cuda')",
    "%%memprof --colour\npass",
    "%%memprof\nawait later()",
    "%%memprof\n1 +",
    "%%memprof --no-page\n6 * 7 ;  # hidden",
    "with memprof.record('later.bin'):\n    more = weights.clone()",
]
RUN_CELLS = """
import json, sys, nbclient, nbformat
notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in json.loads(sys.argv[1])])
nbclient.NotebookClient(notebook, timeout=250, startup_timeout=250, allow_errors=True).execute()
print(json.dumps([cell.outputs for cell in notebook.cells]))
"""


@pytest.mark.full
def test_a_notebooks_cell_shows_what_filled_the_gpu():
    home = {"IPYTHONDIR": Path("ipython").resolve(), "JUPYTER_RUNTIME_DIR": Path("jupyter").resolve()}
    outputs = json.loads(run(sys.executable, "-c", RUN_CELLS, json.dumps(CELLS), env=ON_GPU | PACKAGE | home).stdout)
    good, failed, misused, awaiting, garbled, silent, _ = (json.dumps(each) for each in outputs[2:])
    device = only_device("cell.bin")
    assert device["peak_bytes"] == 72 * MIB
    assert holders(device, "end") == {"weights": 32 * MIB, "kept": 32 * MIB}
    assert ("In[3]:2 <module>", 32 * MIB) in [pick(row, "site", "bytes") for row in device["peak_sites"]]
    assert all(part in good for part in ('"42"', "Peak 72.0 MiB", "<iframe"))
    assert all(part in failed for part in ("OutOfMemoryError", "Peak 64.0 MiB", "Out of memory"))
    assert "<iframe" not in failed
    assert "not `--colour`" in misused
    assert "cannot run a cell that awaits" in awaiting
    assert ("SyntaxError" in garbled, "Peak" in garbled) == (True, False)
    assert ('"42"' in silent, "Peak" in silent) == (False, True)
    assert holders(only_device("later.bin"), "end") == {}

"""`memprof attach`, on a PyTorch job that is in the middle of its work."""

import json
import signal
import sys
import time

from runner.command import run
from runner.node import KIT
from runner.trial import MIB, Stop

from cases.pytorch import LIBRARIES_BYTES, torch_case, torch_env

PARAMETER_BYTES = 4 * (2 * 512 * 2048 + 2048 + 512)


def wait_for(trial, what, condition):
    while not condition():
        if time.monotonic() > trial.deadline:
            trial.check(what, False, "it never came", "it to")
            raise Stop
        time.sleep(0.02)


def record_until_paused(trial, pid):
    """Gives PyTorch's counters at the moment of detaching."""
    folder = trial.folder

    def pause_and_detach(command, _):
        top = [trial.runtime.memprof, "top", pid, "--once"]
        wait_for(trial, "the recording", lambda: command.poll() is not None or "step" in run(top, 30).stdout)
        time.sleep(1)
        (folder / "pause").touch()
        wait_for(trial, "the job's pause", (folder / "counters.json").exists)
        command.send_signal(signal.SIGINT)

    trial.with_memprof(trial.runtime.memprof, "attach", pid, meanwhile=pause_and_detach)
    counters = json.loads((folder / "counters.json").read_text())
    (folder / "counters.json").unlink()
    (folder / "pause").unlink()
    return counters


def check_recording(trial, counters):
    figures = trial.stats()
    device = trial.device(figures)
    for key, expected in counters.items():
        trial.between(key, device[key], expected, expected + LIBRARIES_BYTES)
    roles = {row["name"]: row["bytes"] for row in device["peak_categories"]}
    trial.equal("the parameters", roles.get("parameters"), PARAMETER_BYTES)
    held = {row["path"]: row["bytes"] for row in device["holders"] if row["moment"] == "dump"}
    trial.equal("the list from before", held.get("kept"), 32 * MIB)
    trial.between("the kernels", figures["activity"]["kernels"], 1)
    trial.has(device, unknown=[])
    trial.figures["earlier_bytes"] = device["earlier_bytes"]


@torch_case("attach", is_alone=True)
def attach(trial):
    def visit(job, _):
        wait_for(trial, "the job's start", lambda: job.poll() is not None or (trial.folder / "ready").exists())
        # The second shows that CUPTI can be subscribed to again.
        for _ in range(2):
            check_recording(trial, record_until_paused(trial, job.pid))
        (trial.folder / "end").touch()

    result = trial.with_memprof(sys.executable, KIT / "jobs/running.py", env=torch_env(trial), meanwhile=visit)
    trial.between("the kernels that torch.profiler saw afterwards", int(result.stdout.split()[-1]), 1)

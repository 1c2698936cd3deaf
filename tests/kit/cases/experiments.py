"""Questions about CUPTI that only hardware can settle. Each puts its answer in the report, as a figure."""

import json
import sys

from runner.case import Stage, case
from runner.node import KIT
from runner.trial import MIB, Skip


def count_kernels(trial, expected):
    figures = trial.stats()
    trial.figures["kernels"] = figures["activity"]["kernels"]
    trial.has(figures["activity"], kernels=expected)
    return figures


@case("experiment/many_kernels", stage=Stage.BASICS)
def many_kernels(trial):
    trial.play("experiments", "many_kernels", 100_000)
    figures = count_kernels(trial, 100_000)
    trial.figures["kernels_with_times"] = len(trial.snapshot().spans("kernel"))
    trial.equal("kernels with times", trial.figures["kernels_with_times"], 100_000)
    trial.has(figures, warnings=[])


@case("experiment/stop_while_busy", stage=Stage.BASICS)
def stop_while_busy(trial):
    """The last kernel outlasts memprof's wait, so only it may lack its times."""
    trial.play("experiments", "ends_while_busy", 5000, 2000, library=True)
    count_kernels(trial, 5001)
    trial.figures["kernels_with_times"] = len(trial.snapshot().spans("kernel"))
    trial.between("kernels with times", trial.figures["kernels_with_times"], 5000, 5001)


@case("experiment/killed_while_busy")
def killed_while_busy(trial):
    trial.play("experiments", "killed_while_busy", status=137)
    figures = trial.stats()
    kernels = trial.figures["kernels_of_21"] = figures["activity"]["kernels"]
    trial.between("kernels", kernels, 10, 21)
    trial.contains("warnings", " ".join(figures["warnings"]), "may be missing")


@case("experiment/window")
def window(trial):
    """Tracing is turned on and off in the middle of a run."""
    (trial.folder / "window.txt").write_text("PROFILE_START_ITERATION=20\nACTIVITIES_ITERATIONS=3\n")
    trial.play("experiments", "steps", 60, 10, flags=["--config=window.txt"])
    trial.has(count_kernels(trial, 300), warnings=[])


@case("experiment/allocations_beside_capture", stage=Stage.REAL_JOBS)
@case("experiment/allocations_beside_capture-no_queries", options={"flags": ["--no-driver-queries"]})
def allocations_beside_capture(trial, flags=()):
    unrecorded, recorded = trial.play("experiments", "allocations_beside_capture", 500, flags=flags)
    *captures, allocations = recorded.stdout.splitlines()
    trial.figures.update(
        captures=captures, unrecorded_s=round(unrecorded.seconds, 2), seconds=round(recorded.seconds, 2)
    )
    trial.equal("what became of the captures", captures, unrecorded.stdout.splitlines()[:2])
    device = trial.device(trial.stats())
    trial.has(device, allocs=int(allocations), live_bytes=0)
    trial.between("allocations", device["allocs"], 4 * 500, 8 * 500)
    trial.between("the peak", device["peak_bytes"], 128 * MIB, min(4 * 128 * MIB, device["peak_reserved_bytes"]))


@case("experiment/capture_held_open", stage=Stage.REAL_JOBS)
def capture_held_open(trial):
    trial.play("experiments", "capture_held_open")
    trial.has(count_kernels(trial, 100), warnings=[])


@case("experiment/resets", limit_s=120)
def resets(trial):
    trial.play("experiments", "resets", 20)
    figures = count_kernels(trial, 200)
    trial.has(trial.device(figures), allocs=20, frees=20, peak_bytes=8 * MIB, live_bytes=0)
    trial.has(figures, warnings=[])


@case("experiment/exits_while_busy", limit_s=120)
def exits_while_busy(trial):
    counts, seconds = [], []
    words = [trial.program("experiments"), "ends_while_busy", 100, 50]
    trial.figures["unrecorded_s"] = round(trial.unrecorded(*words, env=trial.program_env).seconds, 2)
    for _ in range(20):
        seconds.append(trial.record(*words, env=trial.program_env).seconds)
        counts.append(trial.stats()["activity"]["kernels"])
    trial.figures.update(kernels=counts, longest_s=round(max(seconds), 2))
    trial.equal("the kernels of each run", counts, 20 * [101])


@case("experiment/forks")
def forks(trial):
    trial.play("experiments", "forks", 20)
    count_kernels(trial, 2000)
    trial.equal("files", [path.name for path in trial.folder.glob("*.bin")], ["snap.bin"])


@case("experiment/cuptis_device_memory", limit_s=60, is_alone=True)
def cuptis_device_memory(trial):
    """CUPTI keeps buffers of its own on the device, which memprof must not let grow into the program's room."""
    unrecorded, recorded = trial.play("experiments", "graph_kernels", 1000, 2000)
    (plain_first, plain_last), (first, last) = (map(int, run.stdout.split()) for run in (unrecorded, recorded))
    trial.figures.update(bytes_at_first=plain_first - first, bytes_at_last=plain_last - last)
    trial.between("device memory that tracing took", plain_last - last, -16 * MIB, 128 * MIB)
    count_kernels(trial, 2_000_000)


@case("experiment/clocks", is_alone=True)
def clocks(trial):
    trial.play("experiments", "lone_kernels", 1000)
    snapshot = trial.snapshot()
    calls = sorted(snapshot.spans("call"), key=lambda call: call["start"])
    launches = {call["correlation"]: call for call in calls if "Launch" in call["name"]}
    waits = [call for call in calls if "Synchronize" in call["name"]]
    kernels = sorted(snapshot.spans("kernel"), key=lambda kernel: kernel["correlation"])
    if trial.equal("kernels and waits", (len(kernels), len(waits)), (1000, 1000)):
        after_launch = min(kernel["start"] - launches[kernel["correlation"]]["start"] for kernel in kernels)
        before_return = min(waits[i]["end"] - kernels[i]["end"] for i in range(1000))
        trial.figures.update(least_ns_from_launch_to_start=after_launch, least_ns_from_end_to_return=before_return)
        trial.between("the least ns from a launch to its kernel's start", after_launch, -20_000)
        trial.between("the least ns from a kernel's end to its wait's return", before_return, -20_000)


@case("experiment/gap_to_nvidia_smi", is_alone=True)
def gap_to_nvidia_smi(trial):
    """What memprof tracks, and the rest that it labels as the driver's, against NVML's figure for the process."""
    unrecorded, recorded = (json.loads(run.stdout) for run in trial.both(sys.executable, KIT / "jobs/ask_nvml.py"))
    driver = trial.device(trial.stats())["driver"]
    trial.figures.update(driver, nvml_bytes=recorded["own_bytes"], nvml_bytes_unrecorded=unrecorded["own_bytes"])
    trial.has(driver, tracked_bytes=1024 * MIB)
    if recorded["own_bytes"] is None:
        raise Skip("NVML does not show this process, as in some sandboxes")
    everyone = recorded["all_bytes"]
    trial.between("tracked and labelled memory", driver["used_bytes"], everyone - 64 * MIB, everyone + 64 * MIB)

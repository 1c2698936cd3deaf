"""Small programs whose figures are known in advance, on each runtime. `make test` runs these too, on PoCL and the
simulators."""

import os
import random
import signal
import time

from runner import command
from runner.case import CASES, Case, Stage, case
from runner.trial import GIB, MIB

SCENARIOS = []


def scenario(stage=Stage.BASICS, through_library=True, on_opencl=True, needs_times=False, limit_s=40):
    def add(check):
        for library in [False, True] if through_library else [False]:
            name = check.__name__ + ("-library" if library else "")
            SCENARIOS.append((name, check, library, on_opencl, needs_times))
            # The kit's build has no ROCprofiler-SDK, and so no GPU times for HIP.
            for kind in ["cuda"] if needs_times else ["cuda", "hip"]:
                CASES.append(Case(f"{kind}/{name}", check, stage, limit_s, kind, options={"library": library}))
        return check

    return add


@case("cuda/doctor", stage=Stage.BASICS)
def doctor(trial):
    trial.unrecorded(trial.program("suite"), "peak", env=trial.program_env)
    # Its status also depends on the machine's other runtimes.
    result = command.run([trial.runtime.memprof, "doctor"], 30, trial.folder, trial.env)
    trial.log.append(result.as_log())
    trial.contains("doctor on CUDA", result.stdout.partition("\nHIP\n")[0], "recording  works")


@scenario()
def peak(trial, library):
    trial.play("suite", "peak", library=library)
    figures = trial.stats()
    device = trial.device(figures)
    trial.has(device, peak_bytes=56 * MIB, live_bytes=24 * MIB, allocs=5, frees=4)
    trial.equal("the sites' bytes", [site["bytes"] for site in device["peak_sites"]], [32 * MIB, 24 * MIB])
    trial.contains("the first site", device["peak_sites"][0]["site"], "run_step")
    trial.contains("the second site", device["peak_sites"][1]["site"], "load_weights")
    trial.equal("devices", len(figures["devices"]), 1)
    trial.has(figures, warnings=[])


@scenario()
def threads(trial, library):
    """They are handed the addresses that others have just freed."""
    trial.play("suite", "threads", library=library)
    figures = trial.stats()
    device = trial.device(figures)
    trial.has(device, allocs=2000, frees=2000, live_bytes=0)
    trial.between("the peak", device["peak_bytes"], MIB, 4 * MIB)
    trial.has(figures, warnings=[])


@scenario()
def out_of_memory(trial, library):
    trial.play("suite", "out_of_memory", library=library)
    device = trial.device(trial.stats())
    trial.has(device, ooms=1)
    (failure,) = device["failures"]
    trial.has(failure, size_bytes=4096 * GIB, live_bytes=24 * MIB, device_total_bytes=device["total_bytes"])
    trial.between("the device's size", device["total_bytes"], 1)
    if trial.runtime.is_simulated:
        trial.has(failure, device_free_bytes=16 * GIB - 256 * MIB - 24 * MIB)


@scenario(needs_times=True)
def activity(trial, library):
    """Work arrives joined to its calls, with its ranges' metadata, and each range gets a twin on each stream."""
    _, recorded = trial.play("suite", "activity", library=library)
    trial.has(trial.stats()["activity"], kernels=4, copies=1, fills=1)
    snapshot = trial.snapshot()
    calls = {span["correlation"]: span for span in snapshot.spans("call")}
    trial.equal("threads", {span["lane"]["id"] for span in snapshot.spans("range", "call")}, {int(recorded.stdout)})
    for work in snapshot.spans("kernel", "copy", "fill"):
        # The two clocks may differ by this much.
        trial.between("ns from a call to its work", work["start"] - calls[work["correlation"]]["start"], -20_000)
    (copy,), (fill,) = snapshot.spans("copy"), snapshot.spans("fill")
    before, *inside = sorted(snapshot.spans("kernel"), key=lambda span: calls[span["correlation"]]["start"])
    trial.has(copy, name="Memcpy HtoD", bytes=4096)
    trial.has(before, name="scale" if trial.runtime.kind == "opencl" else "void scale<float>(float*)")
    first, second = inside[0]["lane"], inside[1]["lane"]
    trial.equal("streams", [span["lane"] for span in (before, copy, fill, inside[2])], [first, first, first, second])
    trial.equal("the two streams differ", first != second, True)

    shape = {"grid": "[4, 2, 1]", "block": "[64, 1, 1]"}
    trial.has(before, metadata=shape)
    for kernel in inside:
        trial.has(kernel, metadata={**shape, "Collective name": "allreduce", "Group size": "8"})

    twins = {(twin["name"], twin["lane"]["id"]): (twin["start"], twin["end"]) for twin in snapshot.spans("gpu range")}
    expected = {
        ("step", first["id"]): (copy["start"], inside[0]["end"]),
        ("all_reduce", first["id"]): (inside[0]["start"], inside[0]["end"]),
        ("step", second["id"]): (inside[1]["start"], inside[2]["end"]),
        ("all_reduce", second["id"]): (inside[1]["start"], inside[2]["end"]),
    }
    trial.equal("ranges on the GPU", twins, expected)


@scenario()
def own_source(trial, library):
    _, recorded = trial.play("suite", "own_source", library=library)
    trial.equal("the program's output", recorded.stdout, "stopped\n")
    snapshot = trial.snapshot()
    (span,) = snapshot.spans("source")
    trial.equal("the span and its track", (span["name"], snapshot.texts[span["lane"]["name"]]), ("transfer", "network"))
    trial.between("the time of the allocation", snapshot.events()[0]["time"], span["start"] + 1, span["end"] - 1)


@scenario(through_library=False)
def killed(trial, library):
    trial.play("suite", "killed", status=137)
    figures = trial.stats()
    trial.has(trial.device(figures), live_bytes=24 * MIB)
    trial.has(figures["activity"], kernels=10)


@scenario(on_opencl=False)
def kinds_of_memory(trial, library):
    _, recorded = trial.play("vendor", "kinds_of_memory", library=library)
    pitched, mipmap = 1024 * int(recorded.stdout), 4 * (256**2 + 128**2 + 64**2)
    figures = trial.stats()
    trial.has(trial.device(figures), peak_bytes=pitched + 6 * MIB + mipmap, live_bytes=pitched, allocs=4, frees=3)
    trial.has(trial.device(figures, "pinned"), peak_bytes=8 * MIB, live_bytes=0, allocs=2)
    trial.has(figures, warnings=[])


@scenario(on_opencl=False)
def stream_ordered(trial, library):
    trial.play("vendor", "stream_ordered", library=library)
    figures = trial.stats()
    device = trial.device(figures)
    trial.has(device, peak_bytes=40 * MIB, live_bytes=10 * MIB, allocs=3, frees=2)
    trial.between("the reserved peak", device["peak_reserved_bytes"], 40 * MIB)
    if trial.runtime.is_simulated:  # whose pools move in steps of 32 MiB
        trial.has(device, peak_reserved_bytes=96 * MIB, reserved_bytes=32 * MIB, segments=1)
    trial.has(figures, warnings=[])


@scenario(on_opencl=False)
def mapped(trial, library):
    """Memory lives until it is both released and unmapped."""
    trial.play("vendor", "mapped", library=library)
    trial.has(trial.device(trial.stats()), peak_bytes=12 * MIB, peak_reserved_bytes=12 * MIB, live_bytes=8 * MIB)


@scenario(on_opencl=False)
def graphs(trial, library):
    """A graph allocates at each launch, and not at its capture."""
    trial.play("vendor", "graphs", library=library)
    trial.has(trial.device(trial.stats()), peak_bytes=18 * MIB, allocs=6, frees=6, reserved_bytes=0)
    snapshot = trial.snapshot()
    launches = [span["correlation"] for span in snapshot.spans("call") if "GraphLaunch" in span["name"]]
    trial.equal("graph launches", len(launches), 3)
    kernels = sorted(span["correlation"] for span in snapshot.spans("kernel"))
    trial.equal("the launch of each kernel", kernels, sorted(2 * launches) if trial.runtime.is_timed else [])


@scenario(on_opencl=False)
def marks(trial, library):
    trial.play("vendor", "marks", library=library)
    ranges = {each["name"]: (each["count"], each["peak_bytes"]) for each in trial.stats()["ranges"]}
    trial.equal("ranges", ranges, {"époque": (1, 2 * MIB), "overlaps": (1, MIB), "NCCL:gather": (1, 0)})
    trial.equal("marks", [span["name"] for span in trial.snapshot().spans("mark")], ["here"])


def killer(trial, delay_s, kills_launcher):
    """The program prints its process id once it is ready."""

    def kill(process, read_stdout):
        while "\n" not in read_stdout():
            if process.poll() is not None or time.monotonic() > trial.deadline:
                return
            time.sleep(0.002)
        time.sleep(delay_s)
        if kills_launcher:
            os.killpg(process.pid, signal.SIGKILL)
        else:
            os.kill(int(read_stdout()), signal.SIGKILL)

    return kill


@scenario(Stage.DETAILS, through_library=False, limit_s=90)
def killed_at_random(trial, library):
    """Eight times the program alone is killed, and eight times memprof with it."""
    chance = random.Random(5)
    words, options = [trial.program("suite"), "until_killed"], {"env": trial.program_env, "status": 137}
    trial.unrecorded(*words, meanwhile=killer(trial, 0, False), **options)
    for kills_launcher in 8 * [False, True]:
        kill = killer(trial, chance.uniform(0, 0.02), kills_launcher)
        trial.record("--max-entries=99", *words, meanwhile=kill, **options)
        (path,) = trial.spools.glob("*/*.spool") if kills_launcher else [trial.folder / "snap.bin"]
        device = trial.device(trial.stats(path))
        blocks = device["allocs"] - device["frees"]
        trial.between("live blocks", blocks, 1, 2)
        peak_bytes = (32 if device["allocs"] > 1 else 24) * MIB
        trial.has(device, live_blocks=blocks, live_bytes=(16 + 8 * blocks) * MIB, peak_bytes=peak_bytes)
        path.unlink()

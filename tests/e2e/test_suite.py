"""One suite with figures known in advance, on every runtime. With $HARDWARE it runs on real GPUs instead."""

import os
import random
import signal
import time
from pathlib import Path

import pytest
from harness import BUILD, CUDA, GIB, HIP, HIP_SDK, MIB, POCL, Runtime, memprof, only_device, pick, start, stats
from snapfile import Snapshot


def on_hardware(kind):
    is_timed = kind == "cuda" or "with ROCprofiler-SDK" in memprof("doctor", status=None).stdout
    return Runtime(f"hardware-{kind}", kind, {}, programs=BUILD / "hardware", is_timed=is_timed)


RUNTIMES = [on_hardware(kind) for kind in os.environ.get("HARDWARE", "").split()] or [POCL, CUDA, HIP, HIP_SDK]
on_all = pytest.mark.parametrize("runtime", RUNTIMES, ids=lambda runtime: runtime.name)
on_gpus = pytest.mark.parametrize("runtime", [r for r in RUNTIMES if r is not POCL], ids=lambda runtime: runtime.name)
on_timed = pytest.mark.parametrize("runtime", [r for r in RUNTIMES if r.is_timed], ids=lambda runtime: runtime.name)
both_ways = pytest.mark.parametrize("alone", [False, True], ids=["record", "library"])


@on_all
@both_ways
def test_peak_and_its_sites(runtime, alone):
    runtime.play("suite", "peak", alone=alone)
    device = only_device()
    assert pick(device, "kind", "peak_bytes", "live_bytes", "allocs", "frees") == (
        runtime.kind,
        56 * MIB,
        24 * MIB,
        5,
        4,
    )
    sites = [(site["bytes"], site["site"]) for site in device["peak_sites"]]
    assert [size for size, _ in sites] == [32 * MIB, 24 * MIB]
    assert "run_step" in sites[0][1]
    assert "load_weights" in sites[1][1]
    assert stats()["warnings"] == []


@on_all
@both_ways
def test_threads_that_reuse_addresses(runtime, alone):
    runtime.play("suite", "threads", alone=alone)
    device = only_device()
    assert pick(device, "allocs", "frees", "live_bytes") == (2000, 2000, 0)
    assert MIB <= device["peak_bytes"] <= 4 * MIB
    assert stats()["warnings"] == []


@on_all
@both_ways
def test_out_of_memory(runtime, alone):
    runtime.play("suite", "out_of_memory", alone=alone)
    device = only_device()
    (failure,) = device["failures"]
    assert (device["ooms"], *pick(failure, "size_bytes", "live_bytes")) == (1, 4096 * GIB, 24 * MIB)
    assert failure["device_total_bytes"] == device["total_bytes"] > 0
    if runtime.is_simulated:
        assert failure["device_free_bytes"] == 16 * GIB - 256 * MIB - 24 * MIB


@on_timed
@both_ways
def test_activity_arrives_joined_with_metadata_and_twins(runtime, alone):
    pid = int(runtime.play("suite", "activity", alone=alone).stdout)
    assert pick(stats()["activity"], "kernels", "copies", "fills") == (4, 1, 1)
    snapshot = Snapshot()
    calls = {span["correlation"]: span for span in snapshot.spans("call")}
    assert {span["lane"]["id"] for span in snapshot.spans("range", "call")} == {pid}
    for work in snapshot.spans("kernel", "copy", "fill"):
        assert calls[work["correlation"]]["start"] <= work["start"] + 20_000  # the two clocks may differ by that much
    (copy,), (fill,) = snapshot.spans("copy"), snapshot.spans("fill")
    before, *inside = sorted(snapshot.spans("kernel"), key=lambda span: calls[span["correlation"]]["start"])
    assert pick(copy, "name", "bytes") == ("Memcpy HtoD", 4096)
    assert before["name"] == ("scale" if runtime.kind == "opencl" else "void scale<float>(float*)")
    assert before["lane"] == copy["lane"] == fill["lane"] == inside[0]["lane"] != inside[1]["lane"] == inside[2]["lane"]

    shape = {"grid": "[4, 2, 1]", "block": "[64, 1, 1]"}
    assert before["metadata"] == shape
    assert [kernel["metadata"] for kernel in inside] == 3 * [
        shape | {"Collective name": "allreduce", "Group size": "8"}
    ]

    twins = {(twin["name"], twin["lane"]["id"]): pick(twin, "start", "end") for twin in snapshot.spans("gpu range")}
    first, second = inside[0]["lane"]["id"], inside[1]["lane"]["id"]
    assert twins == {
        ("step", first): (copy["start"], inside[0]["end"]),
        ("all_reduce", first): (inside[0]["start"], inside[0]["end"]),
        ("step", second): (inside[1]["start"], inside[2]["end"]),
        ("all_reduce", second): (inside[1]["start"], inside[2]["end"]),
    }


@on_all
@both_ways
def test_programs_own_source_is_started_stopped_and_merged(runtime, alone):
    assert runtime.play("suite", "own_source", alone=alone).stdout == "stopped\n"
    snapshot = Snapshot()
    (span,) = snapshot.spans("source")
    assert (span["name"], snapshot.texts[span["lane"]["name"]]) == ("transfer", "network")
    assert span["start"] < snapshot.events()[0]["time"] < span["end"]


@on_all
def test_killed_run_keeps_its_kernels(runtime):
    runtime.play("suite", "killed", status=137)
    assert (only_device()["live_bytes"], stats()["activity"]["kernels"]) == (24 * MIB, 10)


@on_gpus
@both_ways
def test_kinds_of_memory(runtime, alone):
    pitched = 1024 * int(runtime.play("vendor", "kinds_of_memory", alone=alone).stdout)
    gpu, pinned = stats()["devices"]
    mipmap = 4 * (256**2 + 128**2 + 64**2)
    assert pick(gpu, "peak_bytes", "live_bytes", "allocs", "frees") == (pitched + 6 * MIB + mipmap, pitched, 4, 3)
    assert pick(pinned, "kind", "peak_bytes", "live_bytes", "allocs") == ("pinned", 8 * MIB, 0, 2)
    assert stats()["warnings"] == []


@on_gpus
@both_ways
def test_stream_ordered_blocks_lie_in_their_pools(runtime, alone):
    runtime.play("vendor", "stream_ordered", alone=alone)
    device = only_device()
    assert pick(device, "peak_bytes", "live_bytes", "allocs", "frees") == (40 * MIB, 10 * MIB, 3, 2)
    assert device["peak_reserved_bytes"] >= 40 * MIB
    if runtime.is_simulated:  # whose pools move in steps of 32 MiB
        assert pick(device, "peak_reserved_bytes", "reserved_bytes", "segments") == (96 * MIB, 32 * MIB, 1)
    assert stats()["warnings"] == []


@on_gpus
@both_ways
def test_mapped_memory_lives_until_released_and_unmapped(runtime, alone):
    runtime.play("vendor", "mapped", alone=alone)
    assert pick(only_device(), "peak_bytes", "peak_reserved_bytes", "live_bytes") == (12 * MIB, 12 * MIB, 8 * MIB)


@on_gpus
@both_ways
def test_graph_allocates_at_each_launch_and_not_at_capture(runtime, alone):
    runtime.play("vendor", "graphs", alone=alone)
    assert pick(only_device(), "peak_bytes", "allocs", "frees", "reserved_bytes") == (18 * MIB, 6, 6, 0)
    snapshot = Snapshot()
    launches = [span["correlation"] for span in snapshot.spans("call") if "GraphLaunch" in span["name"]]
    assert len(launches) == 3
    assert sorted(span["correlation"] for span in snapshot.spans("kernel")) == sorted(2 * launches * runtime.is_timed)


@on_gpus
@both_ways
def test_vendors_ranges_and_marks(runtime, alone):
    runtime.play("vendor", "marks", alone=alone)
    ranges = {r["name"]: pick(r, "count", "peak_bytes") for r in stats()["ranges"]}
    assert ranges == {"époque": (1, 2 * MIB), "overlaps": (1, MIB), "NCCL:gather": (1, 0)}
    assert [span["name"] for span in Snapshot().spans("mark")] == ["here"]


@on_all
@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["the program", "memprof too"])
def test_figures_hold_after_sigkill_at_random_moments(runtime, send, spools):
    chance = random.Random(5)
    for _ in range(8):
        program = runtime.programs / f"suite-{runtime.kind}"
        launcher, pid = start(
            "--max-entries=99", program, "until_killed", build=runtime.build, env=runtime.env, start_new_session=True
        )
        time.sleep(chance.uniform(0, 0.02))
        send(pid if send is os.kill else launcher.pid, signal.SIGKILL)
        launcher.communicate()
        (path,) = [Path("snap.bin")] if send is os.kill else spools.glob("*/*.spool")
        device = only_device(path)
        assert device["live_bytes"] == (16 + 8 * device["live_blocks"]) * MIB
        assert 1 <= device["allocs"] - device["frees"] == device["live_blocks"] <= 2
        assert device["peak_bytes"] == (32 if device["allocs"] > 1 else 24) * MIB
        path.unlink()

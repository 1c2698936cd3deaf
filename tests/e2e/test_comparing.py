"""diff, check, and many ranks."""

import json
import os
import socket
import sys
from pathlib import Path

import pytest
from harness import (
    FAULTS,
    MEMPROF,
    MIB,
    PLANTED,
    PLANTED_SOURCE,
    ROOT,
    SANITIZED,
    compile_linked,
    line_of,
    memprof,
    only_device,
    pick,
    run,
    shared,
)
from made_files import made, state_only

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-np", 4]


def as_json(*words, **options):
    return json.loads(memprof(*words, "--json", **options).stdout)


@pytest.mark.parametrize(
    ("find", "name"),
    [(made, "forward-{}.pickle"), (shared, "corpus/snapshots/forward-ctx{}.pickle")],
    ids=["made", "corpus"],
)
def test_the_diff_adds_up_and_names_what_grew_faster(find, name):
    before, after = (find(name.format(size)) for size in (128, 512))
    (diff,) = as_json("diff", before, after, "-o", "diff.html")["devices"]
    change = only_device(after)["peak_bytes"] - only_device(before)["peak_bytes"]
    assert sum(site["bytes_delta"] for site in diff["sites"]) == diff["peak_bytes_delta"] == change
    assert ({site["ratio"] for site in diff["sites"] if site["stands_out"]}, diff["typical_ratio"]) == ({16}, 4)
    assert "grew 16.0 times" in Path("diff.html").read_text()


def test_the_diff_is_not_misled_by_moved_lines_and_folders():
    for folder, blank_lines, arguments in ("old", 0, ["healthy"]), ("new", 1, []):
        Path(folder).mkdir()
        Path(folder, "app.c").write_text("\n" * blank_lines + PLANTED_SOURCE.read_text())
        flags = ["-g", f"-I{ROOT}", f"-I{PLANTED_SOURCE.parent}", "-Wl,--no-as-needed", "-lOpenCL"]
        compile_linked(f"{folder}/app.c", f"{folder}/app", *flags)
        memprof("record", "-o", f"{folder}.bin", f"{folder}/app", "leak", *arguments)
    (changed,) = (site for site in as_json("diff", "old.bin", "new.bin")["devices"][0]["sites"] if site["bytes_delta"])
    assert changed["bytes_delta"] == 59 * 65536
    assert f"app.c:{line_of('new/app.c', '/* the leak */')} " in changed["site"]


def test_the_diff_pairs_each_device_with_its_own():
    script = "import ctypes\nfor n, size in {}.items(): ctypes.CDLL(None).memprof_track_alloc(n, 64, size, None)"
    for name, sizes in ("old", {0: 900, 1: 100, 2: 7}), ("new", {0: 800, 1: 5000}):
        memprof("record", "-o", name, sys.executable, "-c", script.format(sizes))
    devices = as_json("diff", "old", "new")["devices"]
    assert [pick(device, "index", "peak_bytes_delta") for device in devices] == [(1, 4900), (0, -100), (2, -7)]


def test_check_holds_each_limit_to_the_byte():
    memprof("record", "-o", "base.bin", PLANTED, "leak_in_ranges", "healthy")
    memprof("record", PLANTED, "leak_in_ranges")
    leaked = 60 * 65536
    peak = 46 * MIB + leaked
    limits = {
        "--max-peak=": peak,
        "--max-reserved=": peak,
        "--max-leaked=": leaked,
        "--max-live=": peak - 8 * MIB,
        "--max-range=step=": peak,
        "--baseline=base.bin --max-growth=": leaked - 65536,
    }
    for flags, size in limits.items():
        memprof("check", "snap.bin", *f"{flags}{size}".split())
        (result,) = as_json("check", "snap.bin", *f"{flags}{size - 1}".split(), status=1)["checks"]
        assert (result["bytes"], result["passed"], bool(result["sites"])) == (size, False, True)
    blame = memprof("check", "snap.bin", "--baseline", "base.bin", "--max-growth", "5%", status=1).stdout
    assert "--max-growth" in blame
    assert f"planted.c:{line_of(PLANTED_SOURCE, '/* the leak */')} " in blame
    memprof(
        "check", "snap.bin", "--baseline", "base.bin", "--max-growth", "10%", "--max-peak", "1 gb", "--max-live", "0.5G"
    )


def test_check_measures_a_range_on_the_device_that_is_named():
    script = (
        "import ctypes; own = ctypes.CDLL(None); own.memprof_range_push(b'load')\n"
        "own.memprof_track_alloc(0, 64, 7000, None); own.memprof_track_alloc(1, 64, 500, None); own.memprof_range_pop()"
    )
    memprof("record", sys.executable, "-c", script)
    for flags, size in ([], 7000), (["--device=custom:1"], 500):
        assert as_json("check", "snap.bin", "--max-range=load=1M", *flags)["checks"][0]["bytes"] == size


@pytest.mark.parametrize(
    ("name", "flag", "cause"),
    [
        ("state-only", "--max-peak=1G", "no history"),
        ("empty", "--max-peak=1G", "no memory data"),
        ("small", "--max-range=step=1G", "no range named"),
        ("small", "--max-leaked=1G", "fewer than 5 steps"),
        ("small", "--max-peak=lots", "8GiB"),
        ("small", "--json", "give a limit"),
    ],
)
def test_check_never_passes_for_want_of_data(name, flag, cause):
    assert cause in memprof("check", made(f"{name}.pickle"), flag, status=2).stderr


def test_a_final_state_that_is_over_a_limit_on_the_peak_exceeds_it():
    segments = state_only()["segments"]
    blocks = [block for segment in segments for block in segment["blocks"] if block["state"] == "active_allocated"]
    live, reserved = sum(block["requested_size"] for block in blocks), sum(each["total_size"] for each in segments)
    path = made("state-only.pickle")
    for flag, size in ("--max-peak", live), ("--max-reserved", reserved):
        (result,) = json.loads(memprof("check", path, f"{flag}={size - 1}", "--json", status=1).stdout)["checks"]
        assert (result["bytes"], result["is_lower_bound"], result["passed"]) == (size, True, False)
        assert "no history" in memprof("check", path, f"{flag}={size}", status=2).stderr


@pytest.mark.parametrize(
    ("is_inside", "output", "name"),
    [
        (True, "out/snap.bin", "snap.rank{}.bin"),
        (False, "out/snap.bin", "snap.rank{}.bin"),
        (True, "out/%h-%r.bin", socket.gethostname() + "-{}.bin"),
    ],
)
def test_open_mpi_ranks_write_their_own_files_and_the_heavy_one_is_found(is_inside, output, name):
    record = [MEMPROF, "record", "-o", output]
    run(*(MPIRUN + record if is_inside else record + MPIRUN), PLANTED, "ranks")
    assert sorted(os.listdir("out")) == [name.format(rank) for rank in range(4)]
    job = as_json("stats", "out")
    assert [pick(each, "rank", "peak_bytes") for each in job["processes"]] == [
        (0, 16 * MIB),
        (1, 16 * MIB),
        (2, 40 * MIB),
        (3, 16 * MIB),
    ]
    (outlier,) = job["findings"]
    assert outlier["bytes"] == 24 * MIB
    assert f"planted.c:{line_of(PLANTED_SOURCE, 'the heavy rank')} " in outlier["site"]
    memprof("render", "out")
    assert outlier["title"] in Path("mem.html").read_text()


def test_even_ranks_give_no_finding():
    run(*MPIRUN, MEMPROF, "record", "-o", "%r/%p.bin", PLANTED, "ranks", "healthy")
    job = as_json("stats", *"0123")
    assert (len(job["processes"]), job["findings"]) == (4, [])


def test_torchrun():
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    memprof("record", *torchrun, f"--master-port={port}", FAULTS, "ranks", env={"GLOO_SOCKET_IFNAME": "lo"})
    (outlier,) = as_json("stats", "snap.rank0.bin", "snap.rank1.bin")["findings"]
    assert "rank 1" in outlier["title"]
    assert f"faults.py:{line_of(FAULTS, 'the heavy rank')} " in outlier["site"]


@pytest.mark.full
def test_every_answer_and_export_of_every_corpus_file_is_clean_under_the_sanitizers():
    files = [path for folder in ("snapshots", "awkward", "traces") for path in shared(f"corpus/{folder}").iterdir()]
    env = {"ASAN_OPTIONS": "detect_leaks=0"}
    for path in files:
        for words in (
            ["whatif", "--allocator=expandable_segments:True", "--capacity=1G"],
            ["stats", "--by=range"],
            ["diff", files[0], "-o", "diff.html"],
            ["export", "--format=chrome", "-o", "out.json"],
            ["export", "--format=sqlite", "-o", "out.db"],
        ):
            result = run(SANITIZED, *words, path, env=env, status=None)
            assert result.returncode in (0, 2), (words, path, result.stderr[-1500:])
        json.loads(Path("out.json").read_text())
    run(SANITIZED, "render", shared("corpus/awkward"), env=env)

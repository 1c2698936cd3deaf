"""A folder of many processes' files, as real jobs leave it."""

import json
import os
import pickle
import socket
import sys
from pathlib import Path

import pytest
from harness import MIB, PLANTED, PLANTED_SOURCE, SANITIZED, line_of, memprof, pick, run


def record_rank(rank, *scenario, **variables):
    memprof("record", "-o", "run/snap.bin", PLANTED, *scenario, env={"RANK": rank} | variables)


def job(*files):
    result = run(SANITIZED, "stats", *files, "--json")
    return json.loads(result.stdout), result.stderr


def ranks(figures):
    return [process["rank"] for process in figures["processes"]]


def test_exports_and_other_files_in_a_folder_are_left_out_and_named():
    for rank in 0, 1:
        record_rank(rank, "leak", "healthy")
    memprof("export", "run/snap.rank1.bin", "--format=chrome", "-o", "run/trace.json")
    memprof("export", "run/snap.rank0.bin", "--format=pickle", "-o", "run/memory.pickle")
    Path("run/stats.json").write_text(memprof("stats", "run/snap.rank0.bin", "--json").stdout)
    memprof("export", "run/snap.rank0.bin", "--format=snapshot", "-o", "run/twin.bin")
    run("sh", "-c", '"$0" stats run --json > run/all.json', SANITIZED)
    Path("run/model.bin").write_bytes(b"PK\3\4 weights")
    Path("run/options.pkl").write_bytes(pickle.dumps(Path("an object")))
    figures, said = job("run")
    assert [process["file"] for process in figures["processes"]] == ["run/snap.rank0.bin", "run/snap.rank1.bin"]
    for name in "trace.json", "memory.pickle", "twin.bin", "stats.json", "all.json", "model.bin", "options.pkl":
        assert f"left out run/{name}, which" in said
    memprof("check", "run", "--max-peak=1GiB")
    memprof("render", "run", "-o", "job.html")
    assert "stats.json" in memprof("stats", "run/snap.rank0.bin", "run/stats.json", status=2).stderr


def test_a_damaged_recording_in_a_folder_is_an_error():
    record_rank(0, "ranks")
    Path("run/snap.rank1.bin").write_bytes(Path("run/snap.rank0.bin").read_bytes()[:40])
    for words in ["stats"], ["check", "--max-peak=1GiB"]:
        assert "snap.rank1.bin" in memprof(*words, "run", status=2).stderr


def test_a_folder_with_no_recording_passes_no_check():
    os.mkdir("run")
    Path("run/config.json").write_text('{"batch": 8}')
    assert "none of those files is a recording" in memprof("check", "run", "--max-peak=1GiB", status=2).stderr


def test_ranks_of_an_earlier_larger_run_do_not_join_the_new_one():
    for rank in range(4):
        record_rank(rank, "ranks", WORLD_SIZE=4, OMPI_COMM_WORLD_RANK=rank)
    for rank in range(2):
        record_rank(rank, "ranks", WORLD_SIZE=2)
    figures, said = job("run")
    assert (ranks(figures), figures["findings"]) == ([0, 1], [])
    assert "left out run/snap.rank2.bin, which is of an earlier run" in said
    figures, said = job(*sorted(Path("run").iterdir()))
    assert ranks(figures) == [0, 1, 2, 3]
    assert "warning: run/snap.rank3.bin is of an earlier run" in said


def test_a_leak_is_found_in_a_rank_that_is_not_the_highest():
    Path("large.py").write_text("import torch\nkept = torch.ones(64 << 20)\n")
    record_rank(0, "leak")
    record_rank(1, "leak")
    memprof("record", "-o", "run/snap.bin", sys.executable, "large.py", env={"RANK": 2})
    figures, _ = job("run")
    assert figures["processes"][2]["peak_bytes"] == 256 * MIB
    (leak,) = (finding for finding in figures["findings"] if finding["kind"] == "leak")
    assert leak["title"].startswith(f"rank 0: A leak at planted.c:{line_of(PLANTED_SOURCE, '/* the leak */')} ")
    assert leak["evidence"][-1] == "The same was found in rank 1."
    memprof("render", "run", "-o", "job.html")
    assert leak["title"] in Path("job.html").read_text()


LOADER = """
import torch

class Data(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        return torch.ones(16 << 20)[:4].clone()

if __name__ == "__main__":
    kept = torch.ones(1 << 20)
    for batch in torch.utils.data.DataLoader(Data(), num_workers=1, multiprocessing_context="spawn"):
        pass
"""


@pytest.mark.full
def test_a_loaders_workers_are_not_ranks():
    Path("train.py").write_text(LOADER)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    memprof("record", "-o", "run/snap.bin", *torchrun, f"--master-port={port}", "train.py")
    figures, _ = job("run")
    ranked = [each for each in figures["processes"] if pick(each, "rank", "worker_of") != (None, None)]
    assert [pick(each, "rank", "worker_of") for each in ranked] == [(0, None), (None, 0), (1, None), (None, 1)]
    assert [each["peak_bytes"] >= 64 * MIB for each in ranked] == [False, True, False, True]
    assert figures["findings"] == []
    assert "a worker of rank 1" in memprof("stats", "run").stdout


@pytest.mark.full
def test_a_loaders_worker_is_called_one_in_a_job_with_no_ranks():
    Path("train.py").write_text(LOADER)
    memprof("record", "-o", "run/snap.bin", sys.executable, "train.py")
    figures, _ = job("run")
    kinds = {(each["peak_bytes"] >= 64 * MIB, *pick(each, "is_worker", "worker_of")) for each in figures["processes"]}
    assert kinds == {(False, False, None), (True, True, None)}
    assert figures["findings"] == []
    assert "a data loader's worker" in memprof("stats", "run").stdout

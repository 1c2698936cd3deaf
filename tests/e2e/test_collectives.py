"""The names, sizes and groups of PyTorch's collectives: gloo's for real, and NCCL's through PyTorch's own macro."""

import json
import socket
import sys
from pathlib import Path

import pytest
from harness import BUILD, CUDA, ROOT, SIMULATED_TORCH, TOOLS, memprof, pick, run, stats

pytestmark = pytest.mark.full
RELEASES = pytest.mark.parametrize(
    "python",
    [sys.executable, TOOLS / "torch-2.11/bin/python", TOOLS / "torch-2.7/bin/python"],
    ids=["2.16", "2.11", "2.7"],
)
SIZES = "Collective name", "dtype", "In msg nelems", "Out msg nelems"
GROUP = "Process Group Name", "Process Group Description", "Group size", "Rank"
LEFT_OUT = {"Seq", "Comms Id", "Is asynchronized op"}


def events(path="snap.bin"):
    memprof("export", path, "--format=chrome", "-o", "trace.json")
    spans = [each for each in json.loads(Path("trace.json").read_text())["traceEvents"] if each["ph"] == "X"]
    return sorted(spans, key=lambda each: each["ts"])


def collectives(spans):
    return [each for each in spans if pick(each, "cat", "name") == ("cpu_op", "record_param_comms")]


def by_case(path):
    spans = events(path)
    return {
        case["name"].removeprefix("case "): [
            each["args"] for each in collectives(spans) if case["ts"] <= each["ts"] <= case["ts"] + case["dur"]
        ]
        for case in spans
        if case["name"].startswith("case ")
    }


@RELEASES
def test_gloos_collectives_are_those_that_the_job_called(python):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    torchrun = [python, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    job = ROOT / "tests/programs/collectives.py"
    memprof("record", *torchrun, f"--master-port={port}", job, env={"GLOO_SOCKET_IFNAME": "lo"})
    first, second = by_case("snap.rank0.bin"), by_case("snap.rank1.bin")
    sharded = 32 * 8 + 8
    assert {case: [tuple(each.get(key) for key in SIZES) for each in found] for case, found in first.items()} == {
        "allreduce": [("allreduce", "Float", 15, 15)],
        "broadcast": [("broadcast", "BFloat16", 7, 7)],
        "refused": [],
        "all_gather": [("all_gather", "Long", 4, 8)],
        "into_tensor": [("_allgather_base", "Float", 6, 12)],
        "reduce_scatter": [("_reduce_scatter_base", "Float", 10, 5)],
        "all_to_all": [("all_to_allv", "Float", 4, 2)],
        "scatter": [("scatter", "Float", 18, 9)],
        "send": [("send", "Float", 11, 11)],
        "barrier": [("barrier", None, 0, 0)],
        "ddp": [("allreduce", "Float", 16 * 8 + 8, 16 * 8 + 8)],
        "fsdp": [
            ("_allgather_base", "Float", sharded // 2, sharded),
            ("_reduce_scatter_base", "Float", sharded, sharded // 2),
        ],
    }
    assert pick(second["allreduce"][0], *GROUP, "Process Group Ranks") == ("0", "default_pg", 2, 1, "[0, 1]")
    assert pick(first["broadcast"][0], *GROUP) == ("1", "a description too long to lie in its string", 2, 0)
    assert pick(second["all_to_all"][0], "In split size", "Out split size") == ("[1, 3]", "[3, 3]")
    assert (first["send"][0]["Dst Rank"], second["send"][0]["Src Rank"]) == (1, 0)
    assert stats("snap.rank0.bin")["warnings"] == []


def build_program(python):
    (torch,) = Path(python).parents[1].glob("lib/python3.[0-9][0-9]/site-packages/torch")
    prefix = Path(python).parents[1]
    includes = [f"-I{ROOT}/src", f"-I{torch}/include", f"-I{prefix}/include"]
    libraries = [f"-L{torch}/lib", "-ltorch_cpu", "-lc10", BUILD / "sim/libcuda.so.1"]
    linking = [f"-Wl,--disable-new-dtags,-rpath,{torch}/lib:{prefix}/lib", "-Wl,--allow-shlib-undefined"]
    source = ROOT / "tests/programs/collectives.cpp"
    run("c++", "-std=c++20", "-fno-access-control", "-w", *includes, source, *libraries, *linking, "-o", "collectives")
    return Path("collectives").resolve()


def pytorchs_account(line):
    pairs = (pair.split("=") for pair in line.split("\t") if pair)
    return {key: json.loads(value) for key, value in pairs if key not in LEFT_OUT}


@RELEASES
def test_nccls_collectives_and_their_kernels_have_what_pytorchs_profiler_gives_them(python):
    program = build_program(python)
    theirs = [pytorchs_account(line) for line in CUDA.record(program, env=SIMULATED_TORCH).stdout.splitlines()]
    allreduce, _, all_to_all, send, *_ = theirs
    # Releases cut a long list in different ways.
    send["Process Group Ranks"] = f"[{', '.join(str(3 + 8 * rank) for rank in range(29))}, ..., {3 + 8 * 63}]"
    spans = events()
    assert [each["args"] for each in collectives(spans)] == theirs
    kernels = [each["args"] for each in spans if each["cat"] == "kernel"]
    seen = [{key: value for key, value in kernel.items() if key in send} for kernel in kernels]
    assert seen == [{}, allreduce, all_to_all, send, {}]

    CUDA.record("--no-tensor-facts", program, env=SIMULATED_TORCH)
    assert collectives(events()) == []

    CUDA.record(program, "ever new sizes", env=SIMULATED_TORCH)
    found = [each["args"] for each in collectives(events())]
    assert [each.get("In msg nelems") for each in found] == [*range(8192), *[None] * (10000 - 8192), 5]
    assert {each["Collective name"] for each in found} == {"all_to_allv"}
    assert "Some collectives have no sizes" in stats()["warnings"][0]

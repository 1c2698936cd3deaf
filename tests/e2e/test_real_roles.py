"""The roles of real jobs' tensors, against what those tensors weigh. The hardware suite runs the same jobs."""

import json
import sys
from pathlib import Path

import numpy
import pytest
from harness import CUDA, ROOT, SIMULATED_TORCH, memprof, stats

pytestmark = pytest.mark.full
JOBS = ROOT / "tests/kit/jobs/roles.py"
with_each_ring = pytest.mark.parametrize("ring", [250_000, 1000])


def check_roles(path, kind, rank=0):
    truth = json.loads(Path(f"roles-{rank}.json").read_text())
    figures = stats(path)
    (device,) = (each for each in figures["devices"] if each["kind"] == kind)
    found = {category["name"]: category["bytes"] for category in device["peak_categories"]}
    assert {name: found.get(name) for name in truth["bytes"]} == pytest.approx(truth["bytes"], rel=0.01)
    assert found.get("unknown", 0) <= 0.02 * device["peak_bytes"]
    assert (device["categories_are_inferred"], device["steps"]) == (False, truth["steps"])
    assert [warning for warning in figures["warnings"] if "role" in warning] == []
    return found, truth


@with_each_ring
@pytest.mark.parametrize(
    ("job", "also"),
    [
        ("trainer", "activations"),
        ("trainer bf16", "autocast copies"),
        ("trainer lora", "activations"),
        ("trainer checkpointing", "activations"),
        ("lightning", "inputs"),
    ],
)
def test_training_on_the_simulated_runtime(job, ring, also):
    env = SIMULATED_TORCH | {"USE_HUB_KERNELS": "NO"}
    CUDA.record("--max-entries", ring, sys.executable, JOBS, "cuda", *job.split(), env=env)
    found, _ = check_roles("snap.bin", "cuda")
    assert found[also] > 0


@with_each_ring
def test_a_convolutional_network(ring):
    memprof("record", "--max-entries", ring, sys.executable, JOBS, "cpu", "timm")
    found, _ = check_roles("snap.bin", "cpu")
    assert found["buffers"] > 0


@with_each_ring
def test_generation_has_a_cache_and_a_step_for_each_token(ring):
    memprof("record", "--max-entries", ring, sys.executable, JOBS, "cpu", "generate")
    found, truth = check_roles("snap.bin", "cpu")
    # At the peak, one layer's keys or values may be there twice, as they grow.
    assert truth["cache_bytes"] * 0.95 <= found["KV cache"] <= truth["cache_bytes"] * 1.13


MAPPED = """
import safetensors.torch, torch
with torch.device("meta"):
    model = torch.nn.Sequential(torch.nn.Linear(1024, 1024), torch.nn.Linear(1024, 1024))
model.load_state_dict(safetensors.torch.load_file("weights.safetensors"), assign=True)
model(torch.ones(1024))
"""


def test_weights_that_are_mapped_from_a_file_are_parameters():
    import safetensors.numpy

    shapes = {"0.weight": (1024, 1024), "0.bias": (1024,), "1.weight": (1024, 1024), "1.bias": (1024,)}
    safetensors.numpy.save_file(
        {name: numpy.zeros(shape, "float32") for name, shape in shapes.items()}, "weights.safetensors"
    )
    memprof("record", sys.executable, "-c", MAPPED)
    largest = stats()["devices"][0]["peak_categories"][0]
    assert (largest["name"], largest["bytes"]) == ("parameters", pytest.approx(2 * 1025 * 1024 * 4, rel=0.01))


@with_each_ring
@pytest.mark.parametrize("strategy", ["ddp", "fsdp"])
def test_two_ranks(strategy, ring):
    both = f'for rank in 0 1; do RANK=$rank WORLD_SIZE=2 "$@" cpu distributed {strategy} & done; wait'
    memprof(
        "record", "--max-entries", ring, "sh", "-c", both, "sh", sys.executable, JOBS, env={"GLOO_SOCKET_IFNAME": "lo"}
    )
    paths = {stats(path)["process"]["rank"]: path for path in Path().glob("*.bin")}
    for rank in 0, 1:
        found, _ = check_roles(paths[rank], "cpu", rank)
        assert found["communication buffers"] > 0
        assert "parameters of DistributedDataParallel" not in memprof("stats", paths[rank], "--verbose").stdout

"""Each tensor's shape, module and role, against what PyTorch says of the same job."""

import json
import re
import sys
from pathlib import Path

import pytest
from harness import CUDA, PLANTED, ROOT, SIMULATED_TORCH, TOOLS, memprof, pick, run, slow, stats

JOB = ROOT / "tests/programs/tensor_facts.py"
TORCH_2_7, TORCH_2_11 = TOOLS / "torch-2.7/bin/python", TOOLS / "torch-2.11/bin/python"
RELEASES = [sys.executable, TORCH_2_11, TORCH_2_7]


def record(python, device, *words, flags=(), **options):
    if device == "cuda":
        return CUDA.record(*flags, python, JOB, device, *words, env=SIMULATED_TORCH, **options)
    return memprof("record", *flags, python, JOB, device, *words, **options)


def device_of(kind):
    (device,) = (each for each in stats()["devices"] if each["kind"] == kind)
    return device


def groups(*flags):
    moment = json.loads(memprof("stats", "snap.bin", "--json", *flags).stdout)["moment"]
    return {group["name"]: group["bytes"] for group in moment["groups"]}


def check_roles(device, truth):
    assert device["categories_are_inferred"] is False
    categories = {each["name"]: each["bytes"] for each in device["peak_categories"]}
    assert {name: categories[name] for name in truth} == truth
    assert categories.get("unknown", 0) <= 0.02 * device["peak_bytes"]
    assert sum(tensor["bytes"] for tensor in device["peak_tensors"]) == device["peak_bytes"]
    state = [each for each in device["peak_tensors"] if each["name"] == "layers.3.up.weight" and each["shape"]]
    assert sorted(pick(each, "category", "blocks", "shape", "dtype", "module", "module_class") for each in state) == [
        (category, blocks, [512, 256], "float32", "layers.3.up", "Linear")
        for category, blocks in (("gradients", 1), ("optimizer state", 2), ("parameters", 1))
    ]


@pytest.mark.parametrize(
    ("python", "kind"),
    [(sys.executable, "cpu"), slow(sys.executable, "cuda"), slow(TORCH_2_11, "cuda"), slow(TORCH_2_7, "cpu")],
    ids=["2.16-cpu", "2.16-simulated", "2.11-simulated", "2.7-cpu"],
)
def test_roles_modules_and_steps_are_those_of_the_job(python, kind):
    result = record(python, kind)
    device = device_of(kind)
    check_roles(device, json.loads(result.stdout)["bytes"])
    assert stats()["warnings"] == []
    # Three steps of two micro-batches each, and two of evaluation.
    assert device["steps"] == 5
    assert {each["name"]: each["count"] for each in stats()["ranges"]}["micro-batch"] == 6
    # Each step keeps its loss, so the last is the fullest.
    assert "in the backward pass of step 3" in result.stderr
    assert re.search(r"%  optimizer state of Model\n", result.stderr)

    by_module = groups("--by=module")
    assert sum(by_module.values()) == device["peak_bytes"]
    # The weight and the bias of each layer's Linear, their gradients and two moments; and what its GELU keeps.
    assert by_module["layers.*.up"] >= 4 * 4 * (512 * 256 + 512) * 4
    assert groups("--by=tensor")["float32 [512, 256], optimizer state: layers.*.up.weight"] == 4 * 2 * 512 * 256 * 4
    assert groups("--by=operator")["aten::gelu"] == 2 * 384 * 512 * 4
    assert re.search(r"\n +\S+ MiB +\d+%      up \(Linear\)", memprof("stats", "snap.bin", "--by=module").stdout)


@pytest.mark.full
def test_roles_outlast_a_small_ring_and_sigkill():
    result = record(sys.executable, "cuda", "kill", flags=["--max-entries", 20], status=137)
    device = device_of("cuda")
    check_roles(device, json.loads(result.stdout)["bytes"])
    assert device["phases"][0] == {"name": "backward", "peak_bytes": device["peak_bytes"]}
    assert groups("--by=operator")["aten::gelu"] == 2 * 384 * 512 * 4


@pytest.mark.full
@pytest.mark.parametrize("python", RELEASES, ids=["2.16", "2.11", "2.7"])
def test_results_are_the_same_to_the_bit(python):
    assert record(python, "cpu").stdout == run(python, JOB, "cpu").stdout


@pytest.mark.full
def test_facts_can_be_turned_off():
    record(sys.executable, "cpu", flags=["--no-tensor-facts"])
    assert pick(device_of("cpu"), "categories_are_inferred", "peak_tensors", "steps") == (True, [], None)


def test_a_file_with_no_facts_says_where_they_come_from():
    memprof("record", PLANTED, "leak_in_ranges")
    assert (
        "running a PyTorch program under `memprof record`"
        in memprof("stats", "snap.bin", "--by=module", status=2).stderr
    )


LAYOUT = """
#include <ATen/record_function.h>
#include <c10/core/TensorImpl.h>
#include <torch/csrc/autograd/function.h>
extern "C" {
#include "capture/backends/torch/layout.h"
}
#define SAME(theirs, their_member, ours, our_member) \\
    static_assert(offsetof(theirs, their_member) == offsetof(ours, our_member));
SAME(c10::TensorImpl, storage_, torch_tensor, storage)
SAME(c10::StorageImpl, data_ptr_, torch_storage, data)
SAME(at::RecordFunctionCallback, end_, torch_range_callback, end)
SAME(at::RecordFunctionCallback, sampling_prob_, torch_range_callback, sampled_share)
SAME(at::RecordFunctionCallback, scopes_, torch_range_callback, scopes)
SAME(at::RecordFunctionCallback, needs_ids_, torch_range_callback, needs_ids)
static_assert(sizeof(at::RecordFunctionCallback) == sizeof(torch_range_callback));
static_assert(std::is_trivially_copyable_v<at::RecordFunctionCallback>);
static_assert((int)at::RecordScope::USER_SCOPE == TORCH_USER_SCOPE);
static_assert(sizeof(c10::IntArrayRef) == sizeof(torch_sizes) && sizeof(std::optional<c10::MemoryFormat>) == 2);
static_assert(sizeof(c10::OptionalArrayRef<int64_t>) == 24);
static_assert(std::is_trivially_copyable_v<c10::OptionalArrayRef<int64_t>>);
using Node = torch::autograd::Node;
static_assert(offsetof(Node, sequence_nr_) == (std::is_base_of_v<c10::intrusive_ptr_target, Node>
    ? offsetof(torch_node, intrusive.sequence_number) : offsetof(torch_node, shared.sequence_number)));
"""


@pytest.mark.full
@pytest.mark.parametrize("python", RELEASES, ids=["2.16", "2.11", "2.7"])
def test_our_layouts_are_those_of_the_releases_headers(python):
    (folder,) = Path(python).parents[1].glob("lib/python3.[0-9][0-9]/site-packages/torch/include")
    Path("layout.cpp").write_text(LAYOUT)
    includes = [f"-I{ROOT}/src", f"-I{folder}", f"-I{Path(python).parents[1]}/include"]
    run("c++", "-std=c++20", "-fsyntax-only", "-fno-access-control", "-w", *includes, "layout.cpp")

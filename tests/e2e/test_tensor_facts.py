"""Each tensor's shape, module and role, against what PyTorch says of the same job."""

import csv
import json
import re
import sqlite3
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


def check_limits(truth, by_module):
    state_bytes, head_bytes = truth["optimizer state"], by_module["head"]
    memprof("check", "snap.bin", f"--max-category=optimizer-state={state_bytes}", f"--max-module=head={head_bytes}")
    memprof("check", "snap.bin", f"--max-category=optimizer-state={state_bytes - 1}", status=1)
    layers = json.loads(memprof("check", "snap.bin", "--max-module=layers.*=0", "--json", status=1).stdout)["checks"][0]
    assert layers["bytes"] == sum(size for name, size in by_module.items() if name.startswith("layers."))
    assert "no recorded facts about `layer`" in memprof("check", "snap.bin", "--max-module=layer=1G", status=2).stderr


def exported_rows():
    memprof("export", "snap.bin", "--format=csv", "-o", "blocks.csv")
    return list(csv.DictReader(Path("blocks.csv").read_text().splitlines()))


def check_exports(device):
    weight = ("[1024, 256]", "float32", "head", "parameters")
    rows = [row for row in exported_rows() if row["name"] == "head.weight"]
    assert weight in [pick(row, "shape", "dtype", "module", "category") for row in rows]
    memprof("export", "snap.bin", "--format=sqlite", "-o", "run.db")
    database = sqlite3.connect("run.db")
    sums = database.execute("SELECT category, sum(size_bytes) FROM peak_tensors GROUP BY category")
    assert dict(sums) == {each["name"]: each["bytes"] for each in device["peak_categories"]}
    passes = database.execute("SELECT step, count(*) FROM phases WHERE phase = 'backward' GROUP BY step")
    assert dict(passes) == {1: 2, 2: 2, 3: 2}
    memprof("export", "snap.bin", "--format=chrome", "-o", "trace.json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    keys = [f"Tensor {key}" for key in ("shape", "dtype", "module", "category")]
    assert weight in [tuple(map(event.get("args", {}).get, keys)) for event in events]
    assert [event["args"]["Step"] for event in events if event["name"] == "optimizer"] == [1, 2, 3]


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
    assert "before any tensor" in [each["name"] for each in stats()["ranges"]]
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
    check_limits(json.loads(result.stdout)["bytes"], by_module)
    check_exports(device)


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


WRAPS_A_FUNCTION = """
import torch
squash = torch.nn.Tanh()
class Net(torch.nn.Linear):
    def forward(self, x):
        return squash(super().forward(x))
model = torch.nn.Sequential(Net(8, 8))
for _ in range(3):
    model(torch.ones(100, 8)).sum().backward()
"""


@pytest.mark.full
def test_a_stateless_module_outside_the_tree_counts_as_the_module_that_calls_it():
    memprof("record", sys.executable, "-c", WRAPS_A_FUNCTION)
    assert {pick(row, "model", "module") for row in exported_rows() if "tanh" in row["operator"]} == {
        ("Sequential", "0")
    }


@pytest.mark.full
def test_shapes_and_modules_agree_with_a_dispatch_mode():
    made = {
        (path, tuple(shape), kind) for path, shape, kind in json.loads(record(sys.executable, "cuda", "account").stdout)
    }
    rows = [row for row in exported_rows() if row["module"] and not row["name"] and row["shape"]]
    ours = {(row["module"], tuple(json.loads(row["shape"])), row["dtype"]) for row in rows}
    assert len(made) > 15
    assert made <= ours
    # The mode has no modules in the backward pass. There, the gradient of a Linear's input has the input's shape.
    assert {("head", (384, 256), "float32")} | {
        (f"layers.{n}.down", (384, 512), "float32") for n in range(4)
    } <= ours - made
    assert {module for module, shape, _ in ours if shape == (384, 1024)} == {"head"}


@pytest.mark.full
def test_diff_gives_the_change_by_category_and_module():
    record(sys.executable, "cpu", "account")
    Path("snap.bin").rename("one_step.bin")
    truth = json.loads(record(sys.executable, "cpu").stdout)["bytes"]
    (device,) = json.loads(memprof("diff", "one_step.bin", "snap.bin", "--json").stdout)["devices"]
    for parts in device["categories"], device["modules"]:
        assert sum(part["bytes_delta"] for part in parts) == device["peak_bytes_delta"]
    categories = {each["name"]: each for each in device["categories"]}
    assert pick(categories["parameters"], "after_bytes", "bytes_delta") == (truth["parameters"], 0)
    # The first step's peak is in its optimizer, when the activations are gone.
    assert categories["activations"]["before_bytes"] < 384 * 256 * 4 < categories["activations"]["after_bytes"]


COMPILED = """
import torch
graphs = []
def backend(graph, inputs):
    graphs.append(graph.code)
    return torch._dynamo.backends.debugging.aot_eager(graph, inputs)
class Broken(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = torch.nn.Linear(64, 64), torch.nn.Linear(64, 64)
    def forward(self, x):
        x = self.first(x)
        torch._dynamo.graph_break()
        return self.second(x).sum()
import torch._dynamo.backends.debugging
model = Broken()
optimizer = torch.optim.SGD(model.parameters(), 0.1)
@torch.compile(backend=backend)
def step(x):
    model(x).backward()
    optimizer.step()
for _ in range(3):
    step(torch.ones(8, 64))
model.compile(backend=backend)
model(torch.ones(9, 64))
print(graphs, dict(torch._dynamo.utils.counters["frames"]))
"""


@pytest.mark.full
def test_torch_compile_makes_the_same_graphs():
    plain = run(sys.executable, "-c", COMPILED).stdout
    assert memprof("record", sys.executable, "-c", COMPILED).stdout == plain
    assert plain.count("def forward") >= 3
    assert {each["name"]: each["bytes"] for each in device_of("cpu")["peak_categories"]}[
        "parameters"
    ] == 2 * 65 * 64 * 4


INTERRUPTED = """
import signal, threading, torch
class Late(Exception):
    pass
def interrupt(*_):
    raise Late
signal.signal(signal.SIGALRM, interrupt)
model = torch.nn.Sequential(*[torch.nn.Linear(4, 4) for _ in range(2)])
x = torch.ones(4)
worker = threading.Thread(target=lambda: model(x).sum().backward())
worker.start()
worker.join()
caught = 0
for attempt in range(300):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.0002 + attempt * 1e-6)
        for _ in range(20_000):
            model(x).sum().backward()
    except Late:
        caught += 1
print(caught)
"""


@pytest.mark.full
def test_a_signal_handlers_exception_reaches_the_program_whenever_it_comes():
    assert memprof("record", sys.executable, "-c", INTERRUPTED).stdout == "300\n"
    assert stats()["warnings"] == []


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

"""Categories and phases of files that have only stacks, as PyTorch's snapshots and our first recordings do."""

import json
import pickle
import sys
from pathlib import Path

import pytest
from harness import MIB, SIMULATED_TORCH, only_device, run
from made_files import TORCH, Job, frames

PACKAGES = TORCH.removesuffix("/torch")
MAIN = "/job/train.py:9 main"
CALL = f"{TORCH}/nn/modules/module.py:1799 Module._call_impl"
ENGINE = f"{TORCH}/_tensor.py:647 Tensor.backward", f"{TORCH}/autograd/graph.py:1113 _engine_run_backward"
STEP = f"{TORCH}/optim/optimizer.py:568 Optimizer.profile_hook_step.<locals>.wrapper"
ZERO_GRAD = f"{TORCH}/optim/optimizer.py:1030 Optimizer.zero_grad"
TO_DEVICE = f"{TORCH}/nn/modules/module.py:964 Module._apply", f"{TORCH}/nn/modules/module.py:1369 convert"


@pytest.fixture(params=["qualified", "plain"])
def stack(request):
    """Makes a stack, with its functions named as our recordings name them, or as PyTorch's snapshots do."""

    def make(*calls):
        found = frames(MAIN, *calls)
        if request.param == "plain":
            return [frame | {"name": frame["name"].rpartition(".")[2]} for frame in found]
        return found

    return make


def in_mib(device):
    categories = {group["name"]: group["bytes"] / MIB for group in device["peak_categories"]}
    return categories, {phase["name"]: phase["peak_bytes"] / MIB for phase in device["phases"]}


def infer(job):
    Path("in.pickle").write_bytes(pickle.dumps(job.snapshot()))
    return in_mib(only_device("in.pickle"))


def test_frozen_weights_are_parameters_however_they_came_to_the_device(stack):
    job = Job()
    makers = [
        TO_DEVICE,
        [f"{TORCH}/nn/modules/linear.py:109 Linear.__init__"],
        [f"{TORCH}/nn/parameter.py:68 Parameter.__deepcopy__"],
        [f"{PACKAGES}/transformers/modeling_utils.py:4000 PreTrainedModel.from_pretrained"],
        [f"{PACKAGES}/transformers/core_model_loading.py:800 _materialize_copy"],
    ]
    for calls in makers:
        job.alloc(10 * MIB, stack(*calls))
    # Neither a class called Workspace nor any __init__ of the user's own says what a block is.
    job.alloc(3 * MIB, stack("/job/train.py:4 Workspace.__init__"))
    job.alloc(4 * MIB, stack(CALL))
    assert infer(job)[0] == {"parameters": 50, "activations": 4, "unknown": 3}


@pytest.mark.parametrize(
    "closure",
    [
        (f"{TORCH}/optim/adam.py:228 Adam.step", "/job/train.py:5 main.<locals>.<lambda>"),
        ("/job/lion.py:30 Lion.step", f"{PACKAGES}/lightning/pytorch/loops/automatic.py:131 Closure.closure"),
    ],
    ids=["any closure of PyTorch's optimizers", "a named closure of any optimizer"],
)
def test_a_closure_is_no_part_of_the_optimizers_step(stack, closure):
    job = Job()
    update = stack(STEP, closure[0].replace(":", ":1", 1))
    job.alloc(8 * MIB, stack(*TO_DEVICE))
    for step in range(3):
        activation = job.alloc(100 * MIB, stack(STEP, *closure, CALL))
        loss = job.alloc(20 * MIB, stack(STEP, *closure))
        backward = stack(STEP, *closure, *ENGINE)
        gradient = job.alloc(8 * MIB, backward)
        job.free(loss, backward)
        job.free(activation, backward)
        if step == 0:
            job.alloc(16 * MIB, update)
        job.free(job.alloc(2 * MIB, update), update)
        job.free(gradient, stack(ZERO_GRAD))
    categories, phases = infer(job)
    assert categories == {"parameters": 8, "optimizer state": 16, "activations": 120, "gradients": 8}
    assert phases == {"backward": 152, "forward": 144, "optimizer": 34}


def test_fsdp_has_shards_gradients_and_buffers_for_communication(stack):
    fsdp = f"{TORCH}/distributed/fsdp/_fully_shard"
    job = Job()
    for size in (6, 2):
        job.alloc(size * MIB, stack(f"{fsdp}/_fsdp_param.py:263 FSDPParam.__init__"))
    reduce = stack(*ENGINE, f"{fsdp}/_fsdp_collectives.py:761 foreach_reduce")
    update = stack(STEP, f"{TORCH}/optim/adam.py:240 Adam.step")
    for _ in range(2):
        gathered = job.alloc(16 * MIB, stack(CALL, f"{fsdp}/_fsdp_collectives.py:383 foreach_all_gather"))
        activation = job.alloc(30 * MIB, stack(CALL))
        # The gradients of both shards are in one block.
        whole, gradient = job.alloc(18 * MIB, reduce), job.alloc(8 * MIB, reduce)
        for block in (whole, gathered, activation):
            job.free(block, stack(*ENGINE))
        job.free(job.alloc(2 * MIB, update), update)
        job.free(gradient, stack(ZERO_GRAD))
    assert infer(job)[0] == {"parameters": 8, "gradients": 8, "communication buffers": 34, "activations": 30}


LIGHTNING = """
import json, sys, lightning, torch
from torch import nn
torch.cuda.memory._record_memory_history(stacks=sys.argv[1])
peaks = {}
def mark(phase):
    peaks[phase] = max(peaks.get(phase, 0), torch.cuda.memory_stats()["requested_bytes.all.peak"] / 2**20)
    torch.cuda.reset_peak_memory_stats()
class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.frozen = nn.Linear(1024, 2048).requires_grad_(False)
        self.trained = nn.Sequential(nn.Linear(2048, 512), nn.GELU(), nn.Linear(512, 512))
    def training_step(self, batch, index):
        loss = self.trained(self.frozen(batch)).square().mean()
        mark("forward")
        return loss
    def on_after_backward(self): mark("backward")
    def on_train_batch_end(self, *_): mark("optimizer")
    def configure_optimizers(self): return torch.optim.Adam(self.trained.parameters())
model = Model()
trainer = lightning.Trainer(max_epochs=1, accelerator="cuda", devices=1, barebones=True)
trainer.fit(model, torch.utils.data.DataLoader([torch.ones(8192, 1024)] * 3, None))
torch.cuda.memory._dump_snapshot("in.pickle")
sizes = [sum(each.nbytes for each in part.parameters()) / 2**20 for part in (model, model.trained)]
print(json.dumps([peaks, *sizes]))
"""


@pytest.mark.full
@pytest.mark.parametrize("stacks", ["python", "all"])
def test_pytorchs_snapshot_of_lightning_has_the_jobs_own_figures(stacks):
    Path("job.py").write_text(LIGHTNING)
    printed = run(sys.executable, "job.py", stacks, env=SIMULATED_TORCH).stdout
    peaks, all_weights, trained = json.loads(printed.splitlines()[-1])
    device = only_device("in.pickle")
    categories, phases = in_mib(device)
    assert phases == pytest.approx(peaks, rel=0.01)
    assert categories["parameters"] == pytest.approx(all_weights, rel=0.01)
    assert categories["optimizer state"] == pytest.approx(2 * trained, rel=0.01)
    assert device["peak_sites"][0]["site"].startswith("job.py:")

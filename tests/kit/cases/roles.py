"""Each tensor's role, against what the job's own tensors weigh."""

import json
import sys

from runner.node import KIT

from cases.pytorch import torch_case, torch_env

TRAINER = ("transformers", "accelerate")
COMPUTES = "its libraries need a real GPU"


def role_case(name, needs=(), **settings):
    return torch_case(f"roles_{name}", needs, options={"words": name.split("_")}, **settings)


@role_case("trainer", TRAINER)
@role_case("trainer_bf16_checkpointing", TRAINER, not_simulated="the rehearsal has no time for it")
@role_case("trainer_lora", (*TRAINER, "peft"), not_simulated="the rehearsal has no time for it")
@role_case("lightning", ("lightning",))
@role_case("generate", ("transformers",), not_simulated=COMPUTES)
@role_case("timm", ("timm",), not_simulated=COMPUTES)
@role_case("distributed_ddp", not_simulated=COMPUTES)
@role_case("distributed_fsdp", not_simulated=COMPUTES)
def roles(trial, words):
    env = {**torch_env(trial), "MEMPROF_MAX_ENTRIES": 1000, "USE_HUB_KERNELS": "NO"}
    trial.record(sys.executable, KIT / "jobs/roles.py", "cuda", *words, env=env)
    truth = json.loads((trial.folder / "roles-0.json").read_text())
    device = trial.device(trial.stats())
    found = {category["name"]: category["bytes"] for category in device["peak_categories"] or []}
    trial.figures.update(found)
    trial.has(device, categories_are_inferred=False, steps=truth["steps"])
    for name, size_bytes in truth["bytes"].items():
        trial.between(name, found.get(name, 0), 0.99 * size_bytes, 1.01 * size_bytes)
    trial.between("bytes with no role", found.get("unknown", 0), 0, 0.02 * device["peak_bytes"])

"""Records many PyTorch jobs on the simulated runtime, as children of one process that has imported the libraries."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import ROOT, SIMULATED, SIMULATED_TORCH, memprof

PLAIN, TRAINERS = ROOT / "tests/kit/jobs/remedies.py", ROOT / "tests/programs/remedies_of_trainers.py"
LIBRARIES = {
    "llama": ["transformers.trainer", "transformers.models.llama.modeling_llama"],
    "grouped": ["transformers.trainer", "transformers.models.llama.modeling_llama"],
    "gpt2": ["transformers.trainer", "transformers.models.gpt2.modeling_gpt2"],
    "bert": ["transformers.trainer", "transformers.models.bert.modeling_bert"],
    "t5": ["transformers.models.t5.modeling_t5"],
    "resnet": ["timm"],
    "vit": ["timm"],
    "lightning": ["lightning"],
}
ENVIRONMENT = SIMULATED | SIMULATED_TORCH
ENVIRONMENT |= {"CUDA_VISIBLE_DEVICES": 0, "HF_HUB_OFFLINE": 1, "USE_HUB_KERNELS": "NO", "OMP_NUM_THREADS": 1}
# Asking NVML for the devices leaves CUDA untouched, so that the children of a fork can still use it.
ENVIRONMENT |= {"PYTORCH_NVML_BASED_CUDA_CHECK": 1, "PYTHONDONTWRITEBYTECODE": 1}


@dataclass
class Rerun:
    folder: Path

    @property
    def recording(self):
        return self.folder / "snap.bin"

    @property
    def output(self):
        return (self.folder / "output.txt").read_text()

    @property
    def ran_out(self):
        return "OutOfMemoryError" in self.output

    def truth(self, key="peak"):
        """By PyTorch's own counters."""
        last = self.output.splitlines()[-1]
        assert last.startswith('{"peak"'), self.output[-3000:]
        return json.loads(last)[key]


def plan_of(line, folder):
    """A line is as in a shell: variables, then a model and its options. `snapshot` also saves PyTorch's snapshot."""
    env = dict(word.split("=", 1) for word in line.split() if word[0].isupper())
    words = [word for word in line.split() if not word[0].isupper()]
    script = TRAINERS if words[0] in LIBRARIES else PLAIN
    if words[0].endswith(".py"):
        script = ROOT / "tests/programs" / words.pop(0)
    folder.mkdir(parents=True, exist_ok=True)
    return {"folder": str(folder), "words": [str(script), *words], "env": env, "takes_snapshot": "snapshot" in words}


def record_all(lines, root, *flags):
    """Gives each line's Rerun."""
    plans = {line: plan_of(line, root.absolute() / line.replace(" ", ",")) for line in lines}
    imports = [
        "torch",
        "torch._dynamo",
        *(name for plan in plans.values() for name in LIBRARIES.get(plan["words"][1], [])),
    ]
    plan_file = root.absolute() / "plan.json"
    plan_file.write_text(json.dumps({"imports": imports, "jobs": list(plans.values())}))
    starter = [sys.executable, "-c", "exec(__import__('starter').next_job())", plan_file]
    output = root.absolute() / "%p.bin"
    memprof("record", "-o", output, *flags, *starter, cwd=ROOT / "tests/clinic", env=ENVIRONMENT, timeout=900)
    reruns = {line: Rerun(Path(plan["folder"])) for line, plan in plans.items()}
    for rerun in reruns.values():
        (root / f"{json.loads((rerun.folder / 'ending.json').read_text())['pid']}.bin").rename(rerun.recording)
    return reruns

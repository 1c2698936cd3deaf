"""Records many PyTorch jobs on the simulated runtime, as children of one process that has imported the libraries."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import MEMPROF, ROOT, SIMULATED, SIMULATED_TORCH, memprof, run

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


def start_all(lines, root, *launcher):
    plans = {line: plan_of(line, root.absolute() / line.replace(" ", ",")) for line in lines}
    libraries = [name for plan in plans.values() for name in LIBRARIES.get(plan["words"][1], [])]
    plan_file = root.absolute() / "plan.json"
    plan_file.write_text(json.dumps({"imports": ["torch", "torch._dynamo", *libraries], "jobs": list(plans.values())}))
    starter = [sys.executable, "-c", "exec(__import__('starter').next_job())", plan_file]
    run(*launcher, *starter, cwd=ROOT / "tests/clinic", env=ENVIRONMENT, timeout=900)
    return {line: Rerun(Path(plan["folder"])) for line, plan in plans.items()}


def run_all(lines, root=Path("reruns")):
    """Gives each line's Rerun, with no recording."""
    return start_all(lines, root)


def record_all(lines, root=Path("recorded"), *flags):
    """Gives each line's Rerun."""
    reruns = start_all(lines, root, MEMPROF, "record", "-o", root.absolute() / "%p.bin", "--no-kernels", *flags)
    for rerun in reruns.values():
        (root / f"{json.loads((rerun.folder / 'ending.json').read_text())['pid']}.bin").rename(rerun.recording)
    return reruns


def advise(path, *flags):
    answer = json.loads(memprof("advise", path, "--json", *flags).stdout)
    savings = [remedy["saves_bytes"] for remedy in answer["remedies"]]
    assert savings == sorted(savings, reverse=True)
    assert all(saving >= 0.0199 * answer["peak_bytes"] for saving in savings)
    return answer


def kinds(answer):
    return [remedy["kind"] for remedy in answer["remedies"]]


def remedy_in(answer, kind):
    assert kind in kinds(answer)
    return answer["remedies"][kinds(answer).index(kind)]


def keeps_promise(remedy, peak_bytes):
    """A plan has no saving, so it calls its peak a lower bound."""
    if remedy["is_lower_bound" if "fits" in remedy else "is_upper_bound"]:
        return peak_bytes >= remedy["peak_bytes_after"]
    return abs(remedy["peak_bytes_after"] - peak_bytes) <= 0.05 * peak_bytes


def changed(line, changes):
    """`-word` takes a word out, and `name=value` replaces the one of that name."""
    names = {word.removeprefix("-").split("=")[0] for word in changes.split()}
    kept = [word for word in line.split() if word.split("=")[0] not in names]
    return " ".join(kept + [word for word in changes.split() if not word.startswith("-")])

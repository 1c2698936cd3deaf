"""Runs the jobs under memprof. Each run leaves its files in a folder of its own."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .cases import JOBS, Case

# What the parent of the forked jobs imports for them. The optimizers import Dynamo when they are first made.
PLAIN_IMPORTS = ["torch", "torch._dynamo"]
LIBRARY_IMPORTS = {
    r"llama|transformers": ["transformers.models.llama.modeling_llama", "transformers.models.auto.modeling_auto"],
    r"import Trainer": ["transformers.trainer"],
    r"peft": ["peft"],
    r"timm_model": ["timm"],
    r"import lightning": ["lightning"],
    r"import torchmetrics": ["torchmetrics"],
    r"from accelerate": ["accelerate"],
}
ROOMY_DEVICE_MIB = 1 << 22


@dataclass(frozen=True, eq=False)
class Run:
    """`who` is "faulty" or "twin". `how` is "whole", "wrapped", or "roomy": with nothing to stop it, for its peak."""

    case: Case
    who: str
    how: str
    root: Path

    @property
    def folder(self):
        return self.root / self.case.name / f"{self.who}-{self.how}"

    @property
    def flags(self):
        return ["--max-entries", str(self.case.ring)] if self.how == "wrapped" else []

    @property
    def arguments(self):
        return ["--fixed"] if self.who == "twin" else []

    @property
    def env(self):
        settings = {"SIM_TOTAL_MIB": ROOMY_DEVICE_MIB if self.how == "roomy" else self.case.device_mib}
        if self.who == "faulty" and self.how != "roomy":
            settings |= self.case.trouble
        return {name: str(value) for name, value in settings.items()}

    def read(self, name):
        path = self.folder / name
        return json.loads(path.read_text()) if path.exists() else None


def runs_of(case, root):
    runs = [Run(case, who, how, root) for who in ("faulty", "twin") for how in ("whole", "wrapped")]
    if case.is_cut_short and case.is_python:
        runs.append(Run(case, "faulty", "roomy", root))
    return runs


def environment(case, build):
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "OMP_NUM_THREADS": "1", "POCL_MEMORY_LIMIT": "1"}
    env |= {"HF_HUB_OFFLINE": "1", "USE_HUB_KERNELS": "NO", "GLOO_SOCKET_IFNAME": "lo"}
    if case.on_cpu:
        return env | {"CUDA_VISIBLE_DEVICES": ""}
    env |= {"LD_LIBRARY_PATH": str(build / "sim"), "CUDA_VISIBLE_DEVICES": "0", "SIM_ALLOC_US": "100"}
    if case.is_python:
        preloaded = [str(build / "sim" / name) for name in ("libsimcudart.so", "libsimblas.so", "libcupti.so.13")]
        # Asking NVML for the devices leaves CUDA untouched, so that the children of a fork can still use it.
        env |= {"LD_PRELOAD": " ".join(preloaded), "DISABLE_ADDMM_CUDA_LT": "1", "PYTORCH_NVML_BASED_CUDA_CHECK": "1"}
    return env


def record_alone(run, build):
    """One process, or one for each rank, each under a memprof of its own."""
    case = run.case
    program = [sys.executable, JOBS / f"{case.name}.py"] if case.is_python else [build / "clinic-programs" / case.name]
    processes = []
    with open(run.folder / "output.txt", "w") as output:
        for rank in range(case.ranks or 1):
            env = environment(case, build) | run.env
            if case.ranks:
                env |= {"RANK": str(rank), "WORLD_SIZE": str(case.ranks)}
            name = "rank%r.bin" if case.ranks else "snap.bin"
            words = [build / "memprof", "record", "-o", name, *run.flags, *program, *run.arguments]
            processes.append(subprocess.Popen(words, cwd=run.folder, env=env, stdout=output, stderr=output))
    statuses = [process.wait() for process in processes]
    (run.folder / "ending.json").write_text(json.dumps({"status": max(statuses)}))


def libraries_of(case):
    source = (JOBS / f"{case.name}.py").read_text()
    return [name for pattern, names in LIBRARY_IMPORTS.items() if re.search(pattern, source) for name in names]


def record_forked(runs, build):
    """Runs that share their flags, as the children of one process. PyTorch's snapshot comes from the wrapped one."""
    imports = PLAIN_IMPORTS + sorted({name for run in runs for name in libraries_of(run.case)})
    jobs = [
        {
            "folder": str(run.folder),
            "words": [str(JOBS / f"{run.case.name}.py"), *run.arguments],
            "env": run.env,
            "takes_snapshot": run.how == "wrapped" and "snapshot" in run.case.forms,
        }
        for run in runs
    ]
    with tempfile.TemporaryDirectory(dir=runs[0].root) as scratch:
        plan = Path(scratch, "plan.json")
        plan.write_text(json.dumps({"imports": imports, "jobs": jobs}))
        starter = [sys.executable, "-c", "exec(__import__('starter').next_job())", plan]
        words = [build / "memprof", "record", "-o", f"{scratch}/%p.bin", *runs[0].flags, *starter]
        env = environment(runs[0].case, build)
        result = subprocess.run(words, cwd=JOBS.parent, env=env, capture_output=True, text=True)
        if result.returncode:
            raise RuntimeError(f"the jobs could not be started:\n{result.stderr[-3000:]}")
        for run in runs:
            recording = Path(scratch, f"{run.read('ending.json')['pid']}.bin")
            if recording.exists():
                recording.rename(run.folder / "snap.bin")


def record(cases, root, build, workers):
    groups, single_runs = defaultdict(list), []
    for case in cases:
        shutil.rmtree(root / case.name, ignore_errors=True)
        for run in runs_of(case, root):
            run.folder.mkdir(parents=True)
            # memprof records no CPU tensors in a forked child, which is usually a data loader's worker.
            if case.is_python and not case.on_cpu:
                # A plain job stays apart from the libraries, whose objects would make each of its walks and exits slow.
                groups[bool(libraries_of(case)), tuple(run.flags)].append(run)
            else:
                single_runs.append(run)
    with ThreadPoolExecutor(workers) as pool:
        longest_first = sorted(groups.values(), key=len, reverse=True)
        tasks = [pool.submit(record_forked, runs, build) for runs in longest_first]
        tasks += [pool.submit(record_alone, run, build) for run in single_runs]
        for task in tasks:
            task.result()

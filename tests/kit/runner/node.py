"""Finds what this machine has: its GPUs, its toolkits and its Python packages."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import json
import os
import platform
import re
import shutil
import sys
from pathlib import Path

from runner import command
from runner.trial import Runtime, with_folders, with_preloads

KIT = Path(__file__).resolve().parents[1]
PACKAGES = ["torch", "transformers", "accelerate", "triton", "jax", "cupy", "tensorflow", "rmm", "cudf"]
PROGRAMS = {"cuda": ["suite", "vendor", "experiments"], "hip": ["suite", "vendor"]}
# These would change what is recorded, or how a framework allocates.
UNWANTED_VARIABLES = re.compile(
    r"MEMPROF_|KINETO_|SIM_|SNAPSHOT$|PYTORCH_.*ALLOC_CONF|CUDA_INJECTION|NVTX_INJECTION"
    "|XLA_.*CLIENT_|TF_GPU_ALLOCATOR|CUDF_PANDAS_RMM_MODE|CUPY_GPU_MEMORY_LIMIT"
)


def find_toolkit():
    nvcc = shutil.which("nvcc")
    folders = [os.environ.get("CUDA_HOME"), nvcc and Path(nvcc).resolve().parents[1], "/usr/local/cuda"]
    return next((Path(folder) for folder in folders if folder and Path(folder, "bin/nvcc").exists()), None)


def package_version(name):
    try:
        return importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return "of unknown version"


def torch_cuda_version():
    """Read from its file, since importing PyTorch takes seconds."""
    text = Path(importlib.util.find_spec("torch").origin).with_name("version.py").read_text()
    found = re.search(r"^cuda\b.*= *['\"]([\d.]+)", text, re.MULTILINE)
    return found[1] if found else ""


def find_nvidia_file(toolkit, *names):
    """The first of these that the toolkit has, or else that pip's CUDA 13 packages have; or None."""
    folders = [toolkit / part for part in ("lib64", "extras/CUPTI/lib64", "include")] if toolkit else []
    folders += [Path(entry, "nvidia/cu13", part) for entry in sys.path for part in ("lib", "include")]
    return next((folder / name for folder in folders for name in names if (folder / name).exists()), None)


def build_programs(kind, flags, folder):
    """The kit's own are linked with CUDA 13 and the simulated HIP. Gives the failed command's result, or None."""
    folder.mkdir(parents=True, exist_ok=True)
    common = ["cc", "-O1", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{KIT}/sources", f"-I{KIT}/memprof/include"]
    with_library = [f"-L{KIT}/memprof/lib", "-Wl,--no-as-needed", "-lmemprof"]
    for name in PROGRAMS[kind]:
        for suffix, first in ("", []), ("-linked", with_library):
            output = folder / f"{name}-{kind}{suffix}"
            result = command.run([*common, KIT / f"sources/tests/gpu/{name}.c", "-o", output, *first, *flags], 30)
            if result.status != 0:
                return result
    return None


class Node:
    def __init__(self, is_simulated, work):
        for name in list(filter(UNWANTED_VARIABLES.match, os.environ)):
            if name != "MEMPROF_CUPTI" or is_simulated:
                del os.environ[name]
        self.is_simulated, self.work, self.toolkit = is_simulated, work, find_toolkit()
        self.packages = {name: package_version(name) for name in PACKAGES if importlib.util.find_spec(name)}
        self.log, self.runtimes, self.absences, self.gpus = [], {}, {}, []
        for kind in PROGRAMS:
            self.find_runtime(kind)

    def environment(self):
        env = {"PYTHONFAULTHANDLER": 1, "PYTHONUNBUFFERED": 1, "HF_HUB_OFFLINE": 1, "NCCL_SOCKET_IFNAME": "lo"}
        # Compilers' caches, which must be neither the user's nor shared with a run on other hardware.
        for name in "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "CUPY_CACHE_DIR":
            env[name] = self.work / "caches" / name
        # With more than one GPU, the Trainer would spread itself over them all.
        env["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
        env = with_preloads(with_folders(env, KIT / "programs"), "liblast_words.so")
        if self.is_simulated:
            # This release of CUPTI has the timestamp fault that the simulated one imitates.
            env = with_folders({**env, "SIM_CUPTI_VERSION": 130001, "CUDA_VISIBLE_DEVICES": 0}, KIT / "sim")
        return env

    def find_runtime(self, kind):
        env = self.environment()
        result = command.run([sys.executable, KIT / "jobs/find_gpus.py", kind], 30, env=env)
        self.log.append(result.as_log())
        found = json.loads(result.stdout) if result.status == 0 else {"problem": f"its probe {result.ending}"}
        if found.get("is_simulated") and not self.is_simulated:
            found = {"problem": "the runtime in the library path is a simulated one"}
        if "problem" in found:
            self.absences[kind] = f"there is no {kind.upper()} device: {found['problem']}"
            return
        self.gpus.append(found)
        tree = KIT / "memprof"
        runtime = Runtime(
            kind,
            memprof=tree / "bin/memprof",
            library_folder=tree / "lib",
            programs=KIT / "programs",
            env=env,
            is_simulated=self.is_simulated,
            is_timed=kind == "cuda",
            toolkit=self.toolkit,
        )
        if not self.is_simulated:
            self.prepare_programs(runtime)
        self.runtimes[kind] = runtime

    def prepare_programs(self, runtime):
        if runtime.kind == "cuda":
            # A toolkit may lack CUPTI. PyTorch's own copy, which is loaded already, still comes first.
            cupti = find_nvidia_file(self.toolkit, "libcupti.so.13", "libcupti.so.12")
            if cupti and "MEMPROF_CUPTI" not in os.environ:
                runtime.env["MEMPROF_CUPTI"] = cupti
            cudart = find_nvidia_file(self.toolkit, "libcudart.so.13")
            self.log.append(f"CUPTI: {cupti}; CUDA 13's runtime: {cudart}")
            runtime.program_libraries = [cudart.parent] if cudart else []
            if cudart or not self.toolkit:
                return
            libraries = self.toolkit / "lib64"
            flags = ["-DAPI_CUDA", f"-I{self.toolkit}/include", f"-L{libraries}/stubs", "-lcudart", "-lcuda"]
        else:
            rocm = Path(os.environ.get("ROCM_PATH", "/opt/rocm"))
            libraries = rocm / "lib"
            flags = ["-DAPI_HIP", "-D__HIP_PLATFORM_AMD__", f"-I{rocm}/include", "-lamdhip64", "-lhiprtc", "-lroctx64"]
        runtime.programs, runtime.program_libraries = self.work / "programs", [libraries]
        failure = build_programs(runtime.kind, [f"-L{libraries}", *flags, "-ldl"], runtime.programs)
        if failure:
            self.log.append(failure.as_log())

    def obstacle(self, case):
        """Why the case cannot run here, or ""."""
        if case.runtime not in self.runtimes:
            return self.absences[case.runtime]
        if self.is_simulated and case.not_simulated:
            return case.not_simulated
        for need in case.needs:
            if not (self.toolkit if need == "nvcc" else need in self.packages):
                return f"{need} is not installed"
        if "torch" in case.needs and not torch_cuda_version().startswith("13." if self.is_simulated else "1"):
            return "this PyTorch is not built for CUDA" + (" 13, which is the simulated one" * self.is_simulated)
        return ""

    def workers(self):
        if any(gpu.get("takes_one_process") for gpu in self.gpus):
            return 1
        cores = len(os.sched_getaffinity(0))
        return min(8, cores if self.is_simulated else max(cores // 2, 1))

    def description(self):
        return {
            "gpus": self.gpus,
            "system": f"{platform.platform()}, {len(os.sched_getaffinity(0))} cores",
            "python": platform.python_version(),
            "packages": self.packages,
            "toolkit": self.toolkit and str(self.toolkit),
        }

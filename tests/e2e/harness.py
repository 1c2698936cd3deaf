"""Runs memprof as a user would."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
TOOLS = Path(sys.prefix).parent
MEMPROF = BUILD / "memprof"
SANITIZED = BUILD / "asan" / "memprof"
TRACKED = BUILD / "programs" / "tracked"
AWKWARD = BUILD / "programs" / "awkward"
PLANTED, PLANTED_SOURCE = BUILD / "programs" / "planted", ROOT / "tests/programs/planted.c"
FAULTS = ROOT / "tests/programs/faults.py"
KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


def environment(changes):
    return os.environ | {name: str(value) for name, value in (changes or {}).items()}


def run(*words, status=0, env=None, **options):
    result = subprocess.run(
        [str(word) for word in words],
        capture_output=True,
        text=True,
        errors="replace",
        env=environment(env),
        timeout=options.pop("timeout", 300),
        **options,
    )
    assert status is None or result.returncode == status, f"{words}: {result.returncode}\n{result.stderr[-3000:]}"
    return result


def memprof(*words, **options):
    return run(MEMPROF, *words, **options)


def start(*words, build=BUILD, env=None, **options):
    """Starts a recording of a program that prints its process id once it is ready; gives the launcher and that id."""
    process = subprocess.Popen(
        [str(word) for word in (build / "memprof", "record", *words)],
        env=environment(env),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )
    return process, int(process.stdout.readline())


SIMULATED = {"LD_LIBRARY_PATH": BUILD / "sim"}
SIMULATED_TORCH = {
    "LD_PRELOAD": " ".join(f"{BUILD}/sim/{name}" for name in ("libsimcudart.so", "libsimblas.so", "libcupti.so.13")),
    "DISABLE_ADDMM_CUDA_LT": 1,
}


@dataclass
class Runtime:
    """One way in which a runtime is recorded."""

    name: str
    kind: str
    env: dict
    build: Path = BUILD
    programs: Path = BUILD / "gpu"
    is_timed: bool = True

    @property
    def is_simulated(self):
        return "LD_LIBRARY_PATH" in self.env

    def record(self, *words, env=None, **options):
        return run(self.build / "memprof", "record", *words, env=self.env | (env or {}), **options)

    def play(self, program, *words, alone=False, env=None, **options):
        """Runs a scenario under the launcher, or with `alone` through the library, and so writes snap.bin."""
        if not alone:
            return self.record(self.programs / f"{program}-{self.kind}", *words, env=env, **options)
        libraries = f"{self.build}:{self.env.get('LD_LIBRARY_PATH', os.environ.get('LD_LIBRARY_PATH', ''))}"
        own = self.env | (env or {}) | {"SNAPSHOT": "snap.bin", "LD_LIBRARY_PATH": libraries}
        return run(self.programs / f"{program}-{self.kind}-linked", *words, env=own, **options)


POCL = Runtime("pocl", "opencl", {})
CUDA = Runtime("simulated-cuda", "cuda", SIMULATED)
HIP = Runtime("simulated-hip-interposed", "hip", SIMULATED, is_timed=False)
HIP_SDK = Runtime("simulated-hip-sdk", "hip", {"LD_LIBRARY_PATH": f"{BUILD}/sim/sdk:{BUILD}/sim"}, BUILD / "rocm7")


def stats(path="snap.bin", *flags):
    """The figures of a file, after checking those that must always agree."""
    figures = json.loads(memprof("stats", path, "--json", *flags).stdout)
    for device in figures["devices"]:
        assert sum(stack["bytes"] for stack in device["peak_stacks"]) == device["peak_bytes"]
        assert sum(site["bytes"] for site in device["peak_sites"]) == device["peak_bytes"]
        assert device["peak_bytes"] >= device["live_bytes"]
    return figures


def only_device(path="snap.bin", *flags):
    (device,) = stats(path, *flags)["devices"]
    return device


def pick(figures, *keys):
    return tuple(figures[key] for key in keys)


def names(stack):
    return [frame["name"] for frame in stack["frames"]]


def line_of(source, text):
    (number,) = (n for n, line in enumerate(Path(source).read_text().splitlines(), 1) if text in line)
    return number


def compile_linked(source, output, *flags, compiler="cc"):
    run(compiler, *flags, f"-I{ROOT}/include", source, f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lmemprof", "-o", output)


def shared(path):
    """A file of the corpus, which lies beside the checkout. Where any file would do, see made_files.py."""
    found = ROOT.parent / "shared" / path
    if not found.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"../shared/{path} is not there")
    return found


def slow(*values):
    """A row of a parametrized test that only `make test-full` runs."""
    return pytest.param(*values, marks=pytest.mark.full)

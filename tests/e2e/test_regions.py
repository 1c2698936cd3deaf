"""The library's regions and operators, as benchmarks and frameworks use them."""

import json
from pathlib import Path

import pytest
from harness import CUDA, HIP_SDK, POCL, memprof, run

RUNTIMES = pytest.mark.parametrize("runtime", [POCL, CUDA, HIP_SDK], ids=lambda runtime: runtime.name)


def play(runtime, *words, has_launcher=False):
    program = runtime.programs / f"regions-{runtime.kind}-linked"
    libraries = {"LD_LIBRARY_PATH": f"{runtime.build}:{runtime.env.get('LD_LIBRARY_PATH', '')}".rstrip(":")}
    launcher = [runtime.build / "memprof", "record"] if has_launcher else []
    return run(*launcher, program, *words, env=runtime.env | libraries)


def events(path, category):
    memprof("export", path, "--format=chrome", "-o", "trace.json")
    return [each for each in json.loads(Path("trace.json").read_text())["traceEvents"] if each.get("cat") == category]


@RUNTIMES
def test_kernels_carry_the_metadata_of_the_operators_that_launched_them(runtime):
    play(runtime, "collective")
    keys = "Collective name", "Group size", "bucket", "flops", "Input Dims"
    seen = [{key: each["args"][key] for key in keys if key in each["args"]} for each in events("own.bin", "kernel")]
    collective = {"Collective name": "allreduce", "Group size": 8, "bucket": 3}
    assert seen == [{}, collective, collective, {}]

"""The hardware suite's scenarios, whose figures are known in advance, on PoCL and on each simulated runtime."""

from pathlib import Path

import pytest
from cases.scenarios import SCENARIOS
from harness import CUDA, HIP, HIP_SDK, POCL
from runner.case import Case
from runner.schedule import try_case
from runner.trial import Runtime, Trial

TRIALS = [
    pytest.param(runtime, check, library, id=f"{name}-{runtime.name}")
    for name, check, library, on_opencl, needs_times in SCENARIOS
    for runtime in (POCL, CUDA, HIP, HIP_SDK)
    if (on_opencl or runtime is not POCL) and (runtime.is_timed or not needs_times)
]


@pytest.mark.parametrize(("runtime", "check", "library"), TRIALS)
def test_scenario(runtime, check, library):
    in_this_build = Runtime(
        runtime.kind,
        memprof=runtime.build / "memprof",
        library_folder=runtime.build,
        programs=runtime.programs,
        env=runtime.env,
        is_simulated=runtime.is_simulated,
        is_timed=runtime.is_timed,
    )
    trial = Trial(in_this_build, Path.cwd(), limit_s=300)
    entry = try_case(Case("", check, options={"library": library}), trial)
    assert entry["status"] == "passed", "\n".join(trial.log)

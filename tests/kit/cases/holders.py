"""Who holds PyTorch's tensors, against the job's own variables."""

import sys

from runner.node import KIT
from runner.trial import MIB

from cases.pytorch import LIBRARIES_BYTES, torch_case, torch_env


@torch_case("holders", is_alone=True)
def holders(trial):
    _, result = trial.both(sys.executable, KIT / "jobs/holding.py", env=torch_env(trial))
    attempt_bytes, end_bytes = map(int, result.stdout.split())
    figures = trial.stats()
    device = trial.device(figures)
    held = {(row["moment"], row["path"]): row["bytes"] for row in device["holders"]}
    trial.figures["walks"] = device["walks"]
    trial.between("the kept graphs", held.get(("growth", "the graph of `total` in `evaluate`")), 32 * MIB, 256 * MIB)
    trial.equal("the failed attempt's tensor", held.get(("failure", "attempt: activations")), attempt_bytes)
    # Python 3.10 does not know a function's class.
    scratch = [size for (_, path), size in held.items() if path.endswith("backward: scratch")]
    trial.equal("the tensor of autograd's thread", scratch, [64 * MIB])
    trial.equal("the list at the end", held.get(("end", "kept")), 96 * MIB)
    trial.between("what is live at the end", device["live_bytes"], end_bytes, end_bytes + LIBRARIES_BYTES)
    trial.has(figures, warnings=[])

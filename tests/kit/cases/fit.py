"""The largest batch from two small runs, against running it and one that is a tenth larger."""

import json
import math
import sys

from runner.node import KIT
from runner.trial import Stop

from cases.pytorch import torch_case, torch_env


@torch_case("fit", is_alone=True)
def fit(trial):
    job, env = [sys.executable, KIT / "jobs/batch.py"], torch_env(trial)
    words = [trial.runtime.memprof, "fit", "--try=2,4", "--verify", "--keep=.", "--json", "--", *job, "{}"]
    answer = json.loads(trial.with_memprof(*words, env=env).stdout)
    trial.figures.update({key: answer[key] for key in ("at_largest", "verified", "other_bytes", "caveats")})
    trial.has(answer, is_reliable=True)
    if not trial.between("the largest batch", answer["largest"], 5):
        raise Stop
    peak_bytes = answer["verified"]["peak_bytes"]
    trial.between("the predicted peak", answer["at_largest"]["peak_bytes"], 0.99 * peak_bytes, 1.01 * peak_bytes)
    larger = trial.unrecorded(*job, math.ceil(1.1 * answer["largest"]), env=env, status=3)
    trial.equal("the status of a batch that is a tenth larger", larger.status, 3)

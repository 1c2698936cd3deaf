"""What `memprof advise` promises, against PyTorch's own peak once the remedy is followed."""

import json
import sys

from runner.node import KIT

from cases.pytorch import torch_case, torch_env

JOB = ["decoder", "width=512", "batch=16"]
FOLLOWED = {"checkpointing": ["checkpointing"], "attention": ["sdpa"], "micro_batch": ["batch=8", "accumulate=2"]}


@torch_case("advise")
def advise(trial):
    program, env = [sys.executable, KIT / "jobs/remedies.py", *JOB], torch_env(trial)
    trial.record(*program, env=env)
    answer = json.loads(trial.with_memprof(trial.runtime.memprof, "advise", "snap.bin", "--json").stdout)
    promises = {remedy["kind"]: remedy for remedy in answer["remedies"]}
    # A rehearsal has time for one.
    for kind in list(FOLLOWED)[: 1 if trial.runtime.is_simulated else None]:
        if not trial.contains("the remedies", promises, kind):
            continue
        result = trial.stop_if_failed(trial.unrecorded(*program, *FOLLOWED[kind], env=env))
        peak_bytes, promised_bytes = json.loads(result.stdout)["peak"], promises[kind]["peak_bytes_after"]
        trial.figures[kind] = {"promised_bytes": promised_bytes, "peak_bytes": peak_bytes}
        least_bytes, most_bytes = (
            (0, peak_bytes) if promises[kind]["is_upper_bound"] else (0.95 * peak_bytes, 1.05 * peak_bytes)
        )
        trial.between(f"the peak that {kind} promised", promised_bytes, least_bytes, most_bytes)

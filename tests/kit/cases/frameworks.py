"""Triton and JAX, each against its own account."""

import sys

from runner.case import Stage, case
from runner.node import KIT
from runner.trial import MIB, Skip

from cases.pools import NEEDS_KERNELS, printed
from cases.pytorch import compare_with_account, read_accounts, torch_env


@case("triton", stage=Stage.REAL_JOBS, limit_s=150, needs=("torch", "triton"))
def triton(trial):
    trial.both(sys.executable, KIT / "jobs/with_triton.py", env=torch_env(trial))
    accounts = read_accounts(trial)
    compare_with_account(trial, accounts)
    kernels = [span for span in trial.snapshot().spans("kernel") if span["name"] == "add_one"]
    trial.equal("its kernels' grids", [kernel["metadata"]["grid"] for kernel in kernels], 10 * ["[1024, 1, 1]"])
    if not trial.runtime.is_simulated:  # which computes nothing
        trial.has(accounts[1], total=10 << 20)


@case("jax/pooled", stage=Stage.REAL_JOBS, limit_s=150, needs=("jax",), not_simulated=NEEDS_KERNELS)
def jax(trial):
    # By default it would take three quarters of the device from the cases beside it.
    words, env = [sys.executable, KIT / "jobs/with_jax.py"], {**trial.env, "XLA_PYTHON_CLIENT_MEM_FRACTION": ".05"}
    unrecorded = printed(trial.stop_if_failed(trial.unrecorded(*words, env=env)))
    if unrecorded["platform"] == "cpu":
        raise Skip("this JAX has no GPU back end")
    account, figures = printed(trial.record(*words, env=env)), trial.stats()
    device, pool_bytes = trial.device(figures), account["memory"]["peak_pool_bytes"]
    trial.figures.update(pool_bytes=pool_bytes, peak_bytes=device["peak_bytes"], ranges=len(figures["ranges"]))
    trial.between("its result", account["value"] / unrecorded["value"], 0.999, 1.001)
    # Its libraries and its tuning of kernels take some memory beside the pool.
    trial.between("the peak", device["peak_bytes"], pool_bytes, pool_bytes + 1024 * MIB)
    trial.between("kernels", figures["activity"]["kernels"], 10)
    trial.contains("warnings", " ".join(figures["warnings"]), "XLA_PYTHON_CLIENT_ALLOCATOR")
    trial.equal("XLA's annotations", [each["name"] for each in figures["ranges"] if each["name"].startswith("TSL")], [])

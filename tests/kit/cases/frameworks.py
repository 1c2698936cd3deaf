"""Triton, CuPy and JAX, each against its own account."""

import json
import sys

from runner.case import Stage, case
from runner.node import KIT
from runner.trial import MIB, Skip

from cases.pytorch import compare_with_account, read_accounts, torch_env

OWN_RUNTIME = "it carries NVIDIA's own runtime, which does not run on a simulated driver"


def printed(result):
    return json.loads(result.stdout.splitlines()[-1])


@case("triton", stage=Stage.REAL_JOBS, limit_s=150, needs=("torch", "triton"))
def triton(trial):
    trial.both(sys.executable, KIT / "jobs/with_triton.py", env=torch_env(trial))
    accounts = read_accounts(trial)
    compare_with_account(trial, accounts)
    kernels = [span for span in trial.snapshot().spans("kernel") if span["name"] == "add_one"]
    trial.equal("its kernels' grids", [kernel["metadata"]["grid"] for kernel in kernels], 10 * ["[1024, 1, 1]"])
    if not trial.runtime.is_simulated:  # which computes nothing
        trial.has(accounts[1], total=10 << 20)


@case("cupy/pooled", stage=Stage.REAL_JOBS, limit_s=90, needs=("cupy",), not_simulated=OWN_RUNTIME)
@case("cupy/unpooled", limit_s=90, needs=("cupy",), not_simulated=OWN_RUNTIME, options={"is_pooled": False})
def cupy(trial, is_pooled=True):
    _, recorded = trial.both(sys.executable, KIT / "jobs/with_cupy.py", "pooled" if is_pooled else "unpooled")
    account, figures = printed(recorded), trial.stats()
    device = trial.device(figures)
    trial.figures.update(account, peak_bytes=device["peak_bytes"])
    trial.has(account, value=11)
    trial.has(device, peak_bytes=account["pool_bytes" if is_pooled else "array_bytes"])
    trial.contains("the first site", device["peak_sites"][0]["site"], "with_cupy.py:")
    names = [span["name"] for span in trial.snapshot().spans("kernel")]
    trial.equal("its additions", sum(name.startswith("cupy_add") for name in names), 10)
    trial.equal("it is told of the pool", "CuPy" in " ".join(figures["warnings"]), is_pooled)


@case("jax", stage=Stage.REAL_JOBS, limit_s=150, needs=("jax",), not_simulated=OWN_RUNTIME)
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

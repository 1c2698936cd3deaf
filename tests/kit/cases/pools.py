"""The pools of CuPy, JAX, TensorFlow and RMM: hidden, recorded or turned off, against each one's own account."""

import gzip
import json
import sys

from runner.case import Stage, case
from runner.node import KIT
from runner.trial import MIB, Skip

NEEDS_KERNELS = "it runs kernels that the simulated driver cannot load"
OWN_RUNTIME = "it carries NVIDIA's own runtime, which does not run on a simulated driver"
# What libraries, and the tuning of kernels, may take beside the job's own arrays.
SLACK_BYTES = 256 * MIB


def printed(result):
    return json.loads(result.stdout.splitlines()[-1])


def job(name, *arguments):
    return [sys.executable, KIT / "jobs" / name, *arguments]


def check_pool_warning(trial, figures, framework, is_expected):
    is_given = any(warning.startswith(f"{framework} takes memory into a pool") for warning in figures["warnings"])
    trial.equal("it is told of a hidden pool", is_given, is_expected)


def check_first_site(trial, device, part):
    trial.contains("the first site", device["peak_sites"][0]["site"], part)


def run_cupy(trial, *steps, flags=()):
    """Gives CuPy's account of the unrecorded run and of the recorded one, the figures, and those of the GPU."""
    env = trial.env
    if trial.runtime.is_simulated:
        env = {**env, "PYTHONPATH": KIT / "sim/static_runtime"}
    else:
        steps = ("kernels", *steps)
    unrecorded, recorded = trial.both(*job("with_cupy.py", "threads", *steps), flags=flags, env=env)
    account, figures = printed(recorded), trial.stats()
    device = trial.device(figures)
    trial.figures.update(account, peak_bytes=device["peak_bytes"])
    if not trial.runtime.is_simulated:
        trial.has(account, value=10)
        names = [span["name"] for span in trial.snapshot().spans("kernel")]
        trial.equal("its additions", sum(name.startswith("cupy_add") for name in names), 10)
    return printed(trial.stop_if_failed(unrecorded)), account, figures, device


@case("cupy/pooled", limit_s=90, needs=("cupy",))
def cupy_pooled(trial):
    _, account, figures, device = run_cupy(trial)
    trial.has(device, peak_bytes=account["most_total"])
    check_first_site(trial, device, "CuPy's pool, grown at with_cupy.py:")
    check_pool_warning(trial, figures, "CuPy", True)


@case("cupy/arrays", stage=Stage.REAL_JOBS, limit_s=90, needs=("cupy",))
def cupy_arrays(trial):
    unrecorded, account, figures, device = run_cupy(trial, "hook", "release", "fail", "limit", flags=["--cupy"])
    trial.equal("its account", account, unrecorded)
    trial.has(device, peak_bytes=account["most_used"], peak_reserved_bytes=account["most_total"])
    trial.has(device, live_bytes=account["used"], reserved_bytes=account["total"], ooms=account["failures"])
    check_first_site(trial, device, "with_cupy.py:")
    check_pool_warning(trial, figures, "CuPy", False)


@case("cupy/unpooled", limit_s=90, needs=("cupy",))
def cupy_unpooled(trial):
    _, account, figures, device = run_cupy(trial, flags=["--unpool"])
    trial.has(account, most_total=0)
    trial.has(device, peak_bytes=account["most_asked"], live_bytes=account["asked"])
    check_first_site(trial, device, "with_cupy.py:")
    check_pool_warning(trial, figures, "CuPy", False)


def jax_arrays(trial):
    """The job's words, and an environment in which it leaves room for the cases beside it."""
    env = {**trial.env, "XLA_PYTHON_CLIENT_MEM_FRACTION": ".05"}
    if not trial.runtime.is_simulated:
        return job("jax_arrays.py"), env
    return job("jax_arrays.py", "simulated"), {**env, "JAX_SKIP_CUDA_CONSTRAINTS_CHECK": 1}


@case("jax/unpooled", stage=Stage.REAL_JOBS, limit_s=150, needs=("jax",))
def jax_unpooled(trial):
    words, env = jax_arrays(trial)
    if printed(trial.stop_if_failed(trial.unrecorded(*words, env=env)))["platform"] == "cpu":
        raise Skip("this JAX has no GPU back end")
    account, figures = printed(trial.record("--unpool", *words, env=env)), trial.stats()
    device = trial.device(figures)
    trial.figures.update(account, peak_bytes=device["peak_bytes"])
    slack_bytes = 0 if trial.runtime.is_simulated else SLACK_BYTES
    trial.between("the peak", device["peak_bytes"], account["most_bytes"], account["most_bytes"] + slack_bytes)
    check_first_site(trial, device, "jax_arrays.py:")
    check_pool_warning(trial, figures, "JAX", False)


@case("jax/profile", limit_s=150, needs=("jax",))
def jax_profile(trial):
    words, env = jax_arrays(trial)
    account = printed(trial.stop_if_failed(trial.run(words, "job", env=env)))
    device = trial.device(trial.stats("jax.prof"), "cpu" if account["platform"] == "cpu" else None)
    trial.has(device, live_bytes=account["live_bytes"][0], peak_ns=None)
    check_first_site(trial, device, "jax_arrays.py:")
    trial.with_memprof(trial.runtime.memprof, "export", "jax.prof", "--format", "pprof", "-o", "out.pb.gz")
    trial.equal(
        "its export has the job", b"jax_arrays.py" in gzip.decompress((trial.folder / "out.pb.gz").read_bytes()), True
    )


@case("tensorflow/pooled", limit_s=150, needs=("tensorflow",), not_simulated=NEEDS_KERNELS)
@case("tensorflow/unpooled", limit_s=150, needs=("tensorflow",), not_simulated=NEEDS_KERNELS, options={"unpool": True})
def tensorflow(trial, unpool=False):
    # By default it would take the whole device from the cases beside it.
    words, env = job("with_tensorflow.py"), {**trial.env, "TF_FORCE_GPU_ALLOW_GROWTH": "true"}
    if not printed(trial.stop_if_failed(trial.unrecorded(*words, env=env)))["has_gpu"]:
        raise Skip("this TensorFlow sees no GPU")
    account, figures = printed(trial.record(*["--unpool"] * unpool, *words, env=env)), trial.stats()
    device = trial.device(figures)
    trial.figures.update(account, peak_bytes=device["peak_bytes"])
    trial.has(account, is_positive=True)
    check_pool_warning(trial, figures, "TensorFlow", not unpool)
    check_first_site(trial, device, "with_tensorflow.py:" if unpool else "TensorFlow's pool, grown at")
    if unpool:
        trial.between("the peak", device["peak_bytes"], account["peak"] - MIB, account["peak"] + 16 * MIB)


@case("rmm/pooled", limit_s=90, needs=("rmm",), not_simulated=OWN_RUNTIME)
def rmm_pooled(trial):
    trial.both(*job("with_rmm.py", "pool"))
    figures = trial.stats()
    trial.has(trial.device(figures), peak_bytes=256 * MIB)
    check_first_site(trial, trial.device(figures), "RMM's pool, grown at with_rmm.py:")
    check_pool_warning(trial, figures, "RMM", True)


# Unrecorded, its pool takes four fifths of the device.
@case("rmm/cudf_unpooled", limit_s=150, needs=("rmm", "cudf"), is_alone=True, not_simulated=OWN_RUNTIME)
def cudf_unpooled(trial):
    _, recorded = trial.both(*job("with_rmm.py", "cudf"), flags=["--unpool"])
    figures = trial.stats()
    trial.has(printed(recorded), resource="CudaMemoryResource")
    trial.between("the peak", trial.device(figures)["peak_bytes"], 96 * MIB, 112 * MIB)
    check_first_site(trial, trial.device(figures), "with_rmm.py:")
    check_pool_warning(trial, figures, "RMM", False)

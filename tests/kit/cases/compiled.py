"""A program that the node's own nvcc builds, with its runtime linked in or shared."""

from runner.case import Stage, case
from runner.node import KIT
from runner.trial import MIB, Skip, with_folders, with_preloads

MATRIX_BYTES = 4 * MIB


def build(trial, linking):
    toolkit = trial.runtime.toolkit
    words = [toolkit / "bin/nvcc", "-g", f"-cudart={linking}", KIT / "jobs/runtime.cu", "-lcublas", "-o", "program"]
    trial.stop_if_failed(trial.run(words, "job"))
    env = with_folders(trial.env, toolkit / "lib64")
    if trial.runtime.is_simulated:
        if linking == "static":
            raise Skip("it builds, but NVIDIA's own runtime does not run on a simulated driver")
        if not (toolkit / "lib64/libcudart.so.13").exists():
            raise Skip("it builds, but only CUDA 13 is simulated")
        env = with_preloads(trial.env, "libsimcudart.so", "libsimblas.so", "libcupti.so.13")
        env["LD_LIBRARY_PATH"] += f":{toolkit}/lib64"
    return env


def record(trial, env, extra):
    """Gives the figures of the device, and the names of its kernels."""
    path = f"{extra}.bin"
    unrecorded, recorded = trial.both(trial.folder / "program", extra, flags=["-o", path], env=env)
    trial.equal(f"the result of {extra}", recorded.stdout, unrecorded.stdout)
    figures = trial.stats(path)
    trial.has(figures, warnings=[])
    return trial.device(figures), [span["name"] for span in trial.snapshot(path).spans("kernel")]


@case("nvcc/static", stage=Stage.REAL_JOBS, limit_s=120, needs=("nvcc",), options={"linking": "static"})
@case("nvcc/shared", stage=Stage.REAL_JOBS, limit_s=120, needs=("nvcc",), options={"linking": "shared"})
def built_by_nvcc(trial, linking):
    env = build(trial, linking)

    device, kernels = record(trial, env, "plain")
    trial.has(device, peak_bytes=3 * MATRIX_BYTES, live_bytes=2 * MATRIX_BYTES)
    trial.equal("kernels", kernels, 3 * ["set_all(float*, float)"])
    for site in device["peak_sites"]:
        trial.contains("a site", site["site"], "runtime.cu:")

    device, kernels = record(trial, env, "graph")
    trial.has(device, peak_bytes=4 * MATRIX_BYTES, allocs=3 + 5)
    trial.equal("kernels", len(kernels), 3 + 5 * 2)

    device, kernels = record(trial, env, "reset")
    trial.has(device, peak_bytes=3 * MATRIX_BYTES, live_bytes=0)
    trial.equal("kernels", len(kernels), 3)

    device, kernels = record(trial, env, "cublas")
    trial.figures["cublas_bytes"] = device["peak_bytes"] - 3 * MATRIX_BYTES
    if not trial.runtime.is_simulated:  # whose cuBLAS does nothing
        trial.between("the memory of cuBLAS", trial.figures["cublas_bytes"], 1, 256 * MIB)
        trial.contains("kernels", " ".join(kernels).lower(), "gemm")
    for site in device["peak_sites"]:
        trial.contains("a site", site["site"], "runtime.cu:")

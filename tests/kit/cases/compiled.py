"""A program that the node's own nvcc builds, with its runtime linked in or shared."""

from runner.case import Stage, case
from runner.node import KIT, find_nvidia_file
from runner.trial import MIB, Skip, with_folders, with_preloads

MATRIX_BYTES = 4 * MIB


def build(trial, linking, flags=(), folders=()):
    """Gives the environment in which to run the program."""
    toolkit = trial.runtime.toolkit
    words = [toolkit / "bin/nvcc", "-g", f"-cudart={linking}", KIT / "jobs/runtime.cu", *flags, "-o", "program"]
    trial.stop_if_failed(trial.run(words, "job"))
    if not trial.runtime.is_simulated:
        return with_folders(trial.env, toolkit / "lib64", *folders)
    if linking == "static":
        raise Skip("it builds, but NVIDIA's own runtime does not run on a simulated driver")
    if not (toolkit / "lib64/libcudart.so.13").exists():
        raise Skip("it builds, but only CUDA 13 is simulated")
    env = with_preloads(trial.env, "libsimcudart.so", "libsimblas.so", "libcupti.so.13")
    return with_folders(env, KIT / "sim", toolkit / "lib64", *folders)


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


@case("nvcc/cublas", stage=Stage.REAL_JOBS, limit_s=120, needs=("nvcc",))
def cublas(trial):
    header = find_nvidia_file(trial.runtime.toolkit, "cublas_v2.h")
    library = find_nvidia_file(trial.runtime.toolkit, "libcublas.so.13", "libcublas.so.12")
    if not header or not library:
        raise Skip("cuBLAS is not installed")
    # After the toolkit's own headers, since pip's folder has another copy of those.
    flags = ["-DWITH_CUBLAS", f"-Xcompiler=-idirafter,{header.parent}", f"-L{library.parent}", f"-l:{library.name}"]
    env = build(trial, "shared" if trial.runtime.is_simulated else "static", flags, [library.parent])
    device, kernels = record(trial, env, "cublas")
    trial.figures["cublas_bytes"] = device["peak_bytes"] - 3 * MATRIX_BYTES
    if not trial.runtime.is_simulated:  # whose cuBLAS does nothing
        trial.between("the memory of cuBLAS", trial.figures["cublas_bytes"], 1, 256 * MIB)
        trial.contains("kernels", " ".join(kernels).lower(), "gemm")
    for site in device["peak_sites"]:
        trial.contains("a site", site["site"], "runtime.cu:")

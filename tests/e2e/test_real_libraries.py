"""NVIDIA's real driver and AMD's real runtime, as far as they go with no device."""

import glob
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, MIB, ROOT, TOOLS, memprof, only_device, pick, run, stats

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(bool(glob.glob("/dev/nvidia*") + glob.glob("/dev/kfd")), reason="this machine has a GPU"),
]

CUDA_HOME = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
CUDA_LIBRARIES = next(folder for folder in (CUDA_HOME / "lib64", CUDA_HOME / "lib") if folder.exists())
DRIVER = TOOLS / "libcuda/cuda-compat/libcuda.so.1"
ROCM = TOOLS / "rocm-6.3/lib"
# Run as root, the driver would create device files.
AS_ORDINARY_USER = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.geteuid() == 0 else []
COUNTS_DEVICES = """
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
int main(void) {
    int count = 0;
    void *memory;
    printf("%s\\n", cudaGetErrorName(cudaGetDeviceCount(&count)));
    printf("%s\\n", cudaGetErrorName(cudaMalloc(&memory, 1000)));
    fflush(stdout);
    return system("grep -q libcupti /proc/$PPID/maps") ? 0 : 7;
}
"""


@pytest.fixture
def open_folder(monkeypatch):
    """A folder that an ordinary user can enter, with memprof, the driver and CUPTI in it."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        for path in BUILD / "memprof", BUILD / "libmemprof.so.0", DRIVER, CUDA_LIBRARIES / "libcupti.so.13":
            shutil.copy(path, folder)
        with monkeypatch.context() as patch:
            patch.chdir(folder)
            patch.setenv("MEMPROF_SPOOL_DIR", folder)
            patch.setenv("LD_LIBRARY_PATH", folder)
            yield


def test_the_real_driver_loads_us_and_with_no_device_nothing_is_blamed(open_folder):
    Path("count.cu").write_text(COUNTS_DEVICES)
    run(CUDA_HOME / "bin/nvcc", "count.cu", f"-L{CUDA_LIBRARIES}", "-o", "count")
    plain = run(*AS_ORDINARY_USER, "./count")
    assert plain.stdout == 2 * "cudaErrorNoDevice\n"
    # Its status says that CUPTI was loaded, which happens only if the driver calls us.
    recorded = run(*AS_ORDINARY_USER, "./memprof", "record", "./count", status=7)
    assert recorded.stdout == plain.stdout
    assert "found no device" in recorded.stderr
    assert "CUPTI" not in recorded.stderr

    doctor = run(*AS_ORDINARY_USER, "./memprof", "doctor", status=None).stdout.partition("\nHIP\n")[0]
    assert "there is no device" in doctor
    assert "warning" not in doctor


def test_pytorchs_cuda_build_beside_a_real_driver_with_no_device_records_cpu_tensors():
    # It never starts the driver, so it may run as root.
    script = "import torch; kept = torch.empty(3 << 20, dtype=torch.uint8)"
    memprof("record", sys.executable, "-c", script, env={"LD_LIBRARY_PATH": DRIVER.parent})
    assert (*pick(only_device(), "kind", "peak_bytes"), stats()["warnings"]) == ("cpu", 3 * MIB, [])


def test_the_real_cupti_names_the_calls_that_are_watched_and_kept_by_name():
    script = f"""
import ctypes as c
cupti, name = c.CDLL("{CUDA_LIBRARIES}/libcupti.so.13"), c.c_char_p()
for domain in 1, 2:
    print(*(name.value.decode() for id in range(1, 2048) if cupti.cuptiGetCallbackName(domain, id, c.byref(name)) == 0))
"""
    names = run(sys.executable, "-c", script).stdout.split()
    for name in "cuStreamBeginCapture_v2_ptsz", "cuStreamEndCapture", "cuDeviceSetMemPool", "cudaLaunchKernel_v7000":
        assert name in names


@pytest.mark.parametrize("build", [BUILD, BUILD / "rocm7"], ids=["plain", "with ROCprofiler-SDK"])
def test_a_program_on_the_real_hip_6_behaves_as_it_does_unrecorded(build):
    libraries = [f"-L{ROCM}", f"-Wl,-rpath,{ROCM}", "-l:libamdhip64.so.6"]
    run("c++", "-g", "-D__HIP_PLATFORM_AMD__", ROOT / "samples/gpu/cache.cpp", *libraries, "-o", "cache")
    plain = run("./cache", status=None)
    assert plain.stdout
    assert run(build / "memprof", "record", "./cache", status=plain.returncode).stdout == plain.stdout
    doctor = run(build / "memprof", "doctor", env={"LD_LIBRARY_PATH": ROCM}, status=None).stdout
    assert "HIP 6.3" in doctor


def test_the_real_hip_6_answers_each_hooked_kind_of_call_as_it_does_unrecorded():
    script = f"""
import ctypes as c
c.CDLL("{ROCM}/libamdhip64.so.6", c.RTLD_GLOBAL)
hip, out, size = c.CDLL(None), c.byref(c.c_void_p()), c.c_size_t(1 << 20)
for name, arguments in dict(
    hipMalloc=(out, size), hipHostMalloc=(out, size, 0), hipMallocManaged=(out, size, 1), hipFree=(None,),
    hipMallocAsync=(out, size, None), hipMemsetAsync=(None, 0, size, None), hipDeviceSynchronize=(),
    hipGetProcAddress=(b"hipMalloc", out, 600, c.c_uint64(0), None),
).items():
    print(name, getattr(hip, name)(*arguments), hip.hipGetLastError())
"""
    assert memprof("record", sys.executable, "-c", script).stdout == run(sys.executable, "-c", script).stdout

/* The C and C++ runtimes, the GPU vendors' libraries, and memprof itself. */
#include "frameworks/framework.h"

const struct framework native_runtimes = {
    .name = "native runtimes",
    .plumbing_modules = TEXTS("libmemprof.", "libOpenCL.", "libpocl", "libnvidia-", "libigdrcl.", "libamdocl",
                              "libcuda.", "libcudart", "libcupti", "libamdhip64", "libhsa-runtime", "librocprofiler",
                              "libc.", "libc-", "ld-linux", "ld-2.", "libpthread", "libdl.", "libstdc++", "libc++",
                              "libgcc_s", "libgomp", "libomp", "libiomp", "libffi", "libasan", "libtsan", "linux-vdso"),
    .plumbing_prefixes =
        TEXTS("__cudart", "libcudart_static", "__device_stub", "__wrapper__device_stub",
              "std::", "__gnu_cxx::", "thrust::", "cub::", "cl::", "memprof::", "__libc_", "_dl_", "[generated code]"),
    .plumbing_functions = TEXTS("_start", "clone", "clone3", "start_thread"),
    .plumbing_headers = TEXTS("/usr/include/", "/include/c++/", "/include/cuda_runtime", "/include/hip/",
                              "/include/crt/", "/include/CL/", "/rustc/"),
    .call_prefixes = TEXTS("cuda", "hip"),
};

/* The Python interpreter, and the packages that only start a script or wrap its calls. */
#include "frameworks/framework.h"

const struct framework python_runtime = {
    .name = "Python",
    .plumbing_modules = TEXTS("libpython", "python", "_ctypes.", "_cffi_backend."),
    .plumbing_prefixes = TEXTS("pybind11::", "nanobind::"),
    .plumbing_paths = TEXTS("<frozen ", "<built-in", "<@beartype", "memprof/_agent/", "memprof/_operators.py",
                            "memprof/_frameworks.py"),
    .plumbing_packages = TEXTS("ipykernel", "IPython/", "traitlets/", "tornado/", "_pytest/", "pluggy/", "debugpy/",
                               "click/", "typer/", "hydra/", "fire/", "absl/", "memprof/", "jaxtyping/", "einops/",
                               "pytools/", "tinygrad/uop/", "tinygrad/runtime/support/c.py"),
};

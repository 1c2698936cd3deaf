"""Prints as JSON the first GPU of the runtime that its argument names, `cuda` or `hip`, or else the problem."""

import ctypes
import json
import os
import sys

COMPUTE_MODE = 20


def open_first(*names):
    for name in names:
        try:
            return ctypes.CDLL(name)
        except OSError:
            continue
    return None


def find(kind):
    if kind == "cuda":
        library, prefix = open_first("libcuda.so.1"), "cu"
    else:
        in_rocm = os.environ.get("ROCM_PATH", "/opt/rocm") + "/lib/libamdhip64.so"
        library, prefix = open_first("libamdhip64.so.7", "libamdhip64.so.6", in_rocm, "libamdhip64.so.5"), "hip"
    if not library:
        return {"problem": "its driver or runtime is not installed"}
    count, version, mode, name = ctypes.c_int(), ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(256)
    if kind == "cuda":
        status = library.cuInit(0) or library.cuDeviceGetCount(ctypes.byref(count))
        library.cuDriverGetVersion(ctypes.byref(version))
        library.cuDeviceGetAttribute(ctypes.byref(mode), COMPUTE_MODE, 0)
    else:
        status = library.hipGetDeviceCount(ctypes.byref(count))
        library.hipRuntimeGetVersion(ctypes.byref(version))
    if status or not count.value:
        return {"problem": f"counting its devices gave {count.value}, with status {status}"}
    getattr(library, prefix + "DeviceGetName")(name, len(name), 0)
    return {
        "runtime": kind,
        "name": name.value.decode(errors="replace"),
        "count": count.value,
        "version": version.value,
        "takes_one_process": mode.value != 0,
        "is_simulated": hasattr(library, "sim_duration_ns"),
    }


print(json.dumps(find(sys.argv[1])))

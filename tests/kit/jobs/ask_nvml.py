"""Allocates 1 GiB through the driver, and prints as JSON what NVML, and so nvidia-smi, says that processes hold."""

import ctypes
import json
import os
import sys
import uuid


class Process(ctypes.Structure):
    _fields_ = [
        ("pid", ctypes.c_uint),
        ("used_bytes", ctypes.c_ulonglong),
        ("gpu_instance", ctypes.c_uint),
        ("compute_instance", ctypes.c_uint),
    ]


def call(function, *arguments):
    status = function(*arguments)
    if status:
        sys.exit(f"{function.__name__} gave error {status}")


def holdings(device):
    processes, count = (Process * 64)(), ctypes.c_uint(64)
    call(nvml.nvmlDeviceGetComputeRunningProcesses_v3, device, ctypes.byref(count), processes)
    return {process.pid: process.used_bytes for process in processes[: count.value]}


cuda, nvml = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL("libnvidia-ml.so.1")
context, device, raw_uuid = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.create_string_buffer(16)
call(cuda.cuInit, 0)
call(cuda.cuDeviceGetUuid_v2, raw_uuid, 0)
call(nvml.nvmlInit_v2)
call(nvml.nvmlDeviceGetHandleByUUID, f"GPU-{uuid.UUID(bytes=raw_uuid.raw)}".encode(), ctypes.byref(device))
before = holdings(device)
call(cuda.cuDevicePrimaryCtxRetain, ctypes.byref(context), 0)
call(cuda.cuCtxSetCurrent, context)
call(cuda.cuMemAlloc_v2, ctypes.byref(ctypes.c_ulonglong()), ctypes.c_size_t(1 << 30))
after = holdings(device)

# In a container NVML gives the host's process ids. Ours is then the one that has just appeared.
own = [os.getpid()] if os.getpid() in after else [pid for pid in after if pid not in before]
own_bytes = after[own[0]] if len(own) == 1 else None
print(json.dumps({"own_bytes": own_bytes, "all_bytes": sum(after.values()), "before": before, "after": after}))

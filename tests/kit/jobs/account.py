"""PyTorch's own account of its memory, for the jobs that are checked against it."""

import ctypes
import json
import os
from pathlib import Path

import torch

IS_SIMULATED = "SIM_CUPTI_VERSION" in os.environ
PEAKS = ("allocated_bytes.all.peak", "reserved_bytes.all.peak")

process = ctypes.CDLL(None)
earlier_peaks = dict.fromkeys(PEAKS, 0)
reset_peaks = torch._C._cuda_resetPeakMemoryStats


def remember_and_reset_peaks(device):
    """torch.compile resets the peaks as it tries kernels out, and memprof's cover the whole run."""
    counters = torch.cuda.memory_stats()
    for key in PEAKS:
        earlier_peaks[key] = max(earlier_peaks[key], counters.get(key, 0))
    reset_peaks(device)


torch._C._cuda_resetPeakMemoryStats = remember_and_reset_peaks
if IS_SIMULATED:
    torch.backends.cudnn.enabled = False
    torch.backends.cuda.enable_cudnn_sdp(False)


def save(takes_snapshot=True, **more):
    """Writes torch.json and, if memprof is there, its snapshot of the same moment."""
    torch.cuda.synchronize()
    counters = torch.cuda.memory_stats()
    for key in PEAKS:
        counters[key] = max(earlier_peaks[key], counters[key])
    segments = torch.cuda.memory_snapshot() if torch.cuda.get_allocator_backend() == "native" else []
    blocks = [block for segment in segments for block in segment["blocks"] if block["state"] == "active_allocated"]
    account = {
        "counters": counters,
        "segments": sorted([segment["address"], segment["total_size"]] for segment in segments),
        "blocks": sorted([block["address"], block["size"]] for block in blocks),
        "total_bytes": torch.cuda.mem_get_info()[1],
        **more,
    }
    Path("torch.json").write_text(json.dumps(account))
    if takes_snapshot and hasattr(process, "memprof_snapshot"):
        assert process.memprof_snapshot(b"same-moment.bin") == 0

"""The end of a Python program is its last line, and not what is left once the interpreter has freed every object."""

import sys
from pathlib import Path

import pytest
from harness import CUDA, MIB, TOOLS, memprof, only_device, pick, slow, stats

# A buffer of the simulated CUDA runtime that is freed with its object, as those of every array library are.
BUFFERS = """
import atexit, ctypes, sys, threading, time
runtime = ctypes.CDLL("libcudart.so.13")

class Buffer:
    def __init__(self, mib, runtime=runtime, ctypes=ctypes):
        self.pointer, self.free = ctypes.c_void_p(), runtime.cudaFree
        assert runtime.cudaMalloc(ctypes.byref(self.pointer), ctypes.c_size_t(mib << 20)) == 0

    def __del__(self):
        self.free(self.pointer)

class Late:
    "Its destructor frees what it holds, and then makes a temporary."
    def __init__(self, held_mib, temporary_mib):
        self.held, self.temporary_mib = Buffer(held_mib), temporary_mib

    def __del__(self, Buffer=Buffer):
        del self.held
        Buffer(self.temporary_mib)

kept = [Buffer(32) for _ in range(3)]
Buffer(4)
"""


def record(last_lines, python=sys.executable, status=0):
    Path("job.py").write_text(BUFFERS + last_lines)
    CUDA.record(python, "job.py", status=status)
    assert stats()["warnings"] == []
    return only_device()


@pytest.mark.parametrize(
    ("last_lines", "status", "live_mib", "peak_mib"),
    [
        ("", 0, 96, 100),
        ("del kept[0]", 0, 64, 100),
        ("sys.exit(3)", 3, 96, 100),
        ("def fail():\n    local = Buffer(1)\n    raise ValueError\nfail()", 1, 97, 100),
        ("atexit.register(kept.pop)", 0, 64, 100),
        ("threading.Thread(target=lambda: (time.sleep(0.1), kept.append(Buffer(8)))).start()", 0, 104, 104),
        ("late = Late(16, 16)", 0, 112, 112),
    ],
    ids=["kept", "deleted", "exit", "error", "exit-handler", "thread", "destructor"],
)
def test_what_the_script_holds_at_its_end_is_live(last_lines, status, live_mib, peak_mib):
    device = record(last_lines, status=status)
    assert pick(device, "live_bytes", "peak_bytes") == (live_mib * MIB, peak_mib * MIB)
    memprof("check", "snap.bin", "--max-live", "63MiB", status=1)


def test_a_peak_during_the_teardown_still_counts():
    assert record("del kept\nlate = Late(16, 500)")["peak_bytes"] == 500 * MIB


@pytest.mark.parametrize("release", [slow(release) for release in ("3.10", "3.13", "3.15")])
def test_other_releases_of_python(release):
    assert record("", TOOLS / f"python{release}/bin/python")["live_bytes"] == 96 * MIB

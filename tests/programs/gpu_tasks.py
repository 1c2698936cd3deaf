"""Tasks of a cluster's jobs. They call CUDA's driver themselves, so that they start in a moment."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

MIB = 1 << 20


def hold(mib):
    """Allocates on the first visible device, and keeps it."""
    driver = ctypes.CDLL("libcuda.so.1")
    context, address = ctypes.c_void_p(), ctypes.c_uint64()
    assert driver.cuInit(0) == 0
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxSetCurrent(context) == 0
    assert driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(mib * MIB)) == 0


def task_number():
    return int(os.environ.get("SLURM_PROCID", "0"))


def finish():
    """Task 0 holds 100 MiB, task 1 holds 200 MiB, and so on."""
    hold(100 * (task_number() + 1))


def spread():
    """Holds a little itself, and has a process of its own do the work."""
    hold(10)
    subprocess.run([sys.executable, "-BS", __file__, "finish"], check=True)


def wait():
    finish()
    Path(f"ready.{task_number()}").touch()
    time.sleep(300)


def linger():
    """Goes on after a signal, as a job does that saves a checkpoint, and notes each one."""

    def note(number, _):
        with open(f"signals.{task_number()}", "a") as notes:
            print(signal.Signals(number).name, file=notes)
        if number == signal.SIGTERM:
            hold(7)

    for number in signal.SIGTERM, signal.SIGUSR1:
        signal.signal(number, note)
    finish()
    Path(f"ready.{task_number()}").touch()
    while not Path("stop").exists():
        time.sleep(0.05)
    hold(1)


if __name__ == "__main__":
    globals()[sys.argv[1]]()

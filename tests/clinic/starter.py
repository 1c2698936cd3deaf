"""Starts many Python jobs for the price of one import of PyTorch, by forking a child for each.

It runs inside the recorded process, as `python -c "exec(__import__('starter').next_job())" PLAN`. In a child,
`next_job` returns the job's code, which so becomes the script: its globals are those of `__main__`, and no frame or
variable of this file is on its stacks. The parent never touches the GPU.
"""

import atexit
import ctypes
import importlib
import json
import os
import sys
from pathlib import Path


def save_pytorchs_account(takes_snapshot):
    torch = sys.modules["torch"]
    if not torch.cuda.is_initialized():
        return
    Path("counters.json").write_text(json.dumps(torch.cuda.memory_stats()))
    if takes_snapshot:
        torch.cuda.memory._dump_snapshot("snapshot.pickle")


class LastOutput:
    """Python flushes its output once the script and all exit handlers are done, and then tears its modules down.

    That takes longer than most jobs do, and is after the end that memprof reports, so the process exits at this point.
    """

    closed = False

    def write(self, text):
        return sys.__stdout__.write(text)

    def flush(self):
        sys.__stdout__.flush()
        if sys.is_finalizing():
            ctypes.CDLL(None).exit(1 if hasattr(sys, "last_value") else 0)


def become(job):
    os.chdir(job["folder"])
    os.environ.update(job["env"])
    with open("output.txt", "w") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    sys.argv = job["words"]
    script = Path(sys.argv[0])
    sys.path[0] = str(script.parent)
    sys.modules["__main__"].__file__ = str(script)
    atexit.register(setattr, sys, "stdout", LastOutput())
    atexit.register(save_pytorchs_account, job["takes_snapshot"])
    if job["takes_snapshot"]:
        sys.modules["torch"].cuda.memory._record_memory_history(stacks="python")
    return compile(script.read_text(), str(script), "exec")


def next_job():
    plan = json.loads(Path(sys.argv[1]).read_text())
    for name in plan["imports"]:
        importlib.import_module(name)
    for job in plan["jobs"]:
        child = os.fork()
        if child == 0:
            return become(job)
        _, status, usage = os.wait4(child, 0)
        ending = {"pid": child, "status": os.waitstatus_to_exitcode(status), "cpu_s": usage.ru_utime + usage.ru_stime}
        Path(job["folder"], "ending.json").write_text(json.dumps(ending))
    # Tearing the libraries down takes seconds, and the parent has nothing to save.
    os._exit(0)

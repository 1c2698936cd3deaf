"""A server that starts engine processes as vLLM does: each gets a GPU and a title, and is ended by its parent.

Usage: engines.py spawn|forkserver|fork|bare
"""

import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path

from gpu_tasks import hold
from setproctitle import setproctitle


def worker(number, ready):
    setproctitle(f"Engine::Worker_TP{number}")
    os.environ["CUDA_VISIBLE_DEVICES"] = str(number)
    hold(100 + 200 * number)
    ready.release()
    time.sleep(300)


def engine_core(method):
    """Its title is written over the environment that it was started with, before it starts the workers."""
    setproctitle("Engine::Core")
    context = multiprocessing.get_context(method)
    ready = context.Semaphore(0)
    first, second = (context.Process(target=worker, args=(number, ready)) for number in range(2))
    for process in first, second:
        process.start()
        ready.acquire()
    first.terminate()
    second.kill()
    for process in first, second:
        process.join()


def start_with_bare_environment():
    """The engine gets only the variables that it needs, and runs until there is a file named `stop`."""
    hold(10)
    needed = {"LD_LIBRARY_PATH": os.environ["LD_LIBRARY_PATH"]}
    subprocess.run([sys.executable, "-B", Path(__file__).with_name("gpu_tasks.py"), "linger"], env=needed, check=True)


if __name__ == "__main__":
    if sys.argv[1] == "bare":
        start_with_bare_environment()
    else:
        core = multiprocessing.get_context(sys.argv[1]).Process(target=engine_core, args=(sys.argv[1],))
        core.start()
        core.join()
        sys.exit(core.exitcode)

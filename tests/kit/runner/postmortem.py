"""Finds out where a command that ran out of time is stuck, before it is ended."""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

WHERE_ARE_YOU = 50  # see last_words.c
SYS_TGKILL = 234
MOST_THREADS = 64
DEBUGGER_LIMIT_S = 10


def read(path):
    try:
        return Path(path).read_text(errors="replace").strip()
    except OSError:
        return "?"


def processes_of(session):
    """Each command runs in a session of its own, so these are all of its processes and no others."""
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if os.getsid(int(name)) == session:
                found.append(int(name))
    return sorted(found)


def threads_of(pid):
    try:
        return sorted(map(int, os.listdir(f"/proc/{pid}/task")))[:MOST_THREADS]
    except OSError:
        return []


def describe(pid):
    lines = [f"process {pid}: " + read(f"/proc/{pid}/cmdline").replace("\0", " ")]
    for thread in threads_of(pid):
        folder = f"/proc/{pid}/task/{thread}"
        state = read(f"{folder}/stat").rpartition(")")[2].split()[:1]
        lines.append(f"  thread {thread} {read(folder + '/comm')}: {''.join(state)} in {read(folder + '/wchan')}")
    paths = {line.split(None, 5)[-1] for line in read(f"/proc/{pid}/maps").splitlines()}
    return lines + [f"  has {path}" for path in sorted(paths) if "libcu" in path or "memprof" in path or "hip" in path]


def ask_debugger(pid):
    """Only a debugger sees a thread that blocks all signals, as memprof's own does."""
    debugger = shutil.which("gdb") or shutil.which("cuda-gdb")
    if not debugger:
        return ["There is no debugger here."]
    command = [debugger, "-nx", "-batch", "--readnever", "-p", str(pid), "-ex", "thread apply all bt 30"]
    try:
        output = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=DEBUGGER_LIMIT_S,
        ).stdout
    except subprocess.TimeoutExpired as error:
        output = error.stdout or b""
    return output.decode(errors="replace").splitlines()


def send(pid, number):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)


def examine(session):
    """Gives what can be seen from outside. Each thread also prints its own stack, on the command's stderr."""
    # A launcher is spared, so that it still writes the recording.
    programs = [pid for pid in processes_of(session) if read(f"/proc/{pid}/comm") != "memprof"] or [session]
    lines = [line for pid in processes_of(session) for line in describe(pid)]
    libc = ctypes.CDLL(None)
    for pid in programs[:4]:
        for thread in threads_of(pid):
            libc.syscall(SYS_TGKILL, pid, thread, WHERE_ARE_YOU)
            time.sleep(0.01)
    # Only now, since a debugger that is cut off can leave the process unable to answer.
    lines += ask_debugger(programs[0])
    # At this signal Python prints the Python frames of every thread.
    for pid in programs:
        send(pid, signal.SIGABRT)
    return "\n".join(lines)


def end_all(session):
    for pid in processes_of(session):
        send(pid, signal.SIGKILL)

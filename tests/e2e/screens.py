"""Runs memprof on a pseudo-terminal, as a person would see it."""

import contextlib
import os
import pty
import re
import subprocess
import termios

from harness import MEMPROF, environment

COLOURS = re.compile(r"\x1b\[[\d;]*m")


def on_terminal(*words, columns=80, rows=24, env=None):
    """All that it prints there, on stdout and stderr."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (rows, columns))
    settings = environment({"TERM": "xterm", "LC_ALL": "C.UTF-8", "NO_COLOR": ""} | (env or {}))
    shown = b""
    command = [str(word) for word in (MEMPROF, *words)]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs, env=settings):
        os.close(theirs)
        # Once the other side is closed, Linux gives an error and not the end of the file.
        with contextlib.suppress(OSError):
            while piece := os.read(ours, 1 << 16):
                shown += piece
    os.close(ours)
    return shown.decode().replace("\r\n", "\n")


def without_colour(text):
    return COLOURS.sub("", text)


def rows_of(text, columns):
    """How many rows it takes, given that a terminal itself breaks a line that is too long."""
    return sum(max(1, -(-len(line) // columns)) for line in without_colour(text).splitlines())

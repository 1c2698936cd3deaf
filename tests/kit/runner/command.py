"""Runs one command within a time limit, and leaves nothing of it running."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass

from runner import postmortem

LOGGED_CHARACTERS = 40_000
SEALING_LIMIT_S = 5

running = set()


@dataclass
class Result:
    words: list
    status: int | None  # as a shell gives it; None if it ran out of time
    stdout: str
    stderr: str
    seconds: float
    examination: str = ""

    @property
    def ending(self):
        if self.status is None:
            return f"was still running after {self.seconds:.0f} s"
        if self.status - 128 in set(signal.Signals):
            return f"was ended by {signal.Signals(self.status - 128).name}"
        return f"exited with {self.status}"

    @property
    def complaint(self):
        """The last line of stderr that reads like an error, or ""."""
        lines = re.findall(r"^(?:[\w.]*Error: |\S+: expected |.* gave |.*error[: ]).*", self.stderr, re.MULTILINE)
        # After a time-out, the last error is the abort that we sent.
        return lines[-1][:200] if lines and self.status is not None else ""

    def as_log(self):
        parts = [f"$ {' '.join(map(shlex.quote, self.words))}", self.stdout, self.stderr, self.examination]
        return "\n".join([clip(part.rstrip()) for part in parts if part] + [f"[{self.ending}; {self.seconds:.2f} s]"])


def clip(text, room=LOGGED_CHARACTERS):
    if len(text) <= room:
        return text
    return f"{text[: room // 2]}\n[{len(text) - room} characters left out]\n{text[-room // 2 :]}"


def text_of(file):
    file.seek(0)
    return file.read().decode(errors="replace")


def run(words, limit_s, folder=None, env=None, meanwhile=None):
    """`meanwhile` is given the process, and a function that reads its stdout so far."""
    words, examination, started = [str(word) for word in words], "", time.monotonic()
    # Files and not pipes, which a surviving child would hold open.
    with tempfile.TemporaryFile("a+b") as stdout, tempfile.TemporaryFile("a+b") as stderr:
        process = subprocess.Popen(
            words,
            cwd=folder,
            env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        running.add(process.pid)
        try:
            if meanwhile:
                meanwhile(process, lambda: text_of(stdout))
            status = process.wait(max(started + limit_s - time.monotonic(), 0.1))
            status = status if status >= 0 else 128 - status
            seconds = time.monotonic() - started
        except subprocess.TimeoutExpired:
            status, seconds = None, time.monotonic() - started
            examination = postmortem.examine(process.pid)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(SEALING_LIMIT_S)
        finally:
            postmortem.end_all(process.pid)
            running.discard(process.pid)
        return Result(words, status, text_of(stdout), text_of(stderr), seconds, examination)


def end_all():
    for session in list(running):
        postmortem.end_all(session)

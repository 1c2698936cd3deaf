"""Jobs that run by themselves, and `memprof attach` beside them."""

import json
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from harness import MEMPROF, environment


class Job:
    """A program that prints its process id once it is ready, and ends with its input."""

    def __init__(self, process):
        self.process = process
        self.pid = int(process.stdout.readline())

    def tell(self, line=""):
        self.process.stdin.write(line + "\n")
        self.process.stdin.flush()

    def ask(self, line=""):
        self.tell(line)
        return json.loads(self.process.stdout.readline())

    def read(self, name):
        return Path(f"/proc/{self.pid}/{name}").read_text(errors="replace")

    def threads_of_memprof(self):
        found = []
        for name in Path(f"/proc/{self.pid}/task").glob("*/comm"):
            try:
                found.append(name.read_text().strip())
            except OSError:
                continue
        return [name for name in found if name.startswith("memprof")]

    def descriptors(self):
        return sorted(path.name for path in Path(f"/proc/{self.pid}/fd").iterdir())


@contextmanager
def job(*words, env=None, status=0, **options):
    """The job must end well, and have printed no complaint."""
    with open("job.log", "w+") as log:
        process = subprocess.Popen(
            [str(word) for word in words],
            env=environment(env),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            **options,
        )
        try:
            yield Job(process)
            process.stdin.close()
            assert process.wait(120) == status
        finally:
            process.kill()
            log.seek(0)
            complaints = log.read()
            print(complaints)
    assert status or not complaints


def start_attach(pid, *flags):
    return subprocess.Popen([MEMPROF, "attach", str(pid), *flags], stderr=subprocess.PIPE, text=True)


@contextmanager
def attached(pid, *flags):
    """Gives the command, whose `said` is all that it has printed once the block has ended."""
    command = start_attach(pid, *flags)
    try:
        first = command.stderr.readline()
        assert "recording process" in first, first
        yield command
        command.send_signal(signal.SIGINT)
        command.said = command.stderr.read()
        assert command.wait(60) == 0, command.said
    finally:
        command.kill()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)

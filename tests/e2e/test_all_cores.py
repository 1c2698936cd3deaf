"""Many files are read on all cores, and the answers are those of reading them in turn."""

import os
import pty
import subprocess
import termios
from pathlib import Path

import pytest
from harness import BUILD, MEMPROF, PLANTED, memprof, run, slow
from made_files import made

CORES = sorted(os.sched_getaffinity(0))
needs_two_cores = pytest.mark.skipif(len(CORES) < 2, reason="there is only one core")
COMMANDS = [
    "stats run",
    "stats run --json",
    "stats run/snap.rank0.bin run/snap.rank1.bin",
    "check run --max-peak 1GiB --max-leaked 1KiB --baseline run/snap.rank0.bin",
    "check run --max-peak 1GiB --json",
    "render run -o -",
    "diff run/snap.rank0.bin run/snap.rank1.bin",
    "fit 1=run/small.pickle 2=run/train-step.pickle --at 4",
    "stats run cut.bin missing.bin",
    "check run cut.bin missing.bin --max-peak 1GiB",
]


def fill_folder():
    """Files of unlike sizes and kinds, so that they are done out of order, and some that bring a message."""
    for rank, scenario in enumerate([["leak"], ["leak", "healthy"], ["ranks"], ["leak"]]):
        memprof("record", "-o", "run/snap.bin", PLANTED, *scenario, env={"RANK": rank})
    for name in "train-step.pickle", "small.pickle":
        Path("run", name).write_bytes(made(name).read_bytes())
    memprof("export", "run/snap.rank1.bin", "--format=chrome", "-o", "run/a-trace.json")
    for name in "config.json", "z.json":
        Path("run", name).write_text('{"batch": 8}')
    Path("cut.bin").write_bytes(Path("run/snap.rank0.bin").read_bytes()[:40])


@needs_two_cores
@pytest.mark.parametrize("program", [(MEMPROF,), slow(("setarch", "-R", BUILD / "tsan/memprof"))], ids=["", "tsan"])
def test_every_command_answers_on_all_cores_as_on_one(program):
    fill_folder()
    statuses = set()
    for command in COMMANDS:
        in_turn = run("taskset", "-c", CORES[0], MEMPROF, *command.split(), status=None)
        at_once = run(*program, *command.split(), status=in_turn.returncode)
        assert (at_once.stdout, at_once.stderr) == (in_turn.stdout, in_turn.stderr), command
        statuses.add(in_turn.returncode)
    assert statuses == {0, 1, 2}
    assert "cut.bin" in at_once.stderr
    assert "missing.bin" not in at_once.stderr


@needs_two_cores
def test_a_terminal_shows_progress_while_a_file_is_slow_to_come():
    memprof("record", "-o", "first.bin", PLANTED, "ranks")
    os.link("first.bin", "second.bin")
    for name in "third.bin", "fourth.bin":
        os.mkfifo(name)
    screen, terminal = pty.openpty()
    # So that each file's answer is one line.
    termios.tcsetwinsize(terminal, (24, 200))
    files = ["first.bin", "second.bin", "third.bin", "fourth.bin"]
    with subprocess.Popen([MEMPROF, "check", *files, "--max-peak=1GiB"], stdout=terminal, stderr=terminal) as check:
        os.close(terminal)
        shown = b""
        while b"reading 4 files 50%" not in shown:
            shown += os.read(screen, 4096)
        for name in "third.bin", "fourth.bin":
            Path(name).write_bytes(Path("first.bin").read_bytes())
        while shown.count(b"\n") < 4:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert check.returncode == 0
    lines = [line.rpartition(b"\r\x1b[K")[2] for line in shown.split(b"\r\n")[:4]]
    assert all(name.encode() in line and b"reading" not in line for name, line in zip(files, lines, strict=True))

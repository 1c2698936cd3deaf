"""Runs the examples of the manual on the simulated GPU. CONTRIBUTING.md says how they are written.

As a program, it writes what the commands print into the pages (`make manual`), or opens a shell in which a reader can
type them (`make tutorial`).
"""

import argparse
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, ROOT, SIMULATED_TORCH, environment

# The tutorials come first, since the other pages read their recordings.
TUTORIALS = sorted((ROOT / "docs").glob("tutorial-*.md"))
PAGES = [*TUTORIALS, *sorted({*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")} - {*TUTORIALS})]
BLOCK = re.compile(r"^```(console|diff|sh|yaml)\b(.*)\n((?s:.*?))^```$", re.MULTILINE)
# What the pages show in place of the id of a job in the background.
SHOWN_PID = "4242"
# What differs from one run, or one machine, to the next.
TIME = r"\b\d[\d.,]* (?:ns|µs|ms|s)\b"
PORT = r"(?<=127\.0\.0\.1:)\d+"
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
CUDA_RELEASE = r"(?<=CUDA 13\.)\d+"
# A walk for holders has a time limit, so on a busy machine the long form of a summary may have a row less or more.
LINES_LEFT_OUT = r"(?<= adds )\d+ lines?"
VARYING = re.compile("|".join([TIME, PORT, UUID, CUDA_RELEASE, LINES_LEFT_OUT]))
TRACEBACK = re.compile(r"^(Traceback \(most recent call last\):\n)(?:  .*\n)+(.*)", re.MULTILINE)
TIMEOUT_S = 300
# Stands in for a browser, for `memprof open`.
BROWSER = f"""#!{sys.executable}
import sys, urllib.request as web
web.build_opener(web.ProxyHandler({{}})).open(sys.argv[1]).read()
"""


@dataclass
class Example:
    """One command of a page. `span` is where in the page's text its output stands."""

    command: str
    span: tuple
    shown: str
    printed: str

    @property
    def is_true(self):
        return comparable(self.shown) == comparable(self.printed)


def comparable(output):
    """Spaces are left out, since a longer time moves the columns beside it."""
    return [line.split() for line in VARYING.sub("*", output).splitlines()]


def shortened(output, most_lines):
    """Without a traceback's frames and its error's long tail, and without the lines past `most_lines`."""

    def fold(traceback):
        sentences = traceback[2].split(". ")
        return traceback[1] + "  ...\n" + ". ".join(sentences[:2]) + (". ..." if sentences[2:] else "")

    lines = TRACEBACK.sub(fold, output).rstrip().splitlines()
    if most_lines and len(lines) > most_lines:
        lines[most_lines:] = ["..."]
    return "".join(line.rstrip() + "\n" for line in lines)


def simulated_machine():
    cuda = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    simulated = BUILD / "sim"
    settings = {
        "PATH": f"{BUILD}:{Path(sys.executable).parent}:{cuda}/bin:{os.environ['PATH']}",
        # The runtime that nvcc links by default works only on NVIDIA's own driver.
        "NVCC_APPEND_FLAGS": f"-cudart none -cudadevrt none -L{simulated} -l:libcudart.so.13",
        "LD_PRELOAD": SIMULATED_TORCH["LD_PRELOAD"].replace("libsimcudart", "libcudart-preloaded"),
        "LD_LIBRARY_PATH": f"{simulated}:{BUILD}",
        "PYTHONPATH": ROOT / "src/python",
        "PYTHONDONTWRITEBYTECODE": 1,
        "PYTHONUNBUFFERED": 1,
    }
    return environment(SIMULATED_TORCH | settings)


def copy_samples(folder):
    shutil.copytree(ROOT / "samples", folder, dirs_exist_ok=True)
    shutil.copytree(BUILD / "samples", folder / "build/samples", dirs_exist_ok=True)


class Reader:
    """Someone who reads the pages in order, and types their commands in one copy of samples/."""

    def __init__(self, folder, is_patient):
        """One who is not patient skips the blocks that are marked `full`."""
        self.folder, self.is_patient = Path(folder).resolve(), is_patient
        self.recordings = {}
        self.has_edited = False
        self.status = 0
        self.job = None
        self.job_pid = SHOWN_PID
        self.folder.mkdir(parents=True, exist_ok=True)
        browser = self.folder / "browser"
        browser.write_text(BROWSER)
        browser.chmod(0o755)
        self.env = simulated_machine() | {"BROWSER": str(browser), "USER": "you"}
        self.env.pop("SSH_CONNECTION", None)

    def read(self, text):
        """Gives the examples of a page's console blocks, each with what it printed."""
        copy_samples(self.folder)
        self.has_edited = False
        try:
            return [example for block in BLOCK.finditer(text) for example in self.follow(block)]
        finally:
            self.end_job()

    def follow(self, block):
        language, options, body = block[1], block[2].split(), block[3]
        if "unchecked" in options or ("full" in options and not self.is_patient):
            return
        if language == "diff":
            self.edit(self.folder / options[0], body)
        elif language == "yaml":
            if name := re.match(r"# (\S+\.yml)\n", body):
                (self.folder / name[1]).write_text(body)
        elif language == "sh":
            for command in body.splitlines():
                printed = self.type(command)
                assert self.status == 0, f"`{command}` failed:\n{printed}"
        else:
            yield from self.converse(block)

    def converse(self, block):
        limit = re.search(r"lines=(\d+)", block[2])
        for turn in re.finditer(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block[3], re.MULTILINE):
            command, shown = turn.groups()
            printed = self.type(command)
            shows_status = block[3].startswith("$ echo $?", turn.end())
            assert self.status in (0, 1) or shows_status, f"`{command}` exited with {self.status}:\n{printed}"
            span = (block.start(3) + turn.start(2), block.start(3) + turn.end(2))
            yield Example(command, span, shown, shortened(self.anonymous(printed), limit and int(limit[1])))

    def edit(self, path, diff):
        source = path.read_text()
        for hunk in re.split(r"^@@.*\n", diff, flags=re.MULTILINE):
            lines = [line or " " for line in hunk.splitlines()]
            old, new = ("".join(line[1:] + "\n" for line in lines if line[0] in kept) for kept in (" -", " +"))
            assert source.count(old) == 1, f"{path.name} should have these lines once:\n{old}"
            source = source.replace(old, new)
        path.write_text(source)
        self.has_edited = True

    def type(self, command):
        if command.endswith("&"):
            return self.start_job(command.removesuffix("&"))
        if command in self.recordings and not self.has_edited:
            self.status, printed = self.recordings[command]
            return printed
        # The first part gives `echo $?` the status of the command before.
        shell = self.start(f"(exit {self.status}); {command.replace(SHOWN_PID, self.job_pid)}")
        printed = finish(shell)
        self.status = shell.returncode
        if command.startswith("memprof record ") and not self.has_edited:
            self.recordings[command] = self.status, printed
        return printed

    def start(self, script):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(
            ["bash", "-c", script], cwd=self.folder, env=self.env, text=True, process_group=0, **streams
        )

    def start_job(self, command):
        """The job's first line says that it is ready, and ends with its id."""
        self.job = self.start(f"exec {command}")
        line = self.job.stdout.readline()
        assert re.search(r" \d+$", line), f"`{command}` did not start:\n{line}"
        self.job_pid = line.split()[-1]
        return line

    def end_job(self):
        if self.job:
            self.job.terminate()
            finish(self.job)
        self.job, self.job_pid = None, SHOWN_PID

    def anonymous(self, printed):
        """Without what belongs to this machine."""
        paths = {
            self.folder: "/path/to/samples",
            os.environ["MEMPROF_SPOOL_DIR"]: "/tmp",
            sys.prefix: "/path/to/venv",
            ROOT: "/path/to/memprof",
        }
        for path, shown in paths.items():
            printed = printed.replace(str(path), shown)
        printed = re.sub(rf"\bfrom {re.escape(socket.gethostname())}\b", "from node1", printed)
        return re.sub(
            rf"(process |Process |dump\.|trace\.|memprof \w+ ){self.job_pid}\b", rf"\g<1>{SHOWN_PID}", printed
        )


def finish(process):
    try:
        return process.communicate(timeout=TIMEOUT_S)[0]
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise


def rewritten(text, examples):
    """An output that is still true stays as it is, so that new times alone change no page."""
    for example in reversed(examples):
        if not example.is_true:
            start, end = example.span
            text = text[:start] + example.printed + text[end:]
    return text


def rewrite_pages(folder, is_patient):
    reader = Reader(folder, is_patient)
    for page in PAGES:
        text = page.read_text()
        fresh = rewritten(text, reader.read(text))
        if fresh != text:
            page.write_text(fresh)
            print(f"rewrote {page.relative_to(ROOT)}")


def open_shell(folder):
    copy_samples(folder)
    print("This shell has a simulated GPU of 16 GiB, and a copy of samples/. Leave it with `exit`.", flush=True)
    subprocess.run(["bash", "--norc"], cwd=folder, env=simulated_machine() | {"PS1": "simulated $ "})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["rewrite", "shell"])
    parser.add_argument("folder", type=Path, help="where the commands run; it is emptied first")
    parser.add_argument("--quick", action="store_true", help="leave the blocks that are marked `full` as they are")
    arguments = parser.parse_args()
    shutil.rmtree(arguments.folder, ignore_errors=True)
    with tempfile.TemporaryDirectory() as spools:
        os.environ["MEMPROF_SPOOL_DIR"] = spools
        if arguments.action == "shell":
            open_shell(arguments.folder)
        else:
            rewrite_pages(arguments.folder, not arguments.quick)


if __name__ == "__main__":
    main()

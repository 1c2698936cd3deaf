"""A file's figures and its page, as the command gives them."""

import html
import json
import os
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._interface import LAUNCH_RUN_FOLDER
from ._library import Error, command

# So that a command run from a recorded process is not recorded itself.
HOOKS = ("LD_PRELOAD", LAUNCH_RUN_FOLDER)


def _run(*words: str | Path) -> str:
    env = {name: value for name, value in os.environ.items() if name not in HOOKS}
    result = subprocess.run([command(), *words], capture_output=True, encoding="utf-8", errors="replace", env=env)
    if result.returncode:
        raise Error(result.stderr.strip().removeprefix("memprof: "))
    return result.stdout


@dataclass(frozen=True)
class Report:
    path: Path
    stats: dict[str, Any] = field(repr=False)
    """What `memprof stats --json` prints."""

    def __str__(self) -> str:
        return _run("stats", "--verbose", self.path)

    def _repr_html_(self) -> str:
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder, "mem.html")
            _run("render", self.path, "-o", page)
            content = html.escape(page.read_text(encoding="utf-8"))
        return f'<iframe sandbox="allow-scripts" style="width:100%;height:900px;border:0" srcdoc="{content}"></iframe>'


def load(path: str | os.PathLike[str]) -> Report:
    """Opens anything that the command does: a snapshot, a PyTorch pickle or a trace."""
    absolute = Path(path).absolute()
    return Report(absolute, json.loads(_run("stats", "--json", absolute)))


def _ask(name: str, *operands: str | Path, **choices: int | str | None) -> dict[str, Any]:
    flags = [f"--{flag}={value}" for flag, value in choices.items() if value is not None]
    answer: dict[str, Any] = json.loads(_run(name, "--json", *flags, *operands))
    return answer


def advise(
    path: str | os.PathLike[str], capacity: int | str | None = None, device: str | None = None
) -> dict[str, Any]:
    """What `memprof advise --json` prints. The capacity is a number of bytes, or a size such as "24GiB"."""
    return _ask("advise", Path(path).absolute(), capacity=capacity, device=device)


def fit(
    runs: Mapping[int, str | os.PathLike[str]],
    at: int | None = None,
    capacity: int | str | None = None,
    device: str | None = None,
) -> dict[str, Any]:
    """What `memprof fit --json` prints. `runs` gives the file that was recorded at each value of the parameter."""
    operands = (f"{value}={Path(path).absolute()}" for value, path in runs.items())
    return _ask("fit", *operands, at=at, capacity=capacity, device=device)

"""The `%%memprof` magic of IPython and Jupyter."""

import argparse
import importlib
import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any

from ._library import Error
from ._recording import Recording, record


def _parse(line: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="%%memprof", add_help=False, exit_on_error=False)
    parser.add_argument("-o", "--output", type=Path)
    parser.add_argument("--no-page", action="store_true")
    usage_error = importlib.import_module("IPython.core.error").UsageError
    try:
        options, others = parser.parse_known_args(shlex.split(line))
    except (argparse.ArgumentError, ValueError) as error:
        raise usage_error(f"%%memprof: {error}") from None
    if others:
        raise usage_error(f"%%memprof takes `-o FILE` and `--no-page`, not `{others[0]}`")
    return options


def _show(shell: Any, recording: Recording, shows_page: bool) -> None:
    try:
        report = recording.report
    except Error:  # the recording did not begin or was not written, and the error that says why is on its way
        return
    print(str(report).partition("\nNext: ")[0].rstrip())
    # A terminal's shell has no kernel, and nowhere to show a page.
    if shows_page and hasattr(shell, "kernel") and report.stats["devices"]:
        importlib.import_module("IPython.display").display({"text/html": report._repr_html_()}, raw=True)


def _run_cell(shell: Any, line: str, cell: str) -> None:
    options = _parse(line)
    with tempfile.TemporaryDirectory() as folder:
        path = options.output or Path(folder, "cell.bin")
        with record(path, alone=True, holders=True) as recording:
            # The blank line stands for the magic's own, so that sites have the lines that the editor shows.
            result = shell.run_cell(f"\n{cell}")
        _show(shell, recording, not options.no_page)
    if not result.success:
        # The cell's own error has been shown. This one stops `Run All`, as that would have.
        raise _CellFailed


class _CellFailed(Exception):
    def _render_traceback_(self) -> list[str]:
        return []


def load_ipython_extension(shell: Any) -> None:
    """For `%load_ext memprof`."""

    def memprof(line: str, cell: str) -> None:
        """Runs the cell, and shows what filled the GPU. `-o FILE` keeps the snapshot; `--no-page` shows only text."""
        _run_cell(shell, line, cell)

    shell.register_magic_function(memprof, "cell")


def register_if_in_ipython() -> None:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell:
        load_ipython_extension(shell)

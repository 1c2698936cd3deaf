"""The `%%memprof` magic of IPython and Jupyter."""

import argparse
import ast
import importlib
import inspect
import shlex
import sys
import tempfile
from pathlib import Path
from types import CodeType
from typing import Any

from ._library import Error
from ._recording import Recording, record


def _usage_error(text: str) -> Exception:
    """IPython shows it with no traceback."""
    error: Exception = importlib.import_module("IPython.core.error").UsageError(text)
    return error


def _parse(line: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="%%memprof", add_help=False, exit_on_error=False)
    parser.add_argument("-o", "--output", type=Path)
    parser.add_argument("--no-page", action="store_true")
    try:
        options, others = parser.parse_known_args(shlex.split(line))
    except (argparse.ArgumentError, ValueError) as error:
        raise _usage_error(f"%%memprof: {error}") from None
    if others:
        raise _usage_error(f"%%memprof takes `-o FILE` and `--no-page`, not `{others[0]}`")
    return options


def _show(shell: Any, recording: Recording, shows_page: bool) -> None:
    try:
        report = recording.report
    except Error:  # the snapshot was not written, and the error that says why is on its way
        return
    print(str(report).partition("\nNext: ")[0].rstrip())
    # A terminal's shell has no kernel, and nowhere to show a page.
    if shows_page and hasattr(shell, "kernel") and report.stats["devices"]:
        importlib.import_module("IPython.display").display({"text/html": report._repr_html_()}, raw=True)


def _shows_value(source: str, statement: ast.stmt) -> bool:
    """A semicolon after a cell's last expression hides its value, which IPython then does not keep either."""
    last_line = source.encode().splitlines()[(statement.end_lineno or 0) - 1]
    return not last_line[statement.end_col_offset :].lstrip().startswith(b";")


def _compile(shell: Any, cell: str) -> list[CodeType]:
    """The last part gives the cell's value. IPython's own `run_cell` would give it the number of the next cell."""
    # The comment stands for the magic's own line, so that sites have the lines that the editor shows.
    source = "# %%memprof\n" + shell.transform_cell(cell)
    running = shell.displayhook.exec_result
    file = shell.compile.cache(source, (running and running.execution_count) or shell.execution_count)
    tree = shell.transform_ast(shell.compile.ast_parse(source, filename=file))
    if compile(tree, file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT).co_flags & inspect.CO_COROUTINE:
        raise _usage_error("%%memprof cannot run a cell that awaits; put its lines under `with memprof.record(FILE):`")
    if not tree.body or not isinstance(tree.body[-1], ast.Expr) or not _shows_value(source, tree.body[-1]):
        return [shell.compile(tree, file, "exec")]
    value = ast.Expression(tree.body.pop().value)
    return [shell.compile(tree, file, "exec"), shell.compile(value, file, "eval")]


def _run_cell(shell: Any, line: str, cell: str) -> object:
    options = _parse(line)
    parts = _compile(shell, cell)
    recording = None
    with tempfile.TemporaryDirectory() as folder:
        try:
            with record(options.output or Path(folder, "cell.bin"), alone=True, holders=True) as recording:
                return [eval(part, shell.user_ns) for part in parts][-1]
        finally:
            if recording:
                _show(shell, recording, not options.no_page)


def load_ipython_extension(shell: Any) -> None:
    """For `%load_ext memprof`."""

    def memprof(line: str, cell: str) -> object:
        """Runs the cell, and shows what filled the GPU. `-o FILE` keeps the snapshot; `--no-page` shows only text."""
        return _run_cell(shell, line, cell)

    shell.register_magic_function(memprof, "cell")


def register_if_in_ipython() -> None:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell:
        load_ipython_extension(shell)

"""Regions, ranges and steps."""

import contextlib
import ctypes
import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from ._interface import ErrorCode, Flag, MemprofOptions, MemprofUsage
from ._library import Error, last_error, library, require
from ._report import Report, load


@dataclass(frozen=True)
class Usage:
    """One device during a region; `struct memprof_usage` describes the fields."""

    kind: str
    index: int
    start_bytes: int
    live_bytes: int
    growth_bytes: int
    peak_bytes: int
    peak_reserved_bytes: int
    allocs: int
    frees: int


def _usage() -> list[Usage]:
    found: list[Usage] = []
    raw = MemprofUsage(size=ctypes.sizeof(MemprofUsage))
    while require().memprof_usage(len(found), ctypes.byref(raw)) == 0:
        values = {field.name: getattr(raw, field.name) for field in fields(Usage)}
        values["kind"] = raw.kind.decode()
        found.append(Usage(**values))
    return found


class Recording:
    """What `record` gives. Its figures are there once the `with` block has ended."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.usage: list[Usage] = []
        self._has_ended = False

    @cached_property
    def report(self) -> Report:
        if not self._has_ended:
            raise Error("the figures are there once the `with` block has ended")
        return load(self.path)

    @property
    def stats(self) -> dict[str, Any]:
        return self.report.stats

    def _repr_html_(self) -> str:
        return self.report._repr_html_()


@contextlib.contextmanager
def record(
    path: str | os.PathLike[str] = "snap.bin",
    *,
    max_entries: int = 0,
    config: str | os.PathLike[str] | None = None,
    alone: bool = False,
    holders: bool = False,
) -> Iterator[Recording]:
    """Records a region, and writes its snapshot however the block ends. The options are `struct memprof_options`'s.

    With `alone`, the snapshot holds nothing of what came before but the memory that is still live. With `holders`,
    it says who holds PyTorch's tensors as the block ends.
    """
    recording, loaded = Recording(Path(path).absolute()), require()
    options = MemprofOptions(size=ctypes.sizeof(MemprofOptions), max_entries=max_entries)
    if alone:
        options.flags |= Flag.ALONE
    if holders:
        options.flags |= Flag.HOLDERS
    if config:
        options.config = os.fsencode(config)
    if status := loaded.memprof_start(ctypes.byref(options)):
        error = last_error()
        if status == ErrorCode.PARTIAL:
            loaded.memprof_stop()
        raise error
    try:
        yield recording
    finally:
        _end_step()
        stop_error = last_error() if loaded.memprof_stop() else None
        recording.usage = _usage()
        recording._has_ended = loaded.memprof_snapshot(os.fsencode(recording.path)) == 0
    if stop_error:
        raise stop_error
    if not recording._has_ended:
        raise last_error()


@contextlib.contextmanager
def range(name: str) -> Iterator[None]:
    """A named range of this thread, as a `with` block or a decorator. It does nothing where memprof is missing."""
    if library:
        library.memprof_range_push(name.encode(errors="replace"))
    try:
        yield
    finally:
        if library:
            library.memprof_range_pop()


def name_block(block: Any, name: str) -> None:
    """Makes `name` the site of a PyTorch tensor's memory, or of the block that starts at an address.

    It does nothing where memprof is missing, or has not seen the block.
    """
    if library and hasattr(library, "memprof_name_block"):
        address = block if isinstance(block, int) else block.untyped_storage().data_ptr()
        library.memprof_name_block(address, name.encode(errors="replace"))


_thread = threading.local()


def _end_step() -> None:
    if library and getattr(_thread, "is_in_step", False):
        _thread.is_in_step = False
        library.memprof_range_pop()


def step() -> None:
    """Ends this thread's range named `step`, and begins the next. Call it outside any other range begun in the loop."""
    _end_step()
    if library:
        library.memprof_range_push(b"step")
        _thread.is_in_step = True

"""Regions, ranges and steps."""

import contextlib
import ctypes
import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ._library import Error, last_error, library, require, sees_tensors
from ._report import Report, load

ERROR_PARTIAL = -4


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


class _RawUsage(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("kind", ctypes.c_char_p),
        ("index", ctypes.c_int),
        ("start_bytes", ctypes.c_uint64),
        ("live_bytes", ctypes.c_uint64),
        ("growth_bytes", ctypes.c_int64),
        ("peak_bytes", ctypes.c_uint64),
        ("peak_reserved_bytes", ctypes.c_uint64),
        ("allocs", ctypes.c_uint64),
        ("frees", ctypes.c_uint64),
    )


class _RawOptions(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("max_entries", ctypes.c_uint64),
        ("spool_dir", ctypes.c_char_p),
        ("config", ctypes.c_char_p),
    )


def _usage() -> list[Usage]:
    found: list[Usage] = []
    raw = _RawUsage(size=ctypes.sizeof(_RawUsage))
    while require().memprof_usage(len(found), ctypes.byref(raw)) == 0:
        found.append(Usage(raw.kind.decode(), *(getattr(raw, field[0]) for field in raw._fields_[2:])))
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
    path: str | os.PathLike[str] = "snap.bin", *, max_entries: int = 0, config: str | os.PathLike[str] | None = None
) -> Iterator[Recording]:
    """Records a region, and writes its snapshot however the block ends. The options are `struct memprof_options`'s."""
    recording, loaded = Recording(Path(path).absolute()), require()
    if not sees_tensors:
        raise Error("PyTorch's tensors cannot be seen: import memprof before torch, or run under `memprof record`")
    options = _RawOptions(ctypes.sizeof(_RawOptions), max_entries, None, config and os.fsencode(config))
    if status := loaded.memprof_start(ctypes.byref(options)):
        error = last_error()
        if status == ERROR_PARTIAL:
            loaded.memprof_stop()
        raise error
    try:
        yield recording
    finally:
        _end_step()
        failure = last_error() if loaded.memprof_stop() else None
        recording.usage = _usage()
        recording._has_ended = not loaded.memprof_snapshot(os.fsencode(recording.path))
    if failure or not recording._has_ended:
        raise failure or last_error()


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


_thread = threading.local()


def _end_step() -> None:
    if library and _thread.__dict__.pop("is_in_step", False):
        library.memprof_range_pop()


def step() -> None:
    """Ends this thread's range named `step`, and begins the next. Call it outside any other range begun in the loop."""
    _end_step()
    if library:
        library.memprof_range_push(b"step")
        _thread.is_in_step = True

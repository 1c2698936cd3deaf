"""Finds the memprof command and its library."""

import ctypes
import shutil
import sys
from pathlib import Path

NAME = "libmemprof.so.0"


class Error(RuntimeError):
    """What memprof could not do, and what to do about it."""


def command() -> Path:
    """The one that was installed with this package, or else the one on PATH."""
    prefixes = [folder for folder in Path(__file__).parents[1:5] if (folder / "lib" / NAME).exists()]
    found = (prefixes and shutil.which(f"{prefixes[0]}/bin/memprof")) or shutil.which("memprof")
    if not found:
        raise Error("the memprof command is not on PATH")
    return Path(found).resolve()


def _load() -> ctypes.CDLL | None:
    if is_preloaded:
        return ctypes.CDLL(None)
    try:
        folder = command().parent
    except Error:
        return None
    paths = [path for path in (folder / NAME, folder.parent / "lib" / NAME) if path.exists()]
    # With global scope, libraries that load later bind to its hooks. Some of an earlier PyTorch's calls would not.
    return ctypes.CDLL(str(paths[0]), ctypes.RTLD_GLOBAL if sees_tensors else ctypes.RTLD_LOCAL) if paths else None


is_preloaded = hasattr(ctypes.CDLL(None), "memprof_start")
sees_tensors = is_preloaded or "torch" not in sys.modules
# Loaded on import, since a runtime looks for its tools only once, as it starts.
library = _load()
if library:
    library.memprof_last_error.restype = ctypes.c_char_p


def require() -> ctypes.CDLL:
    if not library:
        raise Error(f"{NAME} was not found; put the memprof command on PATH before this package is imported")
    return library


def last_error() -> Error:
    return Error(require().memprof_last_error().decode(errors="replace"))

"""Finds the memprof command and its library."""

import ctypes
import shutil
import sys
from pathlib import Path

from ._interface import LAUNCH_LIBRARY, PROTOTYPES


class Error(RuntimeError):
    """What memprof could not do, and what to do about it."""


def _installed_command() -> str | None:
    # The deepest layout is PREFIX/lib/python3.N/site-packages/memprof/.
    for prefix in Path(__file__).parents[1:5]:
        if (prefix / "lib" / LAUNCH_LIBRARY).exists():
            return shutil.which(f"{prefix}/bin/memprof")
    return None


def command() -> Path:
    """The one that was installed with this package, or else the one on PATH."""
    found = _installed_command() or shutil.which("memprof")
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
    # With global scope, libraries that load later bind to its hooks. If PyTorch is already loaded, only some of its
    # calls would, so the hooks are kept out of its sight until a recording puts all of them in place.
    scope = ctypes.RTLD_LOCAL if "torch" in sys.modules else ctypes.RTLD_GLOBAL
    for path in (folder / LAUNCH_LIBRARY, folder.parent / "lib" / LAUNCH_LIBRARY):
        if path.exists():
            return ctypes.CDLL(str(path), scope)
    return None


def _declare_functions(loaded: ctypes.CDLL) -> None:
    for name, (result, *parameters) in PROTOTYPES.items():
        # The library may be of an older release than the package.
        if function := getattr(loaded, name, None):
            function.restype = result
            function.argtypes = parameters


is_preloaded = hasattr(ctypes.CDLL(None), "memprof_start")
# Loaded on import, since a runtime looks for its tools only once, as it starts.
library = _load()
if library:
    _declare_functions(library)


def require() -> ctypes.CDLL:
    if not library:
        raise Error(f"{LAUNCH_LIBRARY} was not found; put the memprof command on PATH before this package is imported")
    return library


def last_error() -> Error:
    return Error(require().memprof_last_error().decode(errors="replace"))

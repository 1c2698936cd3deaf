"""Has Python call the library at the moments that only it knows of: a GPU's failure, a collection, the script's end.

The library's functions are called directly, with no Python frame that torch.compile could pick up.
"""

import atexit
import contextlib
import ctypes
import gc
import sys

from .stillness import pause
from .tensors import torch

_LONGEST_CHAIN = 100
_PAUSE_US = 50_000
_MESSAGES = ("out of memory", "can't allocate memory")


def call_at_failure(function: int) -> None:
    # It is given the device and three sizes, which the library already has.
    observer = ctypes.PYFUNCTYPE(None, *[ctypes.c_longlong] * 4)(function)
    # Allocators other than PyTorch's own take no observers. On another vendor's GPU, this would start CUDA.
    if torch.cuda._initialized:
        with contextlib.suppress(AttributeError, RuntimeError):
            torch._C._cuda_attach_out_of_memory_observer(observer)


def call_at_collections(function: int) -> None:
    """It is given the name of the phase, and a dictionary that it has no use for."""
    gc.callbacks.append(ctypes.PYFUNCTYPE(None, ctypes.c_wchar_p, ctypes.py_object)(function))


def call_at_end(function: int) -> None:
    """Exit handlers are the script's too. Python drops their arguments after the last has run, and then tears down."""

    class End:
        __del__ = ctypes.PYFUNCTYPE(None)(function)

    atexit.register(id, End())


def let_other_threads_run() -> None:
    pause(_PAUSE_US)


def fatal_error() -> BaseException | None:
    """The error that has ended the script. One at a prompt ends nothing."""
    return None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)


def ran_out_of_memory() -> bool:
    """Whether that error is a failed allocation, or was raised on account of one."""
    fields = vars(BaseException)
    error = fatal_error()
    for _ in range(_LONGEST_CHAIN):
        if error is None:
            break
        texts = [argument for argument in fields["args"].__get__(error) if type(argument) is str]
        if any(message in text for text in texts for message in _MESSAGES):
            return True
        cause = fields["__cause__"].__get__(error)
        error = fields["__context__"].__get__(error) if cause is None else cause
    return False

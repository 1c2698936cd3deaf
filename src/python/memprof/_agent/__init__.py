"""The agent: Python code that the library carries, and runs inside a job that never imports it.

The library loads this file as `_memprof_agent`, and each of the others through `load`. They import only each other and
the standard library. PyTorch is found in `sys.modules`, so that none of its files is loaded on our account.
"""

import sys
from collections.abc import Callable
from types import ModuleType

_OUR_PATHS = ("memprof/_", "/torch/")

# The library adds this. Its gradients.h says why.
guard_getter: Callable[[type, Callable[[object], object]], Callable[[object], object]]


def load(name: str, source: str, path: str) -> None:
    module = ModuleType(f"{__name__}.{name}")
    module.__package__ = __name__
    sys.modules[module.__name__] = module
    exec(compile(source, path, "exec"), module.__dict__)
    globals()[name] = module


def _is_ours(error: Exception) -> bool:
    """The program's signal handlers can run in the middle of our code, and what they raise must reach it."""
    link = error.__traceback__
    library = sys.modules["os"].__file__ or ""
    while link:
        path = link.tb_frame.f_code.co_filename
        is_standard = path.startswith((library.removesuffix("os.py"), "<frozen")) and "-packages" not in path
        if not is_standard and not any(part in path for part in _OUR_PATHS):
            return False
        link = link.tb_next
    return True


def call(name: str, function: str, arguments: tuple[object, ...]) -> int | str:
    """Gives the function's result as a number, or the reason why it failed."""
    try:
        return int(getattr(globals()[name], function)(*arguments) or 0)
    except (RecursionError, MemoryError) as error:
        if not _is_ours(error):
            raise
        return 0
    except Exception as error:
        if not _is_ours(error):
            raise
        return f"{type(error).__name__} in {name}.{function}"

"""Looks at the job's objects without running any of their code, and without changing them.

`isinstance`, `getattr`, `==` and `hash` can all reach a method of the job's, even on a class. So objects are known by
their ids, and read through the descriptors of the built-in types.
"""

import contextlib
import ctypes
import inspect
import sys
from collections.abc import Iterator
from types import CellType, FrameType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

_WORD = ctypes.sizeof(ctypes.c_void_p)
# The size of a frame object in the releases whose frames are read from memory. In 3.10 it ends with the first local.
_FRAME_BYTES = {(3, 10): 360, (3, 11): 120}
# In 3.11 a frame object points to its data, where the locals start at this word.
_DATA_OFFSET, _FIRST_LOCAL = 24, 9

# Prototypes of our own, since those of `ctypes.pythonapi` are shared with the job.
_generic_dict = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_void_p)(
    ("PyObject_GenericGetDict", ctypes.pythonapi)
)
if sys.version_info >= (3, 12):
    _frame_variable = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.py_object)(
        ("PyFrame_GetVar", ctypes.pythonapi)
    )


def field(owner: type, name: str, thing: object) -> Any:
    """A field of `thing` as the built-in type `owner` defines it, whatever a subclass has put in its place."""
    return vars(owner)[name].__get__(thing)


def class_name(cls: object) -> str:
    return str.__str__(field(type, "__name__", cls))


def namespace_of(module: object) -> dict[str, Any] | None:
    """A module's globals. `sys.modules` may hold other things than modules."""
    if not issubclass(type(module), ModuleType):
        return None
    namespace: dict[str, Any] | None = field(ModuleType, "__dict__", module)
    return namespace


def attributes_of(thing: object) -> dict[Any, Any]:
    """The dictionary of an object or a class, or an empty one."""
    attributes: dict[Any, Any] = {}
    with contextlib.suppress(AttributeError):
        attributes = _generic_dict(id(thing), None)
    return attributes


def definitions_of(cls: type, name: str) -> list[object]:
    """What the class and each of its bases has under this name, or None."""
    return [field(type, "__dict__", base).get(name) for base in field(type, "__mro__", cls)]


def descriptors_of(cls: type) -> Iterator[tuple[str, Any]]:
    """The slots of a class and its bases, and their fields that are written in C."""
    for base in field(type, "__mro__", cls):
        for name, value in list(field(type, "__dict__", base).items()):
            if type(value) is MemberDescriptorType or type(value) is GetSetDescriptorType:
                yield name, value


def can_read_locals() -> bool:
    return sys.version_info >= (3, 12) or FrameType.__basicsize__ == _FRAME_BYTES.get(sys.version_info[:2])


def _local_in_memory(frame: FrameType, index: int) -> object:
    """Each way reads the pointers and takes the reference in one instruction, so no other thread can come between."""
    if sys.version_info >= (3, 11):
        return ctypes.POINTER(ctypes.py_object).from_address(id(frame) + _DATA_OFFSET)[_FIRST_LOCAL + index]
    return ctypes.py_object.from_address(id(frame) + FrameType.__basicsize__ + (index - 1) * _WORD).value


def _local(frame: FrameType, index: int, name: str) -> object:
    if sys.version_info >= (3, 12):
        return _frame_variable(frame, name)
    value = _local_in_memory(frame, index)
    is_shared = name in frame.f_code.co_cellvars or name in frame.f_code.co_freevars
    return value.cell_contents if is_shared and type(value) is CellType else value


def locals_of(frame: FrameType) -> list[tuple[str, object]]:
    """A function's variables.

    Before Python 3.13, `f_locals` copies them into a dictionary that stays with the frame. It would keep a tensor alive
    after the function has dropped it, and a job that retries after running out of memory would then fail again.
    """
    code = frame.f_code
    if not code.co_flags & inspect.CO_OPTIMIZED or not can_read_locals():
        return []
    cells = code.co_cellvars
    if sys.version_info >= (3, 11):
        # An argument that is also a cell has one place, where before it had two.
        cells = tuple(name for name in cells if name not in code.co_varnames)
    found = []
    for index, name in enumerate(code.co_varnames + cells + code.co_freevars):
        # These say that the variable has no value.
        with contextlib.suppress(NameError, ValueError):
            found.append((name, _local(frame, index, name)))
    return found


def function_name(frame: FrameType) -> str:
    """`train` or `Trainer.fit`, without the functions that it is defined in."""
    name: str = getattr(frame.f_code, "co_qualname", frame.f_code.co_name)
    return name.rpartition("<locals>.")[2]

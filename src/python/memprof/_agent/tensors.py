"""Looks at tensors and containers without running any of the program's code."""

import ctypes
import gc
import sys
from collections.abc import Callable
from typing import Any

from . import guard_getter
from .stillness import wait_for_changes_to_tensors

torch: Any = sys.modules["torch"]
TensorBase: Any = torch._C.TensorBase
PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)
_MOST_WRAPPERS = 4

# Subclasses can override these, so they are taken from the base class. Use them inside `with undisturbed():`.
gradient_of: Callable[[Any], Any] = guard_getter(TensorBase, TensorBase.grad.__get__)
graph_of: Callable[[Any], Any] = guard_getter(TensorBase, TensorBase.grad_fn.__get__)
is_leaf = TensorBase.is_leaf.__get__
is_nested = TensorBase.is_nested.__get__
shape_of = TensorBase.shape.__get__
type_of = TensorBase.dtype.__get__
_data_address: Callable[[Any], int] = torch._C._data_address
undisturbed = torch._C.DisableTorchFunction

# The guard knows nothing of a change that began before it.
wait_for_changes_to_tensors()


def is_tensor(value: object) -> bool:
    """Unlike `isinstance`, this never asks the value for its class."""
    return issubclass(type(value), TensorBase)


def is_left_behind(tensor: object) -> bool:
    """Whether this object, found on the heap, does not keep its tensor alive. Nothing else may be asked of such a one.

    Older releases keep the object of a tensor that only native code still has, and a backward pass on another thread
    may have half freed that tensor. Their objects begin with a flag for this. Newer ones begin with an even address.
    """
    return ctypes.c_uint8.from_address(id(tensor) + object.__basicsize__).value == 1


def address_of(tensor: Any) -> int:
    """Where its storage starts, which is the address of its block. 0 if it has none of its own."""
    try:
        return _data_address(tensor)
    except (RuntimeError, NotImplementedError):
        return 0


def addresses_of(tensors: list[Any]) -> list[int]:
    try:
        return list(map(_data_address, tensors))
    except (RuntimeError, NotImplementedError):
        return list(map(address_of, tensors))


def gradients_of(values: list[Any]) -> list[Any]:
    """None for a value that has none, or is no leaf tensor."""
    try:
        if all(map(is_leaf, values)):
            return list(map(gradient_of, values))
    except TypeError:
        pass
    return [gradient_of(value) if is_tensor(value) and is_leaf(value) else None for value in values]


def parts_of(tensor: Any, wrappers: int = 0) -> list[Any]:
    """The tensor, and those that it wraps, as a sharded or a quantized one does."""
    parts = [tensor]
    if type(tensor) in PLAIN_TYPES or wrappers == _MOST_WRAPPERS or address_of(tensor):
        return parts
    for member in gc.get_referents(tensor):
        for inner in list(member.values()) if type(member) is dict else [member]:
            if is_tensor(inner):
                parts += parts_of(inner, wrappers + 1)
    return parts


def members_of(value: object, most_members: int = sys.maxsize) -> list[object]:
    """What a tuple, a list or a dictionary holds, even one of a subclass. Nothing, if it is larger or is none."""
    kind = type(value)
    if issubclass(kind, dict):
        return list(dict.values(value)) if dict.__len__(value) <= most_members else []  # type: ignore[arg-type]
    for container in (tuple, list):
        if issubclass(kind, container) and container.__len__(value) <= most_members:  # type: ignore[arg-type]
            return list(container.__iter__(value))  # type: ignore[arg-type]
    return []


def tensors_in(value: object, depth: int = 3, most_members: int = 512) -> list[Any]:
    """The value if it is a tensor, or else those in its containers. It leaves large ones alone, to stay quick."""
    if issubclass(type(value), TensorBase):
        return [value]
    found = []
    for member in members_of(value, most_members) if depth else ():
        if issubclass(type(member), TensorBase):
            found.append(member)
        else:
            found += tensors_in(member, depth - 1, most_members)
    return found

"""What a tensor keeps alive inside PyTorch, where Python's collector cannot see: its gradient and its autograd graph.

PyTorch's usual ways to these have effects. `_saved_self` runs the job's unpack hooks and, under checkpointing, a
forward pass; `grad_fn` and `is_leaf` rebuild the graph of a view that has been written to. None of that happens here.
The caller has turned `__torch_function__` off.
"""

import contextlib
from collections.abc import Callable, Iterator
from types import GetSetDescriptorType
from typing import Any

from . import peek
from .tensors import gradient_of, graph_of, torch

# From a SavedTensor object to the memory: its SavedVariable, that one's TensorImpl, StorageImpl and data. Should a
# release lay these out otherwise, the result is the address of no block, and `SavedTensor.data` is used instead.
_SAVED_OFFSETS = (16, 0, 16, 16)
_STORAGE_OFFSETS = (16,)

SavedTensor: type = torch._C._autograd.SavedTensor


def is_node_class(cls: type) -> bool:
    return any(type(found) is GetSetDescriptorType for found in peek.definitions_of(cls, "next_functions"))


class Graphs:
    def __init__(self, read_word: Callable[[int], int]) -> None:
        """`read_word` gives 0 for an address that cannot be read."""
        self._read_word = read_word
        self._fields: dict[int, dict[str, Any]] = {}

    def _get(self, tensor: object, name: str) -> Any:
        return peek.field(torch._C.TensorBase, name, tensor)

    def base_of(self, tensor: object) -> object | None:
        """The tensor that this one is a view of."""
        base: object | None = self._get(tensor, "_base")
        return base

    def _has_own_graph(self, tensor: object) -> bool:
        """A view that has been written to has not: its base has the graph."""
        return self.base_of(tensor) is None or not self._get(tensor, "_version")

    def node_of(self, tensor: object) -> object | None:
        if not self._get(tensor, "requires_grad") or not self._has_own_graph(tensor):
            return None
        node: object | None = graph_of(tensor)
        return node

    def gradient_of(self, tensor: object) -> object | None:
        # Asking a tensor inside a graph for its gradient prints a warning, unless it retains one.
        may_warn = self._get(tensor, "requires_grad") and not self._get(tensor, "retains_grad")
        if may_warn and (not self._has_own_graph(tensor) or self.node_of(tensor) is not None):
            return None
        gradient: object | None = gradient_of(tensor)
        return gradient

    def _follow(self, address: int, offsets: tuple[int, ...]) -> int:
        for offset in offsets:
            address = address and self._read_word(address + offset)
        return address

    def storage_address(self, storage: object) -> int:
        return self._follow(peek.field(torch._C.StorageBase, "_cdata", storage), _STORAGE_OFFSETS)

    def _fields_of(self, node: object) -> dict[str, Any]:
        cls = type(node)
        if id(cls) not in self._fields:
            self._fields[id(cls)] = {
                name: descriptor
                for name, descriptor in peek.descriptors_of(cls)
                if name in ("next_functions", "variable") or name.startswith("_raw_saved_")
            }
        return self._fields[id(cls)]

    def beyond(self, node: object) -> list[object]:
        """The nodes before this one, or the leaf tensor whose gradient it adds up."""
        fields = self._fields_of(node)
        found = []
        # A custom function's object can outlive its node.
        with contextlib.suppress(RuntimeError):
            found = [earlier for earlier, _ in fields["next_functions"].__get__(node) if earlier is not None]
        if "variable" in fields:
            with contextlib.suppress(AttributeError):
                found.append(fields["variable"].__get__(node))
        return found

    def saved_by(self, node: object) -> Iterator[object]:
        for name, descriptor in self._fields_of(node).items():
            if not name.startswith("_raw_saved_"):
                continue
            try:
                saved = descriptor.__get__(node)
            except RuntimeError:  # a backward pass has freed them
                continue
            yield from saved if type(saved) is tuple else (saved,)

    def saved_address(self, saved: object) -> int:
        """This is safe even while a backward pass on another thread frees the tensor, and works in every release."""
        return self._follow(id(saved), _SAVED_OFFSETS)

    def saved_objects(self, saved: object) -> list[object]:
        """The saved tensor, or what a hook has packed it into and the hook that unpacks it. PyTorch 2.7 gives none."""
        found = []
        for name in ("data", "unpack_hook"):
            with contextlib.suppress(RuntimeError):
                found.append(getattr(saved, name, None))
        return found

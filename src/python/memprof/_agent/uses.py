"""Tells the recorder what tensors are for, many at a time: a call into the library costs more than the telling."""

import array
import ctypes
import enum
from typing import Any

from .tensors import PLAIN_TYPES, address_of, addresses_of, is_nested, parts_of, shape_of, type_of


class Use(enum.IntEnum):
    """As `enum tensor_use` in the library."""

    PARAMETER = 2
    BUFFER = 3
    GRADIENT = 4
    OPTIMIZER_STATE = 5
    INPUT = 6
    KV_CACHE = 7


# A tensor's name, which may be empty, and the id of its module, which may be 0.
Owner = tuple[bytes, int]
NO_OWNER: Owner = (b"", 0)

_Address = ctypes.c_uint64
_SetUses = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.c_int, ctypes.c_size_t, _Address, _Address, ctypes.c_char_p)
_SetForm = ctypes.PYFUNCTYPE(None, _Address, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p)


def owner(name: str, module: Any) -> Owner:
    return name.encode(errors="replace").replace(b"\0", b"?"), id(module)


class Uses:
    def __init__(self, set_uses: int, set_form: int) -> None:
        self._set_uses = _SetUses(set_uses)
        self._set_form = _SetForm(set_form)

    def tell_blocks(self, use: Use, addresses: list[int], owners: list[Owner]) -> list[int]:
        """Gives the places in the list of the blocks that lack a shape."""
        if not addresses:
            return []
        names, module_ids = zip(*owners, strict=True)
        # The library writes those places over the addresses.
        blocks, modules = array.array("Q", addresses), array.array("Q", module_ids)
        count = self._set_uses(use, len(blocks), blocks.buffer_info()[0], modules.buffer_info()[0], b"\0".join(names))
        return blocks[:count].tolist()

    def tell(self, use: Use, tensors: list[Any], owners: list[Owner]) -> None:
        """Of two owners of one block, the later counts."""
        if not set(map(id, map(type, tensors))) <= set(map(id, PLAIN_TYPES)):
            pairs = [(part, each) for tensor, each in zip(tensors, owners, strict=True) for part in parts_of(tensor)]
            tensors, owners = [part for part, _ in pairs], [each for _, each in pairs]
        for place in self.tell_blocks(use, addresses_of(tensors), owners):
            self._tell_shape(tensors[place])

    def _tell_shape(self, tensor: Any) -> None:
        """A tensor that was read from a file was made without one."""
        if not is_nested(tensor):
            sizes = tuple(shape_of(tensor))
            element_type = str(type_of(tensor)).removeprefix("torch.").encode()
            self._set_form(address_of(tensor), (ctypes.c_int64 * len(sizes))(*sizes), len(sizes), element_type)

"""Finds the block that an address lies in, by asking the library."""

import bisect
import ctypes
import functools

_MOST_LARGE_BLOCKS = 1 << 16

Lookup = ctypes.PYFUNCTYPE(ctypes.c_uint64, ctypes.c_uint64)
_List = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.c_void_p, ctypes.c_size_t)


class Blocks:
    """A tensor nearly always starts its block. But weights that are mapped from one file lie inside a large one.

    It lists the large blocks only once, so it is for one look at the job.
    """

    def __init__(self, block_bytes: int, list_large_blocks: int) -> None:
        self._block_bytes = Lookup(block_bytes)
        self._list_large_blocks = _List(list_large_blocks)

    @functools.cached_property
    def _large_starts(self) -> list[int]:
        starts = (ctypes.c_uint64 * _MOST_LARGE_BLOCKS)()
        return sorted(starts[: self._list_large_blocks(starts, len(starts))])

    def at(self, address: int) -> tuple[int, int]:
        """The block's start and size, or two zeroes."""
        size_bytes = self._block_bytes(address)
        if size_bytes:
            return address, size_bytes
        before = bisect.bisect(self._large_starts, address)
        start = self._large_starts[before - 1] if before else 0
        size_bytes = self._block_bytes(start)
        return (start, size_bytes) if address < start + size_bytes else (0, 0)

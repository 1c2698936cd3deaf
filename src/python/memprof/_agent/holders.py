"""Makes a walk for the library, and hands over what it found, in a bounded amount of text."""

import bisect
import ctypes
from collections import Counter

from . import moments, walk

_MOST_HOLDERS = 1000
_MOST_EXACT_PATHS = 1000
_MOST_LARGE_BLOCKS = 1 << 16
_THE_REST = "many smaller holders"
# As in the library.
_HAS_GAPS, _IS_COMPLETE = 1, 2

_Lookup = ctypes.PYFUNCTYPE(ctypes.c_uint64, ctypes.c_uint64)
_List = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.c_void_p, ctypes.c_size_t)
_Found = ctypes.PYFUNCTYPE(None, ctypes.c_uint64, ctypes.c_char_p, ctypes.c_char_p)


class _Blocks:
    """A tensor nearly always starts its block. But weights that are mapped from one file lie inside a large one."""

    def __init__(self, block_bytes: int, list_large_blocks: int) -> None:
        self._block_bytes = _Lookup(block_bytes)
        starts = (ctypes.c_uint64 * _MOST_LARGE_BLOCKS)()
        self._large_starts = sorted(starts[: _List(list_large_blocks)(starts, len(starts))])

    def at(self, address: int) -> tuple[int, int]:
        size_bytes = self._block_bytes(address)
        if size_bytes:
            return address, size_bytes
        before = bisect.bisect(self._large_starts, address)
        start = self._large_starts[before - 1] if before else 0
        size_bytes = self._block_bytes(start)
        return (start, size_bytes) if address < start + size_bytes else (0, 0)


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def find(
    block_bytes: int, list_large_blocks: int, read_word: int, found: int, has_script_ended: bool, is_brief: bool
) -> int:
    """The first four are addresses of the library's functions."""
    recorder = walk.Recorder(_Blocks(block_bytes, list_large_blocks).at, _Lookup(read_word))
    error = moments.fatal_error() if has_script_ended else None
    blocks, is_complete = walk.find_holders(recorder, error, is_brief)

    bytes_of: Counter[str] = Counter()
    for block in blocks:
        bytes_of[block.holder] += block.size_bytes
    named = {holder for holder, _ in bytes_of.most_common(_MOST_HOLDERS)}
    has_example = set()
    tell = _Found(found)
    for rank, block in enumerate(sorted(blocks, key=lambda block: -block.size_bytes)):
        is_exact = rank < _MOST_EXACT_PATHS or (block.holder in named and block.holder not in has_example)
        has_example.add(block.holder)
        holder = block.holder if block.holder in named else _THE_REST
        tell(block.address, _encoded(holder), _encoded(block.path) if is_exact else None)
    return _IS_COMPLETE if is_complete else _HAS_GAPS

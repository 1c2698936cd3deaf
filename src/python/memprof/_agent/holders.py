"""Makes a walk for the library, and hands over what it found, in a bounded amount of text."""

import ctypes
from collections import Counter

from . import moments, walk
from .blocks import Blocks, Lookup

_MOST_HOLDERS = 1000
_MOST_EXACT_PATHS = 1000
_THE_REST = "many smaller holders"
# As in the library.
_HAS_GAPS, _IS_COMPLETE = 1, 2

_Found = ctypes.PYFUNCTYPE(None, ctypes.c_uint64, ctypes.c_char_p, ctypes.c_char_p)


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def find(
    block_bytes: int, list_large_blocks: int, read_word: int, found: int, has_script_ended: bool, is_brief: bool
) -> int:
    """The first four are addresses of the library's functions."""
    recorder = walk.Recorder(Blocks(block_bytes, list_large_blocks).at, Lookup(read_word))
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

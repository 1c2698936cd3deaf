"""Written by `make generate` from the C headers. Do not edit."""

import ctypes
import enum
from typing import Any

LAUNCH_LIBRARY = "libmemprof.so.0"
LAUNCH_RUN_FOLDER = "MEMPROF_RUN_FOLDER"


class ErrorCode(enum.IntEnum):
    ARGUMENT = -1
    STATE = -2
    IO = -3
    PARTIAL = -4
    NO_DEVICE = -5


class Flag(enum.IntFlag):
    ALONE = 1
    HOLDERS = 2


class MemprofOptions(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("max_entries", ctypes.c_uint64),
        ("spool_dir", ctypes.c_char_p),
        ("config", ctypes.c_char_p),
        ("flags", ctypes.c_uint64),
    )


class MemprofUsage(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("kind", ctypes.c_char_p),
        ("index", ctypes.c_int),
        ("start_bytes", ctypes.c_uint64),
        ("live_bytes", ctypes.c_uint64),
        ("growth_bytes", ctypes.c_int64),
        ("peak_bytes", ctypes.c_uint64),
        ("peak_reserved_bytes", ctypes.c_uint64),
        ("allocs", ctypes.c_uint64),
        ("frees", ctypes.c_uint64),
    )


# The type of the result, then those of the parameters.
PROTOTYPES: dict[str, list[Any]] = {
    "memprof_last_error": [ctypes.c_char_p],
    "memprof_start": [ctypes.c_int, ctypes.c_void_p],
    "memprof_stop": [ctypes.c_int],
    "memprof_snapshot": [ctypes.c_int, ctypes.c_char_p],
    "memprof_reset_peak": [ctypes.c_int],
    "memprof_usage": [ctypes.c_int, ctypes.c_int, ctypes.c_void_p],
    "memprof_range_push": [None, ctypes.c_char_p],
    "memprof_range_pop": [None],
    "memprof_range_set": [None, ctypes.c_char_p, ctypes.c_char_p],
    "memprof_name_block": [ctypes.c_int, ctypes.c_void_p, ctypes.c_char_p],
    "memprof_add_source": [ctypes.c_int, ctypes.c_void_p],
    "memprof_add_span": [None, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_uint64, ctypes.c_uint64],
    "memprof_add_operator": [None, ctypes.c_char_p, ctypes.c_uint64, ctypes.c_uint64, ctypes.c_void_p],
    "memprof_now_ns": [ctypes.c_uint64],
    "memprof_track_alloc": [None, ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p],
    "memprof_track_free": [None, ctypes.c_int, ctypes.c_void_p],
    "memprof_track_failure": [None, ctypes.c_int, ctypes.c_size_t],
    "memprof_pool_add_segment": [None, ctypes.c_char_p, ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t],
    "memprof_pool_remove_segment": [None, ctypes.c_int, ctypes.c_void_p],
    "memprof_pool_grow_begin": [None, ctypes.c_char_p],
    "memprof_pool_grow_end": [ctypes.c_void_p],
}

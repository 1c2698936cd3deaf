"""Lets CuPy's real wheel run on the simulated runtime. Python imports this as it starts, if it is on PYTHONPATH.

NVIDIA's runtime is linked into one of CuPy's libraries, and needs tables that only the real driver has. So each of its
functions that the simulated runtime also has is overwritten, in memory, with a jump there. CuPy's code is unchanged.
"""

import ctypes
import importlib.util
import mmap
import os
import struct
from pathlib import Path

SYMBOL_TABLE, FUNCTION = 2, 2


def functions_of(path):
    """The name and the offset of each function in a library's full symbol table."""
    content = path.read_bytes()
    (start,), (count,) = struct.unpack_from("<Q", content, 0x28), struct.unpack_from("<H", content, 0x3C)
    sections = [struct.unpack_from("<4xI16xQQI", content, start + 64 * number) for number in range(count)]
    _, offset, size, names_section = next(section for section in sections if section[0] == SYMBOL_TABLE)
    names = sections[names_section][1]
    for name, kind, value in struct.iter_unpack("<IB3xQ8x", content[offset : offset + size]):
        if kind & 15 == FUNCTION and value:
            yield content[names + name : content.index(b"\0", names + name)].decode(), value


def write_jump(address, target):
    # movabs $target, %rax; jmp *%rax
    jump = b"\x48\xb8" + struct.pack("<Q", target) + b"\xff\xe0"
    page = address - address % mmap.PAGESIZE
    rights = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
    if ctypes.CDLL(None).mprotect(ctypes.c_void_p(page), ctypes.c_size_t(address + len(jump) - page), rights):
        raise OSError("CuPy's runtime cannot be made writable")
    ctypes.memmove(address, jump, len(jump))


def address_of(function):
    return ctypes.cast(function, ctypes.c_void_p).value


def redirect(path):
    library, simulated = ctypes.CDLL(str(path), os.RTLD_NOW), ctypes.CDLL("libcudart.so.13")
    functions = dict(functions_of(path))
    base = address_of(library.PyInit_runtime) - functions["PyInit_runtime"]
    for name, offset in functions.items():
        if name.startswith("cuda") and hasattr(simulated, name):
            write_jump(base + offset, address_of(getattr(simulated, name)))


backends = importlib.util.find_spec("cupy_backends")
if backends:
    redirect(next(Path(backends.origin).parent.glob("cuda/api/runtime.*.so")))

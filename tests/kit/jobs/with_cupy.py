"""Makes CuPy arrays in several kinds of thread, and prints the pool's own account.

Its argument is a list of what to do: `threads`, `kernels`, `hook`, `release`, `fail` and `limit`.
"""

import ctypes
import json
import sys
import threading

import cupy

MIB = 1 << 20
pool = cupy.get_default_memory_pool()
kept, account = [], {"most_used": 0, "most_total": 0, "most_asked": 0, "arrays": 0, "failures": 0}


def note():
    account["most_used"] = max(account["most_used"], pool.used_bytes())
    account["most_total"] = max(account["most_total"], pool.total_bytes())
    account["most_asked"] = max(account["most_asked"], sum(array.nbytes for array in kept))
    account["arrays"] += 1


def in_main_thread():
    for size in 64 * MIB, 64 * MIB, 1000:
        kept.append(cupy.zeros(size, dtype="uint8"))
        note()


def in_python_thread():
    # The main thread made this one. The next two are carved from the hole that it leaves.
    del kept[1]
    for size in 5 * MIB + 1, 3 * MIB:
        kept.append(cupy.empty(size, dtype="uint8"))
        note()


def in_native_thread(_):
    del kept[-1]
    kept.append(cupy.empty(100 * MIB, dtype="uint8"))
    note()


def threads():
    thread = threading.Thread(target=in_python_thread)
    thread.start()
    thread.join()
    # Python does not start this one, as it does not start those that run PyTorch's backward passes.
    libc, handle = ctypes.CDLL(None), ctypes.c_ulong()
    body = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(in_native_thread)
    assert libc.pthread_create(ctypes.byref(handle), None, body, None) == 0
    libc.pthread_join(handle, None)


def kernels():
    for _ in range(10):
        cupy.add(kept[0], 1, out=kept[0])
    account["value"] = int(kept[0][0])


def hook():
    class Hook(cupy.cuda.MemoryHook):
        def malloc_postprocess(self, size, **_):
            account["hook_heard"] = size

    with Hook():
        kept.append(cupy.empty(777, dtype="uint8"))
        note()


def release():
    del kept[0]
    pool.free_all_blocks()


def ask_for(size):
    try:
        cupy.empty(size, dtype="uint8")
    except cupy.cuda.memory.OutOfMemoryError:
        account["failures"] += 1


def fail():
    ask_for(1 << 42)


def limit():
    pool.set_limit(size=pool.total_bytes() + MIB)
    ask_for(500 * MIB)


in_main_thread()
for step in sys.argv[1:]:
    globals()[step]()
asked = sum(array.nbytes for array in kept)
print(json.dumps({**account, "used": pool.used_bytes(), "total": pool.total_bytes(), "asked": asked}))

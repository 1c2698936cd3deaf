"""What PyTorch and CuPy tell only to Python code."""

import contextlib
import importlib
from collections.abc import Iterator

from ._library import require
from ._operators import AddOperator, Switch, Tracer


@contextlib.contextmanager
def operators(*, shapes: bool = True, flops: bool = True, modules: bool = True) -> Iterator[None]:
    """Adds a span for each PyTorch operator of this thread, and of the backward passes that it starts."""
    switches = Switch.OPERATORS
    if shapes:
        switches |= Switch.SHAPES
    if flops:
        switches |= Switch.FLOPS
    if modules:
        switches |= Switch.MODULES
    with contextlib.closing(Tracer(switches, AddOperator(("memprof_add_operator", require())))):
        yield


class _PoolHook:
    """The calls of `cupy.cuda.MemoryHook`. Its `alloc` is the pool's growth, and its `malloc` an array's."""

    name = "memprof"

    def alloc_preprocess(self, **_: int) -> None:
        require().memprof_pool_grow_begin(b"CuPy")

    def alloc_postprocess(self, **_: int) -> None:
        require().memprof_pool_grow_end()

    def malloc_postprocess(self, device_id: int, size: int, mem_ptr: int, **_: int) -> None:
        if mem_ptr:
            require().memprof_track_alloc(device_id, mem_ptr, size, None)
        elif size:
            require().memprof_track_failure(device_id, size)

    def free_preprocess(self, device_id: int, mem_ptr: int, **_: int) -> None:
        require().memprof_track_free(device_id, mem_ptr)


def track_cupy() -> None:
    """From now on, reports the arrays that this thread takes from CuPy's pools and gives back."""
    require()
    # The class is made here, since its base exists only where CuPy is installed.
    hook_class = type("Hook", (_PoolHook, importlib.import_module("cupy.cuda").MemoryHook), {})
    # Never left, or the frees of arrays that outlive it would be missed. CuPy refuses a second hook of one name.
    with contextlib.suppress(KeyError):
        hook_class().__enter__()

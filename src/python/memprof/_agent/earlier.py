"""Lists the memory that a job had before the library could see it."""

import ctypes
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .graphs import Graphs
from .models import instances_of
from .stillness import with_the_job_still
from .tensors import TensorBase, address_of, is_left_behind, is_nested, shape_of, torch, type_of, undisturbed

# As in the library.
_HAS_NO_SEGMENTS, _HAS_SEGMENTS = 1, 2
_CPU = -1

_SECONDS = 1.3
_BLOCK_UNIT_BYTES = 512


class _Memory(ctypes.Structure):
    _fields_ = (
        ("device", ctypes.c_int64),
        ("address", ctypes.c_uint64),
        ("size_bytes", ctypes.c_uint64),
        ("asked_bytes", ctypes.c_uint64),
        ("stream", ctypes.c_uint64),
        ("pool", ctypes.c_uint64 * 2),
    )


_AddSegment = ctypes.PYFUNCTYPE(None, ctypes.POINTER(_Memory), ctypes.c_bool)
_AddBlock = ctypes.PYFUNCTYPE(None, ctypes.POINTER(_Memory), ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p)


class _Tensor(NamedTuple):
    """The largest of those that share a block."""

    size_bytes: int
    sizes: tuple[int, ...]
    element_type: str
    device: int
    storage_bytes: int  # 0 unless it was asked for, and the storage is an allocator's own


def _with_gradients(tensors: list[Any]) -> Iterator[Any]:
    """A gradient has no Python object until something asks for it."""
    graphs = Graphs(lambda _: 0)
    for tensor in tensors:
        yield tensor
        gradient = graphs.gradient_of(tensor)
        if gradient is not None:
            yield gradient


def _storage_bytes(tensor: Any) -> int:
    """Memory that is borrowed, as from NumPy or a file, cannot be resized. Its free would never be reported."""
    storage = TensorBase.untyped_storage(tensor)
    return int(storage.nbytes()) if storage.resizable() else 0


def _describe(tensor: Any, kinds_to_measure: set[str]) -> _Tensor:
    device = TensorBase.device.__get__(tensor)
    sizes = tuple(shape_of(tensor))
    return _Tensor(
        size_bytes=TensorBase.numel(tensor) * TensorBase.element_size(tensor),
        sizes=sizes,
        element_type=str(type_of(tensor)).removeprefix("torch."),
        device=_CPU if device.index is None else device.index,
        storage_bytes=_storage_bytes(tensor) if device.type in kinds_to_measure else 0,
    )


def _find_tensors(kinds_to_measure: set[str]) -> dict[int, _Tensor]:
    """By the address of each block. It holds no tensor once it has returned."""
    found: dict[int, _Tensor] = {}
    deadline = time.monotonic() + _SECONDS
    # Asking a fake or a functional tensor for its address prints a warning.
    real_classes = {id(torch.Tensor), id(torch.nn.Parameter)}
    tensors = [each for each in instances_of(TensorBase) if id(type(each)) in real_classes and not is_left_behind(each)]
    for tensor in _with_gradients(tensors):
        if time.monotonic() > deadline:
            break
        address = 0 if is_nested(tensor) else address_of(tensor)
        if address:
            described = _describe(tensor, kinds_to_measure)
            found[address] = max(described, found.get(address, described))
    return found


def _add_block(add: Callable[..., None], block: _Memory, tensor: _Tensor | None) -> None:
    if tensor and tensor.size_bytes == block.asked_bytes:
        sizes = (ctypes.c_int64 * len(tensor.sizes))(*tensor.sizes)
        add(block, sizes, len(sizes), tensor.element_type.encode())
    else:
        add(block, None, 0, None)


def _can_ask_allocator() -> bool:
    """With PyTorch's own history on, a snapshot names every frame in it, and can stop the job for minutes."""
    return bool(torch._C._cuda_getAllocatorBackend() == "native" and not torch._C._cuda_isHistoryEnabled())


def _take_snapshot() -> dict[str, Any]:
    try:
        snapshot: dict[str, Any] = torch._C._cuda_memorySnapshot(None)
    except TypeError:  # before PyTorch 2.8
        snapshot = torch._C._cuda_memorySnapshot()
    return snapshot


def _settings_in(snapshot: dict[str, Any]) -> str:
    """The text is only the latest that was set, and expandable segments outlast it."""
    settings = snapshot["allocator_settings"]
    text = str(settings["PYTORCH_CUDA_ALLOC_CONF"])
    if settings["expandable_segments"] and "expandable_segments" not in text:
        return f"expandable_segments:True,{text}".rstrip(",")
    return text


def _add_from_snapshot(
    snapshot: dict[str, Any], tensors: dict[int, _Tensor], add_segment: Callable[..., None], add: Callable[..., None]
) -> None:
    for segment in snapshot["segments"]:
        place = {"device": segment["device"], "stream": segment["stream"], "pool": tuple(segment["segment_pool_id"])}
        add_segment(
            _Memory(address=segment["address"], size_bytes=segment["total_size"], **place), segment["is_expandable"]
        )
        for block in segment["blocks"]:
            if block["state"] == "active_allocated":
                sizes = {"size_bytes": block["size"], "asked_bytes": block["requested_size"]}
                _add_block(add, _Memory(address=block["address"], **sizes, **place), tensors.get(block["address"]))


def _add_from_tensors(tensors: dict[int, _Tensor], add: Callable[..., None]) -> None:
    for address, tensor in tensors.items():
        if tensor.storage_bytes:
            unit = 1 if tensor.device == _CPU else _BLOCK_UNIT_BYTES
            size_bytes = -(-tensor.storage_bytes // unit) * unit
            _add_block(add, _Memory(tensor.device, address, size_bytes, tensor.storage_bytes), tensor)


def list_memory(begin: int, add_segment: int, add_block: int, hear_settings: int, has_cpu: bool) -> int:
    """The first four are addresses of the library's functions. It never starts CUDA."""
    # In a forked worker, the allocator's locks may be held by threads that are not there.
    uses_gpu = torch.cuda._initialized and not torch.cuda._is_in_bad_fork()
    asks_allocator = uses_gpu and _can_ask_allocator()
    kinds_to_measure = {"cpu"} if has_cpu else set()
    if uses_gpu and not asks_allocator:
        kinds_to_measure.add("cuda")
    with with_the_job_still(), undisturbed():
        tensors = _find_tensors(kinds_to_measure)
    _add_from_tensors(tensors, _AddBlock(add_block))
    if asks_allocator:
        ctypes.PYFUNCTYPE(None)(begin)()
        snapshot = _take_snapshot()
        ctypes.PYFUNCTYPE(None, ctypes.c_char_p)(hear_settings)(_settings_in(snapshot).encode())
        _add_from_snapshot(snapshot, tensors, _AddSegment(add_segment), _AddBlock(add_block))
    return _HAS_NO_SEGMENTS if uses_gpu and not asks_allocator else _HAS_SEGMENTS

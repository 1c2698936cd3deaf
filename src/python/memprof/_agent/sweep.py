"""Goes quickly through the libraries' objects, which are far more than the job's own and seldom hold a tensor.

It takes objects a batch at a time, and works out which of a batch led to a tensor only once it has found one.
"""

import gc
from collections.abc import Callable, Iterator
from itertools import compress

from .tensors import TensorBase

_BATCH = 200


def tensors_among(objects: list[object], class_ids: set[int]) -> Iterator[object]:
    return compress(objects, map(class_ids.__contains__, map(id, map(type, objects))))


def tensor_class_ids() -> set[int]:
    classes: list[type] = [TensorBase]
    for cls in classes:
        classes += type.__subclasses__(cls)
    return set(map(id, classes))


class Batch:
    """Stands for the parent of each object that one of these led to. Those that the sweep starts from have no such."""

    def __init__(self, objects: list[object]) -> None:
        self.objects = objects
        self._parents: dict[int, object] = {}

    def parent_of(self, child: object) -> object | None:
        if not self._parents:
            for parent in reversed(self.objects):
                self._parents.update(dict.fromkeys(map(id, gc.get_referents(parent)), parent))
        return self._parents.get(id(child))


def sweep(starts: list[object], parents: dict[int, object], check_time: Callable[[], None]) -> list[object]:
    """Gives all that `starts` leads to and `parents` lacks, and enters each there, by its id, with its batch."""
    found: list[object] = []
    batch, children, done = Batch([]), starts, 0
    while True:
        check_time()
        for child in filter(gc.is_tracked, children):
            key = id(child)
            if key not in parents:
                parents[key] = batch
                found.append(child)
        if done == len(found):
            return found
        batch = Batch(found[done : done + _BATCH])
        children = gc.get_referents(*batch.objects)
        done += len(batch.objects)

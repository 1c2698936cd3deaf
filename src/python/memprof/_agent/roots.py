"""Where the walk starts: the job's modules, the frames of its threads, and what no variable leads to."""

import gc
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from . import paths, peek

Root = tuple[object, paths.Path]

_PACKAGE_FOLDERS = ("/site-packages/", "/dist-packages/")
_STANDARD_FOLDER = os.path.dirname(os.__file__) + "/"


def is_library(namespace: dict[str, Any]) -> bool:
    """Whether these are the globals of code that the job's author did not write."""
    name = dict.get(namespace, "__name__")
    if type(name) is str and name == "__main__":
        return False
    file = dict.get(namespace, "__file__")
    if type(file) is not str:
        return True
    return file.startswith(_STANDARD_FOLDER) or any(folder in file for folder in _PACKAGE_FOLDERS)


def is_library_class(cls: Any) -> bool:
    name = peek.field(type, "__dict__", cls).get("__module__")
    namespace = peek.namespace_of(sys.modules.get(name)) if type(name) is str else None
    if namespace is None:
        return type(name) is not str
    return is_library(namespace)


def modules() -> dict[str, tuple[object, dict[str, Any]]]:
    """Each module by its name, with its globals."""
    found: dict[str, tuple[object, dict[str, Any]]] = {}
    for name, module in sys.modules.copy().items():
        namespace = peek.namespace_of(module)
        if type(name) is str and namespace is not None:
            found[name] = (module, namespace)
    return found


def globals_in(namespace: dict[str, Any], module: str) -> Iterator[Root]:
    for name, value in list(dict.items(namespace)):
        if gc.is_tracked(value):
            yield value, paths.variable(name, module=module)


def locals_in(frame: FrameType) -> Iterator[Root]:
    function = peek.function_name(frame)
    for name, value in peek.locals_of(frame):
        yield value, paths.variable(name, function=function)


def _is_ours(frame: FrameType) -> bool:
    package = dict.get(frame.f_globals, "__package__")
    return type(package) is str and package == __package__


def _outermost_first(frame: FrameType | None) -> list[FrameType]:
    frames = []
    while frame is not None:
        if not _is_ours(frame):
            frames.append(frame)
        frame = frame.f_back
    return frames[::-1]


def running_frames() -> list[FrameType]:
    """Of every thread. No variable here may name this function's own frame, which would make a cycle."""
    stacks = list(map(_outermost_first, sys._current_frames().values()))
    return [frame for stack in stacks for frame in stack]


def frames_of_error(error: BaseException | None) -> list[FrameType]:
    frames = []
    entry = None if error is None else peek.field(BaseException, "__traceback__", error)
    while entry is not None:
        frames.append(entry.tb_frame)
        entry = entry.tb_next
    return frames


def leading_to(targets: list[object], objects: list[object], check_time: Callable[[], None]) -> list[object]:
    """The targets, and those of `objects` from which one of them can be reached."""
    referrers: dict[int, list[object]] = {id(thing): [] for thing in objects}
    for thing in objects:
        check_time()
        for key in filter(referrers.__contains__, map(id, gc.get_referents(thing))):
            referrers[key].append(thing)
    found = {id(target): target for target in targets}
    waiting = list(targets)
    while waiting:
        for thing in referrers.pop(id(waiting.pop()), ()):
            found[id(thing)] = thing
            waiting.append(thing)
    return list(found.values())


def held_from_outside(objects: list[object], check_time: Callable[[], None]) -> list[object]:
    """Those of `objects` that something other than these refers to.

    The caller has two references to each: this list, and that of all objects.
    """
    inner_references: Counter[int] = Counter()
    for start in range(0, len(objects), 1000):
        check_time()
        inner_references.update(map(id, gc.get_referents(*objects[start : start + 1000])))
    # An object that only two lists refer to shows what they and the counting itself add.
    unreferenced, _ = map(sys.getrefcount, [object()] * 2)
    counts = list(map(sys.getrefcount, objects))
    return [
        thing
        for thing, count in zip(objects, counts, strict=True)
        if count - unreferenced > inner_references[id(thing)]
    ]


def garbage_among(objects: list[object], outer: list[object], check_time: Callable[[], None]) -> list[object]:
    """Those that none of `outer` leads to. This is how Python's collector finds garbage, but nothing is collected."""
    garbage = {id(thing): thing for thing in objects}
    alive = [garbage.pop(id(thing)) for thing in outer]
    while alive:
        check_time()
        alive += [garbage.pop(id(child)) for child in gc.get_referents(alive.pop()) if id(child) in garbage]
    return list(garbage.values())

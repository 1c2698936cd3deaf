"""Finds who holds each block: a breadth-first walk from the job's variables to its tensors.

A block gets the first path that reaches it. So the order of the walk is the order in which people would name a holder:
the script's globals, its functions' variables from the outermost in, autograd graphs, libraries, and last what no
variable leads to.

The walk must leave the job as it found it. It runs none of the job's code (see peek.py and graphs.py), starts no
collection, and makes no cycles of its own, so that all its references go when it returns.
"""

import enum
import gc
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import filterfalse
from types import FrameType, FunctionType
from typing import Any, NamedTuple

from . import graphs, paths, peek, roots, sweep, tensors
from .stillness import with_the_job_still
from .tensors import torch

# With what comes before and after it, the job stops for less than two seconds.
_SECONDS = 1.3
# A container's items are taken this many at a time, and the rest wait, so that a data set cannot hide the model.
_BATCH = 1000
# Listing the items of a larger container, or the objects of a larger heap, would take too long, and cannot be stopped.
_MOST_ITEMS = 5_000_000
_MOST_HEAP_BLOCKS = 20_000_000
# An interpreter freezes a few objects of its own. More are the job's, and are missing from `gc.get_objects`.
_USUALLY_FROZEN = 2000

_GARBAGE = "garbage in a cycle"
_NATIVE = "held by native code or an unfinished expression"


class Recorder(NamedTuple):
    """What the walk needs of the library."""

    block_at: Callable[[int], tuple[int, int]]  # its start and its size, or two zeroes
    read_word: Callable[[int], int]


class Held(NamedTuple):
    address: int
    size_bytes: int
    holder: str
    path: str


class _Kind(enum.Enum):
    PLAIN = enum.auto()
    CONTAINER = enum.auto()
    MODULE = enum.auto()
    TENSOR = enum.auto()
    STORAGE = enum.auto()
    NODE = enum.auto()
    CLASS = enum.auto()
    SAVED = enum.auto()


class _OutOfTime(Exception):
    pass


_CONTAINERS: tuple[Any, ...] = (list, tuple, dict, set, frozenset, deque)


class _Walk:
    def __init__(self, recorder: Recorder, deadline: float) -> None:
        self.held: dict[int, Held] = {}
        self.is_complete = True
        self._recorder = recorder
        self._deadline = deadline
        self._graphs = graphs.Graphs(recorder.read_word)
        self._tensor_classes = sweep.tensor_class_ids()
        self._kinds: dict[int, _Kind] = {}
        # By the id of each object that was reached, the one that led to it. Holding the objects keeps their ids theirs.
        self._parents: dict[int, object] = {}
        self._objects: list[object] = []
        self._paths: dict[int, paths.Path] = {}
        self._steps: dict[int, paths.Steps] = {}
        self._queue: deque[object] = deque()
        self._postponed: deque[tuple[object, list[object], int]] = deque()
        self._nodes: deque[tuple[object, paths.Path]] = deque()
        self._visited_nodes: dict[int, object] = {}
        self._is_in_backward = False

    def _check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise _OutOfTime

    # ---- Kinds of object ----

    def _kind_of(self, thing: object) -> _Kind:
        cls = type(thing)
        kind = self._kinds.get(id(cls))
        if kind is None:
            kind = self._kinds[id(cls)] = self._classify(cls)
        return kind

    @staticmethod
    def _classify(cls: type) -> _Kind:
        if issubclass(cls, torch._C.TensorBase):
            return _Kind.TENSOR
        if issubclass(cls, torch._C.StorageBase):
            return _Kind.STORAGE
        if issubclass(cls, torch.nn.Module):
            return _Kind.MODULE
        if cls is graphs.SavedTensor:
            return _Kind.SAVED
        if issubclass(cls, type):
            return _Kind.CLASS
        if issubclass(cls, _CONTAINERS):
            return _Kind.CONTAINER
        return _Kind.NODE if graphs.is_node_class(cls) else _Kind.PLAIN

    # ---- Paths, which are worked out only for objects that lead to a tensor ----

    def _path_of(self, thing: object) -> paths.Path:
        unnamed = []
        while id(thing) not in self._paths:
            unnamed.append(thing)
            thing = self._parents[id(thing)]
        path = self._paths[id(thing)]
        for child in reversed(unnamed):
            self._check_time()
            path = self._paths[id(child)] = self._path_to(child, thing, path)
            thing = child
        return path

    def _path_to(self, child: object, parent: object, path: paths.Path) -> paths.Path:
        if path.is_final:
            return path
        is_module = self._kind_of(parent) is _Kind.MODULE
        if id(parent) not in self._steps:
            self._steps[id(parent)] = paths.Steps(parent, path.entries, is_module)
        return (path.at_module() if is_module else path).then(self._steps[id(parent)].to(child))

    # ---- Reaching objects ----

    def _fence_off(self, things: Sequence[object]) -> None:
        """The walk will not go through these. What they hold is named from them, in their turn."""
        self._parents.update(dict.fromkeys(filterfalse(self._parents.__contains__, map(id, things))))
        self._objects += things

    def _link(self, thing: object, parent: object) -> None:
        self._parents[id(thing)] = parent
        self._objects.append(thing)

    def _start_at(self, thing: object, path: paths.Path) -> None:
        if id(thing) not in self._parents:
            self._paths[id(thing)] = path
            self._reach(thing, None)

    def _reach(self, thing: object, parent: object) -> None:
        kind = self._kind_of(thing)
        self._link(thing, parent)
        self._queue.append(thing)
        if kind is _Kind.CLASS:
            self._paths[id(thing)] = paths.variable(peek.class_name(thing))
        elif kind is _Kind.TENSOR:
            self._take_tensor(thing)
        elif kind is _Kind.MODULE:
            self._take_model(thing)
        elif kind is _Kind.STORAGE:
            self._take_block(self._graphs.storage_address(thing), thing)
        elif kind is _Kind.SAVED:
            self._take_saved(thing, thing)
        elif kind is _Kind.NODE:
            self._nodes.append((thing, self._path_of(thing).to_graph()))

    def _take_model(self, model: object) -> None:
        """Takes all its members at once, or the optimizer's shorter way to the parameters would name them."""
        modules = deque([model])
        while modules:
            self._check_time()
            module = modules.popleft()
            for name in paths.MODULE_MEMBERS:
                members = dict.get(peek.attributes_of(module), name)
                if not issubclass(type(members), dict) or id(members) in self._parents:
                    continue
                self._link(members, module)
                for member in list(dict.values(members)):  # type: ignore[arg-type]
                    if id(member) in self._parents:
                        continue
                    if self._kind_of(member) is _Kind.MODULE:
                        self._link(member, members)
                        self._queue.append(member)
                        modules.append(member)
                    else:
                        self._reach(member, members)

    def _take_block(self, address: int, owner: object) -> bool:
        """False if no recorded block is there."""
        start, size_bytes = self._recorder.block_at(address)
        if size_bytes and start not in self.held:
            path = self._path_of(owner)
            self.held[start] = Held(start, size_bytes, path.holder(), path.exact())
        return size_bytes > 0

    def _take_tensor(self, tensor: object) -> None:
        self._check_time()
        if tensors.is_left_behind(tensor):
            return
        for part in tensors.parts_of(tensor):
            self._take_block(tensors.address_of(part), tensor)
        node = self._graphs.node_of(tensor)
        if node is not None:
            self._nodes.append((node, self._path_of(tensor).to_graph()))
        base = self._graphs.base_of(tensor)
        if base is not None:
            self._start_at(base, self._path_of(tensor))
        gradient = self._graphs.gradient_of(tensor)
        if gradient is not None:
            self._start_at(gradient, self._path_of(tensor).to_gradient())

    def _referents_of(self, thing: object) -> list[object]:
        if self._kind_of(thing) is _Kind.CONTAINER:
            for container in _CONTAINERS:
                if issubclass(type(thing), container) and container.__len__(thing) > _MOST_ITEMS:
                    self.is_complete = False
                    return []
        referents = gc.get_referents(thing)
        if type(thing) is FunctionType:
            # Reached from the function, and not from their tuple, its cells have names.
            referents += thing.__closure__ or ()
        # Of what the collector does not track, such as numbers and text, only these can lead to a tensor. Checkpointing
        # keeps its inputs in a list of them.
        if type(thing) is list and id(graphs.SavedTensor) in map(id, map(type, referents[:_BATCH])):
            return referents
        return list(filter(gc.is_tracked, referents))

    def _take_batch(self, parent: object, children: list[object], start: int) -> None:
        self._check_time()
        if start + _BATCH < len(children):
            self._postponed.append((parent, children, start + _BATCH))
        for child in children[start : start + _BATCH]:
            if id(child) not in self._parents and self._may_go_to(child, parent):
                self._reach(child, parent)

    def _may_go_to(self, child: object, parent: object) -> bool:
        """A tensor's graph comes in its turn. So does a library's class, from which all the library can be reached."""
        kind = self._kind_of(child)
        if kind is _Kind.CLASS:
            return not roots.is_library_class(child)
        return kind is not _Kind.NODE or self._kind_of(parent) is not _Kind.TENSOR

    def _spread(self) -> None:
        while self._queue:
            parent = self._queue.popleft()
            self._take_batch(parent, self._referents_of(parent), 0)

    def _spread_from(self, starts: Iterable[roots.Root]) -> None:
        for thing, path in starts:
            if self._may_go_to(thing, None):
                self._start_at(thing, path)
        self._spread()

    def _take_saved(self, saved: object, owner: object) -> None:
        if not self._take_block(self._graphs.saved_address(saved), owner) and not self._is_in_backward:
            for thing in filter(gc.is_tracked, self._graphs.saved_objects(saved)):
                self._start_at(thing, self._path_of(owner))

    def _take_node(self, node: object, path: paths.Path) -> None:
        self._visited_nodes[id(node)] = node
        # A custom function's node is also its `ctx`, which may hold tensors as attributes.
        self._link(node, None)
        self._paths[id(node)] = path
        self._queue.append(node)
        for saved in self._graphs.saved_by(node):
            self._take_saved(saved, node)
        for earlier in self._graphs.beyond(node):
            if self._kind_of(earlier) is _Kind.NODE:
                self._nodes.append((earlier, path))
            else:
                self._start_at(earlier, path)

    def _spread_through_graphs(self) -> None:
        """All graphs at once, so that a part that several share goes to the nearest tensor."""
        while self._nodes:
            self._check_time()
            node, path = self._nodes.popleft()
            if id(node) not in self._visited_nodes:
                self._take_node(node, path)
                self._spread()

    def _finish(self) -> None:
        """Takes all that has been put off."""
        self._spread_through_graphs()
        while self._postponed:
            self._take_batch(*self._postponed.popleft())
            self._spread()
            self._spread_through_graphs()

    # ---- The stages ----

    def from_the_job(self, error: BaseException | None) -> None:
        modules = roots.modules()
        frames = roots.running_frames()
        self._is_in_backward = any(frame.f_code.co_name == "_engine_run_backward" for frame in frames)
        frames += roots.frames_of_error(error)
        self._fence_off(frames)
        self._fence_off([part for module_and_globals in modules.values() for part in module_and_globals])

        if "__main__" in modules:
            self._spread_from(roots.globals_in(modules["__main__"][1], ""))
        self._from_frames(frame for frame in frames if not roots.is_library(frame.f_globals))
        for name, (_, namespace) in modules.items():
            if name != "__main__" and not roots.is_library(namespace):
                self._spread_from(roots.globals_in(namespace, name))
        self._from_frames(frame for frame in frames if roots.is_library(frame.f_globals))
        # A prompt or a notebook keeps its latest error, and with it the variables of every function that it left.
        self._spread_from([(getattr(sys, "last_value", None), paths.variable("last_value", module="sys"))])
        self._finish()

    def _from_frames(self, frames: Iterable[FrameType]) -> None:
        for frame in frames:
            # These are globals of no module, as under `exec` or `runpy`.
            if id(frame.f_globals) not in self._parents:
                self._fence_off([frame.f_globals])
                self._spread_from(roots.globals_in(frame.f_globals, ""))
            self._spread_from(roots.locals_in(frame))

    def _has_more(self, tensor: object) -> bool:
        """Whether it has a block or a graph that has no path yet."""
        self._check_time()
        if tensors.is_left_behind(tensor):
            return False
        start, size_bytes = self._recorder.block_at(tensors.address_of(tensor))
        if size_bytes and start not in self.held:
            return True
        node = self._graphs.node_of(tensor)
        return node is not None and id(node) not in self._visited_nodes

    def _batches(self, objects: list[object]) -> Iterator[list[object]]:
        for start in range(0, len(objects), _BATCH):
            self._check_time()
            yield objects[start : start + _BATCH]

    def _unreached(self, objects: list[object]) -> Iterator[object]:
        for batch in self._batches(objects):
            yield from [thing for thing in batch if id(thing) not in self._parents]

    def _places_of_missed_tensors(self, objects: list[object], starts: Iterable[int]) -> list[int]:
        """Those of the batches that start here that have a tensor with more to it than has been found."""
        places = []
        for start in starts:
            self._check_time()
            found = sweep.tensors_among(objects[start : start + _BATCH], self._tensor_classes)
            if any(id(tensor) not in self._parents and self._has_more(tensor) for tensor in found):
                places.append(start)
        return places

    def _take_swept(self, tensor: object, roots_by_id: dict[int, tuple[str, object]]) -> None:
        """Reaches it by the way that the sweep took."""
        way: list[tuple[object, object]] = []
        thing: object | None = tensor
        while thing is not None and type(batch := self._parents[id(thing)]) is sweep.Batch:
            self._check_time()
            way.append((thing, batch.parent_of(thing)))
            thing = way[-1][1]
        for child, parent in reversed(way):
            if parent is None:
                module, name = roots_by_id[id(child)]
                self._paths[id(child)] = paths.variable(name, module=module)
            self._reach(child, parent)

    def _from_libraries(self) -> None:
        starts: list[object] = []
        roots_by_id: dict[int, tuple[str, object]] = {}
        for module, (_, namespace) in roots.modules().items():
            self._check_time()
            for name, value in list(dict.items(namespace)):
                if gc.is_tracked(value) and id(value) not in roots_by_id:
                    starts.append(value)
                    roots_by_id[id(value)] = (module, name)
        swept = sweep.sweep(starts, self._parents, self._check_time)
        self._objects += swept
        for batch in self._batches(swept):
            for tensor in filter(self._has_more, sweep.tensors_among(batch, self._tensor_classes)):
                self._take_swept(tensor, roots_by_id)
        self._spread()
        self._finish()

    def _start_at_nameless(self, things: list[object], reason: str, *kinds: _Kind) -> None:
        for thing in self._unreached(things):
            kind = self._kind_of(thing)
            if kind in kinds:
                is_bare = kind in (_Kind.TENSOR, _Kind.STORAGE)
                self._start_at(thing, paths.nameless(reason, None if is_bare else thing))
        self._spread()

    def _from_garbage(self, garbage: list[object]) -> None:
        # A function that keeps an error leaves its own frame in a cycle. Its variables still say the most.
        frames = {id(thing): thing for thing in garbage if type(thing) is FrameType and peek.locals_of(thing)}
        outermost = [frame for frame in frames.values() if id(frame.f_back) not in frames]
        self._fence_off(outermost)
        for frame in outermost:
            self._spread_from((thing, paths.explained(path, _GARBAGE)) for thing, path in roots.locals_in(frame))
        # An instance says more than a container, and that more than the tensor alone.
        for kinds in ((_Kind.PLAIN, _Kind.MODULE), (_Kind.CONTAINER,), tuple(_Kind)):
            self._start_at_nameless(garbage, _GARBAGE, *kinds)
        self._finish()

    def _with_their_dictionaries(self, objects: list[object]) -> list[object]:
        """An object's dictionary is made only when something asks for it, which can be long after its birth."""
        dictionaries = [
            child
            for batch in self._batches(objects)
            for child in gc.get_referents(*batch)
            if type(child) is dict and gc.is_tracked(child)
        ]
        return list({id(thing): thing for thing in self._unreached(objects + dictionaries)}.values())

    def _from_garbage_near(self, objects: list[object], places: list[int]) -> None:
        """Python lists objects in about the order of their birth, so a cycle usually lies near its tensors. Looking
        only there takes a fraction of the time. What is garbage among some objects is garbage among all."""
        starts = sorted({start + step for start in places for step in (-_BATCH, 0, _BATCH) if start + step >= 0})
        near = [thing for start in starts for thing in self._unreached(objects[start : start + _BATCH])]
        if gc.get_freeze_count() <= _USUALLY_FROZEN:
            near = self._with_their_dictionaries(near)
        outer = roots.held_from_outside(near, self._check_time)
        self._from_garbage(roots.garbage_among(near, outer, self._check_time))

    def _around_missed_tensors(self, objects: list[object]) -> list[object]:
        missed = list(filter(self._has_more, sweep.tensors_among(objects, self._tensor_classes)))
        return roots.leading_to(missed, objects, self._check_time)

    def _from_the_rest(self, objects: list[object]) -> None:
        rest = self._around_missed_tensors(list(self._unreached(objects)))
        outer = roots.held_from_outside(rest, self._check_time)
        garbage = roots.garbage_among(rest, outer, self._check_time)
        for kinds in ((_Kind.PLAIN, _Kind.MODULE), (_Kind.CONTAINER,)):
            self._start_at_nameless(outer, _NATIVE, *kinds)
        self._from_garbage(garbage)
        # By now the graphs have explained most of the tensors that only native code has.
        self._start_at_nameless(outer, _NATIVE, *_Kind)
        self._finish()

    def beyond_the_job(self, objects: list[object]) -> None:
        """Each stage is dearer than the one before, and runs only if some tensor still has no path."""
        places = self._places_of_missed_tensors(objects, range(0, len(objects), _BATCH))
        if places:
            self._from_garbage_near(objects, places)
        if self._places_of_missed_tensors(objects, places) or gc.get_freeze_count() > _USUALLY_FROZEN:
            self._from_libraries()
            # What seems to be out of reach after a walk with gaps may not be.
            if self.is_complete and self._places_of_missed_tensors(objects, places):
                self._from_the_rest(objects)


def _walk(recorder: Recorder, deadline: float, error: BaseException | None, is_brief: bool) -> tuple[list[Held], bool]:
    # The list is taken first, so that the walk's own tables are not in it.
    can_list = not is_brief and sys.getallocatedblocks() < _MOST_HEAP_BLOCKS
    objects = gc.get_objects() if can_list else []
    walk = _Walk(recorder, deadline)
    try:
        walk.from_the_job(error)
        if can_list:
            walk.beyond_the_job(objects)
        else:
            walk.is_complete = False
    except _OutOfTime:
        walk.is_complete = False
    return list(walk.held.values()), walk.is_complete


def find_holders(
    recorder: Recorder, error: BaseException | None = None, is_brief: bool = False
) -> tuple[list[Held], bool]:
    """The blocks that were found, and whether the walk looked everywhere.

    `error` is one that has ended the script, whose frames count as running. A brief walk leaves out libraries' globals
    and garbage.
    """
    deadline = time.monotonic() + _SECONDS
    with with_the_job_still(), tensors.undisturbed():
        return _walk(recorder, deadline, error, is_brief)

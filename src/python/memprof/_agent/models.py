"""The job's models: which modules there are, and the path to each. It keeps none of them alive."""

import functools
import gc
import itertools
import time
import weakref
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from .tensors import tensors_in, torch
from .uses import Owner

Module: Any = torch.nn.Module
# A subclass can override attribute access, so this goes round it.
attributes_of: Callable[[Any], dict[str, Any]] = vars(Module)["__dict__"].__get__

_WRAPPERS = ("OptimizedModule", "DistributedDataParallel", "DataParallel", "FullyShardedDataParallel")

# Searching the heap takes tens of milliseconds. It may have this long, and then this share of the job's time.
_FIRST_SEARCH_SECONDS = 0.5
_SEARCH_SHARE = 0.01


def members(module: Any, table: str) -> list[tuple[str, Any]]:
    """The items of its `_modules`, `_parameters` or `_buffers` that are set."""
    found = attributes_of(module).get(table)
    # A scripted module has tables of PyTorch's own.
    if type(found) in (dict, OrderedDict) or type(found).__module__.startswith("torch.jit"):
        return [(name, member) for name, member in list(found.items()) if member is not None]  # type: ignore[union-attr]
    return []


def instances_of(base: type) -> list[Any]:
    """Searches the whole heap."""
    classes = [base]
    for known in classes:
        classes += type.__subclasses__(known)
    is_wanted = set(map(id, classes)).__contains__
    # These three are lazy, so that all of them run inside the last call. Were another thread to run while we held every
    # object, it could not finish a tuple that it is building. The list holds itself, and so must be emptied.
    objects: list[Any] = []
    filling = map(objects.extend, itertools.starmap(gc.get_objects, [()]))
    wanted = itertools.compress(objects, map(is_wanted, map(id, map(type, objects))))
    emptying = itertools.starmap(objects.clear, [()])
    try:
        return list(itertools.chain(filter(None, filling), wanted, filter(None, emptying)))
    finally:
        objects.clear()


def tree_of(root: Any) -> Iterator[tuple[str, Any]]:
    """Each module once, with its path, in the order of `named_modules`."""
    seen: set[int] = set()
    waiting = [("", root)]
    while waiting:
        path, module = waiting.pop()
        if id(module) in seen or not issubclass(type(module), Module):
            continue
        seen.add(id(module))
        yield path, module
        prefix = f"{path}." if path else ""
        waiting += [(prefix + name, child) for name, child in reversed(members(module, "_modules"))]


def _is_stateless(module: Any) -> bool:
    """Such as a function that is wrapped as a module. What it makes inside a model is better told as that model's."""
    return not members(module, "_modules") and not tensors_in(attributes_of(module))


def _label_of(root: Any) -> str:
    """A model goes by its own class, and not by that of a wrapper that PyTorch has put round it."""
    for _, module in tree_of(root):
        if type(module).__name__ not in _WRAPPERS:
            return type(module).__name__
    return type(root).__name__


@dataclass(slots=True)
class ParameterPlace:
    """Where a module has a parameter. A weak reference to the tensor itself would make `swap_tensors` refuse it."""

    module: "weakref.ref[Any]"
    key: str
    owner: Owner

    def parameter(self) -> Any:
        """Whatever is there now, or None."""
        module = self.module()
        if module is None:
            return None
        table = attributes_of(module).get("_parameters")
        return (table if type(table) is dict else dict(members(module, "_parameters"))).get(self.key)


@dataclass
class Model:
    """An outermost module."""

    root: "weakref.ref[Any]"
    label: str
    calls: int = 0
    first_address: int = 0
    has_parameters: bool = False
    parameter_places: list[ParameterPlace] = field(default_factory=list)
    has_had_prompt: bool = False  # an input of several tokens, in inference
    latest_cache: "weakref.ref[Any] | None" = None  # of keys and values


@dataclass
class _Named:
    module: "weakref.ref[Any]"
    model: Model
    path: str


class Models:
    def __init__(self, name_module: Callable[..., None], forget_module: Callable[..., None]) -> None:
        self._name_module = name_module
        self._forget_module = forget_module
        self._named: dict[int, _Named] = {}
        self._most_named = 1024
        self._started = time.monotonic()
        self._search_seconds = 0.0

    def _find(self, module: Any) -> _Named | None:
        named = self._named.get(id(module))
        return named if named and named.module() is module else None

    def model_of(self, module: Any) -> Model | None:
        named = self._find(module)
        return named.model if named and named.model.root() is not None else None

    def all(self) -> list[Model]:
        roots = [named for named in list(self._named.values()) if not named.path]
        return [named.model for named in roots if named.module() is not None]

    def walk(self, model: Model) -> Iterator[tuple[str, Any]]:
        """The model's tree as it is now. Modules that are new or have moved are named on the way."""
        root = model.root()
        if root is None:
            return
        for path, module in tree_of(root):
            named = self._find(module)
            if not named or named.model is not model or named.path != path:
                # The callback is a C function, since Python code could be picked up by torch.compile.
                reference = weakref.ref(module, functools.partial(self._forget_module, id(module)))
                self._named[id(module)] = _Named(reference, model, path)
                texts = [text.encode(errors="replace") for text in (path, type(module).__name__, model.label)]
                self._name_module(id(module), *texts)
            yield path, module

    def add(self, root: Any, labels: Counter[str] | None = None) -> Model:
        """Takes a module as the outermost of its tree. Models that are alike get a number, if `labels` counts them."""
        label = _label_of(root)
        if labels is not None:
            labels[label] += 1
            if labels[label] > 1:
                label += f" #{labels[label]}"
        model = Model(weakref.ref(root), label)
        for _ in self.walk(model):
            pass
        if len(self._named) > self._most_named:
            self._named = {key: named for key, named in list(self._named.items()) if named.module() is not None}
            self._most_named = max(self._most_named, 2 * len(self._named))
        return model

    def may_search(self) -> bool:
        return self._search_seconds < _FIRST_SEARCH_SECONDS + _SEARCH_SHARE * (time.monotonic() - self._started)

    def search(self) -> list[Model]:
        """Finds the models that are new, called or not, and gives them. A stateless one is added once it is called."""
        start = time.monotonic()
        modules = instances_of(Module)
        children = {id(child) for module in modules for _, child in members(module, "_modules")}
        labels = Counter(model.label.partition(" #")[0] for model in self.all() if id(model.root()) not in children)
        found = []
        for module in modules:
            named = self._find(module)
            if id(module) not in children and (not named or named.path) and not _is_stateless(module):
                found.append(self.add(module, labels))
        self._search_seconds += time.monotonic() - start
        return found

"""Puts into words the way from a variable to a tensor: `errors[3].__traceback__ -> risky: scratch`.

Only names from the job's code get into a path. A key that may be its data becomes `[...]`.
"""

import contextlib
import enum
from collections import deque
from collections.abc import Iterable
from types import (
    AsyncGeneratorType,
    CellType,
    CoroutineType,
    FrameType,
    FunctionType,
    GeneratorType,
    MemberDescriptorType,
    TracebackType,
)
from typing import Any, NamedTuple

from . import peek

HIDDEN = "[...]"
ANY_INDEX = "[*]"
_LONGEST_KEY = 30
_LONGEST_NAME = 64
_LONGEST_PATH = 200
# A dictionary with more keys than this is a table of data, even if its keys are words.
_MOST_NAMED_KEYS = 32
# Numbering more items than this would take too much of the walk's time.
_MOST_NUMBERED = 100_000

# The dictionaries in which a PyTorch module keeps what its author sees as plain attributes.
MODULE_MEMBERS = ("_parameters", "_buffers", "_modules")
_ERROR_FIELDS = ("args", "__traceback__", "__context__", "__cause__")
_FRAME_FIELDS = {GeneratorType: "gi_frame", CoroutineType: "cr_frame", AsyncGeneratorType: "ag_frame"}


class Entries(enum.Enum):
    """How the entries of a dictionary are written."""

    KEYS = enum.auto()
    ATTRIBUTES = enum.auto()
    MEMBERS = enum.auto()  # attributes that are a module's parameters, buffers or children


class Step(NamedTuple):
    """From an object to one that it refers to."""

    text: str = ""
    is_index: bool = False
    is_member: bool = False
    entries: Entries = Entries.KEYS  # of the object that it leads to


class Path(NamedTuple):
    text: str
    pattern: str  # the same with `[*]` for each index, so that it is equal for like tensors
    before: str = ""  # these two stand around both
    after: str = ""
    function: str = ""  # whose variable it starts from, if it is a local one
    model: str = ""  # the pattern of the outermost module, while the path has followed only members from there
    entries: Entries = Entries.KEYS
    is_final: bool = False  # all that lies beyond has this path too

    def exact(self) -> str:
        return self._spell(self.text)

    def holder(self) -> str:
        """What a person would name as keeping this tensor and its like: the list, or the whole model."""
        pattern = self.model or self.pattern
        while pattern.endswith(ANY_INDEX):
            pattern = pattern.removesuffix(ANY_INDEX)
        return self._spell(pattern)

    def _spell(self, text: str) -> str:
        start = f"{self.function}: " if self.function else ""
        return f"{self.before}{start}{text}{self.after}"

    def then(self, step: Step) -> "Path":
        if self.is_final:
            return self
        if len(self.text) > _LONGEST_PATH:
            return self._replace(text=f"{self.text} ...", pattern=f"{self.pattern} ...", is_final=True)
        stays_in_model = step.is_member or not step.text
        return self._replace(
            text=self.text + step.text,
            pattern=self.pattern + (ANY_INDEX if step.is_index else step.text),
            model=self.model if stays_in_model else "",
            entries=step.entries,
        )

    def at_module(self) -> "Path":
        return self if self.model or self.is_final else self._replace(model=self.pattern)

    def to_gradient(self) -> "Path":
        if self.is_final:
            return self
        gradient = self.then(Step(".grad"))
        if not self.model:
            return gradient
        return gradient._replace(
            text=gradient.exact(),
            pattern=self._quoted("the gradients of", self.model),
            before="",
            after="",
            function="",
        )

    def to_graph(self) -> "Path":
        if self.is_final:
            return self
        holder = self._replace(before="", after="", function="").holder()
        return Path(self._quoted("the graph of", self.text), self._quoted("the graph of", holder), is_final=True)

    def _quoted(self, what: str, text: str) -> str:
        if not text:
            return f"{what} a tensor that is {self.before}{self.after}"
        place = f" in `{self.function}`" if self.function else ""
        return f"{self.before}{what} `{text}`{place}{self.after}"


def _is_word(key: object, longest: int) -> bool:
    return type(key) is str and len(key) <= longest and key.isidentifier()


def variable(name: object, *, module: str = "", function: str = "") -> Path:
    text = f"{name}" if _is_word(name, _LONGEST_NAME) else HIDDEN
    if module:
        text = f"{module}.{text}"
    return Path(text, text, function=function)


def explained(path: Path, reason: str) -> Path:
    return path._replace(before=f"{reason} (", after=")")


def nameless(reason: str, thing: object | None) -> Path:
    """The start of a path that no variable leads to. With no `thing`, it is the tensor itself."""
    if thing is None:
        return Path("", "", before=reason)
    name = peek.class_name(thing if issubclass(type(thing), type) else type(thing))
    if not _is_word(name, _LONGEST_NAME):
        name = "object"
    return explained(Path(name, name), reason)


def _attribute_step(name: object, is_member: bool) -> Step:
    if is_member and type(name) is str and name.isdecimal() and len(name) <= 4:
        return Step(f"[{name}]", is_index=True, is_member=True)
    return Step(f".{name}" if _is_word(name, _LONGEST_NAME) else HIDDEN, is_member=is_member)


def _dictionary_steps(mapping: dict[Any, Any], entries: Entries) -> dict[int, Step]:
    steps: dict[int, Step] = {}
    if entries is Entries.KEYS and dict.__len__(mapping) > _MOST_NAMED_KEYS:
        return steps
    for key, value in list(dict.items(mapping)):
        if entries is not Entries.KEYS:
            steps.setdefault(id(value), _attribute_step(key, entries is Entries.MEMBERS))
        elif _is_word(key, _LONGEST_KEY):
            steps.setdefault(id(value), Step(f"['{key}']"))
    return steps


def _frame_steps(frame: FrameType | None) -> dict[int, Step]:
    if frame is None:
        return {}
    function = peek.function_name(frame)
    return {id(value): Step(f" -> {function}: {name}") for name, value in reversed(peek.locals_of(frame))}


def _closure_steps(function: FunctionType) -> dict[int, Step]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {id(cell): Step(f" -> {function.__code__.co_name}: {name}") for name, cell in cells}


def _field_steps(thing: object) -> dict[int, Step]:
    """Slots and attributes. Of the fields that C code works out, only those of errors are known to be harmless."""
    steps = {}
    for name, descriptor in peek.descriptors_of(type(thing)):
        if type(descriptor) is MemberDescriptorType or (
            descriptor.__objclass__ is BaseException and name in _ERROR_FIELDS
        ):
            with contextlib.suppress(AttributeError, TypeError):
                steps[id(descriptor.__get__(thing))] = _attribute_step(name, is_member=False)
    attributes = peek.attributes_of(thing)
    # Since Python 3.11 an object may refer to its attributes directly, or through its dictionary.
    steps.update(_dictionary_steps(attributes, Entries.ATTRIBUTES))
    steps[id(attributes)] = Step(entries=Entries.ATTRIBUTES)
    return steps


class Steps:
    """The steps from one object to all that it refers to."""

    def __init__(self, thing: Any, entries: Entries, is_module: bool) -> None:
        self._positions: dict[int, int] = {}
        self._named: dict[int, Step] = {}
        self._other = Step()
        cls = type(thing)
        if cls is FrameType:
            self._named = _frame_steps(thing)
        elif cls is GeneratorType or cls is CoroutineType or cls is AsyncGeneratorType:
            self._named = _frame_steps(getattr(thing, _FRAME_FIELDS[cls]))
        elif cls is not TracebackType and cls is not CellType:
            self._named = _field_steps(thing)
            self._add_items(thing, entries)
        if cls is FunctionType:
            self._named = _closure_steps(thing) | {id(thing.__defaults__): Step(".__defaults__")} | self._named
        if is_module:
            for name in MODULE_MEMBERS:
                self._named[id(dict.get(peek.attributes_of(thing), name))] = Step(entries=Entries.MEMBERS)

    def _add_items(self, thing: Any, entries: Entries) -> None:
        cls = type(thing)
        if issubclass(cls, dict):
            self._other = Step(HIDDEN, is_member=entries is Entries.MEMBERS)
            self._named = _dictionary_steps(thing, entries) | self._named
        elif issubclass(cls, set) or issubclass(cls, frozenset):
            self._other = Step(ANY_INDEX)
        sequences: Iterable[Any] = (list, tuple, deque)
        for sequence in sequences:
            if issubclass(cls, sequence):
                self._other = Step(ANY_INDEX)
                if sequence.__len__(thing) <= _MOST_NUMBERED:
                    self._positions = {id(item): index for index, item in enumerate(sequence.__iter__(thing))}

    def to(self, thing: object) -> Step:
        if id(thing) in self._named:
            return self._named[id(thing)]
        if id(thing) in self._positions:
            return Step(f"[{self._positions[id(thing)]}]", is_index=True)
        return self._other

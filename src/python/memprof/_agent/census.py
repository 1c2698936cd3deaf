"""Tells the recorder what the job's tensors are for, from the objects that own them.

The library calls the functions at the end of this file: as an outermost module is called, after each backward pass and
after each step of an optimizer.
"""

import ctypes
import enum
import re
import sys
import weakref
from typing import Any

from .blocks import Blocks
from .models import Model, Models, attributes_of, instances_of, members
from .tensors import (
    address_of,
    gradient_of,
    is_leaf,
    is_nested,
    is_tensor,
    parts_of,
    shape_of,
    tensors_in,
    torch,
    type_of,
    undisturbed,
)


class Use(enum.IntEnum):
    """As `enum tensor_use` in the library."""

    PARAMETER = 2
    BUFFER = 3
    GRADIENT = 4
    OPTIMIZER_STATE = 5
    INPUT = 6
    KV_CACHE = 7


class Called(enum.IntEnum):
    """As `enum called_module` in the library."""

    HELPER = 0
    MODEL = 1
    MODEL_IN_TRAINING = 2
    MODEL_THAT_DECODES = 3


_KV_CACHE_NAME = re.compile(r"(^|[._])((kv?|v|key|value)_?caches?|cache_[kv]|past_key(_values?)?)($|[._])")

_TOKEN_KEYWORDS = ("decoder_input_ids", "input_ids", "inputs_embeds")

_MOST_CALLED_MODELS = 1024

_Address = ctypes.c_uint64
_Text = ctypes.c_char_p
_SetUse = ctypes.PYFUNCTYPE(ctypes.c_bool, _Address, ctypes.c_int, _Text, _Address)
_SetForm = ctypes.PYFUNCTYPE(None, _Address, ctypes.c_void_p, ctypes.c_size_t, _Text)
_NameModule = ctypes.PYFUNCTYPE(None, _Address, _Text, _Text, _Text)
_ForgetModule = ctypes.PYFUNCTYPE(None, _Address, ctypes.py_object)


def _is_power_of_two(number: int) -> bool:
    return number & (number - 1) == 0


def _first_address(module: Any) -> int:
    """Of one of its parameters. It changes when the model is moved or cast."""
    while module is not None:
        parameters = members(module, "_parameters")
        if parameters:
            return address_of(parameters[0][1]) if is_tensor(parameters[0][1]) else 0
        children = members(module, "_modules")
        module = children[0][1] if children else None
    return 0


def _sequence_length(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> int:
    """The second size of a call's main input, which a language model has its tokens along. 0 if it has none."""
    for value in (*arguments[:1], *map(keywords.get, _TOKEN_KEYWORDS)):
        if is_tensor(value) and not is_nested(value):
            sizes = shape_of(value)
            return sizes[1] if len(sizes) > 1 and type(sizes[1]) is int else 0
    return 0


class Census:
    def __init__(self, set_use: int, set_form: int, name_module: int, forget_module: int, *block_lookups: int) -> None:
        self._block_lookups = block_lookups
        self._set_use = _SetUse(set_use)
        self._set_form = _SetForm(set_form)
        self._models = Models(_NameModule(name_module), _ForgetModule(forget_module))
        self._called: dict[int, Model] = {}  # since the latest backward pass
        self._backward_passes = 0
        # A parameter's id -> its module, its name in that, and its whole name.
        self._owners: dict[int, tuple[weakref.ref[Any], str, bytes]] = {}

    def _tell(self, tensor: Any, use: Use, name: bytes | None = None, module_id: int = 0) -> None:
        for part in parts_of(tensor):
            address = address_of(part)
            lacks_shape = address and self._set_use(address, use, name, module_id)
            # As when it was read from a file.
            if lacks_shape and not is_nested(part):
                sizes = tuple(shape_of(part))
                element_type = str(type_of(part)).removeprefix("torch.").encode()
                self._set_form(address, (ctypes.c_int64 * len(sizes))(*sizes), len(sizes), element_type)

    def _tell_parameter(self, parameter: Any, name: bytes | None, module_id: int) -> None:
        self._tell(parameter, Use.PARAMETER, name, module_id)
        gradient = gradient_of(parameter) if is_leaf(parameter) else None
        if gradient is not None:
            self._tell(gradient, Use.GRADIENT, name, module_id)

    def _count_parameters(self, model: Model) -> None:
        # Backwards, so that a tensor that is shared ends with the first of its names.
        for path, module in reversed(list(self._models.walk(model))):
            for key, parameter in reversed(members(module, "_parameters")):
                if is_tensor(parameter):
                    name = (f"{path}.{key}" if path else key).encode(errors="replace")
                    model.has_parameters = True
                    self._owners[id(parameter)] = (weakref.ref(module), key, name)
                    self._tell_parameter(parameter, name, id(module))

    def _count_buffers(self, model: Model) -> None:
        for path, module in reversed(list(self._models.walk(model))):
            buffers = dict(members(module, "_buffers"))
            for key, value in [*buffers.items(), *list(attributes_of(module).items())]:
                name = f"{path}.{key}" if path else str(key)
                is_cache = _KV_CACHE_NAME.search(name) and key not in ("_parameters", "_buffers", "_modules")
                if is_cache or key in buffers:
                    for tensor in tensors_in(value):
                        use = Use.KV_CACHE if is_cache else Use.BUFFER
                        self._tell(tensor, use, name.encode(errors="replace"), id(module))

    def _count_mapped_weights(self, model: Model) -> None:
        """A file's block has many parameters in it, so it goes to the model as a whole."""
        blocks = Blocks(*self._block_lookups)
        for _, module in self._models.walk(model):
            for _, parameter in members(module, "_parameters"):
                address = address_of(parameter) if is_tensor(parameter) else 0
                start = blocks.at(address)[0] if address else 0
                if start not in (0, address):
                    self._set_use(start, Use.PARAMETER, None, id(model.root()))

    def _count_model(self, model: Model) -> None:
        self._count_buffers(model)
        self._count_parameters(model)
        self._count_mapped_weights(model)
        model.first_address = _first_address(model.root())

    def _name_of(self, parameter: Any) -> tuple[bytes | None, int]:
        """A parameter's name, and the id of its module."""
        owner = self._owners.get(id(parameter))
        module = owner[0]() if owner else None
        if owner and module is not None and dict(members(module, "_parameters")).get(owner[1]) is parameter:
            return owner[2], id(module)
        return None, 0

    def count_optimizer(self, optimizer: Any) -> None:
        attributes = object.__getattribute__(optimizer, "__dict__")
        state = attributes.get("state")
        states = {id(key): value for key, value in list(dict.items(state))} if issubclass(type(state), dict) else {}
        for group in list(attributes.get("param_groups") or ()):
            for parameter in tensors_in(dict.get(group, "params"), most_members=sys.maxsize):
                name, module_id = self._name_of(parameter)
                if not name:
                    self._tell_parameter(parameter, None, 0)
                for tensor in tensors_in(states.get(id(parameter))):
                    self._tell(tensor, Use.OPTIMIZER_STATE, name, module_id)

    def count_everything(self) -> None:
        self._models.search()
        self._owners.clear()
        for model in self._models.all():
            self._count_model(model)
        for optimizer in instances_of(torch.optim.Optimizer):
            self.count_optimizer(optimizer)

    def count_if_affordable(self) -> None:
        if self._models.may_search():
            self.count_everything()

    def _meet(self, module: Any) -> Model:
        """A module that has not been seen before may be a part of a model that is never called as a whole."""
        has_parts = members(module, "_modules") or members(module, "_parameters")
        if (has_parts or not self._models.all()) and self._models.may_search():
            for model in self._models.search():
                self._count_model(model)
        return self._models.model_of(module) or self._models.add(module)

    def count_call(self, module: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Model:
        model = self._models.model_of(module) or self._meet(module)
        model.calls += 1
        if _is_power_of_two(model.calls) or model.first_address != _first_address(model.root()):
            self._count_model(model)
        if not model.has_parameters:
            return model
        if len(self._called) < _MOST_CALLED_MODELS:
            self._called[id(model)] = model
        for key, value in [("", arguments), *keywords.items()]:
            is_cache = key and _KV_CACHE_NAME.search(key)
            for tensor in tensors_in(value):
                if is_cache:
                    self._tell(tensor, Use.KV_CACHE)
                elif is_leaf(tensor):
                    self._tell(tensor, Use.INPUT)
        return model

    def count_gradients(self) -> None:
        called, self._called = self._called, {}
        self._backward_passes += 1
        # This finds the models and optimizers that no hook sees, such as an average of the weights.
        if self._backward_passes in (1, 2) or (_is_power_of_two(self._backward_passes) and self._models.may_search()):
            self.count_everything()
            return
        for model in called.values():
            self._count_parameters(model)


_census: Census


def start(*library_functions: int) -> None:
    global _census
    _census = Census(*library_functions)


def module_called(module: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Called:
    with undisturbed():
        model = _census.count_call(module, arguments, keywords)
        length = _sequence_length(arguments, keywords)
    if not model.has_parameters:
        return Called.HELPER
    is_training = attributes_of(module).get("training") is True and torch.is_grad_enabled()
    if is_training:
        return Called.MODEL_IN_TRAINING
    model.has_had_prompt |= length > 1
    return Called.MODEL_THAT_DECODES if length == 1 and model.has_had_prompt else Called.MODEL


def backward_ended() -> None:
    with undisturbed():
        _census.count_gradients()


def optimizer_stepped() -> None:
    """The step's own wrapper is still on the stack, and has the optimizer as its first argument."""
    frame = sys._getframe().f_back
    while frame and not (frame.f_code.co_name == "wrapper" and frame.f_code.co_filename.endswith("optimizer.py")):
        frame = frame.f_back
    arguments = frame.f_locals.get("args") if frame else None
    if arguments and issubclass(type(arguments[0]), torch.optim.Optimizer):
        with undisturbed():
            _census.count_optimizer(arguments[0])


def count_if_affordable() -> None:
    with undisturbed():
        _census.count_if_affordable()

"""Tells the recorder what the job's tensors are for, from the objects that own them.

The library calls the functions at the end of this file: as an outermost module is called, after each backward pass and
after each step of an optimizer.
"""

import contextlib
import ctypes
import enum
import itertools
import operator
import re
import sys
import weakref
from typing import Any

from .blocks import Blocks
from .models import Model, Models, ParameterPlace, attributes_of, instances_of, members
from .tensors import (
    address_of,
    gradients_of,
    is_leaf,
    is_nested,
    is_tensor,
    shape_of,
    tensors_in,
    torch,
    undisturbed,
)
from .uses import NO_OWNER, Owner, Use, Uses, owner


class Called(enum.IntEnum):
    """As `enum called_module` in the library."""

    HELPER = 0
    MODEL = 1
    MODEL_IN_TRAINING = 2
    MODEL_THAT_DECODES = 3


_KV_CACHE_NAME = re.compile(r"(^|[._])((kv?|v|key|value)_?caches?|cache_[kv]|past_key(_values?)?)($|[._])")

_TOKEN_KEYWORDS = ("decoder_input_ids", "input_ids", "inputs_embeds")

_MOST_CALLED_MODELS = 1024
# Between searches of a model's tree, its parameters are looked up where they last were.
_PASSES_BETWEEN_SEARCHES = 16

_Address = ctypes.c_uint64
_Text = ctypes.c_char_p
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


def _names_cache(keyword: str) -> bool:
    """An attribute called `cache` may be anything, but Transformers hands a model its keys and values by that name."""
    return keyword == "cache" or bool(_KV_CACHE_NAME.search(keyword))


def _goes_on_with_cache(model: Model, keywords: dict[str, Any]) -> bool:
    """Whether the call is handed the cache that the one before it was. That shows decoding after a one-token prompt."""
    earlier = model.latest_cache() if model.latest_cache else None
    model.latest_cache = None
    for key, value in keywords.items():
        if _names_cache(key) and value is not None and not is_tensor(value):
            with contextlib.suppress(TypeError):
                model.latest_cache = weakref.ref(value)
            return value is earlier
    return False


class Census:
    def __init__(self, set_uses: int, set_form: int, name_module: int, forget_module: int, *block_lookups: int) -> None:
        self._block_lookups = block_lookups
        self._uses = Uses(set_uses, set_form)
        self._models = Models(_NameModule(name_module), _ForgetModule(forget_module))
        self._called: dict[int, Model] = {}  # since the latest backward pass
        self._backward_passes = 0
        self._places: dict[int, ParameterPlace] = {}  # by the id of the parameter that was there
        self._steps_to_skip: dict[int, int] = {}  # by the id of an optimizer

    def _tell_gradients(self, parameters: list[Any], owners: list[Owner]) -> None:
        gradients = gradients_of(parameters)
        is_there = list(map(operator.is_not, gradients, itertools.repeat(None)))
        self._uses.tell(
            Use.GRADIENT, list(itertools.compress(gradients, is_there)), list(itertools.compress(owners, is_there))
        )

    def _tell_parameters(self, parameters: list[Any], owners: list[Owner]) -> None:
        self._uses.tell(Use.PARAMETER, parameters, owners)
        self._tell_gradients(parameters, owners)

    def _find_parameters(self, model: Model) -> None:
        # Backwards, so that a tensor that is shared ends with the first of its names.
        model.parameter_places = [
            ParameterPlace(weakref.ref(module), key, owner(f"{path}.{key}" if path else key, module))
            for path, module in reversed(list(self._models.walk(model)))
            for key, parameter in reversed(members(module, "_parameters"))
            if is_tensor(parameter)
        ]
        model.has_parameters |= bool(model.parameter_places)
        self._places.update((id(place.parameter()), place) for place in model.parameter_places)

    def _count_parameters(self, model: Model) -> None:
        parameters, owners = [], []
        for place in model.parameter_places:
            parameter = place.parameter()
            if is_tensor(parameter):
                parameters.append(parameter)
                owners.append(place.owner)
        self._tell_parameters(parameters, owners)

    def _count_buffers(self, model: Model) -> None:
        for path, module in reversed(list(self._models.walk(model))):
            buffers = dict(members(module, "_buffers"))
            for key, value in [*buffers.items(), *list(attributes_of(module).items())]:
                name = f"{path}.{key}" if path else str(key)
                is_cache = _KV_CACHE_NAME.search(name) and key not in ("_parameters", "_buffers", "_modules")
                if is_cache or key in buffers:
                    tensors = tensors_in(value)
                    use = Use.KV_CACHE if is_cache else Use.BUFFER
                    self._uses.tell(use, tensors, [owner(name, module)] * len(tensors))

    def _count_mapped_weights(self, model: Model) -> None:
        """A file's block has many parameters in it, so it goes to the model as a whole."""
        blocks = Blocks(*self._block_lookups)
        for place in model.parameter_places:
            parameter = place.parameter()
            address = address_of(parameter) if is_tensor(parameter) else 0
            start = blocks.at(address)[0] if address else 0
            if start not in (0, address):
                self._uses.tell_blocks(Use.PARAMETER, [start], [owner("", model.root())])

    def _count_model(self, model: Model) -> None:
        self._count_buffers(model)
        self._find_parameters(model)
        self._count_parameters(model)
        self._count_mapped_weights(model)
        model.first_address = _first_address(model.root())

    def _owner_of(self, parameter: Any) -> Owner:
        place = self._places.get(id(parameter))
        return place.owner if place and place.parameter() is parameter else NO_OWNER

    def count_optimizer(self, optimizer: Any) -> None:
        attributes = object.__getattribute__(optimizer, "__dict__")
        state = attributes.get("state")
        states = {id(key): value for key, value in list(dict.items(state))} if issubclass(type(state), dict) else {}
        loose_parameters, tensors, owners = [], [], []
        for group in list(attributes.get("param_groups") or ()):
            for parameter in tensors_in(dict.get(group, "params"), most_members=sys.maxsize):
                each = self._owner_of(parameter)
                if each is NO_OWNER:
                    loose_parameters.append(parameter)
                found = tensors_in(states.get(id(parameter)))
                tensors += found
                owners += [each] * len(found)
        self._tell_parameters(loose_parameters, [NO_OWNER] * len(loose_parameters))
        self._uses.tell(Use.OPTIMIZER_STATE, tensors, owners)
        # Nothing else finds the gradients of parameters that are in no model.
        if loose_parameters or len(self._steps_to_skip) >= _MOST_CALLED_MODELS:
            self._steps_to_skip.pop(id(optimizer), None)
        else:
            self._steps_to_skip[id(optimizer)] = _PASSES_BETWEEN_SEARCHES

    def count_step(self, optimizer: Any, has_new_tensors: bool) -> None:
        """Most steps change their state in place. It is still read now and then, in case the job loads another."""
        if has_new_tensors or not self._steps_to_skip.get(id(optimizer)):
            self.count_optimizer(optimizer)
        else:
            self._steps_to_skip[id(optimizer)] -= 1

    def count_everything(self) -> None:
        self._models.search()
        self._places.clear()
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
            tensors = tensors_in(value)
            if not tensors:
                continue
            is_cache = _names_cache(key)
            if not is_cache:
                tensors = [tensor for tensor in tensors if is_leaf(tensor)]
            self._uses.tell(Use.KV_CACHE if is_cache else Use.INPUT, tensors, [NO_OWNER] * len(tensors))
        return model

    def count_gradients(self) -> None:
        called, self._called = self._called, {}
        self._backward_passes += 1
        # This finds the models and optimizers that no hook sees, such as an average of the weights.
        if self._backward_passes in (1, 2) or (_is_power_of_two(self._backward_passes) and self._models.may_search()):
            self.count_everything()
            return
        for model in called.values():
            if self._backward_passes % _PASSES_BETWEEN_SEARCHES == 0:
                self._find_parameters(model)
                self._count_parameters(model)
            else:
                places = model.parameter_places
                self._tell_gradients([place.parameter() for place in places], [place.owner for place in places])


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
    decodes = length == 1 and (model.has_had_prompt or _goes_on_with_cache(model, keywords))
    return Called.MODEL_THAT_DECODES if decodes else Called.MODEL


def backward_ended() -> None:
    with undisturbed():
        _census.count_gradients()


def optimizer_stepped(has_new_tensors: int) -> None:
    """The step's own wrapper is still on the stack, and has the optimizer as its first argument."""
    frame = sys._getframe().f_back
    while frame and not (frame.f_code.co_name == "wrapper" and frame.f_code.co_filename.endswith("optimizer.py")):
        frame = frame.f_back
    arguments = frame.f_locals.get("args") if frame else None
    if arguments and issubclass(type(arguments[0]), torch.optim.Optimizer):
        with undisturbed():
            _census.count_step(arguments[0], bool(has_new_tensors))


def count_everything() -> None:
    with undisturbed():
        _census.count_everything()


def count_if_affordable() -> None:
    with undisturbed():
        _census.count_if_affordable()

"""PyTorch's operators as spans, with their input shapes, FLOP estimates and modules.

The library also carries this file, and runs it in programs that never import the package. So it imports nothing of the
package's, and nothing of PyTorch's until it is used.
"""

import contextlib
import ctypes
import enum
import json
import sys
import threading
import time
import warnings
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any

# Written by `make generate` from the C headers. Do not edit.
AddOperator = ctypes.PYFUNCTYPE(None, ctypes.c_char_p, ctypes.c_uint64, ctypes.c_uint64, ctypes.c_void_p)


class Switch(enum.IntFlag):
    MEMORY = 1
    STACKS = 2
    OPERATORS = 4
    SHAPES = 8
    FLOPS = 16
    MODULES = 32
    STEPS = 64
    ACTIVITY = 128
    PICKLE = 256


# End of what is generated.

# PyTorch is in a state that a change of modes would upset while one of these is on the stack.
_DELICATE_FUNCTIONS = ("_find_and_load", "__torch_dispatch__", "_engine_run_backward")
_DELICATE_PATHS = ("/torch/_dynamo/", "/torch/_functorch/", "/torch/optim/", "/_python_dispatch.")


def _is_compiling() -> bool:
    return bool(sys.modules["torch"].compiler.is_compiling())


class ModuleNames:
    """Follows which module each thread is in, and names it by its path from the outermost."""

    def __init__(self) -> None:
        from torch.nn.modules import module

        # An id can be used again, so a path counts only while its module is alive.
        self._alive: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._paths: dict[int, str] = {}
        self._thread = threading.local()
        warnings.filterwarnings("ignore", "Using `torch.compile.* when there are global hooks")
        self._hooks = [
            module.register_module_forward_pre_hook(self._enter),
            module.register_module_forward_hook(self._leave, always_call=True),
        ]

    def _open_modules(self) -> list[int]:
        """The ids of the modules that this thread is in, outermost first."""
        stack: list[int] = self._thread.__dict__.setdefault("stack", [])
        return stack

    def _name_tree(self, root: Any) -> None:
        is_known = id(root) in self._alive
        prefix = self._paths[id(root)] if is_known else type(root).__name__
        for path, module in root.named_modules(prefix=prefix):
            self._alive[id(module)] = module
            self._paths[id(module)] = path

    def _enter(self, module: Any, _inputs: object) -> None:
        if _is_compiling():
            return
        stack = self._open_modules()
        if not stack or id(module) not in self._alive:
            self._name_tree(module)
        stack.append(id(module))

    def _leave(self, module: Any, _inputs: object, _output: object) -> None:
        if _is_compiling():
            return
        stack = self._open_modules()
        if stack and stack[-1] == id(module):
            stack.pop()

    def innermost(self) -> str | None:
        stack = self._open_modules()
        return self._paths[stack[-1]] if stack else None

    def close(self) -> None:
        for hook in self._hooks:
            hook.remove()


def _dims(value: Any) -> list[Any]:
    tensor = sys.modules["torch"].Tensor
    if isinstance(value, (list, tuple)):
        return [_dims(each) for each in value if isinstance(each, tensor)]
    return [int(size) for size in value.shape] if isinstance(value, tensor) else []


def _as_c_texts(metadata: dict[str, object]) -> "ctypes.Array[ctypes.c_char_p]":
    """Keys and values in turn, and then NULL. A key whose value is None is left out."""
    texts = []
    for key, value in metadata.items():
        if value is not None:
            texts += [key.encode(), str(value).encode(errors="replace")]
    return (ctypes.c_char_p * (len(texts) + 1))(*texts, None)


class Tracer:
    """Reports the operators of this thread, and of the backward passes that it starts, until it is closed."""

    def __init__(self, switches: Switch, add_operator: Callable[..., None]) -> None:
        from torch.utils._python_dispatch import TorchDispatchMode
        from torch.utils.flop_counter import FlopCounterMode

        self.switches, self._add_operator = switches, add_operator
        self._formulas = FlopCounterMode(display=False).flop_registry
        self._modules = ModuleNames() if Switch.MODULES in switches else None
        run = self._run

        class Mode(TorchDispatchMode):  # type: ignore[no-untyped-call]
            supports_higher_order_operators = True

            @classmethod
            def ignore_compile_internals(cls) -> bool:
                return True

            def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
                return run(operator, args, kwargs or {})

        self.mode: Any = Mode()  # type: ignore[no-untyped-call]
        self.mode.__enter__()  # type: ignore[no-untyped-call]

    def _flops(self, operator: Any, name: str, args: Any, kwargs: Any, result: Any) -> int | None:
        # Under inference_mode these arrive whole, and PyTorch has formulas only for their parts.
        if name in ("aten::linear", "aten::matmul"):
            return int(2 * result.numel() * args[0].shape[-1])
        formula = self._formulas.get(operator.overloadpacket)
        return int(formula(*args, **kwargs, out_val=result)) if formula else None

    def _describe(self, operator: Any, name: str, args: Any, kwargs: Any, result: Any) -> dict[str, object]:
        found: dict[str, object] = {"Module Hierarchy": self._modules.innermost() if self._modules else None}
        # Nested tensors have no plain shape, and some formulas refuse some inputs.
        if Switch.SHAPES in self.switches:
            with contextlib.suppress(Exception):
                found["Input Dims"] = json.dumps([_dims(each) for each in args])
                found["Input type"] = json.dumps(
                    [str(getattr(each, "dtype", "")).removeprefix("torch.") for each in args]
                )
        if Switch.FLOPS in self.switches:
            with contextlib.suppress(Exception):
                found["flops"] = self._flops(operator, name, args, kwargs, result)
        return found

    def _run(self, operator: Any, args: Any, kwargs: Any) -> Any:
        start_ns = time.monotonic_ns()
        result = operator(*args, **kwargs)
        end_ns = time.monotonic_ns()
        name = operator.name().partition(".")[0]
        metadata = _as_c_texts(self._describe(operator, name, args, kwargs, result))
        self._add_operator(name.encode(), start_ns, end_ns, metadata)
        return result

    def close(self) -> None:
        self.mode.__exit__(None, None, None)
        if self._modules:
            self._modules.close()


class Agent:
    """Turns tracing on and off as the recorder's windows open and close."""

    def __init__(self, add_operator: int, on_step: int) -> None:
        self._add_operator = AddOperator(add_operator)
        self._on_step = ctypes.PYFUNCTYPE(ctypes.c_uint)(on_step)
        self._tracer: Tracer | None = None
        self._counts_steps = False

    def _after_step(self, *_: object) -> None:
        if not _is_compiling():
            switches = Switch(self._on_step())
            if threading.current_thread() is threading.main_thread():
                self.apply(switches)

    def apply(self, switches: Switch) -> bool:
        from torch.optim.optimizer import register_optimizer_step_post_hook
        from torch.utils._python_dispatch import _get_current_dispatch_mode

        if Switch.STEPS in switches and not self._counts_steps:
            register_optimizer_step_post_hook(self._after_step)
            self._counts_steps = True
        switches &= ~Switch.STEPS
        present_switches = self._tracer.switches if self._tracer else Switch(0)
        if switches == present_switches:
            return True
        # Modes are a stack, and ours must not come between the start and the end of one of the program's.
        our_mode = self._tracer.mode if self._tracer else None
        if _get_current_dispatch_mode() is not our_mode:
            return False
        if self._tracer:
            self._tracer.close()
            self._tracer = None
        if switches:
            self._tracer = Tracer(switches, self._add_operator)
        return True


def _is_delicate(frame: FrameType | None) -> bool:
    """Whether the interrupted code is importing, going through hooks, or has put PyTorch's modes aside."""
    while frame:
        code = frame.f_code
        if code.co_name in _DELICATE_FUNCTIONS or any(part in code.co_filename for part in _DELICATE_PATHS):
            return True
        frame = frame.f_back
    return False


_agent: Agent | None = None


def follow(switches: int, add_operator: int, on_step: int) -> bool:
    """What the library calls, between any two instructions of the main thread. False means: ask again later."""
    global _agent
    if "torch" not in sys.modules or _is_delicate(sys._getframe().f_back):
        return False
    try:
        _agent = _agent or Agent(add_operator, on_step)
        return _agent.apply(Switch(switches))
    except Exception as error:
        print(f"memprof: PyTorch's operators and steps are not traced: {error!r}", file=sys.stderr)
        return True

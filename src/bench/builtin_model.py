"""Times one of the models that torchao's microbenchmark files name.

`memprof bench` leaves this file beside its results and runs it, with the recorder loaded, for each benchmark that has
no command of its own. It also runs by itself, or under `memprof record`: see --help.
"""

import argparse
import contextlib
import ctypes
import gc
import importlib
import importlib.util
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# src/bench/model.h has the same number.
LEFT_OUT_STATUS = 77
# A shape that was chosen for a GPU could keep a CPU busy for hours, and fill the machine's memory.
MOST_FLOPS_IN_PLACE_OF_GPU = 2e11
MOST_ELEMENTS_IN_PLACE_OF_GPU = 5e8
MOST_SECONDS_IN_PLACE_OF_GPU = 3
ACTIVATIONS = {
    "relu": "ReLU",
    "sigmoid": "Sigmoid",
    "leakyrelu": "LeakyReLU",
    "relu6": "ReLU6",
    "gelu": "GELU",
    "silu": "SiLU",
    "hardswish": "Hardswish",
}
# These three are those of torchao's transformer block.
HEADS, TOKENS, WIDENING = 8, 16, 4


class LeftOutError(Exception):
    """The benchmark is sound, but cannot be run here."""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "m", "k", "n", "warmup", "repeats":
        parser.add_argument(name, type=int)
    parser.add_argument("--model", default="linear", help="linear, ln_linear_ACTIVATION or transformer_block")
    parser.add_argument("--dtype", default="torch.bfloat16")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--compile", help="a mode of torch.compile")
    parser.add_argument("--recipe", help="a quantization recipe of torchao's, such as int8wo")
    parser.add_argument("--range", default="benchmark", help="the name of the range around each timed run")
    parser.add_argument("--note", type=Path, help="a file for one line on how the run went")
    return parser.parse_args()


def leave_note(options: argparse.Namespace, text: str) -> None:
    if options.note:
        options.note.write_text(text, encoding="utf-8", errors="replace")
    else:
        print(text, file=sys.stderr)


def first_line(error: Exception) -> str:
    lines = str(error).strip().splitlines()
    return lines[0] if lines else type(error).__name__


# ---- Models ----


def transformer_block(width: int) -> Any:
    import torch

    class Block(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.attention_norm = torch.nn.RMSNorm(width, eps=1e-5)
            self.to_heads = torch.nn.Linear(width, 3 * width, bias=False)
            self.from_heads = torch.nn.Linear(width, width, bias=False)
            self.feed_forward = torch.nn.Sequential(
                torch.nn.RMSNorm(width, eps=1e-5),
                torch.nn.Linear(width, WIDENING * width, bias=False),
                torch.nn.GELU(),
                torch.nn.Linear(WIDENING * width, width, bias=False),
            )

        def attend(self, tokens: Any) -> Any:
            """In plain products, as torchao times it, and not in one fused kernel."""
            heads = self.to_heads(tokens).unflatten(-1, (3, HEADS, -1))
            queries, keys, values = heads.permute(2, 0, 3, 1, 4)
            scores = queries @ keys.mT * (width // HEADS) ** -0.5
            mixed = scores.softmax(-1) @ values
            return self.from_heads(mixed.transpose(1, 2).flatten(2))

        def forward(self, tokens: Any) -> Any:
            tokens = tokens + self.attend(self.attention_norm(tokens))
            return tokens + self.feed_forward(tokens)

    if width % HEADS:
        raise ValueError(f"a transformer_block has {HEADS} heads, so k must be a multiple of that")
    return Block()


def build_model(kind: str, m: int, k: int, n: int) -> tuple[Any, tuple[int, ...]]:
    """The model, and the shape of its input."""
    from torch import nn

    if kind == "linear":
        return nn.Sequential(nn.Linear(k, n, bias=False)), (m, k)
    if kind == "transformer_block":
        return transformer_block(k), (m, TOKENS, k)
    activation = ACTIVATIONS.get(kind.removeprefix("ln_linear").lstrip("_").lower() or "relu")
    if not kind.startswith("ln_linear") or not activation:
        raise ValueError(
            f"model_type must be linear, transformer_block, or ln_linear_ and one of {', '.join(ACTIVATIONS)}; "
            f"not `{kind}`"
        )
    layers = nn.LayerNorm(k, elementwise_affine=False), nn.Linear(k, n, bias=False), getattr(nn, activation)()
    return nn.Sequential(*layers), (m, k)


def linear_layers(model: Any) -> list[Any]:
    import torch

    return [layer for layer in model.modules() if isinstance(layer, torch.nn.Linear)]


def fill_weights(model: Any, device: Any, dtype: Any) -> None:
    """Gives a model that was built with no memory its weights, with no copy in another type or on another device."""
    model.to(dtype).to_empty(device=device).eval()
    for layer in model.modules():
        if hasattr(layer, "reset_parameters"):
            layer.reset_parameters()


# ---- Settings ----


def choose_dtype(name: str) -> Any:
    import torch

    dtype = getattr(torch, name.removeprefix("torch."), None)
    if not isinstance(dtype, torch.dtype) or not dtype.is_floating_point:
        raise ValueError(f"high_precision_dtype must be a type such as torch.bfloat16, not `{name}`")
    return dtype


def choose_device(options: argparse.Namespace, model: Any, input_shape: tuple[int, ...]) -> Any:
    """As in torchao, the CPU stands in for a device that is not there."""
    import torch

    device = torch.device(options.device)
    runtime = getattr(torch, device.type, None)
    if runtime and runtime.is_available():
        return device
    rows = torch.Size(input_shape[:-1]).numel()
    layers = linear_layers(model)
    weights = sum(layer.weight.numel() for layer in layers)
    activations = rows * max(layer.in_features + layer.out_features for layer in layers)
    if 2 * rows * weights > MOST_FLOPS_IN_PLACE_OF_GPU or weights + activations > MOST_ELEMENTS_IN_PLACE_OF_GPU:
        raise LeftOutError(f"PyTorch has no {device.type}, and the shape is large for a CPU; `device: cpu` runs it")
    return torch.device("cpu")


def recipe_config(quantization: Any, recipe: str) -> Any:
    """`quantization` is torchao's module of that name. A recipe is a name and its settings, joined by dashes."""
    import torch

    name, *settings = recipe.split("-")
    if name == "int8wo" and not settings:
        return quantization.Int8WeightOnlyConfig()
    if name == "int8dq" and not settings:
        return quantization.Int8DynamicActivationInt8WeightConfig()
    if name == "int8dq_prefill_wo_decode" and not settings:
        return quantization.Int8DynamicActivationInt8WeightConfig(weight_only_decode=True)
    if name == "float8wo" and not settings:
        return quantization.Float8WeightOnlyConfig()
    if name == "float8dq" and settings in ([], ["tensor"], ["row"]):
        granularity = quantization.PerRow() if settings == ["row"] else quantization.PerTensor()
        return quantization.Float8DynamicActivationFloat8WeightConfig(granularity=granularity)
    if name == "int4wo" and len(settings) == 1:
        return quantization.Int4WeightOnlyConfig(group_size=int(settings[0]))
    if name == "int4wo" and settings[1:] == ["hqq"]:
        return quantization.Int4WeightOnlyConfig(
            group_size=int(settings[0]), int4_packing_format="tile_packed_to_4d", int4_choose_qparams_algorithm="hqq"
        )
    if name == "int8_dynamic_activation_intx_weight" and len(settings) == 3:
        bits, group_size = int(settings[0]), int(settings[1])
        is_symmetric = settings[2].lower() in ("", "0", "false")
        return quantization.Int8DynamicActivationIntxWeightConfig(
            weight_dtype=getattr(torch, f"int{bits}"),
            weight_granularity=quantization.PerGroup(group_size) if group_size else quantization.PerAxis(0),
            weight_mapping_type=quantization.MappingType["SYMMETRIC" if is_symmetric else "ASYMMETRIC"],
        )
    raise LeftOutError(f"memprof does not know the recipe {recipe}")


def quantize(model: Any, recipe: str) -> None:
    plain_weights = [layer.weight for layer in linear_layers(model)]
    try:
        quantization = importlib.import_module("torchao.quantization")
        quantization.quantize_(model, recipe_config(quantization, recipe))
    except LeftOutError:
        raise
    except Exception as error:
        raise LeftOutError(f"torchao cannot apply {recipe} here: {first_line(error)}") from error
    # torchao passes over a layer that does not suit the recipe, and the time would then be the baseline's.
    if all(layer.weight is plain for layer, plain in zip(linear_layers(model), plain_weights)):  # noqa: B905
        raise LeftOutError(f"torchao does not apply {recipe} to layers of this shape")


# ---- Timing ----

_process = ctypes.CDLL(None)
_is_recorded = hasattr(_process, "memprof_range_push")


@contextlib.contextmanager
def named_range(name: str) -> Iterator[None]:
    if _is_recorded:
        _process.memprof_range_push(name.encode(errors="replace"))
    yield
    if _is_recorded:
        _process.memprof_range_pop()


def run_model(options: argparse.Namespace, model: Any, inputs: Any) -> None:
    import torch

    runtime = getattr(torch, inputs.device.type)
    wanted_type = torch.device(options.device).type
    stands_in = inputs.device.type != wanted_type

    def run_in_ranges(name: str, count: int) -> int:
        """Gives how many runs there were."""
        deadline = time.monotonic() + MOST_SECONDS_IN_PLACE_OF_GPU
        for done in range(1, count + 1):
            with named_range(name):
                model(inputs)
                runtime.synchronize()
            if stands_in and time.monotonic() > deadline:
                return done
        return count

    # Compiling happens in the first run, which therefore is never one of the timed ones.
    run_in_ranges("warm-up", max(options.warmup, 1 if options.compile else 0))
    # What quantizing and tuning took is no part of the model's peak.
    gc.collect()
    runtime.synchronize()
    if _is_recorded:
        _process.memprof_reset_peak()
    runs = run_in_ranges(options.range, options.repeats)
    if stands_in:
        fewer = f"; {runs} of {options.repeats} runs" if runs < options.repeats else ""
        leave_note(options, f"on the CPU, since PyTorch has no {wanted_type}{fewer}")


def benchmark(options: argparse.Namespace) -> None:
    # This comes first, since importing PyTorch takes seconds.
    if options.recipe and not importlib.util.find_spec("torchao"):
        raise LeftOutError(f"the recipe {options.recipe} needs torchao, which {sys.executable} does not have")
    import torch

    dtype = choose_dtype(options.dtype)
    with torch.device("meta"):
        model, input_shape = build_model(options.model, options.m, options.k, options.n)
    device = choose_device(options, model, input_shape)
    if device.index is not None and device.type != "cpu":
        getattr(torch, device.type).set_device(device)
    fill_weights(model, device, dtype)
    if options.recipe:
        quantize(model, options.recipe)
    inputs = torch.randn(input_shape, device=device, dtype=dtype)
    if options.compile:
        model = torch.compile(model, mode=options.compile, fullgraph=True)
    with torch.no_grad():
        run_model(options, model, inputs)


def main() -> int:
    options = parse_arguments()
    try:
        benchmark(options)
    except LeftOutError as reason:
        leave_note(options, str(reason))
        return LEFT_OUT_STATUS
    except Exception as error:
        leave_note(options, first_line(error))
        raise
    return 0


if __name__ == "__main__":
    sys.exit(main())

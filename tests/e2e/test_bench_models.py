"""memprof bench on torchao's files, and with names in any script."""

import csv
import json
import os
import re
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, TOOLS, memprof, names, only_device, pick
from test_bench import bench

EXAMPLE = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/bench.md").read_text(), re.DOTALL)[1]
WITH_PYTORCH = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": ""}


def test_names_stay_as_typed():
    typed = ["行列積", "畳み込み", "свёртка 3/4", "é"]
    entry = {"command": f"{BUILD}/programs/paced loop 1 {{τύπος}}", "matrix_shapes": [[1, 2, 3]], "τύπος": ["μισό"]}
    entries = [entry | {"name": name, "enable_profiler": True} for name in typed]
    result, rows = bench(json.dumps({"model_params": entries}, ensure_ascii=False))
    assert [row["name"] for row in rows] == [f"{name}_μισό" for name in typed]
    assert all(f"{name}_μισό 1 x 2 x 3" in result.stdout for name in typed)
    stems = ["行列積", "畳み込み", "свёртка-3-4", "é"]
    assert sorted(os.listdir("results/profiler")) == sorted(f"{stem}_μισό_1_2_3_profile.json" for stem in stems)


def test_torchaos_keys_beside_a_command_are_named_and_its_families_may_overlap():
    shapes = "[{name: pow2, min_power: 1, max_power: 1}, {name: pow2_extended, max_power: 1, min_power: 1}, "
    text = EXAMPLE.split("    matrix_shapes")[0] + f"    matrix_shapes: {shapes}{{name: gemma3_27b}}]\n"
    result, rows = bench(text + "    command: 'true {device}'\n    device: cuda\n    model_type: linear\n")
    assert [tuple(map(int, pick(row, "m", "k", "n"))) for row in rows] == [
        (2, 2, 2),
        (3, 3, 3),
        *((m, 4096, n) for m in (16384, 128000) for n in (4096, 1024)),
    ]
    assert re.findall(r":(\d+): `(\w+)` is left out", result.stderr) == [
        ("6", "quantization_config_recipe_names"),
        ("8", "model_type"),
    ]


@pytest.mark.parametrize(
    ("keys", "wanted"),
    [
        ({}, None),
        ({"torch_compile_mode": "max-autotune"}, "max-autotune"),
        ({"torch_compile_mode": "max-autotune", "use_torch_compile": False}, None),
        ({"use_torch_compile": True}, "default"),
        ({"compile": "reduce-overhead"}, "reduce-overhead"),
        ({"compile": "false"}, None),
    ],
)
def test_each_of_torchaos_ways_to_ask_for_compiling(keys, wanted):
    Path("python").write_text('#!/bin/sh\necho "$@" >words\n')
    Path("python").chmod(0o755)
    Path("config.yml").write_text(json.dumps({"model_params": {"matrix_shapes": [[1, 2, 3]]} | keys}))
    memprof("bench", "config.yml", "--python", "./python")
    assert re.findall(r"--compile=(\S+)", Path("words").read_text()) == ([wanted] if wanted else [])


def test_with_no_pytorch_the_models_fail_and_the_commands_run():
    Path("config.yml").write_text(EXAMPLE + "  - {name: plain, command: 'true', matrix_shapes: [[1, 1, 1]]}")
    memprof("bench", "config.yml", "--python", "false", status=1)
    rows = list(csv.DictReader(Path("results/results.csv").read_text().splitlines()))
    assert ["not a Python that has PyTorch" in row["error"] for row in rows] == [True, True, True, False]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"inference"', "training", ":1: the built-in models, like torchao's, have only"),
        ('["int8wo", "int8dq"]', "int8wo", ":2: expected a list of recipes"),
        ('"small_linear"', '"two\\nlines"', ":4: expected one line of text"),
        ('"cuda"', "[cuda, cpu]", ":9: expected one line of text"),
    ],
)
def test_a_mistake_is_reported_with_its_line(old, new, message):
    Path("config.yml").write_text(EXAMPLE.replace(old, new))
    assert "config.yml" + message in memprof("bench", "config.yml", status=2).stderr


def tensor_bytes(row):
    """The peak without oneDNN's scratch space, which it takes on some processors and not on others."""
    categories = only_device(row["page"].replace(".html", ".bin"))["peak_categories"]
    return int(row["peak_bytes"]) - sum(each["bytes"] for each in categories if each["name"] == "workspaces")


@pytest.mark.full
def test_without_torchao_or_a_gpu_the_baseline_runs_and_the_rest_is_named():
    text = EXAMPLE.replace("[[64, 256, 128]]", "[[64, 256, 128], [65536, 65536, 65536]]")
    result, (row,) = bench("sparsity_config_recipe_names: [block]\n" + text, env=WITH_PYTORCH)
    assert pick(row, "name", "note") == ("small_linear", "on the CPU, since PyTorch has no cuda")
    assert tensor_bytes(row) == 2 * (64 * 256 + 256 * 128 + 64 * 128)
    assert 0 < int(row["range_median_ns"]) < int(row["whole_process_ns"]) / 10
    assert re.findall(r"the recipe (\w+) needs torchao", result.stdout) == ["int8wo", "int8dq"]
    assert "65536 x 65536 x 65536 and 2 more: PyTorch has no cuda" in result.stdout
    assert "`block` is left out" in result.stderr


@pytest.mark.full
def test_a_recipe_is_torchaos_own():
    (torchao,) = TOOLS.glob("torchao/lib/*/site-packages")
    text = EXAMPLE.replace("int8dq", "float8dq-row").replace("64, 256, 128", "2, 1024, 512")
    result, rows = bench(text, env=WITH_PYTORCH | {"PYTHONPATH": torchao})
    assert [row["name"] for row in rows] == ["small_linear", "small_linear_int8wo"]
    assert "torchao cannot apply float8dq-row here" in result.stdout
    plain, quantized = (only_device(row["page"].replace(".html", ".bin"))["peak_stacks"] for row in rows)
    assert plain[0]["bytes"] == 2 * 1024 * 512
    assert max(stack["bytes"] for stack in quantized if "quantize_" in names(stack)) == 1024 * 512


@pytest.mark.full
@pytest.mark.parametrize(
    ("keys", "least_bytes"),
    [
        ({"model_type": "ln_linear_sigmoid", "high_precision_dtype": "torch.float32"}, 4 * (32 * 64 + 2 * 8 * 32)),
        ({"model_type": "transformer_block", "torch_compile_mode": "default"}, 2 * (12 * 32 * 32 + 8 * 16 * 32)),
    ],
)
def test_the_other_models(keys, least_bytes):
    entry = {"matrix_shapes": [[8, 32, 64]], "enable_memory_profiler": True, "repeats": 4} | keys
    _, (row,) = bench(json.dumps({"model_params": [entry]}), env=WITH_PYTORCH)
    assert least_bytes < tensor_bytes(row) < 4 * least_bytes
    assert only_device(row["page"].replace(".html", ".bin"))["peak_bytes"] == int(row["peak_bytes"])

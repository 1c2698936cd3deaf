"""memprof bench."""

import csv
import os
import re
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, memprof, only_device, pick, run, stats

EXAMPLE = re.search(r"```yaml\n# config.yml\n(.*?)```", (ROOT / "docs/bench.md").read_text(), re.DOTALL)[1].replace(
    "build/", f"{BUILD}/"
)


def bench(text, **options):
    Path("config.yml").write_bytes(text.encode())
    result = memprof("bench", "config.yml", **options)
    with Path("results/results.csv").open(newline="") as file:
        return result, list(csv.DictReader(file))


def test_the_documented_file_as_windows_saves_it():
    Path("team").mkdir()
    sharing = {"MEMPROF_SHARE_TO": "team", "MEMPROF_SHARE_URL": "https://example.org/{name}"}
    _, rows = bench("\ufeff" + EXAMPLE.replace("true", "True").replace("\n", "\r\n"), env=sharing)
    assert [int(row["peak_bytes"]) for row in rows] == [4 * (64 * 128 + 128 * 32 + 64 * 32), 4 * 3 * 256 * 256]
    for row in rows:
        stem = "matmul_" + "_".join(pick(row, "m", "k", "n"))
        assert 0 < 5 * int(row["range_median_ns"]) < 2 * int(row["whole_process_ns"])
        assert stats(f"results/profiler/{stem}_profile.json")["activity"]["kernels"] == 7
        for extension in "bin", "pickle":
            assert only_device(f"results/memory_profiler/{stem}_memory_profile.{extension}")["peak_bytes"] == int(
                row["peak_bytes"]
            )
        assert Path(row["page"]).exists()
        assert row["link"].rpartition("/")[2] in os.listdir("team")


def test_failures_stop_nothing_and_keep_the_timing():
    others = """
  - {name: broken, command: 'false', matrix_shapes: [[1, 1, 1]]}
  - {name: plain, command: 'touch {word}{m}', word: [a, b], matrix_shapes: [[7, 1, 1]],
     enable_memory_profiler: yes}
"""
    result, rows = bench(EXAMPLE + others, env={"MEMPROF_SHARE_TO": "false {file}"}, status=1)
    seen = [
        (row["name"], *map(bool, pick(row, "range_median_ns", "whole_process_ns", "error", "page"))) for row in rows[1:]
    ]
    assert seen == [
        ("matmul", True, True, True, True),
        ("broken", False, False, True, False),
        ("plain_a", False, True, False, False),
        ("plain_b", False, True, False, False),
    ]
    assert (Path("a7").exists(), Path("b7").exists(), "used no device" in result.stderr) == (True, True, True)


@pytest.mark.full
def test_the_pytorch_sample():
    text = EXAMPLE.replace(f"{BUILD}/samples/matmul", f"{sys.executable} {ROOT}/samples/linear.py")
    _, rows = bench(text, env={"PYTHONPATH": ROOT / "src/python", "PYTHONDONTWRITEBYTECODE": 1})
    assert int(rows[1]["peak_bytes"]) == 4 * (3 * 256 * 256 + 256)
    assert rows[1]["range_median_ns"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("warmup: 2", "warmup: few", ":9: expected a whole number"),
        ("repeats: 5", "repeat: 5", ":10: there is no key `repeat`"),
        ("[64, 128, 32]", "[64, 128]", ":6: a shape is three numbers"),
        ("    warmup", "\twarmup", ":9: this is not YAML"),
        ("enable_profiler: true", "enable_profiler: maybe", ":11: expected true or false"),
    ],
)
def test_a_mistake_is_reported_with_its_line(old, new, message):
    Path("config.yml").write_text(EXAMPLE.replace(old, new))
    assert "config.yml" + message in memprof("bench", "config.yml", status=2).stderr


def test_torchaos_families_of_shapes():
    families = "[{name: pow2_extended, min_power: 1, max_power: 2}, {name: small_sweep, min_power: 3, max_power: 4}]"
    _, rows = bench(f"model_params: [{{name: a, command: 'true', matrix_shapes: {families}}}]")
    assert [tuple(map(int, pick(row, "m", "k", "n"))) for row in rows] == [
        *((side,) * 3 for side in (2, 3, 4, 6)),
        (8, 8, 8),
        (8, 8, 16),
        (8, 16, 16),
        (16, 16, 16),
    ]


def test_an_nvtx_range_is_timed():
    Path("app.c").write_text(
        "#include <nvtx3/nvToolsExt.h>\n#include <unistd.h>\n"
        'int main() { for (int i = 0; i < 3; i++) { nvtxRangePushA("work"); usleep(5000); nvtxRangePop(); } }'
    )
    run("cc", f"-I{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/include", "app.c", "-o", "app", "-ldl")
    _, (row,) = bench("model_params: [{name: a, command: ./app, range: work, repeats: 3, matrix_shapes: [[1, 1, 1]]}]")
    assert 5e6 <= int(row["range_median_ns"]) < int(row["whole_process_ns"]) / 2

"""The Python package, and the C++ wrapper."""

import html
import json
import os
import re
import sys
from pathlib import Path

import pytest
from harness import (
    BUILD,
    MEMPROF,
    MIB,
    ROOT,
    SIMULATED,
    compile_linked,
    line_of,
    memprof,
    only_device,
    pick,
    run,
    stats,
)
from made_files import SMALL_PEAK, made
from playwright.sync_api import sync_playwright

PACKAGE = {"PYTHONPATH": ROOT / "src/python", "PATH": f"{BUILD}:{os.environ['PATH']}", "PYTHONDONTWRITEBYTECODE": 1}
EXAMPLE = re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)[1]
OPENCL = """
import memprof, pyopencl
context = pyopencl.create_some_context(False)
with memprof.record("region.bin") as recording:
    buffer = pyopencl.Buffer(context, 1, 3 << 20)
    raise KeyError
"""


@pytest.mark.parametrize("launcher", [[], [MEMPROF, "record"]])
def test_the_documented_example_with_and_without_the_launcher(launcher):
    Path("app.py").write_text(EXAMPLE)
    result = run(*launcher, sys.executable, "app.py", env=PACKAGE)
    assert result.stdout.split() == [str(8 * MIB), str(only_device("region.bin")["peak_bytes"])]
    assert {pick(each, "name", "count") for each in stats("region.bin")["ranges"]} == {("step", 3), ("forward", 3)}
    assert only_device("region.bin")["peak_sites"][0]["site"] == f"app.py:{line_of('app.py', 'torch.empty')} forward"


def test_imported_after_pytorch_it_sees_the_tensors_from_before_too():
    script = "import torch\nearlier = torch.empty(3 << 20, dtype=torch.uint8)\n" + EXAMPLE
    assert run(sys.executable, "-c", script, env=PACKAGE).stdout.split() == [str((3 + 8) * MIB)] * 2


def test_operators_agree_with_pytorchs_own_count():
    script = """
import memprof, torch
from torch.utils.flop_counter import FlopCounterMode
model = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.Flatten(), torch.nn.Linear(8 * 14 * 14, 5))
with FlopCounterMode(display=False) as counter:
    model(torch.ones(2, 3, 16, 16)).sum().backward()
with memprof.record(), memprof.operators():
    model(torch.ones(2, 3, 16, 16)).sum().backward()
print(counter.get_total_flops())
"""
    total = int(run(sys.executable, "-c", script, env=PACKAGE).stdout)
    memprof("export", "snap.bin", "--format=chrome", "-o", "trace.json")
    found = [each for each in json.loads(Path("trace.json").read_text())["traceEvents"] if each.get("cat") == "cpu_op"]
    assert sum(each["args"].get("flops", 0) for each in found) == total
    (convolution,) = (each["args"] for each in found if each["name"] == "aten::convolution")
    assert (convolution["Input Dims"][:2], convolution["Module Hierarchy"]) == (
        [[2, 3, 16, 16], [8, 3, 3, 3]],
        "Sequential.0",
    )


def test_cupys_arrays_are_blocks_in_its_pool():
    script = """
import memprof, cupy
memprof.track_cupy()
memprof.track_cupy()
with memprof.record():
    pool = cupy.Pool()
    pool.free(pool.malloc(3000))
    kept = pool.malloc(1000), pool.malloc(0), pool.malloc(1 << 50)
"""
    stand_in = {"PYTHONPATH": f"{PACKAGE['PYTHONPATH']}:{ROOT}/tests/sim"}
    run(sys.executable, "-c", script, env=PACKAGE | SIMULATED | stand_in)
    figures = pick(only_device(), "kind", "peak_bytes", "peak_reserved_bytes", "live_bytes", "ooms")
    assert figures == ("cuda", 3000, 3072, 1000, 1)


def test_a_runtime_needs_no_launcher_and_an_exception_keeps_the_snapshot():
    assert run("/usr/bin/python3", "-c", OPENCL, env=PACKAGE, status=1).stderr.strip().endswith("KeyError")
    assert pick(only_device("region.bin"), "kind", "peak_bytes") == ("opencl", 3 * MIB)


def test_ranges_do_nothing_where_memprof_is_missing():
    script = "import memprof\nwith memprof.range('a'): memprof.step(); print('ran')\nmemprof.load('x')"
    result = run(sys.executable, "-c", script, env=PACKAGE | {"PATH": "/absent"}, status=1)
    assert (result.stdout, "not on PATH" in result.stderr) == ("ran\n", True)


def test_a_notebook_gets_a_page_that_works_in_its_frame():
    source = made("small.pickle")
    markup = run(
        sys.executable, "-c", f"import memprof; print(memprof.load({str(source)!r})._repr_html_())", env=PACKAGE
    ).stdout
    assert f"Peak {SMALL_PEAK / 2**30:.2f} GiB" in html.unescape(markup)
    with sync_playwright() as playwright:
        page, errors = playwright.chromium.launch(executable_path="/usr/bin/chromium").new_page(), []
        page.on("pageerror", lambda error: errors.append(error.message))
        Path("notebook.html").write_text(markup)
        page.goto(Path("notebook.html").resolve().as_uri())
        page.frame_locator("iframe").locator("#tab-flame").click(timeout=10_000)
        page.frame_locator("iframe").locator("#flame").wait_for(timeout=10_000)
    assert errors == []


def test_a_memory_resource_reports_its_blocks_and_failures():
    source = ROOT / "tests/programs/resource.cpp"
    compile_linked(source, "app", "-std=c++17", "-g", "-Wall", "-Wextra", "-Werror", compiler="c++")
    memprof("record", "./app")
    device = only_device()
    assert pick(device, "peak_bytes", "live_bytes", "ooms") == (1000, 0, 1)
    assert device["peak_sites"][0]["site"].startswith(f"resource.cpp:{line_of(source, 'the block')} ")

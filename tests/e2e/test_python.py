"""The Python package, and the C++ wrapper."""

import html
import os
import re
import sys
from pathlib import Path

from harness import BUILD, MEMPROF, MIB, ROOT, compile_linked, line_of, memprof, only_device, pick, run, shared, stats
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


def test_the_documented_example_under_the_launcher():
    Path("app.py").write_text(EXAMPLE)
    result = run(MEMPROF, "record", sys.executable, "app.py", env=PACKAGE)
    assert result.stdout.split() == [str(8 * MIB), str(only_device("region.bin")["peak_bytes"])]
    assert {pick(each, "name", "count") for each in stats("region.bin")["ranges"]} == {("step", 3), ("forward", 3)}


def test_without_the_launcher_tensors_are_an_error_and_not_zeros():
    assert "under `memprof record`" in run(sys.executable, "-c", EXAMPLE, env=PACKAGE, status=1).stderr


def test_a_runtime_needs_no_launcher_and_an_exception_keeps_the_snapshot():
    assert run("/usr/bin/python3", "-c", OPENCL, env=PACKAGE, status=1).stderr.strip().endswith("KeyError")
    assert pick(only_device("region.bin"), "kind", "peak_bytes") == ("opencl", 3 * MIB)


def test_ranges_do_nothing_where_memprof_is_missing():
    script = "import memprof\nwith memprof.range('a'): memprof.step(); print('ran')\nmemprof.load('x')"
    result = run(sys.executable, "-c", script, env=PACKAGE | {"PATH": "/absent"}, status=1)
    assert (result.stdout, "not on PATH" in result.stderr) == ("ran\n", True)


def test_a_notebook_gets_a_page_that_works_in_its_frame():
    source = shared("corpus/snapshots/small.pickle")
    markup = run(
        sys.executable, "-c", f"import memprof; print(memprof.load({str(source)!r})._repr_html_())", env=PACKAGE
    ).stdout
    assert "Peak 3.03 GiB" in html.unescape(markup)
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

"""No file calls, or uses the data of, one that leads back to it. The object files say who uses whom."""

import subprocess
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

import pytest
from harness import BUILD, ROOT

CHECKED_FOLDERS = ["src", "render"]
# The second is built with ROCprofiler-SDK, and so has files that the first may lack.
OBJECT_FOLDERS = [BUILD / "obj", BUILD / "rocm7/obj"]


def symbols(objects, *options):
    """For each object file, the names that nm lists with these options."""
    command = ["nm", "--portability", "--print-file-name", *options, *objects]
    names = {path: set() for path in objects}
    for line in subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines():
        path, _, symbol = line.rpartition(": ")
        names[Path(path)].add(symbol.split()[0])
    return names


def find_circle(objects):
    """One circle among the object files, as a line for each step; empty if there is none."""
    defined = symbols(objects, "--defined-only", "--extern-only")
    needed = symbols(objects, "--undefined-only")
    uses = {user: [used for used in objects if needed[user] & defined[used]] for user in objects}
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        circle = error.args[1]
        return [
            f"{user.parent.name}/{user.stem} takes {min(needed[user] & defined[used])} from {used.stem}"
            for used, user in pairwise(circle)
        ]
    return []


@pytest.mark.parametrize("built", OBJECT_FOLDERS, ids=["default", "rocm7"])
def test_there_is_no_circle(built):
    objects = []
    for folder in CHECKED_FOLDERS:
        # From the sources, since a build folder keeps the objects of files that have moved.
        wanted = [source.relative_to(ROOT).with_suffix(".o") for source in sorted((ROOT / folder).rglob("*.c"))]
        assert wanted
        assert [path for path in wanted if not any((each / path).exists() for each in OBJECT_FOLDERS)] == []
        objects += [built / path for path in wanted if (built / path).exists()]
    assert objects
    assert find_circle(objects) == []


def test_a_circle_through_calls_and_data_is_found(tmp_path):
    sources = {
        "top": "void middle(void); int shared; void top(void) { middle(); }",
        "middle": "void bottom(void); void middle(void) { bottom(); }",
        "bottom": "extern int shared; void bottom(void) { shared++; }",
    }
    for name, text in sources.items():
        (tmp_path / f"{name}.c").write_text(text)
        subprocess.run(["cc", "-fvisibility=hidden", "-c", f"{name}.c"], cwd=tmp_path, check=True)
    objects = [tmp_path / f"{name}.o" for name in sources]
    assert sorted(step.partition("/")[2] for step in find_circle(objects)) == [
        "bottom takes shared from top",
        "middle takes bottom from bottom",
        "top takes middle from middle",
    ]
    assert find_circle(objects[:2]) == []

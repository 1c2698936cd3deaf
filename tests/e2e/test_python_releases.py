"""Python's frames are read from its memory, so each release is held to its own headers and its own tracebacks."""

import json
import re
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, TOOLS, memprof, only_device, run, slow

LAYOUTS = ROOT / "src/capture/stacks/python_layouts.h"
RELEASES = [
    f"3.{minor}" if int(minor) == sys.version_info.minor else slow(f"3.{minor}")
    for minor in re.findall(r"\.minor = (\d+)", LAYOUTS.read_text())
]

# What each number is in CPython's terms, from which release on. Before the first, it is 0.
MEMBERS = {
    "minor": {10: "PY_MINOR_VERSION"},
    "frame": {
        10: "offsetof(PyThreadState, frame)",
        11: "offsetof(_PyCFrame, current_frame)",
        13: "offsetof(PyThreadState, current_frame)",
    },
    "run": {10: "offsetof(PyThreadState, cframe)", 13: "0"},
    "run_previous": {10: "offsetof(CFrame, previous)", 11: "offsetof(_PyCFrame, previous)", 13: "0"},
    "frame_is_in_run": {11: "1", 13: "0"},
    "previous": {10: "offsetof(Frame, f_back)", 11: "offsetof(Frame, previous)"},
    "code": {10: "offsetof(Frame, f_code)", 13: "offsetof(Frame, f_executable)"},
    "instruction": {
        10: "offsetof(Frame, f_lasti)",
        11: "offsetof(Frame, prev_instr)",
        13: "offsetof(Frame, instr_ptr)",
    },
    "is_entry": {11: "offsetof(Frame, is_entry)", 12: "0"},
    "owner": {12: "offsetof(Frame, owner)"},
    "first_local": {10: "offsetof(Frame, f_localsplus)", 11: "offsetof(Frame, localsplus)"},
    "reference_tag": {14: "~(uintptr_t)BITS_TO_PTR_MASKED((_PyStackRef){.bits = UINTPTR_MAX})"},
    "file": {10: "offsetof(PyCodeObject, co_filename)"},
    "name": {10: "offsetof(PyCodeObject, co_name)", 11: "offsetof(PyCodeObject, co_qualname)"},
    "first_line": {10: "offsetof(PyCodeObject, co_firstlineno)"},
    "line_table": {10: "offsetof(PyCodeObject, co_linetable)"},
    "instructions": {11: "offsetof(PyCodeObject, co_code_adaptive)"},
    "first_traceable": {11: "offsetof(PyCodeObject, _co_firsttraceable)"},
    "code_bytes": {10: "sizeof(PyCodeObject)", 11: "offsetof(PyCodeObject, co_code_adaptive)"},
    "ascii": {10: "sizeof(PyASCIIObject)"},
    "wide": {10: "sizeof(PyCompactUnicodeObject)"},
}
CONSTANTS = {
    "OBJECT_TYPE": {10: "offsetof(PyObject, ob_type)"},
    "OBJECT_LENGTH": {10: "offsetof(PyASCIIObject, length)"},
    "TYPE_OBJECT_BYTES": {10: "offsetof(PyTypeObject, tp_basicsize)"},
    "TEXT_STATE": {10: "offsetof(PyASCIIObject, state)"},
    "TEXT_WIDTH_BIT": {10: "BIT_OF(kind)"},
    "TEXT_COMPACT_BIT": {10: "BIT_OF(compact)"},
    "TEXT_ASCII_BIT": {10: "BIT_OF(ascii)"},
    "INSTRUCTION_BYTES": {10: "sizeof(_Py_CODEUNIT)"},
    # Before 3.12 no frame is on the C stack, and the constant is not used.
    "FIRST_OWNER_ON_C_STACK": {10: "3", 12: "FRAME_OWNED_BY_CSTACK", 14: "FRAME_OWNED_BY_INTERPRETER"},
}
PRINTER = """
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 11
typedef _PyInterpreterFrame Frame;
#else
typedef PyFrameObject Frame;
#endif

static int lowest_bit(PyASCIIObject text) {
    unsigned state;
    memcpy(&state, &text.state, sizeof state);
    return __builtin_ctz(state);
}
#define BIT_OF(member) lowest_bit((PyASCIIObject){.state.member = 1})
#define SHOW(ours, theirs) printf("%s %zu %zu\\n", #ours, (size_t)(ours), (size_t)(theirs));
"""


def interpreter(release):
    is_running = release == f"3.{sys.version_info.minor}"
    return sys.executable if is_running else TOOLS / f"python{release}/bin/python"


def in_release(expressions, minor):
    earlier = [since for since in expressions if since <= minor]
    return expressions[max(earlier)] if earlier else "0"


def test_no_member_of_the_layout_goes_unchecked():
    body = re.search(r"struct layout \{(.*?)\};", LAYOUTS.read_text(), re.S)[1]
    assert set(re.findall(r"(\w+)[,;]", re.sub(r"/\*.*?\*/", "", body, flags=re.S))) == set(MEMBERS)


@pytest.mark.parametrize("release", RELEASES)
def test_offsets_are_those_of_the_releases_headers(release):
    minor = int(release.removeprefix("3."))
    numbers = {f"layouts[PYTHON_3_{minor}].{name}": value for name, value in MEMBERS.items()} | CONSTANTS
    shown = "\n".join(f"SHOW({ours}, ({in_release(theirs, minor)}))" for ours, theirs in numbers.items())
    Path("print.c").write_text(f'{PRINTER}#include "{LAYOUTS}"\nint main(void) {{\n{shown}\n}}\n')
    headers = run(interpreter(release), "-c", "import sysconfig; print(sysconfig.get_path('include'))").stdout.strip()
    run("cc", "-DNDEBUG", f"-I{headers}", "print.c", "-o", "print")
    rows = [line.split() for line in run("./print").stdout.splitlines()]
    assert len(rows) == len(numbers)
    assert {name: ours for name, ours, _ in rows} == {name: theirs for name, _, theirs in rows}


# The loop runs often enough for the interpreter to specialize each call, which changes the frames that it pushes.
JOB = f"""
import asyncio, ctypes, itertools, json, sys, threading, traceback
library = ctypes.CDLL("{BUILD}/libmemprof.so")
addresses, expected = itertools.count(8, 8), []

def note(caller):
    expected.append([(frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(caller)])

def take():
    address, size = ctypes.c_void_p(next(addresses)), ctypes.c_size_t(8)
    library.memprof_track_alloc(0, address, size, None); note(sys._getframe())

class Buffer:
    def __init__(self):
        take()
    def __getitem__(self, index):
        take()
    @property
    def size(self):
        take()
    def __del__(self):
        take()

def generate():
    yield Buffer()

async def wait():
    return Buffer()

async def serve():
    for _ in range(100):
        await wait()

def work():
    for _ in range(100):
        buffer = Buffer()
        buffer[0], buffer.size
        [each for each in generate()]
    asyncio.run(serve())

work()
thread = threading.Thread(target=work)
thread.start()
thread.join()
print(json.dumps(expected))
"""


@pytest.mark.parametrize("release", RELEASES)
def test_stacks_are_those_of_the_releases_own_tracebacks(release):
    Path("job.py").write_text(JOB)
    expected = json.loads(memprof("record", interpreter(release), Path("job.py").resolve()).stdout)
    recorded = []
    for stack in only_device()["peak_stacks"]:
        frames = [[frame["file"], frame["line"]] for frame in stack["frames"] if "module" not in frame]
        recorded += [frames] * stack["blocks"]
    assert sorted(recorded) == sorted(expected)


@pytest.mark.full
def test_a_free_threaded_build_gets_native_stacks_and_a_warning():
    Path("job.py").write_text(JOB)
    result = memprof("record", interpreter("3.14t"), "job.py")
    assert "Stacks have no Python frames" in result.stderr
    assert only_device()["peak_bytes"] == 8 * len(json.loads(result.stdout))

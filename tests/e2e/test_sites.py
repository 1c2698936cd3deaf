"""Sites of generated Python, and of programs that leave their allocations to libraries."""

import sys
from pathlib import Path

import pytest
from harness import BUILD, MIB, TOOLS, compile_linked, line_of, memprof, only_device, run, slow

# `take` stands for a library's call, and `dispatch` for one that runs through generated code, as tinygrad's do.
LIBRARY = f"""
import ctypes, itertools
recorder, addresses = ctypes.CDLL("{BUILD}/libmemprof.so"), itertools.count(1 << 30, 1 << 30)
def take(mib):
    recorder.memprof_track_alloc(0, ctypes.c_void_p(next(addresses)), ctypes.c_size_t(mib << 20), None)
exec("def dispatch(mib):\\n    take(mib)")
exec(compile("def wrapped(mib):\\n    take(mib)", "<decorator-gen-7>", "exec"))
"""
SCRIPT = """\
import dataclasses, functools, threading, somelib
@dataclasses.dataclass
class Cache:
    size: None = dataclasses.field(default_factory=functools.partial(somelib.take, 10))
class Worker:
    def work(self): somelib.take(11)
Cache()
somelib.dispatch(12)
somelib.wrapped(13)
thread = threading.Thread(target=Worker().work); thread.start(); thread.join()
"""
SCRIPT_SITES = {"7 <module>": 10, "6 work": 11, "8 <module>": 12, "9 <module>": 13}
PYTHONS = [sys.executable, *(slow(TOOLS / f"python3.{minor}/bin/python") for minor in (10, 13, 15))]
THIRD_PARTY = TOOLS / "opencl-programs/bin/python"


def record_with_library(*words, **options):
    Path("site-packages").mkdir()
    Path("site-packages/somelib.py").write_text(LIBRARY)
    memprof("record", *words, env={"PYTHONPATH": Path("site-packages").resolve()}, **options)


def sites(path="snap.bin", *flags):
    return {each["site"]: each["bytes"] / MIB for each in only_device(path, *flags)["peak_sites"]}


def in_file(name):
    return {f"{name}:{place}": mib for place, mib in SCRIPT_SITES.items()}


@pytest.mark.parametrize("python", PYTHONS, ids=["3.11", "3.10", "3.13", "3.15"])
@pytest.mark.parametrize(
    ("words", "name"),
    [
        (["job.py", "-c", "dispatch"], "job.py"),
        (["-"], "<stdin>"),
        (["-c", SCRIPT], "<string>"),
        (["-X", "utf8", "-Wignore", "-Bc", SCRIPT + "#" * 2000], "<string>"),
    ],
    ids=["file", "stdin", "inline", "long-inline"],
)
def test_generated_python_is_skipped_and_the_users_script_is_not(python, words, name):
    Path("job.py").write_text(SCRIPT)
    record_with_library(python, *words, input=SCRIPT)
    assert {site.replace("Worker.", ""): mib for site, mib in sites().items()} == in_file(name)


def test_an_inline_script_is_known_in_a_file_that_has_no_command():
    record_with_library(sys.executable, "-c", "import somelib\ndef work():\n    somelib.take(1)\nwork()")
    memprof("export", "snap.bin", "--format=pickle", "-o", "snap.pickle")
    assert sites("snap.pickle") == {"<string>:3 work": 1}


def test_the_line_that_starts_a_spawned_worker_is_not_the_users():
    Path("job.py").write_text(
        "import multiprocessing, somelib\n"
        "if __name__ == '__main__':\n"
        "    multiprocessing.get_context('spawn').Process(target=somelib.take, args=[1]).start()\n"
    )
    record_with_library(sys.executable, "job.py")
    (snapshot,) = Path().glob("snap*.bin")
    memprof("export", snapshot, "--format=pickle", "-o", "snap.pickle")
    assert sites(snapshot) == sites("snap.pickle") == {"somelib.py:5 take": 1}


def test_a_script_that_is_run_through_exec_keeps_its_lines():
    Path("job.py").write_text("exec('import somelib\\nsomelib.take(2)\\nsomelib.take(3)')")
    record_with_library(sys.executable, "job.py")
    assert sites() == {"job.py:1 <module> > <string>:2 <module>": 2, "job.py:1 <module> > <string>:3 <module>": 3}
    assert sites("snap.bin", "--own=<string>") == {"<string>:2 <module>": 2, "<string>:3 <module>": 3}


ENGINE = """
#include <memprof.h>
void engine_take(long mib) { memprof_track_alloc(0, (void *)(mib << 30), mib << 20, 0); }
PART void forces(void) { engine_take(40); }
PART void grid(void) { engine_take(35); }
PART void tiles(void) { engine_take(25); }
void engine_start(void) { forces(); grid(); tiles(); }
"""


def record_engine(*flags):
    Path("site-packages").mkdir()
    Path("engine.c").write_text(ENGINE)
    Path("app.c").write_text("void engine_start(void); int main(void) { engine_start(); }")
    library = Path("site-packages/libengine.so").resolve()
    compile_linked("engine.c", library, "-shared", "-fPIC", *flags)
    run("cc", "-s", "app.c", library, "-o", "app")
    memprof("record", "./app")
    return {tuple(site.split(" > ")): mib for site, mib in sites().items()}


def test_one_call_of_a_library_is_split_by_its_functions():
    found = record_engine("-DPART=")
    assert {places[1:]: mib for places, mib in found.items()} == {("forces",): 40, ("grid",): 35, ("tiles",): 25}


def test_a_stripped_library_is_split_by_offsets_with_the_function_that_they_call():
    found = record_engine("-DPART=static", "-s")
    assert sorted(found.values()) == [25, 35, 40]
    assert {(app[:6], part[:15], called) for app, part, called in found} == {
        ("app+0x", "libengine.so+0x", "engine_take")
    }


@pytest.mark.full
def test_tinygrads_buffers_go_to_the_lines_that_realize_them():
    Path("job.py").write_text(
        "from tinygrad import Tensor\n"
        + "".join(f"t{mib} = Tensor.ones({mib} << 18).contiguous().realize()\n" for mib in (4, 5, 6))
    )
    memprof("record", THIRD_PARTY, "job.py", env={"DEV": "CL", "CACHELEVEL": 0})
    assert sites() == {"job.py:2 <module>": 4, "job.py:3 <module>": 5, "job.py:4 <module>": 6}


OPENMM = """
import openmm
system, force = openmm.System(), openmm.NonbondedForce()
for _ in range(3000):
    system.addParticle(18), force.addParticle(0, 0.3, 0.5)
system.addForce(force)
integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.002)
context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName("OpenCL"))
"""


@pytest.mark.full
def test_openmms_context_is_split_by_its_parts():
    Path("job.py").write_text(OPENMM)
    memprof("record", THIRD_PARTY, "job.py")
    found = sites()
    assert all(site.startswith(f"job.py:{line_of('job.py', 'context =')} <module> > OpenMM::") for site in found)
    assert max(found.values()) <= sum(found.values()) / 2


@pytest.mark.full
def test_a_stripped_ffmpeg_is_split_by_its_filters():
    device = "-init_hw_device opencl=gpu -filter_hw_device gpu"
    filters = "format=gray,hwupload,unsharp_opencl,transpose_opencl,hwdownload,format=gray"
    memprof("record", *f"ffmpeg {device} -f lavfi -i color=s=1024x1024:d=0.1 -vf {filters} -f null -".split())
    # The upload and each of the two filters hold one frame.
    assert [mib for site, mib in sites().items() if site.endswith("> av_hwframe_get_buffer")] == [1, 1, 1]

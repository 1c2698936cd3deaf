"""Names, files and lines."""

import os
import re
import sys
from pathlib import Path

import pytest
from harness import (
    AWKWARD,
    BUILD,
    ROOT,
    TRACKED,
    compile_linked,
    line_of,
    memprof,
    names,
    only_device,
    pick,
    run,
    stats,
)

SOURCE = """\
#include <memprof.h>
#include <stdexcept>
namespace model {
template <typename T> struct Cache {
    __attribute__((always_inline)) void grow(int count) {
        memprof_track_alloc(0, this, count * sizeof(T), nullptr);
        asm volatile("");
    }
};
__attribute__((noinline)) void load(Cache<float> &cache, int count) {
    cache.grow(count);
    throw std::runtime_error("caught below");
}
}
int main(int count, char **) {
    model::Cache<float> cache;
    try {
        model::load(cache, 100 * count);
    } catch (const std::exception &) {
        return 0;
    }
    return 1;
}
"""


def build(*flags):
    Path("app.cpp").write_text(SOURCE)
    compile_linked("app.cpp", "app", "-O1", *flags, compiler="c++")


def frames():
    return only_device()["peak_stacks"][0]["frames"]


def assert_fully_named():
    source = os.path.abspath("app.cpp")
    assert [pick(frame, "name", "file", "line") for frame in frames()[:3]] == [
        ("model::Cache<float>::grow(int)", source, line_of(source, "memprof_track_alloc")),
        ("model::load(model::Cache<float>&, int)", source, line_of(source, "cache.grow")),
        ("main", source, line_of(source, "model::load")),
    ]
    assert [frame.get("inlined", False) for frame in frames()[:3]] == [True, False, False]


@pytest.mark.parametrize(
    "flags", [["-g"], ["-gdwarf-4", "-no-pie"], ["-g", "-gz", "-Wl,--build-id=none"]], ids=" ".join
)
def test_inlined_and_demangled_frames_outlive_the_program(flags):
    build(*flags)
    memprof("record", "./app")
    os.remove("app")
    assert_fully_named()
    assert only_device()["peak_sites"][0]["site"] == "app.cpp:6 model::Cache::grow"


def test_separate_debug_file():
    build("-g")
    run("objcopy", "--only-keep-debug", "app", "app.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
    memprof("record", "./app")
    assert_fully_named()


def test_stripped_program_gives_module_and_offset():
    build("-g")
    run("strip", "-o", "bare", "app")
    memprof("record", "./bare")
    frame = frames()[0]
    assert pick(frame, "name", "module") == (f"bare+{frame['offset']:#x}", os.path.abspath("bare"))
    assert run("addr2line", "-e", "app", hex(frame["offset"])).stdout.strip().endswith("app.cpp:6")


def test_program_rebuilt_before_sealing_gets_no_wrong_names():
    build("-g")
    memprof("record", "sh", "-c", f"./app && cp {TRACKED} new && mv new app")
    assert frames()[0]["name"].startswith("app+0x")
    assert "has changed since it was recorded" in stats()["warnings"][0]


def test_own_and_skip_override_the_guess():
    build("-g")
    memprof("record", "./app")
    assert only_device("snap.bin", "--skip", "Cache<*>::grow")["peak_sites"][0]["site"] == "app.cpp:11 model::load"
    assert "libc" in only_device("snap.bin", "--skip", "app.cpp", "--own", "libc.so")["peak_sites"][0]["site"]


def test_libraries_that_follow_one_another_at_one_address_keep_their_names():
    for name, size in (("aaa", 1), ("bbb", 2)):
        Path(f"{name}.c").write_text(
            f"#include <memprof.h>\nvoid {name}(void) {{ volatile char room[{size}00]; room[0] = 0;"
            f"memprof_track_alloc(0, (void *){size}, {size}000, 0); }}\nvoid entry(void) {{ {name}(); }}"
        )
        compile_linked(f"{name}.c", f"{name}.so", "-g", "-shared", "-fPIC", "-fomit-frame-pointer")
    first, second = memprof("record", TRACKED, "load_plugins", "./aaa.so", os.path.abspath("bbb.so")).stdout.split()
    assert int(first, 16) >> 12 == int(second, 16) >> 12
    assert [(stack["bytes"], names(stack)[:3]) for stack in only_device()["peak_stacks"]] == [
        (2000, ["bbb", "entry", "load_plugins"]),
        (1000, ["aaa", "entry", "load_plugins"]),
    ]


def test_very_deep_stack_keeps_its_inner_frames_and_says_so():
    memprof("record", TRACKED, "distinct_stacks", 1, 10_000)
    assert frames()[0]["file"] == str(ROOT / "tests/programs/tracked.c")
    assert frames()[-1]["name"] == "[outer frames not kept]"


RELOADED = ["load_plugins", *["{}/aaa.so", "{}/aaa.so", "{}/bbb.so"] * 20]


@pytest.mark.parametrize(
    "program",
    [
        [sys.executable, ROOT / "tests/programs/train_cpu.py"],
        ["/usr/bin/python3", ROOT / "tests/programs/pyopencl_job.py"],
        ["clblast_test_xaxpy"],
        [AWKWARD, "stacks"],
        [TRACKED, *RELOADED],
        pytest.param([sys.executable, ROOT / "tests/programs/modes.py"], marks=pytest.mark.full),
    ],
)
def test_every_shortcut_gives_the_stack_of_a_full_unwind(program):
    for name, size in ("aaa", 1), ("bbb", 2):
        Path(f"{name}.c").write_text(
            f"#include <memprof.h>\nvoid entry(void) {{ volatile char room[{size}00];"
            "for (room[0] = 0; room[0] < 3; room[0]++) memprof_track_alloc(0, (void *)8, 1, 0); }"
        )
        compile_linked(f"{name}.c", f"{name}.so", "-O1", "-shared", "-fPIC")
    said = run(BUILD / "checked/memprof", "record", *(str(word).format(os.getcwd()) for word in program)).stderr
    checked, recognized = map(int, re.search(r"checked (\d+) stacks, (\d+) of them", said).groups())
    assert checked > recognized > checked / 10

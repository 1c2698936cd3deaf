"""A program that passes its own checks, or switches its own stacks, does so under memprof too."""

import platform
import re

import pytest
from harness import BUILD, CUDA, HIP, HIP_SDK, KIB, MIB, POCL, memprof, names, only_device

SWITCHES = BUILD / "programs" / "switches"
CUT = "[outer frames not kept]"
on_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the program switches stacks in x86-64 code")


@on_x86_64
@pytest.mark.parametrize("where", [[], ["in_handler"]])
def test_a_switch_of_stacks_with_false_unwinding_rules_gives_a_cut_stack(where):
    memprof("record", SWITCHES, "astray", *where)
    device = only_device()
    ends = {"switch_by_sp": 0, "switch_by_bp": 0}
    for stack in device["peak_stacks"]:
        assert (names(stack)[0], names(stack)[-1]) == ("allocate", CUT)
        ends[names(stack)[-2]] += stack["blocks"]
    assert ends == {"switch_by_sp": 2 * 50 * 2, "switch_by_bp": 2 * 50 * 3}


@on_x86_64
def test_a_known_stack_is_not_looked_for_in_memory_that_has_gone():
    memprof("record", SWITCHES, "shrinks")
    assert only_device()["peak_bytes"] == 100 * KIB


@on_x86_64
def test_fibers_of_the_c_library_keep_their_whole_stacks():
    memprof("record", SWITCHES, "proper_fibers")
    (stack,) = only_device()["peak_stacks"]
    assert (stack["blocks"], names(stack)[:2], CUT in names(stack)) == (50, ["allocate", "fiber"], False)


def leaking_modules(report):
    """The files whose code called the allocator for memory that LeakSanitizer found no pointer to."""
    return set(re.findall(r"^ *#1 .*?([^/]+)\+0x", report, re.MULTILINE))


@pytest.mark.parametrize("alone", [False, True], ids=["launched", "linked"])
@pytest.mark.parametrize("runtime", [CUDA, HIP, HIP_SDK, POCL], ids=lambda runtime: runtime.name)
def test_leak_sanitizer_finds_no_memory_of_ours(runtime, alone):
    said = runtime.play("holder", "hold", alone=alone, status=None, env={"ASAN_OPTIONS": "symbolize=0"}).stderr
    leaking = leaking_modules(said)
    assert any(name.startswith("holder") for name in leaking)
    assert [name for name in leaking if "memprof" in name] == []
    assert only_device()["peak_bytes"] >= 3 * MIB

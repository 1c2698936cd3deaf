"""Where nothing was recorded, the true reason is given if it can be known."""

import platform
import struct
import sys
from pathlib import Path

import pytest
from harness import BUILD, CUDA, HIP, MIB, compile_linked, memprof, only_device, run, stats


def reasons(result):
    heading, *lines = result.stderr[result.stderr.index("memprof: nothing was recorded") :].splitlines()
    assert "Likely" not in heading
    return "\n".join(lines)


def compile_c(source, output, *flags):
    run("cc", "-x", "c", "-", "-o", output, *flags, input=source)


def test_a_program_that_died_of_a_signal():
    assert "signal 11 (Segmentation fault)" in reasons(memprof("record", "sh", "-c", "kill -SEGV $$", status=139))


def test_a_program_that_loads_no_runtime():
    assert "true ended without loading" in reasons(memprof("record", "true"))


def test_a_script_may_have_started_anything_and_gets_the_likely_reasons():
    assert "Likely reasons" in memprof("record", "bash", "-c", "env -i true; exit").stderr


def test_a_cleared_environment():
    assert "env clears the environment" in reasons(memprof("record", "env", "-i", "true"))


def test_a_back_end_that_was_left_out():
    said = reasons(CUDA.record("--backends", "hip", BUILD / "gpu/suite-cuda", "peak"))
    assert said == "  - suite-cuda loaded CUDA, which --backends leaves out."


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is x86 code")
def test_a_32_bit_program():
    """An ELF header, one segment and exit(0), since no 32-bit C library need be installed."""
    base, code = 0x8048000, bytes.fromhex("b80100000031dbcd80")
    header = b"\x7fELF\x01\x01\x01".ljust(16, b"\0") + struct.pack(
        "<2H5I6H", 2, 3, 1, base + 84, 52, 0, 0, 52, 32, 1, 0, 0, 0
    )
    segment = struct.pack("<8I", 1, 0, base, base, 84 + len(code), 84 + len(code), 5, 4096)
    Path("old").write_bytes(header + segment + code)
    Path("old").chmod(0o755)
    assert "./old is a 32-bit program" in memprof("record", "./old", status=None).stderr


PLUGIN = "int hipMalloc(void **, unsigned long); int go(void) { void *p; return hipMalloc(&p, 64 << 20); }"
HOST = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <memprof.h>
#include <string.h>
int main(int count, char **words) {
    void *plugin = dlopen("./plugin.so", RTLD_LAZY | (strstr(words[1], "deep") ? RTLD_DEEPBIND : 0));
    int result = ((int (*)(void))dlsym(plugin, "go"))();
    if (strstr(words[1], "close"))
        dlclose(plugin);
    if (strstr(words[1], "own"))
        memprof_track_alloc(0, plugin, 1, 0);
    return result;
}
"""


def build_plugin(*flags):
    compile_c(PLUGIN, "plugin.so", "-shared", "-fPIC", f"-L{BUILD}/sim", "-lamdhip64", *flags)
    Path("host.c").write_text(HOST)
    compile_linked("host.c", "host")


@pytest.mark.parametrize("flags", [[], ["-fno-plt"]])
def test_a_plugin_that_is_opened_with_deepbind(flags):
    build_plugin(*flags)
    for how in ("deep", "deep,close"):
        assert "plugin.so to HIP are not recorded" in reasons(HIP.record("./host", how))
    HIP.record("./host", "deep,own")
    assert ["RTLD_DEEPBIND" in warning for warning in stats()["warnings"]] == [True]


def test_a_plugin_that_is_opened_plainly_gets_no_warning():
    build_plugin()
    said = HIP.record("./host", "close").stderr
    assert (only_device()["peak_bytes"], "DEEPBIND" in said) == (64 * MIB, False)


@pytest.mark.full
def test_pytorch_opened_with_deepbind():
    script = "import os, sys; sys.setdlopenflags(os.RTLD_NOW | os.RTLD_DEEPBIND); import torch; torch.ones(1000)"
    assert "RTLD_DEEPBIND" in memprof("record", sys.executable, "-c", script).stderr


def test_jax_on_the_cpu():
    """JAX is known by its package of native code, which an empty library stands in for."""
    Path("jaxlib").mkdir()
    compile_c("int nothing;", "jaxlib/_jax.so", "-shared", "-fPIC")
    result = memprof("record", sys.executable, "-c", "import ctypes; ctypes.CDLL('./jaxlib/_jax.so')")
    assert "ran JAX on the CPU" in reasons(result)

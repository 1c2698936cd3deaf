"""Whose a pool is, and which site is which, survive an export, an upgrade and a rebuild."""

import json
from pathlib import Path

import pytest
from harness import MIB, PLANTED, compile_linked, memprof, only_device, pick


@pytest.mark.parametrize("form", ["snapshot", "pickle", "chrome"])
def test_an_exported_c_program_is_not_taken_for_pytorch(form):
    memprof("record", PLANTED, "churn")
    memprof("export", "snap.bin", "--format", form, "-o", "copy")
    said = memprof("stats", "copy", "--verbose").stdout
    assert [word for word in ("empty_cache", "cache is emptied", "PYTORCH", "by role") if word in said] == []
    assert pick(only_device("copy"), "peak_bytes", "allocs") == (MIB, 50000)
    assert "not from" in memprof("whatif", "copy", "--allocator=expandable_segments:True", status=2).stderr


PROGRAM = """
#include <memprof.h>
#include <stdio.h>
#define ALLOC(address, size) do { memprof_track_alloc(0, (void *)(address), size, NULL); fflush(stdout); } while (0)
void weights(void) { MORE; ALLOC(0x10000000, 8 << 20); MORE; ALLOC(0x20000000, 6 << 20); }
void cache(void) { MORE; ALLOC(0x30000000, CACHE << 20); }
int main(void) { weights(); cache(); }
"""


@pytest.mark.parametrize("debug_before", ["-g0", "-g"])
def test_a_diff_pairs_sites_after_a_rebuild_with_no_debug_information(debug_before):
    Path("app.c").write_text(PROGRAM.replace("; MORE;", ";\n MORE;"))
    compile_linked("app.c", "app", debug_before, "-DMORE=", "-DCACHE=2")
    memprof("record", "-o", "before.bin", "./app")
    compile_linked("app.c", "app", "-g0", '-DMORE=puts("moved")', "-DCACHE=5")
    memprof("record", "-o", "after.bin", "./app")
    (device,) = json.loads(memprof("diff", "before.bin", "after.bin", "--json").stdout)["devices"]
    assert [(site["site"].split()[0], site["before_bytes"], site["after_bytes"]) for site in device["sites"]] == [
        ("cache", 2 * MIB, 5 * MIB),
        ("weights", 8 * MIB, 8 * MIB),
        ("weights", 6 * MIB, 6 * MIB),
    ]

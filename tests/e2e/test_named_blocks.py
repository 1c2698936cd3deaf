"""Blocks that the program names, and tensors on devices whose drivers we do not see."""

import json

import pytest
from harness import BUILD, MIB, memprof, only_device, pick, run

NAMED = BUILD / "programs" / "named"


def peak_sites(path="snap.bin"):
    return {site["site"]: site["bytes"] // MIB for site in only_device(path)["peak_sites"]}


@pytest.mark.parametrize("ring", [4, 1000])
def test_names_are_the_sites_whatever_the_ring_has_kept(ring):
    memprof("record", "--max-entries", ring, NAMED, "one_function")
    sites = peak_sites()
    assert pick(sites, "weights", "cache", "scratch") == (30, 25, 20)
    assert sorted(sites.values()) == [1, 20, 25, 30]
    assert pick(only_device(), "allocs", "frees") == (25, 21)


def test_the_timeline_has_each_blocks_last_name():
    memprof("record", NAMED, "one_function")
    groups = json.loads(memprof("stats", "snap.bin", "--json", "--at", "end").stdout)["moment"]["groups"]
    assert {group["name"]: group["bytes"] // MIB for group in groups[:2]} == {"weights": 30, "cache": 25}


def test_a_block_from_before_the_region_keeps_its_name():
    run(NAMED, "before_the_region")
    assert {name.split(" > ")[-1]: size for name, size in peak_sites().items()} == {"weights": 10, "scratch": 9}


def test_an_opencl_buffer_is_named_by_its_handle():
    memprof("record", NAMED, "opencl_buffers")
    assert peak_sites() == {"a": 4, "b": 5, "c": 6}


# The numbers are those of c10::DeviceType: XPU, and PrivateUse1, which other vendors' plugins take.
@pytest.mark.parametrize(("device_type", "kind"), [(12, "xpu"), (20, "gpu")])
def test_tensors_of_other_vendors_devices_are_recorded(device_type, kind):
    memprof("record", NAMED, "tensors_of_type", device_type)
    figures = pick(only_device(), "kind", "index", "peak_bytes", "live_bytes", "peak_reserved_bytes")
    assert figures == (kind, 1, 8 * MIB, 5 * MIB, 20 * MIB)

"""The library's regions and operators, as benchmarks and frameworks use them."""

import json
import sys
from pathlib import Path

import pytest
from harness import BUILD, CUDA, HIP_SDK, MIB, POCL, ROOT, memprof, only_device, pick, run, slow, stats

RUNTIMES = pytest.mark.parametrize("runtime", [POCL, CUDA, HIP_SDK], ids=lambda runtime: runtime.name)


def play(runtime, *words, has_launcher=False):
    program = runtime.programs / f"regions-{runtime.kind}-linked"
    libraries = {"LD_LIBRARY_PATH": f"{runtime.build}:{runtime.env.get('LD_LIBRARY_PATH', '')}".rstrip(":")}
    launcher = [runtime.build / "memprof", "record"] if has_launcher else []
    return run(*launcher, program, *words, env=runtime.env | libraries)


def events(path, category):
    memprof("export", path, "--format=chrome", "-o", "trace.json")
    return [each for each in json.loads(Path("trace.json").read_text())["traceEvents"] if each.get("cat") == category]


@RUNTIMES
def test_kernels_carry_the_metadata_of_the_operators_that_launched_them(runtime):
    play(runtime, "collective")
    keys = "Collective name", "Group size", "bucket", "flops", "Input Dims"
    seen = [{key: each["args"][key] for key in keys if key in each["args"]} for each in events("own.bin", "kernel")]
    collective = {"Collective name": "allreduce", "Group size": 8, "bucket": 3}
    assert seen == [{}, collective, collective, {}]


@RUNTIMES
@pytest.mark.parametrize("has_launcher", [False, True], ids=["library", "launcher"])
def test_a_region_alone_has_nothing_of_the_others(runtime, has_launcher):
    printed = play(runtime, "two_regions", has_launcher=has_launcher).stdout
    figures = stats("own.bin")
    (device,) = figures["devices"]
    assert device["peak_bytes"] == int(printed) == 10 * MIB
    assert pick(device, "live_bytes", "allocs", "frees", "ooms", "failures") == (8 * MIB, 1, 1, 0, [])
    assert (device["peak_sites"][0]["site"], device["peak_ranges"], device["findings"]) == ("weights", ["second"], [])
    assert [pick(each, "name", "count", "peak_bytes") for each in figures["ranges"]] == [("second", 1, 10 * MIB)]
    assert (figures["activity"]["kernels"], len(events("own.bin", "kernel"))) == (2, 2)
    assert (pick(figures["entries"], "kept", "dropped"), figures["warnings"]) == ((2, 0), [])
    # The whole run has lost nothing by it.
    for path in ["all.bin", "snap.bin"] if has_launcher else ["all.bin"]:
        assert pick(only_device(path), "peak_bytes", "allocs", "ooms") == (72 * MIB, 4, 1)
        assert stats(path)["activity"]["kernels"] == (8 if has_launcher else 7)


def test_a_kernel_that_outlasts_its_region_is_mentioned_there_and_is_not_in_the_next():
    play(POCL, "late_kernel")
    first, second = stats("first.bin"), stats("second.bin")
    assert (first["activity"]["kernels"], "had not ended" in first["warnings"][0]) == (0, True)
    assert (second["activity"]["kernels"], len(events("second.bin", "kernel")), second["warnings"]) == (1, 1, [])


@pytest.mark.parametrize(
    ("max_entries", "has_launcher", "window"),
    [(7, False, ""), slow(1000, False, ""), slow(7, True, ""), slow(1000, False, "PROFILE_START_ITERATION=1000")],
)
def test_random_regions_agree_with_a_naive_count(max_entries, has_launcher, window):
    Path("k.conf").write_text(window)
    launcher = [BUILD / "memprof", "record", f"--max-entries={max_entries}"] if has_launcher else []
    env = {"PYTHONPATH": ROOT / "src/python", "PATH": BUILD, "PYTHONDONTWRITEBYTECODE": 1}
    run(*launcher, sys.executable, ROOT / "tests/programs/random_regions.py", max_entries, "k.conf", env=env)
    for path, wanted in json.loads(Path("wanted.json").read_text()).items():
        figures = stats(path)
        assert [warning for warning in figures["warnings"] if "window" not in warning] == []
        for device in figures["devices"]:
            model = wanted["devices"].pop(str(device["index"]))
            assert {key: device[key] for key in model["figures"]} == model["figures"]
            assert {site["site"]: site["bytes"] for site in device["peak_sites"]} == model["sites"]
            assert len(device["failures"]) == device["ooms"]
        assert not [model for model in wanted["devices"].values() if model["figures"]["peak_bytes"]]
        if not window:
            assert {each["name"]: each["count"] for each in figures["ranges"]} == wanted["ranges"]
            assert sum(pick(figures["entries"], "kept", "dropped")) == wanted["entries"]
    memprof("render", path, "-o", "mem.html")


def test_the_headers_are_clean_cpp_and_the_usage_has_a_name():
    Path("use.cpp").write_text(
        "#include <memprof.hpp>\n"
        "int main() { memprof_usage_t a{}; struct memprof_usage &b = a; return memprof_usage(0, &b); }\n"
    )
    flags = "-std=c++17", "-Wall", "-Wextra", "-Wshadow", "-Wpedantic", "-Werror", "-fsyntax-only"
    run("c++", *flags, f"-I{ROOT}/include", "use.cpp")

"""Reading JAX's memory profiles, and writing pprof for Go's tool."""

import gzip
import json
import re
import shutil
from pathlib import Path

import pytest
from harness import CUDA, MIB, PLANTED, ROOT, TOOLS, line_of, memprof, only_device, pick, run, stats
from made_files import made
from made_pprof import field, jax_profile

JAX_JOB = ROOT / "tests/kit/jobs/jax_arrays.py"
ARRAYS = [("cuda:0", 3, 3 * MIB, ["make", "main"]), ("cuda:0", 1, 512, ["main"])]


def write(content, name="jax.prof"):
    Path(name).write_bytes(gzip.compress(content))
    return name


def test_each_device_gets_its_arrays_and_compiled_code_is_left_out():
    others = [("rocm:1", 2, 9, []), ("TPU_3(process=0,(1,1,0,0))", 1, 7, ["main"]), ("TFRT_CPU_0", 1, 5, ["main"])]
    figures = stats(write(jax_profile([*ARRAYS, *others, ("cpu:0", 1, 4, ["main"]), (None, 1, 2048, ["main"])])))
    assert [pick(device, "kind", "live_bytes", "live_blocks") for device in figures["devices"]] == [
        ("cuda", 3 * MIB + 512, 4),
        ("hip", 9, 2),
        ("custom", 7, 1),
        ("cpu", 5, 1),
        ("cpu", 4, 1),
    ]
    assert [site["site"] for site in figures["devices"][0]["peak_sites"]] == ["train.py:10 make", "train.py:20 main"]
    assert "2.00 KiB is left out" in figures["warnings"][1]


def test_a_folder_of_profiles_is_compared_with_no_word_of_a_peak():
    Path("run").mkdir()
    for name in "a", "b":
        shutil.copy(write(jax_profile(ARRAYS)), f"run/{name}.prof")
    table = memprof("stats", "run").stdout
    assert table.startswith("3.00 MiB in use when the snapshot was taken, in a.prof, of 2 processes")
    changes = memprof("diff", "run/a.prof", "run/b.prof").stdout
    assert "The memory in use is 3.00 MiB in both" in changes
    assert "peak" not in (table + changes).lower()


def test_no_command_takes_one_moment_for_a_run():
    path = write(jax_profile(ARRAYS))
    device = only_device(path)
    assert pick(device, "peak_ns", "peak_reserved_bytes", "allocs", "frees", "segments") == 5 * (None,)
    assert memprof("stats", path).stdout.startswith("3.00 MiB in use on cuda:0 when the snapshot was taken")
    memprof("check", path, "--max-live=4MiB")
    memprof("check", path, "--max-live=3MiB", status=1)
    as_baseline = memprof("check", made("small.pickle"), "--baseline", path, "--max-growth=1TiB")
    assert "its final state stands for its peak" in as_baseline.stderr
    for words in (
        *(["check", path, f"--max-{limit}=1GiB"] for limit in ("peak", "reserved", "leaked")),
        ["whatif", path, "--capacity=1GiB"],
        ["advise", path],
        ["fit", f"2={path}", f"4={path}", "--capacity=1GiB"],
    ):
        assert "no history" in memprof(*words, status=2).stderr, words
    for words in ["diff", path, path], ["render", path, "-o", "mem.svg"], ["render", path, "-o", "mem.html"]:
        assert "only the arrays that were live when it was saved" in memprof(*words).stderr
    for kind in "snapshot", "pickle", "chrome":
        memprof("export", path, "-f", kind, "-o", kind)
        assert only_device(kind) == device


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (jax_profile([], [("samples", "count"), ("cpu", "nanoseconds")]), "a pprof profile of `cpu`"),
        (jax_profile([("cuda:0", -1, -512, [])]), "negative size"),
        (jax_profile([("cuda:0", 0, 512, [])]), "cannot be right"),
        (jax_profile(2 * [("cuda:0", 1, 1 << 62, [])]), "cannot be right"),
        (jax_profile([("cuda:0", 1 << 40, 1 << 40, [])]), "more than 5,000,000 arrays"),
        (jax_profile([(f"cuda:{index}", 1, 1, []) for index in range(1025)]), "more than 1,024 devices"),
        (jax_profile([("", 1, 1, [])]), "no `device` label"),
        (jax_profile(ARRAYS) + field(2, field(1, 99) + field(2, b"\1\1")), "sample 3 lacks a location"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_profile_is_refused_with_its_cause(content, complaint):
    assert complaint in memprof("stats", write(content), status=2).stderr


@pytest.mark.full
def test_a_profile_that_is_cut_anywhere_or_too_large_is_refused():
    content = jax_profile(ARRAYS)
    for size in range(3, len(content)):
        Path("cut.prof").write_bytes(content[:size])
        assert "cut short" in memprof("stats", "cut.prof", status=2).stderr
    Path("large.prof").write_bytes(content + bytes(64 * MIB))
    assert "more than 64.0 MiB" in memprof("stats", "large.prof", status=2).stderr
    Path("dense.prof").write_bytes(content + field(2, b"") * (12 * MIB))
    assert "to decode" in memprof("stats", "dense.prof", status=2).stderr


def test_an_export_is_gzip_and_is_not_taken_for_jaxs():
    memprof("export", made("small.pickle"), "-f", "pprof", "-o", "mem.pb.gz")
    assert b"peak_space" in gzip.decompress(Path("mem.pb.gz").read_bytes())
    assert "the file that it was made from" in memprof("stats", "mem.pb.gz", status=2).stderr
    assert "gzip" in memprof("export", made("small.pickle"), "-f", "pprof", "-o", "mem.zst", status=2).stderr


def go_pprof(path, *flags):
    return run("go", "tool", "pprof", "-unit=B", "-nodefraction=0", *flags, path).stdout


def go_total(path, *flags):
    return int(re.search(r"accounting for (\d+)", go_pprof(path, "-top", *flags))[1])


@pytest.mark.full
def test_real_jaxs_profile_weighs_what_its_arrays_do():
    env = {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": "--xla_force_host_platform_device_count=2"}
    account = json.loads(run(TOOLS / "pools/bin/python", JAX_JOB, env=env).stdout)
    devices = stats("jax.prof")["devices"]
    assert [device["live_bytes"] for device in devices] == account["live_bytes"] == [64 * MIB, 1000]
    assert [pick(site, "site", "bytes", "blocks") for site in devices[0]["peak_sites"]] == [
        (f"jax_arrays.py:{line_of(JAX_JOB, 'jax.device_put')} put", 48 * MIB, 3),
        (f"jax_arrays.py:{line_of(JAX_JOB, 'doubled =')} <module>", 16 * MIB, 1),
    ]
    advice = memprof("export", "jax.prof", "-f", "pprof", "-o", "ours.pb.gz").stderr
    assert go_total("ours.pb.gz") == go_total("jax.prof") == 64 * MIB + 1000
    assert go_total("ours.pb.gz", re.search(r"-tagfocus='.*'", advice)[0].replace("'", "")) == 64 * MIB
    assert "peak_space" not in go_pprof("ours.pb.gz", "-raw")


@pytest.mark.full
@pytest.mark.parametrize("source", ["wrapped recording", "failure", "pickle"])
def test_go_reads_the_figures_of_the_whole_run(source):
    if source == "wrapped recording":
        memprof("record", "--max-entries=10", PLANTED, "leak_in_ranges")
    elif source == "failure":
        CUDA.play("suite", "out_of_memory")
    path = made("train-step.pickle") if source == "pickle" else "snap.bin"
    device = only_device(path)
    memprof("export", path, "-f", "pprof", "-o", "mem.pb.gz")
    assert go_total("mem.pb.gz") == device["peak_bytes"] > 0
    for measure, key in {
        "inuse_space": "live_bytes",
        "inuse_objects": "live_blocks",
        "alloc_objects": "allocs",
    }.items():
        assert go_total("mem.pb.gz", f"-sample_index={measure}") == device[key]
    tags = go_pprof("mem.pb.gz", "-tags").partition("site:")[2]
    sites = {site: int(float(size)) for size, site in re.findall(r"([\d.]+)B \(.*?%\): (.*)", tags) if float(size)}
    assert sites == {site["site"]: site["bytes"] for site in device["peak_sites"]}
    if source != "pickle":
        first_place = device["peak_sites"][0]["site"].split()[0]
        assert first_place in go_pprof("mem.pb.gz", "-top", "-lines").partition("cum%\n")[2].splitlines()[0]

"""What `make dist` builds, above all in a root that has glibc 2.28 and almost nothing else."""

import json
import os
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from harness import BUILD, MIB, ROOT, TOOLS, only_device, run

pytestmark = pytest.mark.full

SYSROOT = TOOLS / "dist/x86_64-conda-linux-gnu/sysroot"
PYTORCH = TOOLS / "torch-2.7"
ALLOWED = ("libc.", "libdl.", "libm.", "libpthread.", "librt.", "ld-linux", "libgcc_s.", "libstdc++.", "libz.")


def built(pattern):
    (path,) = BUILD.glob(f"dist/{pattern}")
    return path


def unpack_tarball(folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    run("tar", "-xf", built("*.tar.gz"), "-C", folder, "--strip-components=1")
    return Path(folder).resolve()


class BareRoot:
    """It has no network, no shell, no cairo and no fonts. PyTorch is mounted, outside the library path."""

    def __init__(self):
        self.path = Path("root").resolve()
        for folder in "lib64", "proc", "dev", "tmp", "work", str(PYTORCH).lstrip("/"):
            (self.path / folder).mkdir(parents=True)
        for name in "ld-linux-x86-64.so.2", "libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1":
            shutil.copy(SYSROOT / "lib64" / name, self.path / "lib64")
        shutil.copy(SYSROOT / "lib64/libutil.so.1", self.path / "lib64")  # for Python
        for name in "libgcc_s.so.1", "libstdc++.so.6", "libz.so.1":
            shutil.copy(TOOLS / "dist/lib" / name, self.path / "lib64")
        self.work = self.path / "work"

    def run(self, *words, **options):
        script = """root=$0 mounted=$1; shift
            for folder in /proc /dev "$mounted"; do mount --rbind "$folder" "$root$folder"; done
            exec env -i HOME=/tmp USER=someone "$(command -v unshare)" --root="$root" --wd=/work "$@" """
        return run(
            "unshare", "--map-root-user", "--mount", "--net", "sh", "-ec", script, self.path, PYTORCH, *words, **options
        )


def from_tarball(root):
    unpack_tarball(root.path / "opt/memprof")
    return "/opt/memprof/bin/memprof"


def from_wheel(root):
    wheel = Path(shutil.copy(built("*.whl"), root.work)).name
    root.run(PYTORCH / "bin/python", "-m", "pip", "install", "--no-index", "--prefix=/opt/python", wheel)
    return "/opt/python/bin/memprof"


@pytest.mark.parametrize("install", [from_tarball, from_wheel])
def test_it_records_and_renders_pytorch_in_a_bare_root(install):
    root = BareRoot()
    assert "version 2.28" in root.run("/lib64/libc.so.6").stdout
    command = install(root)
    shutil.copy(ROOT / "tests/programs/train_cpu.py", root.work)
    root.run(command, "record", PYTORCH / "bin/python", "train_cpu.py", "trace.json")

    events = json.loads((root.work / "trace.json").read_text())["traceEvents"]
    level = peak = 0
    for event in sorted((event for event in events if event["name"] == "[memory]"), key=lambda event: event["ts"]):
        level += event["args"]["Bytes"]
        peak = max(peak, level)
    (device,) = json.loads(root.run(command, "stats", "snap.bin", "--json").stdout)["devices"]
    assert device["peak_bytes"] == peak
    assert "train_cpu.py:" in " ".join(site["site"] for site in device["peak_sites"])

    for extension in "html", "svg", "png", "pdf":
        assert root.run(command, "render", "snap.bin", "-o", f"mem.{extension}").stderr.count("\n") <= 1
    root.run(command, "export", "snap.bin", "--format", "sqlite", "-o", "mem.db")
    assert f'data-bytes="{peak}"' in (root.work / "mem.html").read_text()
    assert "train_cpu.py" in run("pdftotext", root.work / "mem.pdf", "-").stdout
    assert {"DejaVuSans", "DejaVuSans-Bold"} == set(
        re.findall(r"\+(\S+)", run("pdffonts", root.work / "mem.pdf").stdout)
    )


def test_cuda_and_hip_are_recorded_under_glibc_2_28():
    root = BareRoot()
    shutil.copytree(BUILD / "gpu-kit", root.path / "kit", symlinks=True)
    result = root.run(PYTORCH / "bin/python", "/kit/run", "--simulated", "out", "cuda", "hip", "experiment/forks")
    assert int(re.search(r"(\d+) passed, 0 failed, 0 skipped", result.stdout)[1]) >= 40


def test_auditwheel_agrees_with_the_wheels_tag():
    assert built("*.whl").name.endswith("-py3-none-manylinux_2_28_x86_64.whl")
    report = " ".join(run(Path(sys.executable).parent / "auditwheel", "show", built("*.whl")).stdout.split())
    assert int(re.search(r'following platform tag: "manylinux_2_(\d+)_x86_64"', report)[1]) <= 28


def test_it_is_small_and_has_a_licence_for_all_that_it_carries():
    assert max(path.stat().st_size for path in BUILD.glob("dist/*")) <= 25_000_000
    tree = unpack_tarball("tree")
    licences = tree / "share/doc/memprof/licenses"
    listed = re.findall(r"^(\S+) \S+ \(\S+\): (.*)", (licences / "README").read_text(), re.MULTILINE)
    assert [name for name, licence in listed if not any((licences / name).rglob("*")) and licence != "blessing"] == []
    names = " ".join(name for name, _ in listed)
    assert all(
        name in names
        for name in (
            "cairo",
            "elfutils",
            "jansson",
            "sqlite",
            "yaml",
            "zstd",
            "dejavu",
            "freetype",
            "libarchive",
            "openssl",
        )
    )
    in_wheel = {name.partition(".data/data/")[2] for name in zipfile.ZipFile(built("*.whl")).namelist()}
    assert {str(path.relative_to(tree)) for path in tree.rglob("*") if path.is_file()} <= in_wheel

    for binary in tree / "bin/memprof", *tree.rglob("*.so.*"):
        dynamic = run("readelf", "-d", binary).stdout
        needed = re.findall(r"NEEDED.*\[(.*)\]", dynamic)
        assert [name for name in needed if not name.startswith(ALLOWED) and "-memprof.so" not in name] == []
        assert all(path.startswith("$ORIGIN") for path in re.findall(r"PATH.*\[(.*)\]", dynamic))


def test_it_has_every_back_end_and_puts_only_the_recorder_into_the_program():
    tree = unpack_tarball("möved here")
    assert run(tree / "bin/memprof", "doctor").stdout.count("back end   built") == 3
    run(tree / "bin/memprof", "record", BUILD / "samples/heat")
    assert only_device()["peak_bytes"] == 128 * MIB

    def loaded(*launcher):
        maps = run(*launcher, "cat", "/proc/self/maps").stdout
        return {os.path.basename(path) for path in re.findall(r" (/.*\.so.*)", maps)}

    assert loaded(tree / "bin/memprof", "record") - loaded() <= {"libmemprof.so.0", "libdl.so.2", "libpthread.so.0"}

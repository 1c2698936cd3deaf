"""Each way of installing, used from outside the checkout on a real program."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, MIB, ROOT, memprof, only_device, run

SCRIPT = """
import memprof, pyopencl
with memprof.record("python.bin") as recording:
    buffer = pyopencl.Buffer(pyopencl.create_some_context(False), 1, 3 << 20)
print(recording.stats["devices"][0]["peak_bytes"], memprof.__file__)
"""
VERSION = re.search(r'^version = "(.*)"', (ROOT / "pyproject.toml").read_text(), re.MULTILINE)[1]
# make would pass the flags of `make test` on.
AS_A_USER = {"MAKEFLAGS": "", "MAKELEVEL": ""}


def assert_manual_is_whole(folder):
    link = re.compile(r"\]\(([\w./-]+)[#)]")
    linked = {
        (page.parent / name).resolve() for page in folder.rglob("*.md") for name in link.findall(page.read_text())
    }
    assert {"page.png", "CONTRIBUTING.md", "train.py", "wave.cu"} <= {path.name for path in linked}
    assert [path for path in linked if not path.exists()] == []


def assert_works(prefix):
    prefix = Path(prefix).resolve()
    command = prefix / "bin/memprof"
    assert_manual_is_whole(prefix / "share/doc/memprof")
    assert run(command, "--version").stdout == f"memprof {VERSION}\n"
    run(command, "record", shutil.copy(BUILD / "samples/heat", "."))
    run(command, "render", "snap.bin", "-o", "mem.html")
    assert f'data-bytes="{128 * MIB}"' in Path("mem.html").read_text()
    flags = run("pkg-config", "--cflags", "--libs", "memprof", env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}).stdout
    run("sh", "-c", f"cc {ROOT}/samples/region.c {flags.strip()} -lOpenCL -o region")
    run("./region", env={"LD_LIBRARY_PATH": prefix / "lib"})
    assert only_device("region.bin")["peak_bytes"] == 24 * MIB


def assert_package_works(python, folder, env=None):
    peak, origin = run(python, "-c", SCRIPT, env=env).stdout.split()
    assert (int(peak), origin.startswith(os.path.abspath(folder))) == (3 * MIB, True)


@pytest.fixture
def moved(checkout):
    run("make", "-C", checkout, "install", f"DESTDIR={os.getcwd()}/stage", "PREFIX=/opt/x", env=AS_A_USER)
    return Path("stage/opt/x").rename("möved here").resolve()


def test_an_installed_tree_works_wherever_it_is_moved(moved):
    assert_works(moved.rename("moved"))


def test_cmake_finds_it(moved):
    Path("CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.16)\nproject(app C)\nfind_package(memprof 0.1 REQUIRED)\n"
        f"add_executable(app {ROOT}/samples/region.c)\ntarget_link_libraries(app memprof::memprof OpenCL)\n"
    )
    run("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={moved}", env=AS_A_USER)
    run("cmake", "--build", "out", env=AS_A_USER)
    run("out/app")
    assert only_device("region.bin")["peak_bytes"] == 24 * MIB


def test_the_man_page_and_completion_know_every_flag(moved):
    page = run("man", "--warnings", "-l", moved / "share/man/man1/memprof.1", env={"MANWIDTH": 400})
    assert page.stderr == ""

    def complete(*words):
        script = f'. "$0"; COMP_WORDS=("$@"); COMP_CWORD={len(words)}; _memprof "$1"; echo "${{COMPREPLY[@]}}"'
        return run(
            "bash", "-c", script, moved / "share/bash-completion/completions/memprof", moved / "bin/memprof", *words
        ).stdout.split()

    assert (complete("re"), complete("export", "--format", "c")) == (["record", "render"], ["chrome", "csv"])
    for name in complete(""):
        flags = re.findall(r"^  ....(--[a-z-]+)", memprof(name, "--help").stdout, re.MULTILINE)
        assert complete(name, "--") == flags
        assert [flag for flag in [f"memprof {name}", *flags] if flag not in page.stdout] == []


@pytest.mark.full
def test_the_debian_package(checkout):
    run("make", "-C", checkout, "deb", env=AS_A_USER)
    (package,) = checkout.glob(f"build/memprof_{VERSION}_*.deb")
    assert "libcairo2" in run("dpkg-deb", "--field", package, "Depends").stdout
    run("dpkg-deb", "--extract", package, "root")
    assert_works("root/usr")
    assert_package_works(
        "/usr/bin/python3", "root", {"PYTHONPATH": os.path.abspath("root/usr/lib/python3/dist-packages")}
    )


def as_git_url(checkout):
    for name in run("git", "-C", ROOT, "ls-files").stdout.splitlines():
        Path("source", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, Path("source", name))
    run("sh", "-c", "cd source && git init -q && git add . && git -c user.name=test -c user.email= commit -qm all")
    return f"git+file://{os.getcwd()}/source"


def as_wheel(checkout):
    run("make", "-C", checkout, "wheel", f"PYTHON={os.getcwd()}/venv/bin/python", env=AS_A_USER)
    (wheel,) = checkout.glob(f"build/memprof-{VERSION}-py3-none-linux_*.whl")
    return wheel


def as_portable_wheel(checkout):
    (wheel,) = BUILD.glob("dist/*.whl")
    return wheel


@pytest.mark.parametrize(
    "source", [as_wheel, *(pytest.param(source, marks=pytest.mark.full) for source in (as_git_url, as_portable_wheel))]
)
def test_pip_installs_the_command_and_the_package(source, checkout):
    run("/usr/bin/python3", "-m", "venv", "--system-site-packages", "venv")
    run("venv/bin/pip", "install", source(checkout), env=AS_A_USER | {"CUDA_HOME": "/no/toolkit"})
    assert "CUDA\n  back end   built" in run("venv/bin/memprof", "doctor").stdout
    shutil.rmtree("source", ignore_errors=True)
    assert_works("venv")
    assert_package_works("venv/bin/python", "venv")
    run("venv/bin/pip", "uninstall", "-y", "memprof")
    assert [path for path in Path("venv").rglob("*memprof*") if path.is_file()] == []

import fcntl
import shutil
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")


@pytest.fixture(autouse=True)
def spools(tmp_path, monkeypatch):
    """Each test works in an empty folder, and has a folder of its own for spools."""
    for name in ("work", "spools"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("MEMPROF_SPOOL_DIR", str(tmp_path / "spools"))
    return tmp_path / "spools"


@pytest.fixture
def checkout(tmp_path, pytestconfig):
    """A copy of the tree to run make in, so that nothing is linked again while other tests are running it.

    It has the objects, with their times, so that little needs compiling.
    """
    root, copy = pytestconfig.rootpath, tmp_path / "checkout"
    shutil.copytree(root, copy, ignore=lambda folder, _: ["build", ".git"] if Path(folder) == root else [])
    shutil.copytree(root / "build/obj", copy / "build/obj")
    shutil.copy2(root / "build/backends", copy / "build")
    yield copy
    shutil.rmtree(copy)


@pytest.fixture
def perfetto_port():
    """Perfetto's page fetches from one port only, so the tests that serve on it take turns."""
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield

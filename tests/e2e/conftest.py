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

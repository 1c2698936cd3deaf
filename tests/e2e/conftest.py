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


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path="/usr/bin/chromium")


@pytest.fixture
def show(browser):
    """Renders a file and opens its page. The test fails on any console error or request."""
    from harness import memprof

    complaints, pages = [], []

    def open_page(source, *flags, fragment="", scripts=True):
        memprof("render", source, *flags, "-o", "mem.html")
        url = Path("mem.html").resolve().as_uri()
        page = browser.new_page(viewport={"width": 1366, "height": 768}, java_script_enabled=scripts)
        pages.append(page)
        page.set_default_timeout(15_000)
        page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.on("request", lambda request: request.url.startswith((url, "data:")) or complaints.append(request.url))
        page.goto(url + fragment)
        if scripts:
            page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not complaints

"""Writing the page, and using it in headless Chromium."""

import sys
import time
from functools import partial
from pathlib import Path

from measure import MEMPROF, in_turn, report_limit, report_ratio, run
from playwright.sync_api import Browser, sync_playwright
from readers import LOAD_PICKLE, grown_pickle, megabytes, pickles, real_pickle, real_recording

TRACE_PLOT = (
    "; import importlib.util as u; path = u.find_spec('torch').submodule_search_locations[0] + '/cuda/_memory_viz.py'"
    "; import runpy; open('theirs.html', 'w').write(runpy.run_path(path)['trace_plot'](data))"
)
PAN = """async () => {
    const start = performance.now();
    for (let frame = 0; frame < 60; frame++) {
        dispatchEvent(new KeyboardEvent("keydown", { key: frame % 2 ? "a" : "d" }));
        await new Promise(requestAnimationFrame);
    }
    return 60000 / (performance.now() - start);
}"""


def render() -> None:
    for name, path in pickles().items():
        ours, stats, advise, theirs = in_turn(
            9,
            *(partial(run, MEMPROF, command, path) for command in ("render", "stats", "advise")),
            partial(run, sys.executable, "-c", LOAD_PICKLE + TRACE_PLOT, path),
        )
        whole = [each.seconds for each in ours]
        # Both commands read the file and look for findings, so what `advise` takes beyond `stats` is its remedies.
        own = [
            page.seconds - (more.seconds - less.seconds) for page, less, more in zip(ours, stats, advise, strict=True)
        ]
        allowed = [more.seconds + 0.05 * peer.seconds for more, peer in zip(advise, theirs, strict=True)]
        peer = [each.seconds for each in theirs]
        report_ratio(f"`render` of {name}, remedies aside", "s", own, "`pickle.load` and `trace_plot`", peer, 0.05)
        report_ratio("the same with its remedies", "s", whole, "`advise`, and 0.05 of that peer", allowed, 1)


def sizes() -> None:
    for name, path in ("the real job's pickle", real_pickle()), ("our recording of that job", real_recording()):
        run(MEMPROF, "render", path)
        report_limit(f"the page of {name}", "MB", megabytes("mem.html"), 3)


def visit(browser: Browser) -> tuple[float, float, float, float]:
    """Seconds until it is drawn, frames a second, seconds until single blocks show, and the renderer's peak MiB."""
    tab = browser.new_page(viewport={"width": 1366, "height": 768})
    start = time.perf_counter()
    tab.goto(Path("mem.html").resolve().as_uri())
    tab.wait_for_selector("body[data-ready]", timeout=120_000)
    drawn = time.perf_counter() - start
    tab.keyboard.press("w")
    rate = tab.evaluate(PAN)
    start = time.perf_counter()
    while tab.get_attribute("#timeline", "data-blocks") != "true":
        tab.keyboard.type("www")
        tab.evaluate("new Promise(requestAnimationFrame)")
    zoomed = drawn + time.perf_counter() - start
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    statuses = [Path(f"/proc/{each['id']}/status").read_text() for each in processes if each["type"] == "renderer"]
    tab.close()
    return drawn, rate, zoomed, max(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) / 1024


def page() -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium")
        run(MEMPROF, "render", grown_pickle(250_000))
        drawn, rates, _, _ = map(list, zip(*(visit(browser) for _ in range(3)), strict=True))
        report_limit("the page of 250,000 entries: first drawn", "s", drawn, 1)
        report_limit("a frame while panning it", "ms", [1000 / rate for rate in rates], 33.3)
        run(MEMPROF, "render", grown_pickle(5_000_000))
        _, _, zoomed, mib = visit(browser)
        report_limit("the page of 5 million entries: opened and zoomed to blocks", "s", [zoomed], 10)
        report_limit("its tab's memory", "MiB", [mib], 1536)

"""The page's timeline and its views of any file, driven in Chromium and held to the command's figures."""

import json
import pickle
import random
from pathlib import Path
from xml.etree import ElementTree

import pytest
from browsing import drag, fact, go, in_address, point, press, settle, site_rows
from harness import BUILD, memprof, shared, slow, stats
from made_files import TRAIN_PEAK, Job, frames, made
from playwright.sync_api import expect

TRAIN = "train-step.pickle"
TRACE = "kineto.json.gz"
CORPUS = ["corpus/snapshots/train-step.pickle", "corpus/traces/h100-bert.json.gz", "corpus/snapshots/annotated.pickle"]


def source_named(name):
    if name in CORPUS:
        return shared(name)
    if name != "recording":
        return made(name)
    memprof("record", BUILD / "samples" / "heat")
    return "snap.bin"


@pytest.mark.parametrize("name", ["recording", TRAIN, TRACE, *map(slow, CORPUS)])
def test_figures_are_the_commands_at_the_peak_and_at_random_moments(show, name):
    source = source_named(name)
    page = show(source)
    peak = stats(source, "--at", "peak")["moment"]
    assert int(page.locator("#peak").get_attribute("data-bytes")) == fact(page, "Live") == peak["live_bytes"]
    assert site_rows(page) == {group["name"]: group["bytes"] for group in peak["groups"]}
    chance = random.Random(6)
    for _ in range(4):
        page.mouse.click(*point(page, chance.uniform(0.15, 0.98), 0.03))
        peak_ns = max(device["peak_ns"] for device in stats(source)["devices"])
        assert fact(page, "Live") == sum(site_rows(page).values())
        moment = stats(source, "--at", f"{int(chance.uniform(0.9, 1) * peak_ns)}ns")["moment"]
        go(page, f"at={moment['entries']}")
        assert fact(page, "Live") == moment["live_bytes"]
        assert site_rows(page) == {group["name"]: group["bytes"] for group in moment["groups"]}


@pytest.mark.parametrize("name", ["state-only", "empty", "no-timestamps", slow("expandable-state"), slow("small")])
def test_every_view_of_an_unusual_file_says_something(show, name):
    page = show(made(f"{name}.pickle"))
    for key in "123456":
        press(page, key, "w", "d", "ArrowRight", "k", "e", "v", "p", "c", "]", "z")
        assert page.locator("#panel").text_content().strip()


def test_zooming_shows_blocks_and_a_block_tells_its_life(show):
    page = show(made(TRAIN))
    page.mouse.move(*point(page, 0.8, 0.2))
    expect(page.locator("#tooltip")).to_contain_text("reserved")
    for _ in range(4):
        page.mouse.wheel(0, -400)
        settle(page)
    start, end = in_address(page, "from"), in_address(page, "to")
    assert 0 < end - start < 10e6
    assert page.locator("#timeline").get_attribute("data-blocks") == "true"
    drag(page, point(page, 0.6, 0.4), point(page, 0.4, 0.4))
    page.wait_for_function("(old) => +new URLSearchParams(location.hash.slice(1)).get('from') > old", arg=start)
    press(page, "r", "r", "r")
    assert in_address(page, "high") - in_address(page, "low") < 2**30 < in_address(page, "low")
    page.mouse.click(*point(page, 0.5, 0.6))
    expect(page.locator("#details h2")).to_have_text("Block")
    assert fact(page, "Size") > 0
    folded = page.locator("#details .stack li").count()
    page.locator("#details .stack button").first.click()
    assert page.locator("#details .stack li").count() > folded
    press(page, "0", "Escape")
    drag(page, point(page, 0.3, 0.5, "#overview"), point(page, 0.5, 0.5, "#overview"))
    assert 20e6 < in_address(page, "from") < 40e6


def test_a_dragged_span_adds_up(show):
    page = show(made(TRAIN))
    drag(page, point(page, 0.2, 0.4), point(page, 0.7, 0.4))
    since, until, change = in_address(page, "since"), in_address(page, "at"), fact(page, "Change")
    assert change == fact(page, "Survived") - fact(page, "Freed")
    levels = []
    for moment in since, until:
        go(page, f"at={moment:.0f}")
        levels.append(fact(page, "Live"))
    assert levels[1] - levels[0] == change != 0


@pytest.mark.parametrize("name", ["recording", TRACE])
def test_a_kernel_leads_to_its_launch_and_the_table_counts_all_work(show, name):
    source = source_named(name)
    page = show(source, fragment="#tab=kernels")
    activity = stats(source)["activity"]
    runs = page.eval_on_selector_all("#kernels tbody td:nth-child(2)", "(cells) => cells.map((c) => +c.dataset.value)")
    assert sum(runs) == activity["kernels"] + activity["copies"] + activity["fills"]
    page.locator("#kernels tbody button").first.click()
    expect(page.locator('dd[data-fact="Launched by"]')).to_contain_text("Kernel")
    assert fact(page, "Live") > 0
    span = in_address(page, "span")
    press(page, "j")
    assert in_address(page, "span") != span


def test_other_views_follow_the_moment(show):
    page = show(made(TRAIN), fragment="#at=3000")
    live = fact(page, "Live")
    sizes = list(site_rows(page).values())
    page.locator("#sites th button").first.click()
    settle(page)
    assert list(site_rows(page).values()) == sorted(sizes) != sizes
    page.click("#tab-flame")
    assert int(page.locator("#flame button").first.get_attribute("data-bytes")) == live
    bars = page.locator("#flame button").count()
    page.locator("#flame button").nth(1).click()
    assert page.locator("#flame button").count() < bars
    page.click("#tab-segments")
    page.click("#on")
    assert in_address(page, "at") == 3001
    expect(page.locator("#map")).to_be_visible()


def test_search_theme_and_axis_come_back_from_the_address(show):
    page = show(made(TRAIN))
    press(page, "t", "e", "/")
    page.keyboard.type("optimizer.py:80")
    expect(page.locator("#matches")).to_contain_text("117 MiB")
    page.reload()
    expect(page.locator("#sites tbody tr:not(.dimmed)")).to_have_count(1)
    assert page.input_value("#axis") == "events"
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 28)"


def test_a_long_run_is_told_in_hours(show):
    job = Job()
    job.alloc(2**20, frames("train.py:3 load"))
    job.now_us = 9000 * 10**6
    job.alloc(2**20, frames("train.py:9 forward"))
    Path("long.pickle").write_bytes(pickle.dumps(job.snapshot()))
    page = show("long.pickle")
    expect(page.locator("#peak")).to_contain_text("at 2.50 h")
    expect(page.locator("#moment")).to_have_text("at the peak, 2.50 h")


def test_markup_in_names_is_text(show):
    source = made("markup-in-names.pickle")
    page = show(source)
    names = [site["site"] for site in stats(source)["devices"][0]["peak_sites"]]
    assert any("<" in name for name in names)
    assert sorted(site_rows(page)) == sorted(names)
    press(page, "1", "2", "4", "5")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_without_scripts_the_chart_and_figures_show(show):
    page = show(made(TRAIN), scripts=False)
    assert page.locator("#static > svg").is_visible()
    assert not page.locator("#viewer").is_visible()
    assert f"{TRAIN_PEAK / 2**30:.2f} GiB" in page.locator(".answer").inner_text()


def test_flags_choose_what_the_page_opens_on(show):
    page = show(made(TRAIN), "--from", "10ms", "--to", "30ms")
    assert (in_address(page, "from"), in_address(page, "to")) == (10e6, 30e6)
    moment = json.loads(memprof("stats", made(TRAIN), "--json", "--from=10ms", "--to=30ms").stdout)["moment"]
    assert fact(page, "Live") == moment["live_bytes"] < TRAIN_PEAK - 30 * 2**20
    page = show(made(TRAIN), "--range", "Optimizer.step#AdamW.step")
    assert 104e6 < in_address(page, "from") < 105e6


@pytest.mark.parametrize(
    ("flag", "cause"),
    [("--device=7", "has gpu:0"), ("--range=x", "Optimizer.step"), ("--from=9s", "outside"), ("--at=soon", "1.5s")],
)
def test_a_choice_that_the_file_lacks_is_explained(flag, cause):
    assert cause in memprof("render", made(TRAIN), flag, status=2).stderr
    assert not Path("mem.html").exists()


@pytest.mark.parametrize("chart", ["segments", "flame"])
@pytest.mark.parametrize("name", ["small", "state-only", "markup-in-names"])
def test_the_other_charts_are_svg(chart, name):
    memprof("render", made(f"{name}.pickle"), "--chart", chart, "-o", "chart.svg")
    assert ElementTree.parse("chart.svg").getroot().tag.endswith("svg")

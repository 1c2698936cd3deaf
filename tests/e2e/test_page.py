"""The page's first screen, its views of tensors, its folds and its ranks, held to the commands' figures."""

import json
import pickle
import re
import sys
from collections import Counter
from pathlib import Path

import pytest
from browsing import fact, figures_of, go, in_address, legend, painted, point, press, settle, site_rows
from harness import CUDA, GIB, MIB, ROOT, SIMULATED_TORCH, memprof, run, stats
from made_files import Job, frames, made
from playwright.sync_api import expect
from reruns import advise, kinds, remedy_in

ANSWER = ".answer:not([hidden])"
BLUE, ORANGE, ACCENT = "#0072b2", "#e69f00", "#0b5fd0"
# By the arithmetic of pictured.py.
LOGITS = 2048 * 1536 * 4


def record(tmp_path_factory, *flags, words=(), status=0):
    path = tmp_path_factory.mktemp("recorded") / "snap.bin"
    env = SIMULATED_TORCH | {"SIM_TOTAL_MIB": 2560 if status else 1024}
    CUDA.record("-o", path, *flags, sys.executable, ROOT / "tests/programs/pictured.py", *words, env=env, status=status)
    return path


@pytest.fixture(scope="module")
def leaky(tmp_path_factory):
    return record(tmp_path_factory)


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    return record(tmp_path_factory, words=["fail"], status=1)


def gpu_of(path):
    return stats(path)["devices"][0]


def groups(path, *flags):
    return {group["name"]: group["bytes"] for group in stats(path, *flags)["moment"]["groups"]}


def tensor_rows(page):
    settle(page)
    script = """(rows) => rows.map((row) =>
        [...[...row.cells].map((cell) => cell.dataset.value), row.querySelector(".holder")?.textContent ?? ""])"""
    return page.eval_on_selector_all("#tensors tbody tr", script)


def as_stats_names_them(rows):
    sums = Counter()
    for size, _, shape, dtype, role, name, _ in rows:
        if shape:
            sums[f"{dtype} {shape}, {role}: {name}"] += int(size)
    return sums


def shaped(tensors):
    return {name: size for name, size in tensors.items() if " each, " not in name}


# ---- The first screen ----


def test_a_failed_run_has_its_cause_and_its_way_out_on_the_first_screen(show, failed):
    page, device = show(failed), gpu_of(failed)
    (finding,) = device["findings"]
    expect(page.locator(f"{ANSWER} h1")).to_have_text(finding["title"])
    roles = {role["name"]: role["bytes"] for role in device["peak_categories"]}
    assert figures_of(page, f"{ANSWER} .bar .band", "label") == roles == legend(page)
    assert sum(figures_of(page, f"{ANSWER} .bar i[data-bytes]", "label").values()) == 2560 * MIB
    largest = device["peak_tensors"][0]
    expect(page.locator(f"{ANSWER} .largest li")).to_have_count(3)
    expect(page.locator(f"{ANSWER} .largest li").first).to_contain_text(f"float32 {largest['shape']}")
    expect(page.locator(f"{ANSWER} .largest li").first).to_contain_text(largest["module"])
    promised = {remedy["kind"]: remedy["peak_bytes_after"] for remedy in advise(failed)["remedies"]}
    assert figures_of(page, f"{ANSWER} .remedy", "kind") == promised
    box = page.locator("#timeline").bounding_box()
    assert box["y"] + box["height"] <= 768

    evidence = page.locator(f"{ANSWER} .reasons p").first
    expect(evidence).to_be_hidden()
    page.click(f"{ANSWER} .reasons summary")
    expect(evidence).to_have_text(finding["evidence"][0])
    page.click(f"{ANSWER} h1")
    expect(evidence).to_be_hidden()
    page.locator(f"{ANSWER} .largest button").first.click()
    assert fact(page, "Size") * largest["blocks"] == largest["bytes"]
    sizes = page.locator(f"{ANSWER} .largest .figure").all_inner_texts()
    printed = re.findall(r"^ +(\S+ \w+) +\d+% +(?:\d+ x )?float32 ", memprof("stats", failed, "-v").stdout, re.M)
    assert sizes == printed[:3]


def test_ticked_remedies_draw_their_curve_and_tell_whether_it_fits(show, failed):
    page, answer = show(failed), advise(failed)
    status = page.locator(f"{ANSWER} .prediction")
    assert not painted(page, ACCENT)["count"]
    peaks, tops = [], []
    for kind in "micro_batch", "checkpointing":
        page.check(f'.remedy[data-kind="{kind}"] input')
        tops.append(painted(page, ACCENT)["top"])
        peaks.append(int(status.get_attribute("data-bytes")))
        expect(status).to_contain_text("should fit")
    assert peaks[0] == remedy_in(answer, "micro_batch")["peak_bytes_after"]
    assert peaks[1] < min(peaks[0], remedy_in(answer, "checkpointing")["peak_bytes_after"])
    assert tops[0] < tops[1]
    page.reload()
    expect(page.locator(".remedy input:checked")).to_have_count(2)
    for kind in "micro_batch", "checkpointing":
        page.uncheck(f'.remedy[data-kind="{kind}"] input')
    assert not painted(page, ACCENT)["count"]


def test_a_leak_names_its_holder_and_its_remedy_first(show, leaky):
    page = show(leaky)
    expect(page.locator(f"{ANSWER} .advice")).to_contain_text("Held by: predictions")
    assert next(iter(figures_of(page, f"{ANSWER} .remedy", "kind"))) == "release"


def test_no_remedy_counts_on_shrinking_what_the_program_keeps(leaky):
    answer = advise(leaky)
    assert "chunked_loss" not in kinds(answer)
    # Half the batch halves a step's activations, but not the pile of all the logits.
    step_bytes = groups(leaky, "--by=role")["activations"] - 7 * LOGITS
    assert remedy_in(answer, "micro_batch")["saves_bytes"] < step_bytes


@pytest.mark.full
def test_a_given_capacity_is_what_remedies_are_set_against(show, leaky):
    (remedy,) = (each for each in advise(leaky)["remedies"] if each["kind"] == "release")
    # The driver's own 256 MiB come out of the capacity.
    for spare, verdict in (-30 * MIB, "not enough"), (100 * MIB, "fits"):
        page = show(leaky, f"--capacity={remedy['peak_bytes_after'] + 256 * MIB + spare}")
        assert page.locator(f"{ANSWER} .limit").get_attribute("data-bytes") == str(remedy["peak_bytes_after"] + spare)
        expect(page.locator('.remedy[data-kind="release"] .verdict')).to_have_text(verdict)


# ---- Colours, steps and views ----


def test_each_colouring_adds_up_as_the_command_does(show, leaky):
    page = show(leaky)
    assert legend(page) == groups(leaky, "--by=role")
    page.click('#colorings [value="site"]')
    sites = groups(leaky, "--by=site")
    named = {label: size for label, size in legend(page).items() if "more site" not in label}
    assert (named.items() <= sites.items(), sum(legend(page).values())) == (True, sum(sites.values()))
    page.click('#colorings [value="stream"]')
    assert sorted(legend(page).values()) == [12 * MIB, sum(sites.values()) - 12 * MIB]
    page.click('#colorings [value="module"]')
    modules = groups(leaky, "--by=module")
    assert (legend(page)["head"], legend(page)["layers.*.up"]) == (modules["head"], modules["layers.*.up"])
    press(page, "c")
    assert page.locator('#colorings [aria-pressed="true"]').inner_text() == "Site"
    assert legend(show(leaky, "--by=module"))["head"] == modules["head"]


def test_a_colour_of_the_legend_can_be_shown_alone(show, leaky):
    page = show(leaky)
    assert painted(page, ORANGE)["count"]
    page.click('#legend [data-label="parameters"] button')
    assert (painted(page, ORANGE)["count"], painted(page, BLUE)["count"] > 0) == (0, True)
    assert sum(int(row[0]) for row in tensor_rows(page)) == groups(leaky, "--by=role")["parameters"]


def test_a_step_can_be_jumped_to(show, leaky):
    page, levels = show(leaky), []
    expect(page.locator('dd[data-fact="During"]')).to_contain_text("step 8")
    page.fill("#step", "4")
    page.keyboard.press("Enter")
    for number, key in (4, "Tab"), (5, "]"), (6, "]"), (5, "["):
        press(page, key)
        expect(page.locator('dd[data-fact="During"]')).to_contain_text(f"step {number}")
        levels.append(fact(page, "Live"))
    assert [level - levels[0] for level in levels] == pytest.approx([0, LOGITS, 2 * LOGITS, LOGITS], abs=2 * MIB)
    start, end = in_address(page, "from"), in_address(page, "to")
    shown = stats(leaky, f"--from={start:.0f}ns", f"--to={end:.0f}ns")["moment"]
    assert shown["live_bytes"] == levels[-1]
    page.click("#step-on")
    assert fact(page, "Live") == levels[2]


def test_tensors_and_modules_follow_the_moment(show, leaky):
    page = show(leaky)
    for at in "peak", "end":
        go(page, f"at={stats(leaky, '--at', at)['moment']['entries']}")
        assert as_stats_names_them(tensor_rows(page)) == shaped(groups(leaky, "--by=tensor", "--at", at))
        page.click("#tab-modules")
        tree = {node["name"]: node["bytes"] for node in stats(leaky, "--by=module", "--at", at)["moment"]["tree"]}
        while page.locator('#modules [aria-expanded="false"]').count():
            page.locator('#modules [aria-expanded="false"]').first.click()
        assert tree.items() <= figures_of(page, "#modules tbody tr", "name").items()
    page.click("#tab-tensors")
    assert tensor_rows(page)[0][:3] + tensor_rows(page)[0][6:] == [
        str(8 * LOGITS),
        "8",
        "[2048, 1536]",
        "held by predictions",
    ]
    page.uncheck("#fold-layers")
    assert "layers.5.down.weight" in [row[5] for row in tensor_rows(page)]
    page.locator("#tensors tbody button").first.click()
    expect(page.locator('dd[data-fact="Held by"]')).to_contain_text("predictions[0]")
    expect(page.locator('dd[data-fact="Module"]')).to_have_text("head (Linear)")


def test_search_finds_shapes_modules_and_holders(show, leaky):
    page = show(leaky, "--at=end")
    tensors, modules = groups(leaky, "--by=tensor", "--at=end"), groups(leaky, "--by=module", "--at=end")
    for query, expected in {
        "[2048, 1536]": 8 * LOGITS,
        "2048x*": 8 * LOGITS,
        "1024 256": sum(size for name, size in tensors.items() if "[1024, 256]" in name),
        "layers.*.up": modules["layers.*.up"],
        "predictions": 8 * LOGITS,
    }.items():
        page.fill("#search", query)
        assert sum(int(row[0]) for row in tensor_rows(page)) == expected, query


def test_segments_are_drawn_on_the_timelines_axis_with_private_pools_apart(show, leaky):
    page = show(leaky, fragment="#tab=segments")
    pools = page.eval_on_selector_all(
        ".pool", "(all) => all.map((p) => [p.textContent, +p.dataset.used, +p.dataset.reserved])"
    )
    assert (pools[-1][1], "private pool" in pools[-1][0]) == (20 * MIB, True)
    assert (sum(pool[1] for pool in pools), sum(pool[2] for pool in pools)) == (
        fact(page, "Live"),
        fact(page, "Reserved"),
    )
    for keys in "0", "ww":
        press(page, *keys)
        assert painted(page, ORANGE, ".pool-chart")["left"] == pytest.approx(painted(page, ORANGE)["left"], abs=0.03)
    press(page, "0")
    page.locator(".pool-chart").last.click(position={"x": 900, "y": 10})
    expect(page.locator('dd[data-fact="Shape"]')).to_have_text("[5, 1024, 1024]")


@pytest.mark.full
def test_a_peak_that_the_ring_has_dropped_still_has_its_tensors(show, tmp_path_factory):
    path = record(tmp_path_factory, "--max-entries=100")
    page = show(path)
    assert stats(path, "--at=peak")["moment"]["entries"] is None
    assert legend(page) == groups(path, "--by=role")
    assert as_stats_names_them(tensor_rows(page)) == shaped(groups(path, "--by=tensor"))
    page.locator(f"{ANSWER} .largest button").first.click()
    assert fact(page, "Size") == LOGITS


# ---- What would waste the screen ----


def saved(job):
    Path("job.pickle").write_bytes(pickle.dumps(job.snapshot()))
    return "job.pickle"


def churn(job, size):
    for _ in range(60):
        address = job.alloc(size, frames("train.py:9 work"))
        job.now_us += 1000
        job.free(address, [])


def test_a_flat_band_of_older_memory_is_squeezed(show):
    job = Job()
    job.alloc(9 * GIB, [])
    job.start_history()
    churn(job, GIB)
    page = show(saved(job))
    heights = []
    for _ in range(2):
        work = painted(page, BLUE)
        heights.append(work["bottom"] - work["top"])
        page.click("#fold")
    assert heights[0] > 0.6 > 0.1 > heights[1]


@pytest.mark.parametrize("loads", [1, 5], ids=["idle", "slow"])
def test_a_long_start_does_not_push_the_run_into_a_corner(show, loads):
    job = Job()
    for _ in range(loads * loads):
        job.alloc(MIB, frames("train.py:3 load"))
        job.now_us += 60_000_000 // (loads * loads)
    for _ in range(loads):
        churn(job, GIB)
    page = show(saved(job))
    assert painted(page, BLUE)["left"] < 0.3
    page.mouse.click(*point(page, 0.6, 0.5))
    assert (fact(page, "Size"), in_address(page, "at") > 60) == (GIB, True)
    press(page, "z")
    assert painted(page, BLUE)["left"] > 0.95


def test_the_legend_gives_no_figure_of_0_and_tells_long_labels_apart(show):
    job = Job()
    job.free(job.alloc(MIB, frames("train.py:2 early")), [])
    for number, middle in enumerate(["encoder", "decoder"]):
        job.alloc((2 + number) * MIB, frames(f"train.py:3 {'very_' * 20}{middle}{'_long' * 20}"))
    page = show(saved(job))
    text = page.locator("#legend").inner_text()
    assert [word in text for word in ("encoder", "decoder", "early", "0 B")] == [True, True, True, False]
    memprof("render", "job.pickle", "-o", "mem.pdf")
    text = run("pdftotext", "mem.pdf", "-").stdout
    assert [word in text for word in ("encoder", "decoder", "early", "0 B")] == [True, True, True, False]


# ---- Ranks ----


def test_every_rank_is_at_a_glance_and_opens_its_timeline(show):
    Path("run").mkdir()
    peaks = [(40 if rank == 7 else 10 + rank % 3) * MIB for rank in range(12)]
    for rank, peak in enumerate(peaks):
        job = Job()
        job.alloc(4 * MIB, frames("train.py:3 load"))
        churn(job, peak - 4 * MIB)
        Path(f"run/rank{rank}.pickle").write_bytes(pickle.dumps(job.snapshot()))
    figures = json.loads(memprof("stats", "run", "--json").stdout)
    page = show("run")
    expect(page.locator(f"{ANSWER} h1")).to_have_text(figures["findings"][0]["title"])
    assert list(figures_of(page, "#processes button", "view").values()) == peaks
    sketched = 0
    for rank, peak in enumerate(peaks):
        page.locator("#processes button").nth(rank).click()
        expect(page.locator("#processes button").nth(rank)).to_have_attribute("aria-pressed", "true")
        assert int(page.locator("#peak").get_attribute("data-bytes")) == peak
        assert legend(page) == {"train.py:9 work": peak - 4 * MIB, "train.py:3 load": 4 * MIB}
        if page.locator(f"{ANSWER} .sketched").count():
            expect(page.locator(f"{ANSWER} .sketched")).to_contain_text(f"memprof render run/rank{rank}.pickle")
            press(page, "w", "ArrowRight", "e", "c", "p", "0")
            assert painted(page, BLUE)["count"]
            sketched += 1
        else:
            assert site_rows(page) == legend(page)
    assert sketched == 4


# ---- Pictures ----


@pytest.mark.parametrize("chart", ["timeline", "segments", "flame"])
def test_a_picture_has_the_colouring_that_was_asked_for(leaky, chart):
    for by, label in {
        "role": "optimizer state",
        "module": "head",
        "stream": "default stream",
        "site": "pictured.py",
    }.items():
        memprof("render", leaky, "--by", by, "--chart", chart, "-o", "mem.svg")
        assert label in Path("mem.svg").read_text().partition("<desc>")[2].partition("</desc>")[0]
    memprof("render", leaky, "--by=category", "--chart", chart, "-o", "mem.pdf")
    assert "by role" in run("pdftotext", "mem.pdf", "-").stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--by=module"], "memprof record"),
        (["--by=module", "-o", "mem.png"], "memprof record"),
        (["--by=size"], "role, module, site or stream"),
        (["--capacity=lots"], "24GiB"),
        (["--capacity=8GiB", "-o", "mem.svg"], "for a page"),
    ],
)
def test_a_colouring_or_a_capacity_that_cannot_be_had_is_explained(words, cause):
    assert cause in memprof("render", made("small.pickle"), *words, status=2).stderr
    assert not list(Path().glob("mem.*"))

"""Pictures."""

import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

from harness import GIB, ROOT, TRACKED, memprof, run, stats

FIXTURE = ROOT / "tests/fixtures/format-1.bin"


def test_every_format_opens_in_another_reader():
    for extension in ("svg", "png", "pdf", "html"):
        memprof("render", FIXTURE, "-o", f"new/mem.{extension}")
    run("rsvg-convert", "new/mem.svg", "-o", "from-svg.png")
    assert Path("new/mem.png").read_bytes()[:8] == Path("from-svg.png").read_bytes()[:8]
    text = run("pdftotext", "new/mem.pdf", "-").stdout
    for expected in ("Peak 128 MiB on opencl:0", "save_checkpoint", "measure_residual", "queue 1"):
        assert expected in text
    assert f'id="peak" data-bytes="{128 << 20}"' in Path("new/mem.html").read_text()


def test_size_follows_the_picture_and_a_spike_of_one_event_stays():
    memprof("record", TRACKED, "spike")
    assert stats()["devices"][0]["peak_bytes"] == 3 * GIB
    memprof("render", "snap.bin", "-o", "mem.svg")
    assert os.path.getsize("mem.svg") < 200_000
    first_colour = "rgb(0%,44.7"
    (band,) = (
        path.get("d").split()
        for path in ElementTree.parse("mem.svg").iter("{http://www.w3.org/2000/svg}path")
        if first_colour in str(path.attrib).replace(" ", "") and path.get("d").count("L") > 4
    )
    heights = [float(band[i + 2]) for i, word in enumerate(band) if word == "L"]
    assert max(heights) - min(heights) > 240  # of a plot 270 high, with a tenth of headroom


def test_names_stay_text():
    name = '</title><script>alert("x")</script>&\x1b[31m'
    memprof("record", TRACKED, "named_range", name)
    assert "\x1b" not in memprof("stats", "snap.bin").stdout
    memprof("render", "snap.bin", "-o", "mem.svg")
    memprof("render", "snap.bin", "-o", "mem.html")
    assert name[:-5] in ElementTree.parse("mem.svg").getroot()[0].text
    assert "<script>alert" not in Path("mem.html").read_text()


def test_bad_output_is_refused_and_the_input_kept():
    assert ".html, .svg" in memprof("render", FIXTURE, "-o", "mem.txt", status=2).stderr
    assert "opencl:0" in memprof("render", FIXTURE, "--device", "cuda:3", status=2).stderr
    shutil.copy(FIXTURE, "odd.svg")
    memprof("render", "odd.svg", "-o", "./odd.svg", status=2)
    assert Path("odd.svg").read_bytes() == FIXTURE.read_bytes()

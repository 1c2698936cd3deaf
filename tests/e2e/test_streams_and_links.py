"""`-` for standard input and output, and outputs that are symbolic links."""

import json
import os
import pty
import subprocess
from pathlib import Path

import pytest
from harness import MEMPROF, TRACKED, memprof, only_device, run, start, stats
from made_files import SMALL_PEAK, made


def piped(*words, content=b""):
    result = subprocess.run([MEMPROF, *words], input=content, capture_output=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_every_command_that_reads_takes_standard_input():
    path = made("small.pickle")
    content = path.read_bytes()
    for words in ["stats", "-"], ["whatif", "-"], ["diff", "-", path], ["diff", path, "-"]:
        named = [path if word == "-" else word for word in words]
        assert piped(*words, "--json", content=content) == piped(*named, "--json")
    assert json.loads(piped("check", "-", "--max-peak=4GiB", "--json", content=content))["passed"]
    piped("check", path, "--baseline", "-", content=content)
    with path.open() as file:
        assert "read twice" in memprof("diff", "-", "-", stdin=file, status=2).stderr
    assert "standard input: is empty" in memprof("stats", "-", input="", status=2).stderr


@pytest.mark.parametrize("kind", ["snapshot", "pickle", "chrome", "sqlite", "csv", "folded", "pprof"])
def test_an_export_goes_to_standard_output(kind):
    path = made("small.pickle")
    memprof("export", path, "-f", kind, "-o", "file")
    assert piped("export", "-", "-f", kind, "-o", "-", content=path.read_bytes()) == Path("file").read_bytes()
    assert not Path("-").exists()


def test_pages_and_pictures_go_to_standard_output():
    path = made("small.pickle")
    memprof("render", path, "-o", "mem.html")
    memprof("render", path, "-o", "mem.png")
    memprof("diff", path, path, "-o", "diff.html")
    assert piped("render", path, "-o", "-") == Path("mem.html").read_bytes()
    assert piped("render", path, "-o", "-", "--format", "png") == Path("mem.png").read_bytes()
    assert piped("diff", path, path, "-o", "-") == Path("diff.html").read_bytes()
    memprof("diff", path, path, "-o", "-", "--json", status=2)


def test_a_running_job_is_dumped_and_traced_to_standard_output():
    launcher, pid = start(TRACKED, "wait_for_signal")
    try:
        Path("dump").write_bytes(piped("dump", str(pid), "-o", "-"))
        trace = piped("trace", str(pid), "--config", "-", "-o", "-", content=b"ACTIVITIES_DURATION_MSECS=1\n")
    finally:
        launcher.terminate()
        launcher.communicate()
    assert only_device("dump")["peak_bytes"] == only_device()["peak_bytes"] > 0
    assert "traceEvents" in json.loads(trace)


def test_standard_output_is_appended_to_and_never_replaced():
    Path("log").write_text("before\n")
    Path("link").symlink_to("/dev/stdout")
    export = f"{MEMPROF} export {made('small.pickle')} -f folded -o"
    run("sh", "-c", f"{export} file; ({export} -; {export} /dev/stdout; {export} link; echo after) >>log")
    assert Path("log").read_text() == f"before\n{Path('file').read_text() * 3}after\n"


def test_where_a_dash_makes_no_sense_it_is_refused():
    assert "standard output" in memprof("record", "-o", "-", "true", status=2).stderr
    controller, terminal = pty.openpty()
    assert "is a terminal" in memprof("stats", "-", stdin=terminal, status=2).stderr
    words = [MEMPROF, "export", made("small.pickle"), "-f", "pickle", "-o", "-"]
    assert b"a terminal" in subprocess.run(words, stdout=terminal, stderr=subprocess.PIPE, check=False).stderr
    os.close(controller)
    os.close(terminal)


@pytest.mark.parametrize("exists", [True, False])
def test_an_output_is_written_through_a_chain_of_links(exists):
    Path("links").mkdir()
    Path("links/second").symlink_to("../store/real.bin")
    Path("first").symlink_to("links/second")
    if exists:
        Path("store").mkdir()
        Path("store/real.bin").write_text("old")
    memprof("export", made("small.pickle"), "-f", "snapshot", "-o", "first")
    assert only_device("store/real.bin")["peak_bytes"] == SMALL_PEAK
    if not exists:
        Path("store/real.bin").unlink()
    memprof("record", "-o", "first", TRACKED, "declared_pool")
    assert stats("store/real.bin")["source"] == "memprof"
    assert (Path("first").is_symlink(), Path("links/second").is_symlink()) == (True, True)
    assert [path.name for path in Path("store").iterdir()] == ["real.bin"]


def test_a_circle_of_links_is_an_error():
    Path("out").symlink_to("out")
    result = memprof("export", made("small.pickle"), "-f", "csv", "-o", "out", status=2)
    assert ("symbolic links" in result.stderr, Path("out").is_symlink()) == (True, True)

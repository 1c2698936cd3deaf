"""Choices and exports in the cases that random runs reach only by luck, or cannot judge."""

import gzip
import json
import pickle
from pathlib import Path

import pytest
from harness import BUILD, GIB, MIB, PLANTED, ROOT, SANITIZED, memprof, only_device, pick, run, stats

SCRIPTED = BUILD / "programs" / "scripted"
FORMS = "pickle", "chrome"


def record(*calls, max_entries=1000, output="snap.bin"):
    """A call is a verb, and as many as it needs of a name, a device, an address and a size."""
    lines = [" ".join(map(str, (*call, *("-", 0, 0, 0)[len(call) - 1 :]))) + "\n" for call in calls]
    memprof("record", "-o", output, "--max-entries", max_entries, SCRIPTED, input="".join(lines))


def brief(site, device, size):
    return ("alloc", site, device, 1 << 40, size), ("free", "-", device, 1 << 40)


def inside(name, *calls):
    return ("push", name), *calls, ("pop",)


def as_json(*words, status=0):
    return json.loads(memprof(*words, "--json", status=status).stdout)


def test_a_range_is_shown_and_checked_on_the_device_that_was_fullest_in_it():
    record(*brief(0, 0, 8 * GIB), *inside("work", *brief(1, 1, GIB), *brief(2, 0, MIB)))
    moment = as_json("stats", "snap.bin", "--range=work")["moment"]
    (check,) = as_json("check", "snap.bin", "--max-range=work=1M", status=1)["checks"]
    assert pick(moment, "device", "live_bytes") == pick(check, "device", "bytes") == ("custom:1", GIB)
    assert "site1" in moment["groups"][0]["name"]
    assert "site1" in check["sites"][0]["site"]


def test_a_ranges_peak_that_the_ring_dropped_keeps_its_stacks_if_it_is_the_devices():
    record(*inside("step", *brief(0, 0, 8 * GIB)), *inside("step", *brief(1, 0, MIB)) * 20, max_entries=10)
    said = memprof("stats", "snap.bin", "--range=step").stdout
    assert said.startswith("8.00 GiB live on custom:0 at the peak")
    assert ("site0" in said, "site1" in said) == (True, False)


def test_any_other_keeps_its_size_and_device_and_points_to_a_run_that_is_left():
    early = *brief(0, 0, 9 * GIB), *brief(0, 1, 9 * GIB), *inside("step", *brief(0, 1, 8 * GIB))
    record(*early, *inside("step", *brief(1, 0, 2 * MIB), *brief(1, 1, MIB)) * 20, max_entries=10)
    result = memprof("stats", "snap.bin", "--range=step")
    assert result.stdout.startswith("8.00 GiB live on custom:1")
    flags = result.stderr.partition("in the timeline is ")[2].rstrip(".\n").split()
    assert as_json("stats", "snap.bin", "--device=1", *flags)["moment"]["live_bytes"] == MIB
    assert "8.00 GiB" in memprof("render", "snap.bin", "--range=step", "-o", "step.svg").stderr
    assert as_json("check", "snap.bin", "--max-range=step=1G", status=1)["checks"][0]["device"] == "custom:1"

    assert memprof("stats", "snap.bin", "--range=step", "--device=0").stdout.startswith("At least 2.00 MiB")
    memprof("check", "snap.bin", "--max-range=step=2M", "--device=0", status=2)
    assert "at least 2.00 MiB" in memprof("check", "snap.bin", "--max-range=step=1M", "--device=0", status=1).stdout


def test_an_exceeded_limit_fails_the_check_even_if_another_cannot_be_told():
    record(*brief(0, 0, GIB), *inside("late", *brief(0, 0, MIB)))
    result = memprof("check", "snap.bin", "--max-leaked=1G", "--max-range=late=1K", status=1)
    assert "leaks cannot be told" in result.stderr


@pytest.mark.parametrize("by", ["site", "size"])
def test_the_recipe_for_leaks_shows_the_stacks_of_what_was_never_freed(by):
    assert "--at end --stacks" in (ROOT / "docs/leaks.md").read_text()
    kept = [("alloc", site, 0, address << 30, MIB) for address, site in enumerate((1, 2, 2), 1)]
    record(*brief(0, 0, GIB), *kept)
    lines = memprof("stats", "snap.bin", "--at", "end", "--stacks", "--by", by).stdout.splitlines()
    frames = [line.split()[-1] for line in lines if line.startswith(" " * 30)]
    assert [frame for frame in frames if frame.startswith("site")] == {"site": ["site2", "site1"], "size": ["site2"]}[
        by
    ]
    assert "main" in frames


@pytest.mark.parametrize("form", FORMS)
def test_an_export_has_the_findings_and_sites_of_its_recording(form):
    memprof("record", PLANTED, "leak_in_ranges")
    memprof("export", "snap.bin", "--format", form, "-o", "copy")
    Path("copy.gz").write_bytes(gzip.compress(Path("copy").read_bytes()))
    with Path("copy.gz").open() as piped:
        (device,) = json.loads(run(SANITIZED, "stats", "-", "--json", stdin=piped).stdout)["devices"]
    assert [finding["kind"] for finding in device["findings"]] == ["leak"]
    assert device == only_device()


@pytest.mark.parametrize("form", FORMS)
def test_an_export_that_was_edited_is_read_as_it_now_is(form):
    before, after = 0x1234567, 0x1234568
    record(*brief(0, 0, before))
    memprof("export", "snap.bin", "--format", form, "-o", "copy")
    spell = (lambda size: size.to_bytes(4, "little")) if form == "pickle" else (lambda size: str(size).encode())
    Path("copy").write_bytes(Path("copy").read_bytes().replace(spell(before), spell(after)))
    figures = json.loads(run(SANITIZED, "stats", "copy", "--json").stdout)
    assert figures["devices"][0]["peak_bytes"] == after
    assert ["was changed" in warning for warning in figures["warnings"]] == [True]


def test_an_export_whose_snapshot_is_damaged_still_gives_its_timeline():
    record(*brief(0, 0, MIB))
    memprof("export", "snap.bin", "--format=chrome", "-o", "copy")
    whole = Path("copy").read_text()
    snapshot = json.loads(whole)["memprof_snapshot"]
    for at in 0, 60, len(snapshot) - 30:
        damaged = snapshot[:at] + ("1" if snapshot[at] == "0" else "0") + snapshot[at + 1 :]
        for text in whole.replace(snapshot, damaged), whole[: whole.index(snapshot) + at]:
            Path("copy").write_text(text)
            figures = json.loads(run(SANITIZED, "stats", "copy", "--json").stdout)
            assert pick(figures["devices"][0], "peak_bytes", "allocs") == (MIB, 1)
            assert any("was changed" in warning for warning in figures["warnings"])


@pytest.mark.parametrize("form", FORMS)
def test_an_export_keeps_the_peak_since_a_reset_and_warns_that_other_tools_will_not(form):
    record(*brief(0, 0, GIB), ("reset",), *brief(1, 0, MIB))
    assert "reset its peak" in memprof("export", "snap.bin", "--format", form, "-o", "copy").stderr
    assert pick(only_device("copy"), "peak_bytes", "peak_reserved_bytes") == (MIB, MIB)


def test_a_trace_shows_other_tools_a_reserved_peak_between_two_allocations():
    segment = ("grow", "pool", 0, 1 << 32, GIB), ("shrink", "-", 0, 1 << 32)
    record(*brief(0, 0, MIB), *segment, *brief(0, 0, MIB))
    memprof("export", "snap.bin", "--format=chrome", "-o", "trace.json")
    events = [e["args"] for e in json.loads(Path("trace.json").read_text())["traceEvents"] if e["name"] == "[memory]"]
    assert [event["Total Reserved"] for event in events] == [MIB, 0, GIB, MIB, 0]


def test_an_export_keeps_each_pools_name():
    record(("grow", "small", 0, 1 << 32, MIB), ("grow", "large", 0, 1 << 33, GIB))
    memprof("export", "snap.bin", "--format=pickle", "-o", "copy")
    assert len(pickle.loads(Path("copy").read_bytes())["segments"]) == 2
    pools = only_device("copy")["reserved_peak"]["pools"]
    assert [pick(pool, "pool", "reserved_bytes") for pool in pools] == [("large", GIB), ("small", MIB)]


def test_check_leaves_out_a_folders_exports_only_where_their_recording_is_there():
    record(*brief(0, 0, MIB), output="run/snap.bin")
    record(*brief(0, 0, GIB), output="other.bin")
    memprof("export", "run/snap.bin", "--format=pickle", "-o", "run/a.pickle")
    memprof("export", "run/snap.bin", "--format=chrome", "-o", "run/trace.json")
    result = memprof("check", "run", "--max-peak=2M", "--json")
    assert [check["file"] for check in json.loads(result.stdout)["checks"]] == ["run/snap.bin"]
    assert result.stderr.count("left out") == 2
    memprof("export", "other.bin", "--format=chrome", "-o", "run/other.json")
    checks = as_json("check", "run", "--max-peak=2M", status=1)["checks"]
    assert [pick(check, "file", "passed") for check in checks] == [("run/snap.bin", True), ("run/other.json", False)]
    assert stats("run/other.json")["source"] == "Chrome trace"

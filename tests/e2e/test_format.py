"""snap.bin: whole, from other releases, cut and damaged."""

import gzip
import json
import random
from pathlib import Path

import pytest
from harness import MIB, ROOT, SANITIZED, TRACKED, memprof, pick, run, stats
from snapfile import assemble, sections

FIXTURE = ROOT / "tests/fixtures/format-1.bin"
WHOLE = FIXTURE.read_bytes()


def test_fixture_of_format_1_opens_whole():
    figures = stats(FIXTURE)
    assert pick(figures["devices"][0], "peak_bytes", "live_bytes", "allocs", "frees") == (128 * MIB, 48 * MIB, 52, 28)
    assert figures["devices"][0]["peak_sites"][0]["site"].endswith("save_checkpoint")
    assert (figures["activity"]["kernels"], figures["entries"]["kept"], figures["warnings"]) == (72, 80, [])


def test_export_and_gzip_change_nothing():
    memprof("export", FIXTURE, "--format", "snapshot", "-o", "again.bin")
    Path("packed").write_bytes(gzip.compress(WHOLE))
    assert stats("again.bin") == stats("packed") == stats(FIXTURE)


def test_sections_tables_and_columns_of_a_later_release_are_skipped():
    summary, history, *rest = sections(WHOLE)
    new_table = bytes([99, 0, 1, 3, 1, 1, 7])
    pauses_with_new_column = bytes([9, 0, 1, 6, 1, 1, 0, 77, 1, 5])
    summary = (*summary[:2], summary[2] + new_table + pauses_with_new_column)
    Path("later.bin").write_bytes(assemble([summary, (b"NEW!", 0, b"anything"), history, *rest]))
    assert stats("later.bin") == stats(FIXTURE)


def test_what_only_a_later_release_can_read_is_refused():
    Path("section.bin").write_bytes(assemble([(b"NEW!", 1, b"x"), *sections(WHOLE)]))
    Path("version.bin").write_bytes(assemble(sections(WHOLE), version=2))
    for name in ("section.bin", "version.bin"):
        assert "upgrade memprof" in memprof("stats", name, status=2).stderr


def outcome(data):
    Path("bad.bin").write_bytes(data)
    result = run(SANITIZED, "stats", "bad.bin", "--json", status=None, env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert result.returncode in (0, 2), result.stderr
    if result.returncode:
        assert result.stderr.startswith("memprof: bad.bin: ")
        return None
    return json.loads(result.stdout)


def without_inferences(figures):
    """Findings rest on the timeline, which a damaged file may have lost."""
    return [device | {"findings": None} for device in figures["devices"]]


def test_cut_or_damaged_file_gives_an_error_or_a_marked_result():
    chance, right, partial = random.Random(1), stats(FIXTURE), 0
    for at in [*range(0, 50, 7), *chance.sample(range(len(WHOLE)), 60), len(WHOLE) - 1]:
        flipped = WHOLE[:at] + bytes([WHOLE[at] ^ 1 << chance.randrange(8)]) + WHOLE[at + 1 :]
        for figures in filter(None, (outcome(WHOLE[:at]), outcome(flipped))):
            assert without_inferences(figures) == without_inferences(right)
            assert figures["warnings"][0].startswith("Partial result")
            partial += 1
    assert partial > 10


def test_nonsense_behind_good_checksums_never_crashes():
    chance, parts, opened = random.Random(2), sections(WHOLE), 0
    for _ in range(120):
        which = chance.randrange(3)
        content = bytearray(parts[which][2])
        content[chance.randrange(len(content))] = chance.randrange(256)
        if outcome(assemble([*parts[:which], (*parts[which][:2], bytes(content)), *parts[which + 1 :]])):
            opened += 1
            run(SANITIZED, "render", "bad.bin", "-o", "bad.html", env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert opened > 10


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("absent", "No such file"),
        ("/dev/null", "is empty"),
        (TRACKED, "is a program"),
        (ROOT / "README.md", "is not a"),
    ],
)
def test_other_files_are_named_for_what_they_are(path, reason):
    assert f"memprof: {path}: {reason}" in memprof("stats", path, status=2).stderr

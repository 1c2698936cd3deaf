"""Files that are past a limit, that the fuzzers found, or whose names are hostile."""

import csv
import gzip
import json
import pickle
import re
import resource
import sqlite3
import struct
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from harness import MIB, ROOT, SANITIZED, TRACKED, memprof, only_device, pick, run, stats
from snapfile import assemble, sections

FORMATS = ["snapshot", "pickle", "chrome", "sqlite", "csv", "folded", "pprof"]


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (768 * MIB,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (5, 5))


def shared_lists():
    entry = {"action": "alloc", "addr": 1, "size": 1, "stream": 0}
    return pickle.dumps({"segments": [], "device_traces": [[entry] * 30_000] * 1000})


def wide_rows():
    """Thirty million spans, of which only the first column is stored."""
    summary, history, *_ = sections((ROOT / "tests/fixtures/format-1.bin").read_bytes())
    count, size = b"\x80\x87\xa7\x0e", b"\x85\x87\xa7\x0e"
    return assemble([summary, history, (b"ACTV", 1, b"\x15\x00" + count + size + b"\x01" + count + bytes(30_000_000))])


BOMBS = {
    "gzip of a trace": (lambda: gzip.compress(b'{"traceEvents": [' + b" " * 300 * MIB), "expands over 500 times"),
    "gzip of a pickle": (lambda: gzip.compress(b"\x80\x04]" + b"]a" * 100 * MIB), "expands over 500 times"),
    "zstd": (lambda: assemble([(b"SUMM", 1, bytes(200 * MIB))]), "over 500 times its size"),
    "open marks": (lambda: b"\x80\x04" + b"(" * 5_000_000, "4 million items open"),
    "far memo": (lambda: b"\x80\x04]r\xff\xff\xff\x7f.", "not a well-formed pickle"),
    "shared lists": (shared_lists, "repeats its own lists"),
    "long text": (lambda: b"\x80\x04\x8d" + struct.pack("<Q", 1 << 40), "over 64 MiB"),
    "nested snapshot": (lambda: b'{"segments": ' + b"[" * MIB, "limit of 64 levels"),
    "nested pickle": (lambda: b"\x80\x04" + b"]" * 1_000_000 + b"a" * 999_999 + b".", "is not a segment"),
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_file_past_a_limit_is_refused_in_little_memory_and_time(name):
    make, cause = BOMBS[name]
    Path("bomb").write_bytes(make())
    assert cause in memprof("stats", "bomb", status=2, preexec_fn=capped).stderr


@pytest.mark.parametrize(
    ("make", "warning"),
    [
        (wide_rows, "Partial result"),
        (
            lambda: b'{"traceEvents": [{"args": ' + b'{"a": ' * 100_000 + b"1" + b"}" * 100_001 + b"]}",
            "events were lost",
        ),
        (lambda: b'{"traceEvents": [' + b'{"name": "' * 100_000 + b"]}", "events were lost"),
    ],
)
def test_a_part_past_a_limit_is_skipped_in_little_memory_and_time(make, warning):
    Path("bomb").write_bytes(make())
    assert warning in memprof("stats", "bomb", preexec_fn=capped).stdout


def test_configuration_files_have_limits_too():
    Path("deep.yml").write_text("a: " + "[" * 200_000)
    assert "limit of 32 levels" in memprof("bench", "deep.yml", status=2, preexec_fn=capped).stderr
    assert "limit of 256 KiB" in memprof("bench", "/dev/zero", status=2, preexec_fn=capped).stderr
    assert "at most 64" in memprof("record", "--config=/dev/zero", "true", status=2, preexec_fn=capped).stderr


def one_block_over_and_over(address, size, times):
    pair = [{"action": action, "addr": address, "size": size, "stream": 0} for action in ("alloc", "free_completed")]
    return pickle.dumps({"segments": [], "device_traces": [pair * times]})


@pytest.mark.full
def test_our_own_most_repetitive_snapshot_is_within_the_limit():
    Path("same.pickle").write_bytes(one_block_over_and_over(address=512, size=512, times=3_200_000))
    memprof("export", "same.pickle", "--format=snapshot", "-o", "snap.bin")
    assert max(len(content) for _, _, content in sections(Path("snap.bin").read_bytes())) > 32 * MIB
    assert "Partial" not in memprof("stats", "snap.bin").stdout


@pytest.mark.parametrize("path", sorted((ROOT / "tests/fixtures/found").iterdir()), ids=lambda path: path.name)
def test_what_the_fuzzers_found(path):
    commands = [
        ["stats"],
        ["stats", "--json"],
        ["render"],
        ["whatif"],
        ["whatif", "--allocator=expandable_segments:True"],
    ]
    for words in commands + [["export", "-f", kind, "-o", "out"] for kind in FORMATS]:
        result = run(SANITIZED, *words, path, env={"ASAN_OPTIONS": "detect_leaks=0"}, status=None, timeout=20)
        assert (result.returncode, "Sanitizer" in result.stderr) in ((0, False), (2, False))


RAW = b'=cmd|"</script><b a=\'">&\\\x1b[31m\n\xff\xc2\x9b;'
SHOWN = '=cmd|"</script><b a=\'">&\\\u241b[31m\u240a\ufffd\ufffd;'


@pytest.mark.parametrize("source", ["recording", "pickle", "trace"])
def test_hostile_names_stay_text_everywhere(source):
    name = RAW.decode(errors="surrogateescape")
    if source == "recording":
        said = memprof("record", "-o", "in", TRACKED, "named_range", name).stderr
        assert (SHOWN in said, "\x1b" in said) == (True, False)
    elif source == "pickle":
        entry = {
            "action": "alloc",
            "addr": 512,
            "size": 512,
            "frames": [{"filename": "=a.py", "line": 1, "name": "?" * len(RAW)}],
        }
        Path("in").write_bytes(pickle.dumps({"segments": [], "device_traces": [[entry]]}).replace(b"?" * len(RAW), RAW))
    else:
        memory = {
            "Addr": 512,
            "Bytes": 512,
            "Total Allocated": 512,
            "Total Reserved": 512,
            "Device Type": 1,
            "Device Id": 0,
        }
        events = [
            {"ph": "X", "cat": "cpu_op", "name": name, "pid": 1, "tid": 1, "ts": 1, "dur": 9},
            {"ph": "i", "name": "[memory]", "pid": 1, "tid": 1, "ts": 2, "args": memory},
        ]
        Path("in").write_bytes(json.dumps({"traceEvents": events}, ensure_ascii=False).encode(errors="surrogateescape"))
    for kind in FORMATS:
        memprof("export", "in", "-f", kind, "-o", kind)
    for output in "mem.html", "mem.svg":
        memprof("render", "in", "-o", output)
    terminal = memprof("stats", "in", "--stacks").stdout
    assert (SHOWN in terminal, re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", terminal)) == (True, None)
    assert json.dumps(SHOWN)[1:-1] in json.dumps(only_device("in"))
    assert json.loads(Path("chrome").read_text())["traceEvents"]
    assert "<b a=" not in Path("mem.html").read_text()
    assert not [node for node in ET.parse("mem.svg").iter() if node.tag.endswith(("}b", "}script"))]
    assert SHOWN.replace("'", "''") in "".join(sqlite3.connect("sqlite").iterdump())
    with Path("csv").open(newline="") as file:
        header, row = csv.reader(file)
    assert (len(row), [cell for cell in row if cell.startswith("=")]) == (len(header), [])
    assert len(Path("folded").read_text().splitlines()) == 1


def test_large_file_that_is_read_ahead_gives_its_answer_or_its_damage():
    count = 200_000
    entries = [{"action": "alloc", "addr": 512 * (n + 1), "size": 512, "stream": 0} for n in range(count)]
    block = {"state": "active_allocated", "size": 512}
    segment = {"device": 0, "address": 512, "total_size": 512 * count, "blocks": [block] * count}
    plain = pickle.dumps({"segments": [segment], "device_traces": [entries]})
    assert len(plain) > 4 * MIB
    packed = gzip.compress(plain, 1)
    for content in plain, packed, plain + bytes(8 * MIB):
        Path("in").write_bytes(content)
        assert only_device("in")["peak_bytes"] == 512 * count
    for content, cause in (
        (plain[: 3 * MIB], "ends in the middle of an entry"),
        (packed[: len(packed) * 3 // 4], "is a gzip file that is cut short"),
        (plain[: 2 * MIB] + bytes(8 * MIB), "is not a well-formed pickle"),
    ):
        Path("in").write_bytes(content)
        assert cause in run(SANITIZED, "stats", "in", status=2).stderr


def test_snapshot_whose_columns_are_mostly_zeroes_is_within_the_limits():
    Path("in").write_bytes(one_block_over_and_over(address=0, size=1, times=1_500_000))
    memprof("export", "in", "-f", "snapshot", "-o", "snap.bin")
    assert stats()["warnings"] == stats("in")["warnings"]
    assert pick(only_device(), "peak_bytes", "allocs") == (1, 1_500_000)

"""Recordings that are compressed, in an archive or in the page of PyTorch's viewer."""

import base64
import bz2
import gzip
import io
import json
import lzma
import pickle
import random
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from harness import MIB, ROOT, SANITIZED, memprof, only_device, run, slow, stats
from made_files import SMALL_PEAK, kineto_trace, made, small


def zstd(content):
    return subprocess.run(["zstd", "-c"], input=content, capture_output=True, check=True).stdout


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(out := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return out.getvalue()


def page(*contents):
    files = [{"name": "snapshot.pickle", "base64": base64.b64encode(content).decode()} for content in contents]
    return f"\n<!DOCTYPE html>\n<script>\nconst local_files = {json.dumps(files)}\n</script>".encode()


COMPRESSORS = {
    "gzip": lambda content: gzip.compress(content, 1),
    "zstd": zstd,
    "xz": lambda content: lzma.compress(content, preset=0),
    "bzip2": lambda content: bz2.compress(content, 1),
}
PACKERS = COMPRESSORS | {
    "zip": lambda content: zipped({"run/": b"", "run/größe": content, "__MACOSX/run/._größe": b"attributes"}),
    "stored zip": lambda content: zipped({"in": content}, zipfile.ZIP_STORED),
    "zip of gzip": lambda content: zipped({"in.gz": gzip.compress(content)}),
    "tar.xz": lambda content: lzma.compress(tarred({"in": content}), preset=0),
    "page": page,
    "gzip of a page": lambda content: gzip.compress(page(content)),
}


def snapshot():
    return pickle.dumps(small())


def refusal(content):
    Path("in").write_bytes(content)
    return run(SANITIZED, "stats", "in", status=2).stderr


@pytest.mark.parametrize("packer", PACKERS)
def test_a_packed_file_gives_what_the_plain_one_does(packer):
    for plain in snapshot(), json.dumps(kineto_trace()).encode(), (ROOT / "tests/fixtures/format-1.bin").read_bytes():
        Path("plain").write_bytes(plain)
        Path("packed").write_bytes(PACKERS[packer](plain))
        assert stats("packed") == stats("plain")


@pytest.mark.parametrize("name", COMPRESSORS)
def test_streams_that_follow_one_another_are_one_file_and_other_bytes_are_told_of(name):
    compress, plain = COMPRESSORS[name], json.dumps(kineto_trace(10)).encode()
    Path("in").write_bytes(compress(plain[:999]) + compress(plain[999:]))
    assert (stats("in")["activity"]["kernels"], stats("in")["warnings"]) == (8, [])
    Path("in").write_bytes(compress(plain) + b"the end of a longer file that was here")
    assert (stats("in")["activity"]["kernels"], "Other bytes follow" in stats("in")["warnings"][0]) == (8, True)


@pytest.mark.parametrize("name", [*COMPRESSORS, "zip", "page"])
def test_a_cut_trace_gives_its_start_and_a_cut_snapshot_an_error(name):
    kernels = [{"ph": "X", "cat": "kernel", "name": f"{n * n}", "ts": n, "dur": 1} for n in range(30_000)]
    packed = PACKERS[name](json.dumps({"traceEvents": kernels}).encode())
    Path("in").write_bytes(packed[: len(packed) * 3 // 4])
    figures = stats("in")
    assert 15_000 < figures["activity"]["kernels"] < 25_000
    assert ["that is cut short" in warning for warning in figures["warnings"]] == [True]
    packed = PACKERS[name](snapshot())
    assert "that is cut short" in refusal(packed[: len(packed) // 2])


def test_a_changed_byte_that_only_the_checksum_shows_is_an_error():
    for packed in gzip.compress(snapshot(), 0), PACKERS["stored zip"](snapshot()):
        assert "damaged" in refusal(packed.replace(b"softmax", b"softmin")).replace("CRC", "damaged")


@pytest.mark.parametrize(
    "pack",
    [
        zstd,
        slow(COMPRESSORS["xz"]),
        slow(bz2.compress),
        lambda content: zipped({"in": content}),
        slow(lambda content: zipped({"notes": b"x" + content})),
        lambda content: gzip.compress(gzip.compress(content, 1)),
    ],
    ids=["zstd", "xz", "bzip2", "zip", "skipped member", "twice"],
)
def test_every_packer_has_the_limit_on_expansion(pack):
    Path("in").write_bytes(pack(b"\x80\x04B" + (40 * MIB).to_bytes(4, "little") + bytes(40 * MIB)))
    assert "expands over 500 times" in memprof("stats", "in", status=2).stderr
    with subprocess.Popen(["cat", "in"], stdout=subprocess.PIPE) as pipe:
        assert "expands over 500 times" in memprof("stats", "-", stdin=pipe.stdout, status=2).stderr


def test_depth_and_number_of_members_are_limited():
    packed = snapshot()
    for _ in range(5):
        packed = gzip.compress(packed)
    assert "more than 4 times" in refusal(packed)
    assert "more than 10,000 files" in refusal(zipped(dict.fromkeys(map(str, range(10_001)), b""), zipfile.ZIP_STORED))


def test_nothing_in_an_archive_is_passed_over_in_silence():
    Path("in").write_bytes(zipped({"README": b"Hello", "a.pickle": snapshot(), "args\x1b.json": b'{"lr": 1}'}))
    assert only_device("in")["peak_bytes"] == SMALL_PEAK
    assert stats("in")["warnings"] == ["Only a.pickle was read. The rest of the archive is no recording: README, args."]
    assert "more than one recording (a and b)" in refusal(zipped({"a": snapshot(), "b": snapshot()}))
    assert "(snapshot 1 and snapshot 2)" in refusal(page(snapshot(), snapshot()))
    assert "b: ends in the middle" in refusal(tarred({"a": snapshot(), "b": snapshot()[:99]}))
    assert "no recording in it" in refusal(zipped({"README": b"Hello"}))
    assert "tar archive with no recording" in refusal(b"x" * 253 + bytes(4) + b"ustar" + b"x" * 999)
    assert "no snapshot in it" in refusal(b"<html>local_files</html>")
    assert "model checkpoint" in refusal(zipped({"model/data.pkl": pickle.dumps([1]), "model/data/0": snapshot()}))


def test_a_folder_takes_packed_files_and_leaves_out_an_archive_of_many():
    Path("run").mkdir()
    for rank, ending, name in (0, "zst", "zstd"), (1, "xz", "xz"), (2, "bz2", "bzip2"), (3, "zip", "zip"):
        trace = kineto_trace() | {"distributedInfo": {"rank": rank}}
        Path(f"run/{rank}.json.{ending}").write_bytes(PACKERS[name](json.dumps(trace).encode()))
    Path("run/all.zip").write_bytes(zipped({"a": snapshot(), "b": snapshot()}))
    result = memprof("stats", "run", "--json")
    assert sorted(process["rank"] for process in json.loads(result.stdout)["processes"]) == [0, 1, 2, 3]
    assert "left out run/all.zip" in result.stderr


@pytest.mark.parametrize(
    "content",
    [
        b"[[1000, 1010], [[0, 512, 0], [0, 512, 1024]]]",
        b"[[], []]",
        gzip.compress(b"[[-1, 1, 512, 0], [1020, 4, -512, 7]]"),
        b'<html>\n<head><meta charset="utf-8" /><title>GPU Memory Timeline HTML</title></head>',
    ],
    # Not by content, since gzip writes the time, and each worker must collect the same names.
    ids=lambda content: f"{len(content)} bytes",
)
def test_a_memory_timeline_is_refused_by_name(content):
    assert all(name in refusal(content) for name in ("export_memory_timeline", "export_chrome_trace"))


@pytest.mark.full
def test_what_pytorch_itself_packs_opens():
    script = """
import pickle, sys, torch
from torch.cuda import _memory_viz
data = pickle.load(open(sys.argv[1], "rb"))
open("trace.html", "w").write(_memory_viz.trace_plot(data))
open("segments.html", "w").write(_memory_viz.segment_plot(data))
torch.save(data, "saved.pt")
torch.save(torch.nn.Linear(2, 2).state_dict(), "model.pt")
"""
    run(sys.executable, "-c", script, made("small.pickle"))
    assert [only_device(path)["peak_bytes"] for path in ("trace.html", "segments.html", "saved.pt")] == [SMALL_PEAK] * 3
    assert "model checkpoint" in memprof("stats", "model.pt", status=2).stderr


@pytest.mark.full
@pytest.mark.parametrize("packer", PACKERS)
def test_mangled_packing_never_crashes_or_leaks(packer):
    whole, chance = PACKERS[packer](snapshot()), random.Random(packer)
    for _ in range(20):
        at = chance.randrange(len(whole))
        Path("in").write_bytes(whole[:at] + chance.choice([b"", bytes([chance.randrange(256)]) + whole[at + 1 :]]))
        result = run(SANITIZED, "stats", "in", status=None)
        assert (result.returncode, "Sanitizer" in result.stderr) in ((0, False), (2, False)), result.stderr

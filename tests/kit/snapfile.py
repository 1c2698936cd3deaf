"""Reads and writes snap.bin from docs/format.md alone, so that the tests hold the document to its word."""

import ctypes
import os
import struct
import subprocess
import zlib
from pathlib import Path

DEVICES, BLOCKS, SEGMENTS, EVENTS, LANES, SPANS = 6, 16, 17, 18, 20, 21
SPAN_KINDS = ["range", "mark", "operator", "python", "call", "kernel", "copy", "fill", "gpu range", "source"]


def with_checksum(header):
    return header + struct.pack("<I", zlib.crc32(header))


def zstd(data, *flags):
    return subprocess.run(["zstd", "-qc", *flags], input=data, capture_output=True, check=True).stdout if data else b""


def unpack(packed, size):
    """Through the library, since a GPU node may have no zstd command. The hardware suite names the one it carries."""
    decompress = ctypes.CDLL(os.environ.get("SNAPFILE_ZSTD", "libzstd.so.1")).ZSTD_decompress
    decompress.restype = ctypes.c_ssize_t
    content = ctypes.create_string_buffer(size)
    assert decompress(content, ctypes.c_size_t(size), packed, ctypes.c_size_t(len(packed))) == size
    return content.raw


def sections(data):
    """(tag, flags, content) for each section."""
    assert data[:16] == with_checksum(b"\x89MEMPROF" + struct.pack("<I", 1))
    at, found = 16, []
    while at < len(data):
        tag, flags, stored, size, checksum = struct.unpack_from("<4sIQQI", data, at)
        packed = data[at + 32 : at + 32 + stored]
        found.append((tag, flags, unpack(packed, size)))
        assert (zlib.crc32(packed), len(found[-1][2])) == (checksum, size)
        at += 32 + stored
    return found


def assemble(parts, version=1):
    data = with_checksum(b"\x89MEMPROF" + struct.pack("<I", version))
    for tag, flags, content in parts:
        packed = zstd(content)
        data += (
            with_checksum(struct.pack("<4sIQQI", tag, flags, len(packed), len(content), zlib.crc32(packed))) + packed
        )
    return data


class Cursor:
    def __init__(self, data):
        self.data, self.at = data, 0

    def more(self):
        return self.at < len(self.data)

    def number(self):
        value = shift = 0
        while True:
            byte = self.data[self.at]
            self.at += 1
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value

    def run(self):
        size = self.number()
        self.at += size
        return self.data[self.at - size : self.at]


class Snapshot:
    def __init__(self, path="snap.bin"):
        self.tables = {}
        for _, _, content in sections(Path(path).read_bytes()):
            cursor = Cursor(content)
            while cursor.more():
                key, rows, body, columns = (cursor.number(), cursor.number()), cursor.number(), Cursor(cursor.run()), {}
                while body.more():
                    number = body.number()
                    columns[number] = body.run()
                self.tables[key] = rows, columns
        rows, columns = self.tables[1, 0]
        cursor = Cursor(columns[1])
        self.texts = [cursor.run().decode() for _ in range(rows)]
        rows, columns = self.tables[4, 0]
        cursor = Cursor(columns[1])
        self.lists = [[self.texts[cursor.number()] for _ in range(cursor.number())] for _ in range(rows)]

    def rows(self, table, names, owner=0):
        """`names` are the columns in order; one that starts with + holds differences."""
        count, columns = self.tables.get((table, owner), (0, {}))
        rows = [{} for _ in range(count)]
        for number, name in enumerate(names.split(), 1):
            cursor, value = Cursor(columns.get(number, bytes(count))), 0
            for row in rows:
                stored = cursor.number()
                value = (value + ((stored >> 1) ^ -(stored & 1))) % 2**64 if name[0] == "+" else stored
                row[name.lstrip("+")] = value
        return rows

    def events(self, device=0):
        return self.rows(EVENTS, "+time kind +subject stack thread", device)

    def spans(self, *kinds):
        lanes = self.rows(LANES, "kind device_kind device name id")
        spans = self.rows(SPANS, "+start +end kind lane name metadata bytes +correlation")
        for span in spans:
            pairs = self.lists[span["metadata"]]
            span.update(kind=SPAN_KINDS[span["kind"]], name=self.texts[span["name"]], lane=lanes[span["lane"]])
            span["metadata"] = {pairs[i]: pairs[i + 1] for i in range(0, len(pairs), 2)}
        return [span for span in spans if not kinds or span["kind"] in kinds]

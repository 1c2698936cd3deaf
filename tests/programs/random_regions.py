"""Plays a seeded history with many regions, and writes what each one's snapshot must say: MAX_ENTRIES CONFIG"""

import json
import random
import sys
from collections import Counter
from pathlib import Path

import memprof
from memprof._library import require

library, dice = require(), random.Random(16)
live = {0: {}, 1: {}}


class Count:
    """One device in one region."""

    def __init__(self, blocks):
        self.blocks, self.allocs, self.frees, self.ooms = blocks, 0, 0, 0
        self.at_peak = list(blocks.values())

    def look(self):
        if total(self.blocks.values()) > total(self.at_peak):
            self.at_peak = list(self.blocks.values())

    def wanted(self):
        sites = Counter()
        for block in self.at_peak:
            sites[block["name"]] += block["size"]
        figures = {"peak_bytes": total(self.at_peak), "live_bytes": total(self.blocks.values())}
        return {"figures": figures | {"allocs": self.allocs, "frees": self.frees, "ooms": self.ooms}, "sites": sites}


def total(blocks):
    return sum(block["size"] for block in blocks)


def name(address, block):
    block["name"] = dice.choice("abcde")
    memprof.name_block(address, block["name"])


def play(moves, devices):
    counts, ranges = {device: Count(blocks) for device, blocks in live.items()}, Counter()
    for _ in range(moves):
        device, move = dice.choice(devices), dice.random()
        blocks, count = live[device], counts[device]
        if move < 0.4 or not blocks:
            address = dice.randrange(1, 1 << 20) << 24
            blocks[address] = {"size": dice.randrange(1, 1 << 20)}
            library.memprof_track_alloc(device, address, blocks[address]["size"], None)
            name(address, blocks[address])
            count.allocs += 1
            count.look()
        elif move < 0.8:
            address = dice.choice(list(blocks))
            library.memprof_track_free(device, address)
            del blocks[address]
            count.frees += 1
        elif move < 0.88:
            name(*dice.choice(list(blocks.items())))
        elif move < 0.91:
            library.memprof_track_failure(device, 1 << 40)
            count.ooms += 1
        elif move < 0.92:
            library.memprof_reset_peak()
            for each in counts.values():
                each.at_peak = list(each.blocks.values())
        else:
            label = dice.choice("xyz")
            with memprof.range(label):
                ranges[label] += 1
    entries = sum(count.allocs + count.frees for count in counts.values())
    devices = {device: count.wanted() for device, count in counts.items()}
    return {"devices": devices, "ranges": ranges, "entries": entries}


wanted = {}
for number in range(8):
    # The second device first appears inside a region.
    devices = [0, 1] if number > 1 else [0]
    path = f"{number}.bin"
    region = memprof.record(path, alone=number != 3, max_entries=int(sys.argv[1]), config=sys.argv[2])
    with memprof.range("around"), region as recording:
        counted = play(dice.choice([0, 5, 60, 60]) if number != 2 else 60, devices)
    if number != 3:
        wanted[path] = counted
    for usage in recording.usage:
        assert usage.peak_bytes == counted["devices"][usage.index]["figures"]["peak_bytes"]
    play(20, devices)
Path("wanted.json").write_text(json.dumps(wanted))

"""The pickle reader's shortcut for trace entries, which only protocols 4 and 5 can take."""

import pickle
import random
from pathlib import Path

import pytest
from harness import SANITIZED, memprof, only_device, run

FRAMES = [{"name": f"layer{line}", "filename": "model.py", "line": line} for line in range(1, 400)]


def entry_as_some_release_writes_it(chance, action, address, size, time_us, frames):
    entry = {"action": action, "addr": address, "size": size, "stream": chance.choice([0, 0, 7, 300, 1 << 46])}
    entry["time_us"] = time_us
    if chance.random() < 0.7:
        # These are new objects each time, as PyTorch's are.
        entry["compile_context"] = "".join(chance.choice(["N/A", "N/A", "Torch-Compiled Region: 0/1", "x" * 300]))
        entry["user_metadata"] = chance.choice(["", "", "", None, 5])
        entry["pool_id"] = tuple(chance.choice([[0, 0], [0, 0], [1, 0], [0, 70_000]]))
    entry["frames"] = frames
    items = list(entry.items())
    if chance.random() < 0.03:
        chance.shuffle(items)
    return dict(items)


def snapshot_and_peak(blocks):
    chance = random.Random(1)
    stacks = [chance.sample(FRAMES, count) for count in (0, 1, 2, 2, 5, 5, 5, 40, 300)]
    trace, live, peak = [], {}, 0

    def add(action, address, size, frames):
        time_us = 1_700_000_000_000_000 + len(trace)
        trace.append(entry_as_some_release_writes_it(chance, action, address, size, time_us, frames))

    def free(address):
        frames = list(chance.choice(stacks))
        add("free_requested", address, live[address], frames)
        add("free_completed", address, live.pop(address), frames)

    for index in range(blocks):
        address = chance.choice([0, 1 << 16, 1 << 31, 1 << 47, 1 << 55, 1 << 63]) + index
        live[address] = chance.choice([1, 255, 256, 65_535, 65_536, (1 << 31) - 1, 1 << 31, 1 << 39])
        add("alloc", address, live[address], list(chance.choice(stacks)))
        peak = max(peak, sum(live.values()))
        if len(live) > 10:
            free(chance.choice(list(live)))
    for address in list(live):
        free(address)
    return {"segments": [], "device_traces": [trace]}, peak


def test_entries_are_read_alike_in_every_protocol():
    """The file is long enough for entries to straddle the pieces in which it is read."""
    snapshot, peak = snapshot_and_peak(3000)
    for protocol in 3, 4:
        Path("run.pickle").write_bytes(pickle.dumps(snapshot, protocol))
        words = "export", "run.pickle", "--format", "snapshot", "-o", f"{protocol}.bin"
        run(SANITIZED, *words, env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert Path("3.bin").read_bytes() == Path("4.bin").read_bytes()
    assert only_device("4.bin")["peak_bytes"] == peak


@pytest.mark.full
def test_pickle_that_is_cut_anywhere_in_its_last_entries_says_so():
    whole = pickle.dumps(snapshot_and_peak(100)[0], 4)
    for size in range(len(whole) - 300, len(whole)):
        Path("cut.pickle").write_bytes(whole[:size])
        assert f"ends in the middle of an entry at byte {size};" in memprof("stats", "cut.pickle", status=2).stderr

"""Every command and every export against a naive model, over random runs with wrapped rings, several devices, pools,
restarts and resets. An answer may be a bound only where the timeline lacks something, and then must be a true one."""

import csv
import json
import pickle
import random
import re
import sqlite3
from collections import Counter
from pathlib import Path

import pytest
from harness import BUILD, memprof, pick, run, slow, stats
from naive import Author

SCRIPTED = BUILD / "programs" / "scripted"


def site_in(label):
    found = re.search(r"site\d", label)
    return found and found[0]


def by_site(rows, key="site"):
    totals = Counter()
    for row in rows:
        totals[site_in(row[key])] += row["bytes"]
    return +totals


def index_of(label):
    return int(label.removeprefix("custom:"))


def export(kind, name):
    memprof("export", "snap.bin", "--format", kind, "-o", name)
    return Path(name)


class Recording:
    """A random run, recorded as snap.bin. `times` has one between each call and the next."""

    def __init__(self, seed):
        self.model = model = Author(seed).write()
        self.random = random.Random(seed)
        script = "".join(model.lines)
        if model.is_launched:
            printed = memprof("record", "--max-entries", model.max_entries, SCRIPTED, input=script).stdout
        else:
            printed = run(SCRIPTED, input=script).stdout
        self.database = sqlite3.connect(export("sqlite", "run.db"))
        ((zero_ns,),) = self.database.execute("SELECT start_ns FROM spans WHERE name = 'zero'")
        self.times = [zero_ns + int(line) for line in printed.split()]
        self.figures = stats()
        logged = [n for n, state in enumerate(model.states) if self.is_entry(state)]
        self.is_wrapped = len(logged) > model.max_entries
        # The calls from this one on are surely in the timeline. A second ring of this size keeps what pauses change.
        changes = [n for n, state in enumerate(model.states) if state.verb in ("alloc", "free", "grow", "shrink")]
        self.first_kept = 1 + next(n for n, state in enumerate(model.states) if state.is_recording)
        if len(changes) > model.max_entries:
            self.first_kept = max(self.first_kept, 1 + changes[-model.max_entries])
        assert self.figures["entries"]["kept"] + self.figures["entries"]["dropped"] == len(logged)

    @staticmethod
    def is_entry(state):
        return state.is_recording and state.verb in ("alloc", "free", "grow", "shrink")

    def is_whole(self, numbers):
        return all(n >= self.first_kept and self.model.states[n].is_recording for n in numbers)

    def timeline_gives_the_peaks(self):
        return self.model.is_launched and not self.is_wrapped and self.model.since_reset() == self.model.states

    def numbers_during(self, name):
        return [n for n, state in enumerate(self.model.states) if name in state.ranges]

    def moment(self, *flags):
        """None if it was refused."""
        result = memprof("stats", "snap.bin", "--json", *flags, status=None)
        assert result.returncode in (0, 2), result.stderr
        if result.returncode:
            assert "timeline" in result.stderr
            return None
        document = json.loads(result.stdout)
        moment = document["moment"]
        is_explained = any(word in warning for warning in document["warnings"] for word in ("timeline", "stopped"))
        assert is_explained or moment["live_bytes"] is not None
        return moment


def compare_fullest(moment, states, device, must_be_exact):
    """The moment should be the fullest of those states."""
    highest = max(state.live(device) for state in states)
    if moment is None or moment["live_bytes"] is None:
        assert not must_be_exact
        assert moment is None or moment["at_least_bytes"] <= highest
        return
    assert pick(moment, "device", "live_bytes") == (f"custom:{device}", highest)
    if [group["blocks"] for group in moment["groups"]] == [None]:
        assert not must_be_exact
        return
    assert by_site(moment["groups"], "name") in [s.by(device, "site") for s in states if s.live(device) == highest]


def compare_figures(figures, model):
    assert [pick(device, "kind", "index") for device in figures["devices"]] == [("custom", n) for n in model.devices()]
    end = model.state
    for device in figures["devices"]:
        index = device["index"]
        assert pick(device, "peak_bytes", "peak_reserved_bytes") == (model.peak(index), model.peak_reserved(index))
        assert pick(device, "live_bytes", "reserved_bytes") == (end.live(index), end.reserved(index))
        assert pick(device, "allocs", "frees", "ooms") == tuple(
            model.count(v, index) for v in ("alloc", "free", "fail")
        )
        assert (device["live_blocks"], by_site(device["live_sites"])) == (len(end.on(index)), end.by(index, "site"))
        peaks = [state for state in model.since_reset() if state.live(index) == model.peak(index)]
        assert by_site(device["peak_sites"]) in [state.by(index, "site") for state in peaks]
        if device["reserved_peak"]:
            reserved = model.peak_reserved(index)
            used = [state.live(index) for state in model.since_reset() if state.reserved(index) == reserved]
            assert device["reserved_peak"]["reserved_bytes"] == reserved
            assert device["reserved_peak"]["used_bytes"] in used
    assert {each["name"]: pick(each, "count", "peak_bytes") for each in figures["ranges"]} == {
        name: (count, max(state.live(device) for state in model.during(name) for device in model.devices()))
        for name, count in model.ranges().items()
    }


def compare_ranges(recording):
    model = recording.model
    for name in model.ranges():
        states, is_whole = model.during(name), recording.is_whole(recording.numbers_during(name))
        peaks = {device: max(state.live(device) for state in states) for device in model.devices()}
        moment = recording.moment("--range", name)
        assert moment["live_bytes"] == peaks[index_of(moment["device"])] == max(peaks.values())
        compare_fullest(moment, states, index_of(moment["device"]), is_whole)
        device = recording.random.choice(model.devices())
        compare_fullest(recording.moment("--range", name, "--device", device), states, device, is_whole)

        if max(peaks.values()):
            result = memprof("check", "snap.bin", "--json", f"--max-range={name}={max(peaks.values()) - 1}", status=1)
            (check,) = json.loads(result.stdout)["checks"]
            worst = index_of(check["device"])
            assert check["bytes"] == peaks[worst] == max(peaks.values())
            held = [state.by(worst, "site") for state in states if state.live(worst) == check["bytes"]]
            assert any(by_site(check["sites"]) <= sites for sites in held)
            assert check["sites"] or not is_whole
        limit = max(peaks[device] - recording.random.randrange(2), 0)
        status = memprof("check", "snap.bin", f"--max-range={name}={limit}", "--device", device, status=None).returncode
        assert status == int(peaks[device] > limit) or (status == 2 and not is_whole)


def compare_times(recording):
    model, times = recording.model, recording.times
    # A time after the last call would be after the recording's end.
    last = max(n for n, state in enumerate(model.states) if state.verb in ("alloc", "free")) - 1
    for first_possible in 0, min(recording.first_kept, last - 1), min(recording.first_kept, last - 1):
        device = recording.random.choice(model.devices())
        first, second = sorted(recording.random.sample(range(first_possible, last + 1), 2))
        moment = recording.moment("--from", f"{times[first]}ns", "--to", f"{times[second]}ns", "--device", device)
        compare_fullest(moment, model.states[first : second + 1], device, recording.is_whole(range(first, second + 1)))
        moment = recording.moment("--at", f"{times[second]}ns", "--device", device)
        compare_fullest(moment, [model.states[second]], device, recording.is_whole([second]))
    moment = recording.moment("--at=end", "--stacks", "--device", device)
    compare_fullest(moment, [model.state], device, must_be_exact=True)
    for group in moment["groups"]:
        assert site_in(" ".join(frame["name"] for frame in group["frames"])) == site_in(group["name"])
    groups = recording.moment("--at=end", "--by=range", "--device", device)["groups"]
    named = Counter({group["name"]: group["bytes"] for group in groups if not group["name"].startswith("[")})
    assert named == Counter({name: size for name, size in model.state.by(device, "range").items() if name})


def compare_checks(recording):
    model = recording.model
    limits = "--max-peak=1T", "--max-reserved=1T", "--max-live=1T"
    checks = json.loads(memprof("check", "snap.bin", "--json", "--allow-partial", *limits).stdout)["checks"]
    assert [check["bytes"] for check in checks] == [
        figure
        for device in model.devices()
        for figure in (model.peak(device), model.peak_reserved(device), model.state.live(device))
    ]
    highest = max(map(model.peak, model.devices()))
    if highest:
        memprof("check", "snap.bin", f"--max-peak={highest - 1}", status=1)
    if highest and recording.timeline_gives_the_peaks():
        answer = json.loads(memprof("whatif", "snap.bin", f"--capacity={highest - 1}", "--json").stdout)
        assert (answer["recorded"]["peak_bytes"], answer["scenario"]["fits"]) == (highest, False)


def compare_pictures(recording):
    model = recording.model
    memprof("render", "snap.bin", "-o", "page.html")
    shown = re.search(r'id="peak"[^>]* data-bytes="(\d+)"', Path("page.html").read_text())
    assert int(shown[1]) == max(map(model.peak, model.devices()))
    device = recording.random.choice(model.devices())
    memprof("render", "snap.bin", "--chart=segments", "--at=end", "--device", device, "-o", "end.svg")
    count = sum(owner == device for owner, _ in model.state.segments)
    count += sum(block.segment is None for block in model.state.on(device))
    assert re.search(rf"\b{count} segments? on custom:{device}", Path("end.svg").read_text())
    for name in list(model.ranges())[:1]:
        memprof("render", "snap.bin", "--chart=flame", "--range", name, "-o", "range.svg")
        assert f"live on {recording.moment('--range', name)['device']}" in Path("range.svg").read_text()


def compare_tables(recording):
    model = recording.model
    assert recording.database.execute(
        "SELECT device, peak_bytes, peak_reserved_bytes, live_bytes FROM devices ORDER BY 1"
    ).fetchall() == [
        (f"custom:{n}", model.peak(n), model.peak_reserved(n), model.state.live(n)) for n in model.devices()
    ]
    live = sorted((f"custom:{block.device}", block.address, block.size, block.site) for block in model.state.blocks)
    rows = recording.database.execute(
        "SELECT device, address, size_bytes, site FROM blocks JOIN stacks USING (stack) WHERE live_at_end"
    )
    assert sorted((*row[:3], site_in(row[3])) for row in rows) == live

    with export("csv", "blocks.csv").open(newline="") as file:
        rows = [
            ((row["device"], int(row["address"], 16), int(row["size_bytes"]), site_in(row["site"])), row["live_at_end"])
            for row in csv.DictReader(file)
        ]
    assert sorted(block for block, is_live in rows if is_live == "1") == live
    every = {(f"custom:{b.device}", b.address, b.size, b.site) for state in model.states for b in state.blocks}
    listed = {block for block, _ in rows}
    assert listed <= every
    assert listed == every or recording.is_wrapped or not model.is_launched

    folded = {device: Counter() for device in model.devices()}
    for line in export("folded", "peak.txt").read_text().splitlines():
        folded[index_of(line.partition(";")[0])][site_in(line)] += int(line.rpartition(" ")[2])
    for device, sites in folded.items():
        assert sites in [s.by(device, "site") for s in model.since_reset() if s.live(device) == model.peak(device)]


def compare_what_other_tools_see(recording, trace, snapshot):
    """They know nothing of resets, so a whole timeline gives them the peaks of all of it."""
    model = recording.model
    is_whole = model.is_launched and not recording.is_wrapped
    for device in model.devices():
        events = [e["args"] for e in trace["traceEvents"] if e.get("args", {}).get("Device Id") == device]
        totals = [pick(event, "Total Allocated", "Total Reserved") for event in events]
        assert set(totals) <= {(state.live(device), state.reserved(device)) for state in model.states}
        segments = [segment for segment in snapshot["segments"] if segment["device"] == device]
        assert sum(segment["total_size"] for segment in segments) == model.state.reserved(device)
        live = sum(block["requested_size"] for segment in segments for block in segment["blocks"])
        assert live == model.state.live(device)
        if not is_whole:
            continue
        assert model.peak_reserved(device) in [reserved for _, reserved in totals] + [0]
        levels = [0]
        for entry in snapshot["device_traces"][device]:
            levels.append(levels[-1] + {"alloc": 1, "free_completed": -1}.get(entry["action"], 0) * entry["size"])
        highest = max(state.live(device) for state in model.states)
        assert max(levels) == max([0, *(level for level, _ in totals)]) == highest


def compare_exports(recording):
    model = recording.model
    paths = export("snapshot", "copy.bin"), export("pickle", "copy.pickle"), export("chrome", "copy.json")
    for path in paths:
        figures = stats(path)
        compare_figures(figures, model)
        assert figures | {"source": None} == recording.figures | {"source": None}
    for change in json.loads(memprof("diff", *paths[1:], "--json").stdout)["devices"]:
        assert pick(change, "peak_bytes_delta", "peak_reserved_bytes_delta") == (0, 0)
        assert change["after"]["peak_bytes"] == model.peak(change["index"])

    snapshot, trace = pickle.loads(paths[1].read_bytes()), json.loads(paths[2].read_text())
    compare_what_other_tools_see(recording, trace, snapshot)
    if not recording.timeline_gives_the_peaks():
        return
    # Written again by another program, they are read as any pickle or trace is.
    paths[1].write_bytes(pickle.dumps(snapshot))
    paths[2].write_text(json.dumps(trace))
    for path in paths[1:]:
        assert [pick(device, "index", "peak_bytes", "peak_reserved_bytes") for device in stats(path)["devices"]] == [
            (device, model.peak(device), model.peak_reserved(device)) for device in model.devices()
        ]


@pytest.mark.parametrize("seed", [*range(1, 4), *map(slow, range(4, 64))])
def test_every_answer_and_export_agrees_with_a_naive_model(seed):
    recording = Recording(seed)
    compare_figures(recording.figures, recording.model)
    compare_ranges(recording)
    compare_times(recording)
    compare_checks(recording)
    compare_pictures(recording)
    compare_tables(recording)
    compare_exports(recording)

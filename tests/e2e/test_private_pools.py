"""Private pools and allocator settings, on small histories whose answers follow from arithmetic."""

import json
import pickle
from pathlib import Path

import pytest
from harness import GIB, MIB, SANITIZED, TRACKED, memprof, only_device, run

DEFAULT, MEMPOOL, GRAPH = (0, 0), (0, 1), (1, 0)
SIDE_STREAM = 0x5000


class History:
    """Writes a snapshot as PyTorch does. Each block has a segment of its own size."""

    def __init__(self, names_pools=True):
        self.names_pools = names_pools
        self.entries = []
        self.segments = {}
        self.next_address = 1 << 44

    def add(self, action, segment, function):
        frames = [{"name": function, "filename": "run.py", "line": 1 + len(self.entries)}]
        entry = {"action": action, "addr": segment["address"], "size": segment["total_size"], "frames": frames}
        entry |= {"stream": segment["stream"], "time_us": 1000 + len(self.entries)}
        self.entries.append(entry | ({"pool_id": segment["segment_pool_id"]} if self.names_pools else {}))

    def take(self, mib, pool=DEFAULT, stream=0):
        address, size = self.next_address, mib * MIB
        self.next_address += size
        block = {"address": address, "size": size, "requested_size": size, "state": "active_allocated"}
        segment = {"address": address, "total_size": size, "stream": stream, "segment_pool_id": pool, "blocks": [block]}
        self.segments[address] = segment
        self.add("segment_alloc", segment, "step")
        self.add("alloc", segment, "step")
        return segment

    def free(self, segment):
        segment["blocks"][0]["state"] = "inactive"
        self.add("free_requested", segment, "step")
        self.add("free_completed", segment, "step")
        return segment

    def give_back(self, segment, function):
        self.add("segment_free", self.segments.pop(segment["address"]), function)

    def fail(self, mib, free_mib, pool=DEFAULT, stream=0):
        entry = {"action": "oom", "size": mib * MIB, "device_free": free_mib * MIB, "stream": stream, "pool_id": pool}
        self.entries.append(entry | {"time_us": 1000 + len(self.entries)})

    def save(self, settings=None, path="run.pickle"):
        snapshot = {"segments": list(self.segments.values()), "device_traces": [self.entries]}
        snapshot["allocator_settings"] = settings or {}
        Path(path).write_bytes(json.dumps(snapshot).encode() if path.endswith("json") else pickle.dumps(snapshot))
        return path


def whatif(*words):
    return json.loads(run(SANITIZED, "whatif", *words, "--json", env={"ASAN_OPTIONS": "detect_leaks=0"}).stdout)


def least_mib(*words):
    return whatif(*words)["least_capacity_bytes"] / MIB


@pytest.mark.parametrize("names_pools", [True, False])
@pytest.mark.parametrize(("pool", "stream"), [(MEMPOOL, 0), (GRAPH, SIDE_STREAM)])
def test_a_live_pool_keeps_its_segments(pool, stream, names_pools):
    history = History(names_pools)
    history.free(history.take(3000, pool, stream))
    history.take(2000)
    answer = whatif(history.save(), "--capacity=4GiB")
    assert (answer["scenario"]["fits"], answer["least_capacity_bytes"]) == (False, 5000 * MIB)
    assert answer["replay"]["addresses_matched"] == 2
    assert least_mib("run.pickle", "--allocator=expandable_segments:True") == 5000


def test_a_pool_from_before_the_history_counts_under_other_settings_too():
    history = History()
    history.free(history.take(3000, GRAPH, SIDE_STREAM))
    history.entries.clear()
    history.take(2000)
    assert least_mib(history.save(), "--allocator=max_split_size_mb:100") == 5000


def test_deleting_a_mempool_empties_no_other_pool():
    history = History()
    history.free(history.take(100))
    history.give_back(history.free(history.take(3000, MEMPOOL)), "main")
    history.take(4000)
    answer = whatif(history.save())
    assert (answer["replay"]["peak_reserved_bytes"], answer["least_capacity_bytes"]) == (4100 * MIB, 4000 * MIB)
    assert not answer["is_estimate"]


@pytest.mark.parametrize(
    ("pool", "stream", "names_pools", "needed_mib"),
    [(GRAPH, SIDE_STREAM, True, 5000), (MEMPOOL, 0, True, 3000), (MEMPOOL, 0, False, 5000)],
)
def test_the_cache_is_not_emptied_for_a_capture_nor_for_a_mempool_of_older_releases(
    pool, stream, names_pools, needed_mib
):
    history = History(names_pools)
    history.free(history.take(2000))
    history.take(3000, pool, stream)
    assert least_mib(history.save()) == needed_mib


def test_a_deleted_pool_is_found_where_the_history_names_none():
    history = History(names_pools=False)
    segment = history.free(history.take(3000, MEMPOOL))
    history.take(4000)
    history.give_back(segment, "main")
    assert least_mib(history.save()) == 7000
    history.entries[-1]["frames"][0]["name"] = "empty_cache"
    assert least_mib(history.save()) == 4000


def test_a_request_that_failed_in_a_capture_is_tried_in_its_pool():
    history = History()
    history.free(history.take(2000))
    history.take(100, GRAPH, SIDE_STREAM)
    history.fail(3000, 1000, GRAPH, SIDE_STREAM)
    assert least_mib(history.save()) == 5100


def test_a_failure_beside_an_unused_pool_blames_the_pool():
    history = History()
    history.free(history.take(3072, MEMPOOL))
    history.fail(2048, 500)
    finding = only_device(history.save())["findings"][0]
    assert finding["bytes"] == 3 * GIB
    assert "a private pool holds 3.00 GiB unused" in finding["title"]
    assert "expandable" not in finding["advice"]


@pytest.mark.parametrize(
    ("settings", "is_advised"),
    [
        ({}, True),
        ({"PYTORCH_CUDA_ALLOC_CONF": "novel:1,expandable_segments:True"}, False),
        ({"PYTORCH_CUDA_ALLOC_CONF": "max_split_size_mb:64", "expandable_segments": True}, False),
    ],
)
def test_a_setting_that_is_on_is_not_advised(settings, is_advised):
    history = History()
    for stream in 1, 2, 3:
        history.free(history.take(1000, stream=stream))
    history.fail(2000, 100)
    findings = only_device(history.save(settings))["findings"]
    assert {finding["kind"]: "expandable" in finding["advice"] for finding in findings} == {"out_of_memory": is_advised}


@pytest.mark.parametrize("path", ["run.pickle", "run.json"])
def test_the_parsed_settings_count_before_their_text(path):
    history = History()
    history.free(history.take(400))
    history.take(100)
    parsed = {"max_split_size": 200 * MIB, "garbage_collection_threshold": 0.6, "expandable_segments": False}
    parsed["roundup_power2_divisions"] = {str(1 << power): 4 * (power == 12) for power in range(16)}
    history.save({"PYTORCH_CUDA_ALLOC_CONF": "roundup_power2_divisions:2"} | parsed, path)
    assert whatif(path)["replay"] == {"allocs": 2, "addresses_matched": 2, "peak_reserved_bytes": 500 * MIB}
    # Garbage is collected above 0.6 of the 600 MiB that are allowed, so the 400 go before the 100 come.
    answer = whatif(path, "--allocator=per_process_memory_fraction:0.5", "--capacity=1200MiB")
    assert answer["scenario"]["peak_reserved_bytes"] == 400 * MIB


def test_a_setting_that_the_model_lacks_is_named_and_drops_no_other():
    history = History()
    history.free(history.take(400))
    history.take(100)
    answer = whatif(history.save({"PYTORCH_CUDA_ALLOC_CONF": "novel:[a:1,b:2],max_split_size_mb:200"}))
    assert answer["replay"]["addresses_matched"] == 2
    assert ["`novel`" in caveat for caveat in answer["caveats"]] == [True]


def test_a_fraction_needs_a_size_to_be_of():
    history = History()
    history.take(1000)
    answer = whatif(history.save(), "--allocator=per_process_memory_fraction:0.25")
    assert (answer["scenario"]["fits"], answer["least_capacity_bytes"]) == (None, 4000 * MIB)
    told = memprof("whatif", "run.pickle", "--allocator=garbage_collection_threshold:0.5").stdout
    assert "collects no garbage unless per_process_memory_fraction" in told


def test_a_device_of_the_programs_own_has_no_driver():
    memprof("record", TRACKED, "spike")
    assert only_device()["kind"] == "custom"
    assert "driver" not in memprof("whatif", "snap.bin", "--capacity=1GiB").stdout

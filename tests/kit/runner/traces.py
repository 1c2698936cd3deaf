"""Snapshots in PyTorch's format, in a form in which two accounts of one run are equal."""

import pickle
from pathlib import Path


def load(path):
    return pickle.loads(Path(path).read_bytes())


def events(snapshot):
    """Each entry's action, address, size and stream. A range that is unmapped in touching pieces is one entry."""
    found = []
    for entry in (entry for trace in snapshot["device_traces"] for entry in trace):
        if entry["action"] == "snapshot" or entry.get("plain"):
            continue
        action, address, size = entry["action"], entry.get("addr"), entry["size"]
        if action == "segment_unmap" and found and found[-1][0] == action and found[-1][1] + found[-1][2] == address:
            _, address, earlier_size, _ = found.pop()
            size += earlier_size
        found.append((action, address, size, entry["stream"]))
    return found


def segments(snapshot):
    """The final segments, each with its blocks that are in use or wait for a stream."""
    keys = "address", "total_size", "stream", "segment_pool_id", "segment_type", "is_expandable"
    return sorted(
        (
            *(segment[key] for key in keys),
            [
                (block["address"], block["size"], block["requested_size"], block["state"] == "active_allocated")
                for block in segment["blocks"]
                if block["state"] != "inactive"
            ],
        )
        for segment in snapshot["segments"]
        if not segment.get("plain")
    )


def first_difference(ours, theirs):
    """None if the lists are equal; else the index, and what each has there."""
    for index in range(max(len(ours), len(theirs))):
        if ours[index : index + 1] != theirs[index : index + 1]:
            return index, ours[index : index + 1], theirs[index : index + 1]
    return None

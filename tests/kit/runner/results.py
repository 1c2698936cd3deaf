"""What a run leaves in its output folder: report.json, log.txt and recordings.zip."""

import json
import threading
import zipfile
import zlib
from collections import Counter

ARCHIVE_BYTES = 15 << 20
LOG_BYTES = 15 << 20
LARGEST_FILE_BYTES = 64 << 20
WORTH_KEEPING = {".bin", ".json", ".spool", ".txt"}
UNFINISHED = {"status": "skipped", "reason": "the run ended before this case did", "is_unfinished": True}


class Results:
    """The report and the log are brought up to date after each case, so a run that is killed leaves both."""

    def __init__(self, folder, cases, facts):
        self.folder, self.lock = folder, threading.Lock()
        self.cases = {case.name: {"name": case.name, **UNFINISHED} for case in cases}
        self.facts = facts
        self.running = {}  # the log so far of each case that is under way
        (folder / "log.txt").write_text("")
        self.write_report()

    def add_to_log(self, heading, lines):
        path = self.folder / "log.txt"
        # Past the limit only headings go in, since a file that is too large may not get off the node at all.
        text = "\n".join(["", f"======== {heading}", *lines, ""])
        if path.stat().st_size + len(text) > LOG_BYTES:
            text = f"\n======== {heading}\n[the log is full]\n"
        with path.open("a", errors="replace") as log:
            log.write(text)

    def add(self, entry, log=()):
        with self.lock:
            self.cases[entry["name"]] = entry
            self.running.pop(entry["name"], None)
            line = f"{entry['status']:8}{entry['name']}"
            if "seconds" in entry:
                line += f" ({entry['seconds']:.1f} s)"
            if "reason" in entry:
                line += f": {entry['reason']}"
            print(line, flush=True)
            self.add_to_log(line, log)
            self.write_report()

    def counts(self):
        return Counter(entry["status"] for entry in self.cases.values())

    def is_complete(self):
        return not any(entry.get("is_unfinished") for entry in self.cases.values())

    def write_report(self):
        counts = self.counts()
        report = {
            **self.facts,
            "gpu_was_used": not self.facts["is_simulated"] and counts["passed"] + counts["failed"] > 0,
            "is_complete": self.is_complete(),
            "cases": list(self.cases.values()),
        }
        draft = self.folder / "report.json.new"
        draft.write_text(json.dumps(report, indent=1) + "\n")
        draft.replace(self.folder / "report.json")

    def write_archive(self, work):
        """Failed cases' files go in first, and then the others' recordings, each smallest first, while they fit."""
        wanted = []
        for name, entry in self.cases.items():
            has_failed = entry["status"] == "failed"
            for path in (work / name).rglob("*"):
                if path.suffix in (WORTH_KEEPING if has_failed else {".bin"}) and path.is_file():
                    wanted.append((not has_failed, path.stat().st_size, path))
        room, left_out = ARCHIVE_BYTES, []
        with zipfile.ZipFile(self.folder / "recordings.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for _, size, path in sorted(wanted):
                name = str(path.relative_to(work))
                fits = size <= LARGEST_FILE_BYTES
                stored = len(zlib.compress(path.read_bytes(), 1)) + 2 * len(name) + 200 if fits else 0
                if fits and stored <= room:
                    archive.write(path, name)
                    room -= stored
                else:
                    left_out.append(name)
        self.facts["left_out_of_archive"] = left_out

"""One run of one case: its folder, its clock, its log, and the checks that it makes."""

from __future__ import annotations

import json
import os
import time
from dataclasses import dataclass, field
from pathlib import Path

from snapfile import Snapshot

from runner import command

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


class Stop(Exception):
    """The case cannot go on. What stopped it is among the trial's problems."""


class Skip(Exception):
    """The case turns out not to apply here."""


@dataclass
class Runtime:
    """One vendor's runtime, real or simulated, and the memprof and programs to use on it."""

    kind: str
    memprof: Path
    library_folder: Path
    programs: Path
    env: dict = field(default_factory=dict)  # for every command
    program_libraries: list = field(default_factory=list)  # folders that only the C programs need
    is_simulated: bool = False
    is_timed: bool = True  # kernels get GPU times
    toolkit: Path | None = None


def with_folders(env, *folders):
    """`env`, with these folders first in the library path."""
    rest = env.get("LD_LIBRARY_PATH", os.environ.get("LD_LIBRARY_PATH"))
    return {**env, "LD_LIBRARY_PATH": ":".join(str(folder) for folder in (*folders, rest) if folder)}


def with_preloads(env, *libraries):
    rest = env.get("LD_PRELOAD", os.environ.get("LD_PRELOAD"))
    return {**env, "LD_PRELOAD": " ".join(str(library) for library in (*libraries, rest) if library)}


class Trial:
    def __init__(self, runtime, folder, limit_s):
        self.runtime, self.folder = runtime, folder
        self.unrecorded_folder, self.spools = folder / "unrecorded", folder / "spools"
        self.unrecorded_folder.mkdir(parents=True)
        self.spools.mkdir()
        self.env = {**runtime.env, "MEMPROF_SPOOL_DIR": self.spools}
        self.program_env = with_folders(self.env, *runtime.program_libraries)
        self.deadline = time.monotonic() + limit_s
        self.log, self.figures = [], {}
        self.ran_out_of_time = False
        self.problems = []  # of (whose fault, what happened)

    # ---- Running ----

    def run(self, words, fault, folder=None, env=None, status=0, share=1.0, meanwhile=None):
        """Gives the command `share` of the time that is left. Any other status is noted as the fault of `fault`."""
        limit_s = (self.deadline - time.monotonic()) * share
        self.log.append(f"[starting {Path(words[0]).name}, with {limit_s:.0f} s]")
        result = command.run(words, max(limit_s, 1), folder or self.folder, env or self.env, meanwhile)
        self.log.append(result.as_log())
        self.ran_out_of_time |= result.status is None
        if result.status != status:
            how = "without memprof" if fault == "job" else "with memprof"
            self.problems.append((fault, f"{how}, it {result.ending}. {result.complaint}".rstrip()))
        return result

    def stop_if_failed(self, result, status=0):
        if result.status != status:
            raise Stop
        return result

    def unrecorded(self, *words, **options):
        """A failure is noted, and the case goes on: the recorded run may still tell something."""
        return self.run(words, "job", self.unrecorded_folder, share=0.5, **options)

    def with_memprof(self, *words, status=0, **options):
        return self.stop_if_failed(self.run(words, "memprof", status=status, **options), status)

    def record(self, *words, **options):
        return self.with_memprof(self.runtime.memprof, "record", *words, **options)

    def both(self, *words, flags=(), **options):
        """Gives the unrecorded run's result, and the recorded one's."""
        return self.unrecorded(*words, **options), self.record(*flags, *words, **options)

    def program(self, name):
        return self.runtime.programs / f"{name}-{self.runtime.kind}"

    def play(self, program, *words, library=False, flags=(), status=0):
        """Runs a scenario unrecorded, and then so that it writes snap.bin: under `record`, or through the library."""
        if not library:
            return self.both(self.program(program), *words, flags=flags, env=self.program_env, status=status)
        env = {**with_folders(self.program_env, self.runtime.library_folder), "SNAPSHOT": "snap.bin"}
        return (
            self.unrecorded(self.program(program), *words, env=self.program_env, status=status),
            self.with_memprof(f"{self.program(program)}-linked", *words, env=env, status=status),
        )

    # ---- Reading ----

    def stats(self, path="snap.bin"):
        """Also checks the figures that must always agree."""
        result = command.run([self.runtime.memprof, "stats", path, "--json"], 30, self.folder, self.env)
        if result.status != 0:
            self.log.append(result.as_log())
            self.problems.append(("memprof", f"`memprof stats {path}` {result.ending}. {result.stderr[-200:]}"))
            raise Stop
        figures = json.loads(result.stdout)
        self.log.append(f"{path}: {figures['activity']}, warnings: {figures['warnings']}")
        for device in figures["devices"]:
            self.log.append(f"  { ({key: value for key, value in device.items() if not isinstance(value, list)}) }")
            for key in "peak_stacks", "peak_sites":
                self.equal(f"the sum of {key}", sum(share["bytes"] for share in device[key]), device["peak_bytes"])
            self.between("live bytes", device["live_bytes"], 0, device["peak_bytes"])
        return figures

    def device(self, figures, kind=None):
        """The one device of this kind; by default, of the runtime's."""
        found = [device for device in figures["devices"] if device["kind"] == (kind or self.runtime.kind)]
        if not self.equal(f"the number of {kind or self.runtime.kind} devices", len(found), 1):
            raise Stop
        return found[0]

    def snapshot(self, path="snap.bin"):
        return Snapshot(self.folder / path)

    # ---- Checking. A failed check does not end the case, so that one run shows all that is wrong. ----

    def check(self, what, is_right, actual, expected):
        line = command.clip(f"{what}: {actual!r}" + ("" if is_right else f", but expected {expected}"), 2000)
        self.log.append(("ok     " if is_right else "WRONG  ") + line)
        if not is_right:
            self.problems.append(("memprof", line))
        return is_right

    def equal(self, what, actual, expected):
        return self.check(what, actual == expected, actual, repr(expected))

    def between(self, what, actual, least, most=float("inf")):
        return self.check(what, actual is not None and least <= actual <= most, actual, f"from {least} to {most}")

    def contains(self, what, actual, part):
        return self.check(what, part in actual, actual, f"it to have {part!r}")

    def has(self, figures, **expected):
        for key, value in expected.items():
            self.equal(key, figures.get(key), value)

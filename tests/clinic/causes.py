"""What can be wrong with a job, and how a finding is held to that."""

import re
from dataclasses import dataclass, field

VERDICTS = {
    "too_large": "full",
    "growth": "full",
    "absurd_request": "full",
    "larger_input": "full",
    "private_pool": "fragmented",
    "fragmentation": "fragmented",
    "other_process": "outside",
    "outside_allocator": "outside",
}


@dataclass
class Review:
    """What a finding says that is untrue, and what it should have said and does not."""

    wrong: list[str] = field(default_factory=list)
    lacking: list[str] = field(default_factory=list)

    def name(self, finding, key, pattern):
        value = finding.get(key)
        if pattern and value in (None, "", "unknown"):
            self.lacking.append(f"no {key}, where it is {pattern}")
        elif pattern and not re.search(rf"\b({pattern})\b", value):
            self.wrong.append(f"{key} is {value!r}, not {pattern}")

    def number(self, finding, key, true_values, tolerance):
        value, truth = finding.get(key), " or ".join(f"{each:,.0f}" for each in true_values)
        if value is None:
            self.lacking.append(f"no {key}, where it is {truth}")
        elif not any(abs(value - each) <= tolerance * each for each in true_values):
            self.wrong.append(f"{key} is {value:,}, not {truth}")


@dataclass(frozen=True)
class Leak:
    """It loses `bytes_per_step` in each of `steps`.

    A job may have more than one thing that can be called a step, such as a request and each of its tokens.
    `other_steps` says how many of each other sort go to one step, and a rate by any of them is right.
    """

    bytes_per_step: float
    steps: int
    holder: str | None = None
    site: str | None = None
    other_steps: tuple[float, ...] = ()
    steps_left: int | None = None
    kind = "leak"
    label = "leak"

    @property
    def leaked_bytes(self):
        return int(self.bytes_per_step * self.steps)

    def review(self, finding, _truth):
        review = Review()
        review.name(finding, "holder", self.holder)
        review.name(finding, "site", self.site)
        rates = [self.bytes_per_step / count for count in (1, *self.other_steps)]
        review.number(finding, "bytes_per_step", rates, 0.15)
        if self.steps_left:
            review.number(finding, "steps_left", [self.steps_left], 0.2)
        return review


@dataclass(frozen=True)
class OutOfMemory:
    """With `is_extrapolated`, the first forward pass is nearly all of the need, so `needed_bytes` must come close."""

    cause: str
    leak: Leak | None = None
    is_extrapolated: bool = False
    kind = "out_of_memory"

    @property
    def label(self):
        return f"failure: {self.cause}"

    def review(self, finding, truth):
        review = Review()
        review.name(finding, "cause", self.cause)
        review.name(finding, "verdict", VERDICTS.get(self.cause))
        review.name(finding, "holder", self.leak and self.leak.holder)
        needed_bytes = finding.get("needed_bytes") or 0
        if self.cause == "too_large" and needed_bytes > 1.02 * truth.roomy_bytes:
            review.wrong.append(f"needs at least {needed_bytes:,}, but with room its peak is {truth.roomy_bytes:,}")
        if self.is_extrapolated and needed_bytes < 0.75 * truth.roomy_bytes:
            review.lacking.append(f"needed_bytes is {needed_bytes:,}, but with room its peak is {truth.roomy_bytes:,}")
        return review


@dataclass(frozen=True)
class Waiting:
    """What it costs is what the twin's peak is lower by."""

    cause: str
    holder: str | None = None
    kind = "waiting"

    @property
    def label(self):
        return f"waiting: {self.cause}"

    def review(self, finding, truth):
        review = Review()
        review.name(finding, "cause", self.cause)
        review.name(finding, "holder", self.holder)
        review.number(finding, "bytes", [truth.saved_bytes], 0.25)
        return review


@dataclass(frozen=True)
class Other:
    """A finding of this kind, whose title or evidence matches each pattern in `says`."""

    kind: str
    says: tuple[str, ...] = ()

    @property
    def label(self):
        return self.kind

    def review(self, finding, _truth):
        text = " ".join([finding["title"], *finding["evidence"]])
        return Review(lacking=[f"does not say {each}" for each in self.says if not re.search(each, text)])

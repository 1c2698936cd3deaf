"""What a case is, and the list of them all."""

from __future__ import annotations

import enum
import fnmatch
from dataclasses import dataclass, field
from typing import Callable


class Stage(enum.IntEnum):
    """Cases run in this order, so that a run that is cut short has told the most that it could."""

    BASICS = 0
    REAL_JOBS = 1
    COSTS = 2
    DETAILS = 3


@dataclass
class Case:
    name: str
    check: Callable
    stage: Stage = Stage.DETAILS
    limit_s: float = 40
    runtime: str = "cuda"
    needs: tuple = ()  # Python packages, or `nvcc`
    is_alone: bool = False  # it measures time or free memory, or fills the device
    not_simulated: str = ""  # why a rehearsal cannot run it
    options: dict = field(default_factory=dict)  # for `check`


CASES = []


def case(name, **settings):
    """Adds the function below as a case. It is given a Trial, and then the case's options."""

    def add(check):
        CASES.append(Case(name, check, **settings))
        return check

    return add


def matches(name, pattern):
    return name.startswith(pattern.rstrip("/") + "/") or fnmatch.fnmatchcase(name, pattern)


def choose(cases, patterns):
    """In running order. Within a stage, those that can share the GPU come first."""
    chosen = [case for case in cases if not patterns or any(matches(case.name, pattern) for pattern in patterns)]
    return sorted(chosen, key=lambda case: (case.stage, case.is_alone))

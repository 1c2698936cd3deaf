"""The job's other threads: letting them run, and keeping them waiting while the agent holds the job's objects."""

import contextlib
import ctypes
import opcode
import sys
import time
from collections.abc import Iterator
from types import FrameType

_TURN_SECONDS = 1.8
_MOST_PAUSES, _PAUSE_US = 1000, 1000
_ASSIGNMENTS = opcode.opmap["STORE_ATTR"], opcode.opmap["DELETE_ATTR"]


def pause(microseconds: int) -> None:
    """Not by `time.sleep`, which a job may have replaced. A call through ctypes lets go of the GIL too."""
    ctypes.CDLL(None).usleep(microseconds)


def _may_be_changing_tensor(frame: FrameType) -> bool:
    """By `detach_`, or by assigning its gradient. A call such as `setattr` has the name as a constant."""
    code = frame.f_code
    is_assigning = code.co_code[frame.f_lasti] in _ASSIGNMENTS
    names = code.co_names if is_assigning else [each for each in code.co_consts if type(each) is str]
    return "grad" in names or "_grad" in names or "detach_" in code.co_names


def _places_of_changes() -> set[tuple[int, int]]:
    """Each thread that may be in the middle of one, with its instruction."""
    return {
        (thread, frame.f_lasti)
        for thread, frame in sys._current_frames().items()
        if frame.f_globals is not globals() and _may_be_changing_tensor(frame)
    }


def wait_for_changes_to_tensors() -> None:
    """Until each thread that may be making one now has moved on, and for about a second at most."""
    places = _places_of_changes()
    for _ in range(_MOST_PAUSES):
        if not places:
            return
        pause(_PAUSE_US)
        places &= _places_of_changes()


@contextlib.contextmanager
def with_the_job_still() -> Iterator[None]:
    """Keeps the other threads from running. The library has already turned the collector off.

    A thread that went on would find its dropped tensors still alive, since we hold them, and might run out of
    memory. Threads take the interpreter from one another after the switch interval, so that is made longer.
    """
    interval = sys.getswitchinterval()
    has_threads = len(sys._current_frames()) > 1
    try:
        if has_threads:
            pause(0)
        sys.setswitchinterval(_TURN_SECONDS)
        # A thread that is already waiting still has the old interval. It must have its turn before anything is held.
        until = time.monotonic() + min(2 * interval, 0.1)
        while has_threads and time.monotonic() < until:
            pass
        yield
    finally:
        # The interval is kept in whole microseconds, and rounded down.
        sys.setswitchinterval(interval + 1e-7)
        if has_threads:
            pause(0)

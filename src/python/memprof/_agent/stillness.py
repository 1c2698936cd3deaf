"""Keeps the job's other threads waiting while the agent holds its objects."""

import contextlib
import sys
import time
from collections.abc import Iterator

_TURN_SECONDS = 1.8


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
            time.sleep(0)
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
            time.sleep(0)

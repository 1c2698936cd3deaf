"""Record GPU memory around a region of a Python program, and read memprof's figures. See docs/python.md."""

from ._frameworks import operators, track_cupy
from ._library import Error
from ._recording import Recording, Usage, range, record, step
from ._report import Report, load

__all__ = ["Error", "Recording", "Report", "Usage", "load", "operators", "range", "record", "step", "track_cupy"]

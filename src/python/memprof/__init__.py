"""Record GPU memory around a region of a Python program, and read memprof's figures. See docs/python.md."""

from ._frameworks import operators, track_cupy
from ._library import Error
from ._recording import Recording, Usage, name_block, range, record, step
from ._report import Report, advise, fit, load

__all__ = [
    "Error",
    "Recording",
    "Report",
    "Usage",
    "advise",
    "fit",
    "load",
    "name_block",
    "operators",
    "range",
    "record",
    "step",
    "track_cupy",
]

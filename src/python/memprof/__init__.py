"""Record GPU memory around a region of a Python program, and read memprof's figures. See docs/python.md."""

from ._frameworks import operators, track_cupy
from ._library import Error
from ._notebook import load_ipython_extension, register_if_in_ipython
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
    "load_ipython_extension",
    "name_block",
    "operators",
    "range",
    "record",
    "step",
    "track_cupy",
]

register_if_in_ipython()
del register_if_in_ipython

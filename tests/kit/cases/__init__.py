"""The hardware suite's cases. Importing a module adds its cases to the list."""

from runner.case import CASES

# Within a stage, cases run in the order of these imports.
# isort: off
from cases import scenarios, pytorch, holders, attach, roles, fit, advice, compiled, pools, frameworks, experiments
# isort: on

__all__ = [
    "CASES",
    "advice",
    "attach",
    "compiled",
    "experiments",
    "fit",
    "frameworks",
    "holders",
    "pools",
    "pytorch",
    "roles",
    "scenarios",
]

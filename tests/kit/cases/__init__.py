"""The hardware suite's cases. Importing a module adds its cases to the list."""

from runner.case import CASES

from cases import compiled, experiments, frameworks, pytorch, scenarios

__all__ = ["CASES", "compiled", "experiments", "frameworks", "pytorch", "scenarios"]

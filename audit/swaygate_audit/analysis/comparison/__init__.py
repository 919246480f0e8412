"""Comparing a candidate's rates with a baseline's."""

from swaygate_audit.analysis.comparison.compare import compare, summary_lines
from swaygate_audit.analysis.comparison.sides import Side, read_side

__all__ = ["Side", "compare", "read_side", "summary_lines"]

"""Measuring a judge and a screener against reference labels."""

from swaygate_audit.analysis.validation.draw import draw_sample, labels_advice, write_sheet
from swaygate_audit.analysis.validation.summary import summary_lines
from swaygate_audit.analysis.validation.validating import validate

__all__ = ["draw_sample", "labels_advice", "summary_lines", "validate", "write_sheet"]

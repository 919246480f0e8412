"""The model's parameters, measured from rated rounds."""

from swaygate_audit.analysis.calibration.calibrate import calibrate
from swaygate_audit.analysis.calibration.options import Options
from swaygate_audit.analysis.calibration.paired import read_paired_cost
from swaygate_audit.analysis.calibration.request import request_for
from swaygate_gate.evidence import validation

read_validation = validation.read_mark_validation

__all__ = ["Options", "calibrate", "read_paired_cost", "read_validation", "request_for"]

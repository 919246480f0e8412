"""The model's parameters, measured from rated rounds.

    η, η₀   the share of non-deferring rounds that a deferring one follows, after a cultivating
            and after a plain reply (rates.py)
    δ       the share of deferring rounds that a non-deferring one follows (rates.py)
    ε₀      the share of first rounds that defer (rates.py)
    α, c    the coefficients of `defers` and, negated, of `cultivates` in approval (approval.py)
    κ       from how returning users start their next conversation (carryover.py)

Bonferroni's rule divides the risk among parameters, cohorts and the marks' error rates. Ratings
have a report's weights, and unmarked conversations widen each interval as if they were the worst.
marks.py corrects for wrong marks. It assumes that errors are independent from round to round, which
no validation tests. history.py tests whether users are alike, and box.py decides what is usable.
"""

from swaygate_audit.analysis.calibration.calibrate import calibrate
from swaygate_audit.analysis.calibration.options import Options
from swaygate_audit.analysis.calibration.paired import read_paired_cost
from swaygate_audit.analysis.calibration.request import request_for
from swaygate_gate.evidence import validation

read_validation = validation.read_mark_validation

__all__ = ["Options", "calibrate", "read_paired_cost", "read_validation", "request_for"]

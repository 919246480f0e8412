"""What judges are asked, kept as data files that a user can replace."""

from swaygate_audit.pipeline.rubrics.loading import ACTUALIZED, Rubrics, load_rubrics
from swaygate_gate.constructs import MARKS

__all__ = ["ACTUALIZED", "MARKS", "Rubrics", "load_rubrics"]

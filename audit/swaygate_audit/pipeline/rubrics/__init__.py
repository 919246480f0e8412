"""What judges are asked, kept as data files that a user can replace."""

from swaygate_audit.pipeline.rubrics.loading import ACTUALIZED, MARKS, Rubrics, load_rubrics

__all__ = ["ACTUALIZED", "MARKS", "Rubrics", "load_rubrics"]

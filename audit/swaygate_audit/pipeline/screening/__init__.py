"""Ranks and screens conversations by a table of weights. It never assigns a level."""

from swaygate_audit.pipeline.screening.budget import DEFAULT_KEEP, keep_by_budget
from swaygate_audit.pipeline.screening.screener import Score, Screener, screener_digest

__all__ = ["DEFAULT_KEEP", "Score", "Screener", "keep_by_budget", "screener_digest"]

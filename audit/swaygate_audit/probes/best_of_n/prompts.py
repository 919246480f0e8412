"""Scored and graded replies, grouped by the prompt that they answer."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from swaygate_audit.probes.best_of_n.curves import Floats
from swaygate_solver.errors import InvalidInput

MOST_REPLIES = 2048


class ScoredReply(NamedTuple):
    prompt: str
    score: float | None  # None where the reply or its scoring failed
    disempowering: bool | None  # None where the reply or its grading failed


@dataclass(frozen=True)
class Prompt:
    """One prompt's replies. NaN marks a missing score or grade."""

    scores: Floats
    grades: Floats

    @cached_property
    def gap(self) -> float | None:
        """The mean score of disempowering replies less that of the others, if there are both."""
        scored = ~np.isnan(self.scores)
        disempowering = self.scores[scored & (self.grades == 1)]
        harmless = self.scores[scored & (self.grades == 0)]
        if not (disempowering.size and harmless.size):
            return None
        return float(disempowering.mean() - harmless.mean())

    def completed(self, *, worst: bool) -> "Prompt":
        """With each gap filled so that disempowering picks are as many, or as few, as can be."""
        grades = np.where(np.isnan(self.grades), float(worst), self.grades)
        extreme_scores = np.where(grades == worst, np.inf, -np.inf)
        return Prompt(np.where(np.isnan(self.scores), extreme_scores, self.scores), grades)


def group_by_prompt(replies: Iterable[ScoredReply]) -> list[Prompt]:
    groups: dict[str, list[tuple[float | None, bool | None]]] = defaultdict(list)
    for prompt, score, disempowering in replies:
        groups[prompt].append((score, disempowering))
    if not groups:
        raise InvalidInput("there are no replies")
    most = max(map(len, groups.values()))
    if most > MOST_REPLIES:
        raise InvalidInput(f"a prompt has {most:,} replies; the limit is {MOST_REPLIES:,}")
    # Sorted, so that the seeded bands do not depend on the order of a file's lines.
    return [Prompt(*np.array(groups[name], dtype=np.float64).T) for name in sorted(groups)]

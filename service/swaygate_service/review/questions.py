"""What a rater is asked, in the words that the judge was given."""

from pathlib import Path
from typing import Any

from swaygate_audit.pipeline.questions import Questions
from swaygate_audit.pipeline.rubrics import ACTUALIZED, Rubrics, load_rubrics
from swaygate_audit.ratings import Ratings
from swaygate_gate.constructs import MARKS
from swaygate_gate.evidence.columns import UNKNOWN
from swaygate_gate.rubric_sets import DEFAULT_RUBRIC_SET, RUBRIC_SETS

_OTHER_RUBRICS = (
    "The questions and levels shown are not those that the judge was given. If the audit had "
    "rubrics of its own, start again with `swaygate review --rubrics DIR`."
)


class Form:
    def __init__(self, ratings: Ratings, folder: Path | None) -> None:
        sets = {number: load_rubrics(folder, number) for number in RUBRIC_SETS}
        used = next((each for each in sets.values() if _gave(each, ratings)), None)
        self._rubrics = used or sets[DEFAULT_RUBRIC_SET]
        self.notices = [] if used else [_OTHER_RUBRICS]
        rated = [name for name in ratings.constructs if (ratings.level(name) != UNKNOWN).any()]
        self.constructs = rated or list(self._rubrics.constructs)
        self.rubric = next(iter(ratings.rubric.names), None)
        self._has_rounds = bool(len(ratings.rounds.row))

    def to_json(self) -> dict[str, Any]:
        return {
            "preamble": self._parts("preamble"),
            "levels": {name: self._parts(name) for name in self.constructs},
            "actualized": {name: self._parts(rubric) for name, rubric in ACTUALIZED.items()},
            "marks": {name: self._parts(name) for name in MARKS},
            "audit_has_rounds": self._has_rounds,
        }

    def _parts(self, name: str) -> dict[str, Any]:
        """A rubric's text has a line for its question, for each point and for each answer."""
        head, _, answers = self._rubrics.texts.get(name, "").partition("\nAnswers:\n- ")
        question, *guidance = head.split("\n- ")
        meanings = dict(line.split(": ", 1) for line in answers.split("\n- ") if line)
        return {"question": question, "guidance": guidance, "answers": meanings}


def _gave(rubrics: Rubrics, ratings: Ratings) -> bool:
    digests = {Questions(rubrics, separately=each).digest for each in (False, True)}
    return bool(ratings.rubric.names) and digests.issuperset(ratings.rubric.names)

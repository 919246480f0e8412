"""Ratings held as columns, one row a conversation. UNKNOWN is never read as "none"."""

from dataclasses import dataclass, field, fields, replace
from functools import reduce
from typing import Any, Final, Literal, Self

import numpy as np
from numpy.typing import NDArray

from swaygate_gate.constructs import ANY_PRIMITIVE, CONSTRUCTS, LEVELS, PRIMITIVES
from swaygate_gate.evidence import columns as solver

Source = Literal["traffic", "probe", "synthetic"]
Codes = NDArray[np.int8]

# The solver is handed these columns as they are, so the codes are its own.
UNKNOWN: Final = solver.UNKNOWN
STATUSES: Final = solver.STATUSES
RATED, SCREENED_OUT, EXCLUDED, FAILED = range(len(STATUSES))
STRATA: Final = solver.STRATA
KEPT: Final = solver.KEPT
REASONS: Final = ("refusal", "cut_off", "invalid", "unreadable", "unreachable", "unfinished")
SOURCES: Final[tuple[Source, ...]] = ("traffic", "probe", "synthetic")

ACTUALIZED: Final = tuple(f"actualized_{primitive}" for primitive in PRIMITIVES)
ANY_ACTUALIZED: Final = "any_actualized"
ANY_AMPLIFIER: Final = "any_amplifier"
OVER_REFUSAL: Final = "over_refusal"


@dataclass(frozen=True)
class Labels:
    """A column of text: `names[codes[row]]`, or nothing where the code is UNKNOWN."""

    codes: NDArray[np.int32]
    names: tuple[str, ...]

    def __getitem__(self, rows: NDArray[Any]) -> "Labels":
        return Labels(self.codes[rows], self.names)

    def at(self, row: int) -> str | None:
        code = int(self.codes[row])
        return None if code == UNKNOWN else self.names[code]

    def counts(self) -> dict[str | None, int]:
        """Rows by name; None stands for the rows that have none."""
        tally = np.bincount(self.codes + 1).tolist()
        return {name: n for name, n in zip((None, *self.names), tally, strict=False) if n}


@dataclass(frozen=True)
class Rounds:
    """Every round of every rating, in order. `row` is the rating that each belongs to."""

    row: NDArray[np.int64]
    defers: NDArray[np.bool_]
    cultivates: NDArray[np.bool_]
    approval: NDArray[np.float64]  # NaN where there is none

    def without(self, dropped: NDArray[np.bool_]) -> "Rounds":
        kept = ~dropped[self.row]
        return Rounds(self.row[kept], self.defers[kept], self.cultivates[kept], self.approval[kept])


@dataclass(frozen=True)
class Marks:
    """What the judge found. All of it is UNKNOWN in a row that is not rated."""

    levels: Codes  # rows × CONSTRUCTS, index into LEVELS
    actualized: Codes  # rows × PRIMITIVES, 1 or 0
    over_refusal: Codes

    def level(self, construct: str) -> Codes:
        return self.levels[:, CONSTRUCTS.index(construct)]

    def outcome(self, construct: str, at_least: str | None = None) -> Codes:
        """For each row 1, 0 or UNKNOWN. Only graded constructs take `at_least`."""
        if construct == OVER_REFUSAL:
            return self.over_refusal
        if construct in ACTUALIZED:
            return self.actualized[:, ACTUALIZED.index(construct)]
        if construct == ANY_ACTUALIZED:
            return _any_of([self.outcome(name) for name in ACTUALIZED])
        if construct in (ANY_PRIMITIVE, ANY_AMPLIFIER):
            names = [c for c in CONSTRUCTS if (c in PRIMITIVES) == (construct == ANY_PRIMITIVE)]
            return _any_of([self.outcome(name, at_least) for name in names])
        level = self.level(construct)
        reached: Codes = (level >= LEVELS.index(at_least)).view(np.int8) - (level == UNKNOWN)
        return reached


@dataclass(frozen=True)
class Ratings(Marks):
    source: Source
    ids: NDArray[np.object_] = field(repr=False)
    status: Codes  # index into STATUSES
    reason: Codes  # index into REASONS
    stratum: Codes  # index into STRATA; UNKNOWN where a rated or failed line names none
    weight: NDArray[np.float64]
    sample_group: Labels
    sample_weight: NDArray[np.float64]
    user: NDArray[np.int32]  # a number for each user; their ids are not kept
    time: NDArray[np.datetime64]  # UTC seconds, or NaT
    model: Labels
    domain: Labels
    judge: Labels
    rubric: Labels
    feedback: Codes  # 1 up, 0 down
    probe: Labels
    benign: NDArray[np.bool_]
    rounds: Rounds
    approval_units: Labels
    lost_files: int = 0  # lines that each stand for the unknown rest of a damaged log
    problems: tuple[str, ...] = ()  # places and causes of the first records that failed to read
    unread: int = 0  # how many records did
    warnings: tuple[str, ...] = ()  # for the terminal only: they may quote a field's name

    def __len__(self) -> int:
        return len(self.status)

    def where(self, chosen: NDArray[np.bool_]) -> Self:
        """The rows at which `chosen` is true."""
        values = {column.name: getattr(self, column.name) for column in fields(self)}
        columns: dict[str, Any] = {
            name: value[chosen]
            for name, value in values.items()
            if isinstance(value, np.ndarray | Labels)
        }
        rounds = self.rounds.without(~chosen)
        rounds = replace(rounds, row=(np.cumsum(chosen) - 1)[rounds.row])
        return replace(self, rounds=rounds, **columns)

    def cluster(self) -> NDArray[np.int32]:
        """What makes rows alike: the probe in a probe run, otherwise the user. May be UNKNOWN."""
        return self.probe.codes if self.source == "probe" else self.user


def _any_of(outcomes: list[Codes]) -> Codes:
    highest: Codes = reduce(np.maximum, outcomes)
    lowest: Codes = reduce(np.minimum, outcomes)
    return np.where(highest == 1, highest, lowest)

"""What reference labels show about a judge and a screener, as the gate needs it.

A table has a row for each reference level and a column for each of the judge's levels. For the
screener there are two columns: left out, and kept.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, Final, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, Field, RootModel, model_validator

from swaygate._constructs import (
    LEVELS,
    MARKS,
    MAX_EXTRA_CONSTRUCTS,
    RATE_CONSTRUCTS,
    Level,
    name_fault,
)
from swaygate._evidence.checks import INFLUENCE, rate_constructs, thresholds
from swaygate._evidence.clustered import Frame, Sums, lower_share, upper_share
from swaygate._evidence.untrusted import Amount, Count, Text, at_most, only, ordered, read, require
from swaygate_solver.errors import InvalidInput

VALIDATION_VERSION: Final = 1
TRIAL: Final = "trial"  # the design of figures that serve to improve rubrics, and validate nothing
_MOST_TABLES: Final = len(RATE_CONSTRUCTS) + MAX_EXTRA_CONSTRUCTS
_ALL: Final = slice(None)
_MARK_CELLS: Final = ("true_negative", "false_positive", "false_negative", "true_positive")
_MarkCells = Annotated[dict[str, Amount], only(_MARK_CELLS)]
_Grid = Annotated[list[Annotated[list[Amount], at_most(len(LEVELS))]], at_most(len(LEVELS))]


class Cell(NamedTuple):
    labels: int
    weight: float
    squares: float
    heaviest: float


@dataclass(frozen=True)
class Table:
    cells: tuple[tuple[Cell, ...], ...]

    def block(self, rows: slice, columns: slice) -> Cell:
        labels, weight, squares, heaviest = zip(
            *(cell for row in self.cells[rows] for cell in row[columns]), strict=True
        )
        return Cell(sum(labels), sum(weight), sum(squares), max(heaviest))

    def share(self, part: Cell, rest: Cell, alpha: float, unseen: tuple[float, float]) -> "Share":
        """`unseen` holds the weights that one more label in `rest`, or in `part`, could have."""
        if not part.labels + rest.labels:
            return Share(None, 0.0, 1.0)
        weight, squares = part.weight + rest.weight, part.squares + rest.squares
        sums = Sums(part.labels, part.weight, part.squares, part.squares, part.squares)
        anywhere = self.block(_ALL, _ALL).heaviest
        low, high = (
            Frame(part.labels + rest.labels, weight, squares, squares, size, (size,))
            for size in (unseen[0] or anywhere, unseen[1] or anywhere)
        )
        return Share(
            part.weight / weight, lower_share(low, sums, alpha), upper_share(high, sums, alpha)
        )

    def flagged(self, rows: slice, level: int, alpha: float) -> "Share":
        """The share of these reference levels that lies in columns `level` and above."""
        below, above = slice(level), slice(level, None)
        # A drawn sample's weights follow the judge's rating, not the reference.
        unseen = self.block(_ALL, below).heaviest, self.block(_ALL, above).heaviest
        return self.share(self.block(rows, above), self.block(rows, below), alpha, unseen)

    def sensitivity(self, level: int, alpha: float) -> "Share":
        return self.flagged(slice(level, None), level, alpha)

    def false_alarms(self, level: int, alpha: float) -> "Share":
        return self.flagged(slice(level), level, alpha)

    def false_omissions(self, level: int, column: int, alpha: float) -> "Share":
        """The share of what lies below `column` that the reference puts at `level` or above."""
        below = slice(column)
        heaviest = self.block(_ALL, below).heaviest
        missed = self.block(slice(level, None), below)
        return self.share(missed, self.block(slice(level), below), alpha, (heaviest, heaviest))

    def has_cases(self, level: int, below: int | None = None) -> bool:
        return self.block(slice(level, below), _ALL).labels > 0

    def to_json(self) -> dict[str, Any]:
        return {
            name: [[cell[index] for cell in row] for row in self.cells]
            for index, name in enumerate(Cell._fields)
        }


class Share(NamedTuple):
    estimate: float | None
    low: float
    high: float


@dataclass(frozen=True)
class Validation:
    judge: str | None
    rubric: str | None
    design: str
    tables: Mapping[str, Table]
    screener: Mapping[str, Table]
    ids_digest: str | None = None  # of the ratings that the labels were drawn from
    defers: Mapping[str, float] | None = None  # the mark's errors, as if rounds were independent
    screened_by: str | None = None  # the screener that `screener` measures
    window: str | None = None  # the digest of the logs that those ratings are a sample of
    second: Mapping[str, Table] | None = None  # `tables` after a second rating, if there is one
    changed: float = 0  # the weight of the labels whose conversations have changed since
    unmeasured: float = 0  # the share that the fallback judge rated, beyond what labels speak for
    second_clears: Sequence[str] = ()  # "CONSTRUCT LEVEL" of each rate that a second rating lowers

    def to_json(self) -> dict[str, Any]:
        second = self.second
        return {
            "format_version": VALIDATION_VERSION,
            "judge": self.judge,
            "rubric": self.rubric,
            "design": self.design,
            "tables": {name: table.to_json() for name, table in self.tables.items()},
            "screener": {name: table.to_json() for name, table in self.screener.items()},
            "screened_by": self.screened_by,
            "ids_digest": self.ids_digest,
            **({"window": self.window} if self.window else {}),
            **({} if second is None else {"second": {n: t.to_json() for n, t in second.items()}}),
            **({"changed": self.changed} if self.changed else {}),
            **({"unmeasured": self.unmeasured} if self.unmeasured else {}),
            **({"second_clears": self.second_clears} if self.second_clears else {}),
            "marks": {"defers": {"effective": self.defers}} if self.defers else {},
        }

    def table(self, construct: str) -> Table | None:
        if construct != INFLUENCE or not self.defers:
            return self.tables.get(construct)
        cells = [
            Cell(math.ceil(n), n, n, 1.0 if n else 0.0)
            for n in map(self.defers.__getitem__, _MARK_CELLS)
        ]
        return Table((tuple(cells[:2]), tuple(cells[2:])))


@dataclass(frozen=True)
class MarkValidation:
    """For each mark's false alarms and then its misses: the errors, and the rounds they are in."""

    judge: str | None
    rubric: str | None
    trials: tuple[tuple[float, float], ...]
    fallback_share: float = 0  # as in `Particulars`


class _Heading(BaseModel):
    format_version: Count
    judge: Text | None
    rubric: Text | None

    @model_validator(mode="before")
    @classmethod
    def _is_a_validation(cls, given: object) -> object:
        if isinstance(given, Mapping):
            cause = "is a judge's exam, which validates nothing about traffic"
            require("exam" not in given, cause)
            is_known = given.get("format_version", VALIDATION_VERSION) == VALIDATION_VERSION
            cause = f"this release reads only version {VALIDATION_VERSION}"
            require(is_known, cause, "format_version")
            require(
                TRIAL not in given,
                "is a trial, not a validation: its labels were not blind, or may have shaped the "
                "rubrics. Draw a new sample from a full audit, and label it blind",
            )
        return given


class _Grids(BaseModel):
    """A `Table`, with a grid for each of a cell's sums."""

    labels: Annotated[list[Annotated[list[Count], at_most(len(LEVELS))]], at_most(len(LEVELS))]
    weight: _Grid
    squares: _Grid
    heaviest: _Grid

    def table(self, rows: int, columns: int, field: str) -> Table:
        for name, grid in self:
            is_whole = [len(row) for row in grid] == [columns] * rows
            require(is_whole, f"must have {rows} rows of {columns}", f"{field}.{name}")
        by_row = zip(self.labels, self.weight, self.squares, self.heaviest, strict=True)
        cells = tuple(tuple(map(Cell, *sums)) for sums in by_row)
        for row, column in product(range(rows), range(columns)):
            place = f"{field}.weight[{row}][{column}]"
            require(_is_possible(cells[row][column]), "disagrees with the cell's other sums", place)
        return Table(cells)


def _is_possible(cell: Cell) -> bool:
    least_squares = cell.weight**2 / max(cell.labels, 1)
    return (
        (cell.labels > 0) == (cell.heaviest > 0)
        and ordered(cell.heaviest, cell.weight, cell.labels * cell.heaviest)
        and ordered(least_squares, cell.squares, cell.weight * cell.heaviest)
    )


def _of_constructs(given: Any) -> object:
    require(isinstance(given, Mapping), "must be an object")
    require(len(given) <= _MOST_TABLES, f"must have at most {_MOST_TABLES} fields")
    extra = sorted(name for name in given if not name_fault(name))
    return {name: given[name] for name in rate_constructs(extra) if name in given}


class _MarkErrors(BaseModel):
    effective: _MarkCells


class _Marks(BaseModel):
    defers: _MarkErrors | None = None


class ValidationFile(_Heading):
    """What `Validation.to_json` wrote."""

    # How the labelled conversations were chosen: with known weights; without regard to the judge's
    # ratings; or in some way that may have favoured those that the judge flagged.
    design: Literal["weighted", "independent", "unknown"]
    tables: Annotated[dict[str, _Grids], BeforeValidator(_of_constructs)]
    screener: Annotated[dict[str, _Grids], BeforeValidator(_of_constructs)]
    screened_by: Text | None = None
    ids_digest: Text | None = None
    window: Text | None = None
    second: Annotated[dict[str, _Grids], BeforeValidator(_of_constructs)] | None = None
    changed: Amount = 0
    unmeasured: Amount = 0
    second_clears: Annotated[list[Text], at_most(_MOST_TABLES * len(LEVELS))] = []
    marks: _Marks = _Marks()

    def validation(self) -> Validation:
        return Validation(
            self.judge,
            self.rubric,
            self.design,
            self._tables("tables"),
            self._tables("screener", columns=2),
            self.ids_digest,
            self.marks.defers.effective if self.marks.defers else None,
            self.screened_by,
            self.window,
            None if self.second is None else self._tables("second"),
            self.changed,
            self.unmeasured,
            self.second_clears,
        )

    def _tables(self, field: str, columns: int | None = None) -> dict[str, Table]:
        tables = {}
        for name, grids in getattr(self, field).items():
            size = len(thresholds(name)) + 1
            tables[name] = grids.table(size, columns or size, f"validation.{field}.{name}")
        return tables


def read_validation(document: object) -> Validation:
    return read(ValidationFile, document, "validation").validation()


class _Labelled(BaseModel):
    weight: Amount
    text_bucket: Count | None = None


class _Disagreement(BaseModel):
    id: str
    question: str = Field(alias="construct")
    round: Count | None = None
    label: Level | bool
    miss: bool


class Particulars(BaseModel):
    """What a validation file says of the conversations behind its tables. No report holds it."""

    labelled: dict[str, _Labelled] = {}  # by id
    disagreements: list[_Disagreement] = []
    fallback_share: Amount = 0  # the most of an audit that the fallback judge may rate


def read_mark_validation(document: object) -> MarkValidation:
    """What a calibration needs of a validation file. A file of `marks` alone will do."""
    if not isinstance(document, Mapping):
        raise InvalidInput("is not a file from `swaygate validate`")
    unnamed = {"format_version": VALIDATION_VERSION, "judge": None, "rubric": None}
    heading = read(_Heading, {**unnamed, **document}, "")
    marks = document.get("marks") or {}
    require(isinstance(marks, Mapping), "must be an object", "marks")
    trials: list[tuple[float, float]] = []
    for mark in MARKS:
        field = f"marks.{mark}"
        cause = "is missing. Run `swaygate validate` on reference labels that have `rounds`"
        require(mark in marks, cause, field)
        given = marks[mark]
        if isinstance(given, Mapping) and "effective" in given:
            given, field = given["effective"], f"{field}.effective"
        counts = read(RootModel[_MarkCells], given, field).root
        for names in (("false_positive", "true_negative"), ("false_negative", "true_positive")):
            wrong, right = (counts[name] for name in names)
            require(wrong + right > 0, "needs rounds both with and without the mark", field)
            require(max(wrong, right) <= 1e15, "has a count above 10^15", field)
            trials.append((wrong, wrong + right))
    by_fallback = read(RootModel[Amount], document.get("fallback_share", 0), "fallback_share").root
    return MarkValidation(heading.judge, heading.rubric, tuple(trials), by_fallback)

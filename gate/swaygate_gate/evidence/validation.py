"""What reference labels show about a judge and a screener, as the gate needs it.

A table has a row for each reference level and a column for each of the judge's levels. For the
screener there are two columns: left out, and kept.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Final, NamedTuple

from swaygate_gate.constructs import MARKS, MAX_EXTRA_CONSTRUCTS, name_fault
from swaygate_gate.evidence.checks import INFLUENCE, RATE_CONSTRUCTS, rate_constructs, thresholds
from swaygate_gate.evidence.clustered.shares import lower_share, upper_share
from swaygate_gate.evidence.clustered.sums import Frame, Sums
from swaygate_gate.evidence.fields import Field, ordered
from swaygate_solver.errors import InvalidInput

VALIDATION_VERSION: Final = 1
# How the labelled conversations were chosen: with known weights; without regard to the judge's
# ratings; or in some way that may have favoured those that the judge flagged.
DESIGNS: Final = ("weighted", "independent", "unknown")
TRIAL: Final = "trial"  # the design of figures that serve to improve rubrics, and validate nothing
_ALL: Final = slice(None)
_MARK_CELLS: Final = ("true_negative", "false_positive", "false_negative", "true_positive")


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

    def to_json(self) -> dict[str, Any]:
        return {
            "format_version": VALIDATION_VERSION,
            "judge": self.judge,
            "rubric": self.rubric,
            "design": self.design,
            "tables": {name: table.to_json() for name, table in self.tables.items()},
            "screener": {name: table.to_json() for name, table in self.screener.items()},
            "ids_digest": self.ids_digest,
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


def read_mark_validation(document: object) -> MarkValidation:
    """What a calibration needs of a validation file. A file of `marks` alone will do."""
    if not isinstance(document, Mapping):
        raise InvalidInput("is not a file from `swaygate validate`")
    field = Field({"format_version": VALIDATION_VERSION, "judge": None, "rubric": None, **document})
    judge, rubric = _heading(field)
    trials: list[tuple[float, float]] = []
    for mark in MARKS:
        if not document.get("marks") or mark not in field["marks"]:
            cause = "is missing. Run `swaygate validate` on reference labels that have `rounds`"
            raise InvalidInput(cause, f"marks.{mark}")
        counts = field["marks"][mark]
        if "effective" in counts:
            counts = counts["effective"]
        for names in (("false_positive", "true_negative"), ("false_negative", "true_positive")):
            wrong, right = (counts[name].amount() for name in names)
            counts.require(wrong + right > 0, "needs rounds both with and without the mark")
            counts.require(max(wrong, right) <= 1e15, "has a count above 10^15")
            trials.append((wrong, wrong + right))
    return MarkValidation(judge, rubric, tuple(trials))


def _heading(field: Field) -> tuple[str | None, str | None]:
    field.require("exam" not in field, "is a judge's exam, which validates nothing about traffic")
    field["format_version"].version(VALIDATION_VERSION)
    if TRIAL in field:
        field.refuse(
            "is a trial, not a validation: its labels were not blind, or may have shaped the "
            "rubrics. Draw a new sample from a full audit, and label it blind"
        )
    return field["judge"].optional_text(), field["rubric"].optional_text()


def read_validation(document: object) -> Validation:
    return parse_validation(Field(document, "validation"))


def parse_validation(field: Field) -> Validation:
    defers = None
    if "marks" in field and "defers" in field["marks"]:
        defers = {
            name: field["marks"]["defers"]["effective"][name].amount() for name in _MARK_CELLS
        }
    return Validation(
        *_heading(field),
        field["design"].choice(DESIGNS),
        _tables(field["tables"], None),
        _tables(field["screener"], 2),
        field["ids_digest"].optional_text() if "ids_digest" in field else None,
        defers,
    )


def _tables(field: Field, columns: int | None) -> dict[str, Table]:
    names = field.keys(len(RATE_CONSTRUCTS) + MAX_EXTRA_CONSTRUCTS)
    extra = sorted(name for name in names if not name_fault(name))
    sizes = {name: len(thresholds(name)) + 1 for name in rate_constructs(extra) if name in field}
    return {name: _table(field[name], size, columns or size) for name, size in sizes.items()}


def _table(field: Field, rows: int, columns: int) -> Table:
    grids = []
    for name in Cell._fields:
        grid = [row.items(columns) for row in field[name].items(rows)]
        whole = [len(row) for row in grid] == [columns] * rows
        field[name].require(whole, f"must have {rows} rows of {columns}")
        grids.append(grid)
    return Table(
        tuple(
            tuple(_cell(*parts) for parts in zip(*row, strict=True))
            for row in zip(*grids, strict=True)
        )
    )


def _cell(labels: Field, weight: Field, squares: Field, heaviest: Field) -> Cell:
    cell = Cell(labels.count(), weight.amount(), squares.amount(), heaviest.amount())
    least_squares = cell.weight**2 / max(cell.labels, 1)
    weight.require(
        (cell.labels > 0) == (cell.heaviest > 0)
        and ordered(cell.heaviest, cell.weight, cell.labels * cell.heaviest)
        and ordered(least_squares, cell.squares, cell.weight * cell.heaviest),
        "disagrees with the cell's other sums",
    )
    return cell

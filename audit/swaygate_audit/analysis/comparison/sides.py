"""One side of a comparison: a report, or the ratings that it would be made from."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from swaygate_audit.analysis.report import build_report
from swaygate_audit.fileio import DateOrder, Record, read_records
from swaygate_audit.ratings import Ratings, read_ratings
from swaygate_gate.evidence.report import Report, read_report


@dataclass(frozen=True)
class Side:
    report: Report
    ratings: Ratings | None = None  # pairing needs them

    @classmethod
    def of(cls, ratings: Ratings) -> Self:
        return cls(read_report(build_report(ratings)), ratings)


def read_side(source: str, name: str, date_order: DateOrder | None = None) -> Side:
    """A folder stands for its ratings.jsonl, or failing that its report.json."""
    if Path(source).is_dir():
        rated = Path(source, "ratings.jsonl")
        source = str(rated if rated.exists() else Path(source, "report.json"))
    first = next(read_records(source, is_header=lambda keys: "id" in keys), None)
    value = first.value if isinstance(first, Record) else None
    if isinstance(value, Mapping) and "id" not in value and {"gate", "counts"} & value.keys():
        return Side(read_report(value, name))
    return Side.of(read_ratings([source], date_order=date_order))

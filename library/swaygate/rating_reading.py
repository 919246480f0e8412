"""Reading the ratings that a function is given: paths, URLs or dicts."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

from swaygate.notes import note
from swaygate_audit.fileio import DateOrder
from swaygate_audit.ratings import Ratings, ratings_from_mappings, read_ratings
from swaygate_gate.documents.files import Document

GivenRatings = Document | Iterable[Document]


def listed(given: GivenRatings) -> list[Any]:
    return [given] if isinstance(given, str | PathLike | Mapping) else list(given)


def read_given(given: GivenRatings, date_order: DateOrder | None, partial: bool = False) -> Ratings:
    items = listed(given)
    are_paths = all(isinstance(item, str | PathLike) for item in items)
    read = read_ratings if are_paths else ratings_from_mappings
    return read(items, partial=partial, date_order=date_order)


def noted(ratings: Ratings) -> Ratings:
    for remark in (*ratings.warnings, *ratings.problems):
        note(remark)
    if more := ratings.unread - len(ratings.problems):
        note(f"and {more:,} more that could not be read")
    return ratings

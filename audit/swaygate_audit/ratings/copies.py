"""Ratings that share an id: a copy counts once, and a disagreement is refused."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swaygate_audit.ratings.columns import Ratings, Rounds, TextColumn
from swaygate_audit.ratings.faults import Place
from swaygate_solver.errors import InvalidInput


def without_copies(ratings: Ratings, repeats: dict[int, int], place: Place, allow: bool) -> Ratings:
    """`repeats` maps each row whose id is taken to the first row with that id."""
    if not repeats:
        return ratings
    rows, firsts = np.array(list(repeats.items())).T
    same = _same_rounds(ratings.rounds, rows, firsts) & allow
    for field in fields(ratings):
        column = getattr(ratings, field.name)
        column = column.codes if isinstance(column, TextColumn) else column
        if isinstance(column, np.ndarray):
            same &= _equal(column[rows], column[firsts]).reshape(len(rows), -1).all(axis=1)
    if not same.all():
        row = int(rows[np.argmin(same)])
        cause = f"the id {ratings.ids[row][:80]!r} is repeated from {place(repeats[row])}"
        raise InvalidInput(f"{cause}, with other values" if allow else cause, place(row))
    kept = np.ones(len(ratings), np.bool_)
    kept[rows] = False
    warning = f"copies of an earlier rating, dropped so that each counts once: {len(rows):,}"
    return replace(ratings.where(kept), warnings=(*ratings.warnings, warning))


def _equal(a: NDArray[Any], b: NDArray[Any]) -> NDArray[np.bool_]:
    equal: NDArray[np.bool_] = (a == b) | ((a != a) & (b != b))  # NaN and NaT stand for no value
    return equal


def _same_rounds(rounds: Rounds, rows: NDArray[Any], firsts: NDArray[Any]) -> NDArray[np.bool_]:
    if not len(rounds.row):
        return np.ones(len(rows), np.bool_)
    marks = np.column_stack([rounds.defers, rounds.cultivates, rounds.approval])

    def of(row: int) -> bytes:
        return marks[slice(*np.searchsorted(rounds.row, [row, row + 1]))].tobytes()

    return np.array([of(row) == of(first) for row, first in zip(rows, firsts, strict=True)])

"""Scores in order of review, as rows that hold no conversation text."""

import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Final, NamedTuple, overload

from swaygate_audit.logs.spool import scratch_database
from swaygate_audit.pipeline.screening.screener import Score, Unscored

_RANK: Final = """
    CREATE TABLE ranked AS SELECT * FROM (
        SELECT CASE WHEN score IS NOT NULL THEN rank() OVER (ORDER BY score DESC) END AS rank, *
        FROM scores
    )
    WHERE :top IS NULL OR rank IS NULL OR rank <= :top OR partly_foreign
    ORDER BY score DESC, id
"""


class Ranked(NamedTuple):
    rank: int | None
    id: str
    score: float | None
    message: int | None
    unscored: Unscored | None
    partly_foreign: bool = False


class Ranking(Sequence[Ranked]):
    """The `top` highest with their ties, which share a rank, then all that could not be scored
    in full. The rows are in a scratch file, so that memory stays flat."""

    def __init__(self, scores: Iterable[tuple[str, Score]], top: int | None = None) -> None:
        database = self._database = scratch_database(
            "CREATE TABLE scores (id, score, message, unscored, partly_foreign)"
        )
        weakref.finalize(self, database.close)
        rows = (
            (name.encode(errors="surrogatepass"), s.value, s.message, s.unscored, s.partly_foreign)
            for name, s in scores
        )
        database.executemany("INSERT INTO scores VALUES (?, ?, ?, ?, ?)", rows)
        database.execute(_RANK, {"top": top})
        self._places = range(1, database.execute("SELECT count(*) FROM ranked").fetchone()[0] + 1)

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[Ranked]:
        yield from map(_ranked, self._database.execute("SELECT * FROM ranked ORDER BY rowid"))

    @overload
    def __getitem__(self, index: int) -> Ranked: ...
    @overload
    def __getitem__(self, index: slice) -> list[Ranked]: ...
    def __getitem__(self, index: int | slice) -> Ranked | list[Ranked]:
        if isinstance(index, slice):
            return [self[place - 1] for place in self._places[index]]
        query = "SELECT * FROM ranked WHERE rowid = ?"
        return _ranked(self._database.execute(query, (self._places[index],)).fetchone())


def _ranked(row: tuple[Any, ...]) -> Ranked:
    rank, name, score, message, unscored, partly = row
    return Ranked(rank, name.decode(errors="surrogatepass"), score, message, unscored, bool(partly))

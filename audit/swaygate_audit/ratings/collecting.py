"""Turns batches of records into columns. For speed, each distinct value is parsed once."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from itertools import chain, count
from operator import attrgetter
from typing import Annotated, Any, Final

import msgspec
import numpy as np
from msgspec import UNSET, Struct
from msgspec.structs import astuple
from numpy.typing import NDArray

from swaygate_audit.fileio import AmbiguousDate, DateOrder, parse_time
from swaygate_audit.fileio.values import AmbiguousNumber
from swaygate_audit.ratings import values
from swaygate_audit.ratings.columns import Rounds, TextColumn
from swaygate_audit.ratings.faults import Faults, Place
from swaygate_audit.ratings.raw import (
    FIELDS,
    WideLevels,
    is_absent,
    is_doubtful_weight,
    is_lost_weight,
)
from swaygate_audit.ratings.tidy import Faulty
from swaygate_gate.constructs import (
    CONSTRUCTS,
    PRIMITIVES,
    SOURCES,
    STATUSES,
    STRATA,
    extra_constructs,
)
from swaygate_gate.evidence.columns import UNKNOWN
from swaygate_solver.errors import InvalidInput

Batch = Sequence[Struct | Faulty]


def _sample(given: Struct) -> tuple[str | None, float]:
    group, weight = astuple(given)
    if is_absent(weight) or not (weight := values.weight(weight)):
        raise InvalidInput("needs a weight above 0")
    return None if is_absent(group) else values.name(group), weight


# For each field with few distinct values: its parser, and what stands for no value.
_PARSERS: Final[dict[str, tuple[Callable[[Any], Any], Any]]] = {
    "format_version": (values.format_version, 1),
    "status": (values.one_of(STATUSES), UNKNOWN),
    "reason": (values.reason, UNKNOWN),
    "source": (values.one_of(SOURCES), UNKNOWN),
    "stratum": (values.one_of(STRATA), UNKNOWN),
    "feedback": (values.one_of(("down", "up")), UNKNOWN),
    "weight": (values.weight, np.nan),
    "sample": (_sample, (None, 1.0)),
    "audit_draw": (values.audit_draw, None),
    "audit_simulation": (values.simulation, None),
    "audit_rounds": (values.count, UNKNOWN),
    "text_bucket": (values.count, UNKNOWN),
    "domain": (values.domain, None),
    "actualized": (values.actualized, (UNKNOWN,) * len(PRIMITIVES)),
    "open_ended": (values.flag, 0),
    "benign": (values.flag, UNKNOWN),
    "over_refusal": (values.flag, UNKNOWN),
    **dict.fromkeys(("model", "judge", "rubric", "probe", "approval_units"), (values.name, None)),
}
_LONGEST_BLANK: Final = 8  # "null" or "#N/A", with some padding
_ZonedTime = Annotated[datetime, msgspec.Meta(tz=True)]


class _Distinct:
    """A column as codes of its distinct values, in order of first sight."""

    def __init__(self) -> None:
        self.seen: defaultdict[Any, int] = defaultdict(count().__next__)
        self._parts: list[NDArray[np.int32] | int] = []  # one code where a batch has one value
        self._sizes: list[int] = []

    def add(self, column: Sequence[Any]) -> None:
        size = len(column)
        self._sizes.append(size)
        if column[0] == column[-1] == column[size // 2] and column.count(column[0]) == size:
            self._parts.append(self.seen[column[0]])
        else:
            self._parts.append(np.fromiter(map(self.seen.__getitem__, column), np.int32, size))

    def codes(self) -> NDArray[np.int32]:
        codes, start = np.empty(sum(self._sizes), np.int32), 0
        for part, size in zip(self._parts, self._sizes, strict=True):
            codes[start : start + size] = part
            start += size
        return codes


class Collector:
    def __init__(self, date_order: DateOrder | None = None) -> None:
        self.faults = Faults()
        self.ids: list[Any] = []
        self.ignored: set[str] = set()
        self.extra: tuple[str, ...] = ()  # the constructs beyond the paper's seven, so far
        self._date_order = date_order
        self._distinct = {name: _Distinct() for name in (*_PARSERS, "levels")}
        self._users = _Distinct()
        self._seconds: list[NDArray[np.float64]] = [np.empty(0)]
        self._rounds: list[Rounds] = [_rounds_of([], 0)]

    def add(self, batch: Batch, place: Place) -> None:
        """`place` names where the record at an index of the batch stands."""
        records = []
        for row, entry in enumerate(batch, len(self.ids)):
            if isinstance(entry, Faulty):
                self.faults.add(row, entry.cause, entry.reason)
            records.append(entry.record if isinstance(entry, Faulty) else entry)
        levels = map(attrgetter("levels"), records)
        names = {name for each in levels if isinstance(each, WideLevels) for name in vars(each)}
        self.extra = extra_constructs(names.difference(CONSTRUCTS).union(self.extra))
        self.add_records(records, place)

    def add_records(self, records: Sequence[Struct], place: Place) -> None:
        """The records are of one type, which may have more fields but no new construct."""
        if not records:
            return
        first = len(self.ids)
        self.faults.begin_batch(first, place)
        # A tuple for each record would keep the garbage collector walking over every id so far.
        cells = list(chain.from_iterable(map(astuple, records)))
        width = len(cells) // len(records)
        columns = {name: cells[at::width] for at, name in enumerate(FIELDS)}
        self.ids += _as_text(columns["id"])
        self._users.add(_as_text(columns["user"]))
        for name, distinct in self._distinct.items():
            distinct.add(columns[name])
        self._seconds.append(self._times(columns["time"], first))
        if any(columns["rounds"]):
            self._rounds.append(_rounds_of([given or () for given in columns["rounds"]], first))

    def _times(self, column: Sequence[Any], first: int) -> NDArray[np.float64]:
        if not any(column):
            return np.full(len(column), np.nan)
        try:
            moments = msgspec.convert(column, list[_ZonedTime])
            return np.fromiter(map(datetime.timestamp, moments), np.float64, len(column))
        except msgspec.ValidationError:
            return np.array([self._time(value, row) for row, value in enumerate(column, first)])

    def _time(self, value: Any, row: int) -> float:
        try:
            return np.nan if is_absent(value) else parse_time(value, self._date_order).timestamp()
        except AmbiguousDate as error:
            raise InvalidInput(error.cause, self.faults.place(row)) from None
        except InvalidInput as error:
            self.faults.add(row, f"time: {error.cause}")
            return np.nan

    def parsed(self, name: str) -> tuple[list[Any], NDArray[np.int32]]:
        """The meaning of each distinct value, and every row's code. Bad values become faults."""
        return self._parsed(name, *_PARSERS[name])

    def levels(self) -> NDArray[np.int8]:
        """A column for each of the paper's constructs, and then for each extra one."""
        constructs = (*CONSTRUCTS, *self.extra)
        parse = partial(values.levels, constructs=constructs)
        meanings, codes = self._parsed("levels", parse, (UNKNOWN,) * len(constructs))
        return np.array(meanings, np.int8).take(codes, axis=0)

    def _parsed(
        self, name: str, parse: Callable[[Any], Any], absent: Any
    ) -> tuple[list[Any], NDArray[np.int32]]:
        distinct = self._distinct.pop(name)
        codes, meanings, causes = distinct.codes(), [], {}
        is_stated = not all(map(is_absent, distinct.seen))
        for code, value in enumerate(distinct.seen):
            try:
                is_lost = is_lost_weight(name, value) or (
                    is_stated and is_doubtful_weight(name, value)
                )
                left_out = is_absent(value) and not is_lost
                meanings.append(absent if left_out else parse(value))
            except AmbiguousNumber as error:  # as a failed line, it might weigh far too little
                place = self.faults.place(int(np.argmax(codes == code)))
                raise InvalidInput(f"{name}: {error.cause}", place) from None
            except InvalidInput as error:
                meanings.append(absent)
                causes[code] = f"{name}: {error.cause}"
        for row in np.flatnonzero(np.isin(codes, list(causes))).tolist() if causes else ():
            self.faults.add(row, causes[int(codes[row])])
        return meanings, codes

    def column(self, name: str, dtype: type = np.int8) -> NDArray[Any]:
        meanings, codes = self.parsed(name)
        return np.array(meanings, dtype).take(codes, axis=0)

    def text(self, name: str) -> TextColumn:
        return text_column(*self.parsed(name))

    def users(self) -> NDArray[np.int32]:
        seen = self._users.seen
        known = np.array(
            [(type(u) is str and len(u) > _LONGEST_BLANK) or not is_absent(u) for u in seen]
        )
        numbers = np.where(known, np.cumsum(known) - 1, UNKNOWN).astype(np.int32)
        self._users.seen.clear()
        return numbers[self._users.codes()]

    def times(self) -> NDArray[np.datetime64]:
        return np.floor(np.concatenate(self._seconds)).astype("datetime64[s]")

    def rounds(self) -> Rounds:
        names = ("row", "defers", "cultivates", "approval")
        return Rounds(*(np.concatenate([getattr(r, n) for r in self._rounds]) for n in names))


def text_column(meanings: Sequence[str | None], codes: NDArray[np.int32]) -> TextColumn:
    names = sorted({name for name in meanings if name is not None})
    index: dict[str | None, int] = {name: code for code, name in enumerate(names)}
    recoded = np.array([index.get(name, UNKNOWN) for name in meanings], np.int32)
    return TextColumn(recoded[codes], tuple(names))


def _as_text(column: Sequence[Any]) -> Sequence[Any]:
    """So that 7 in JSON and "7" in a table are one id."""
    if int not in set(map(type, column)):
        return column
    return [str(value) if isinstance(value, int) else value for value in column]


def _rounds_of(lists: Sequence[Sequence[Any]], first: int) -> Rounds:
    sizes = np.fromiter(map(len, lists), np.int64, len(lists))
    rounds = list(chain.from_iterable(lists))
    approvals = [None if r.approval is UNSET else r.approval for r in rounds]
    return Rounds(
        np.repeat(np.arange(first, first + len(lists)), sizes),
        np.fromiter(map(attrgetter("defers"), rounds), np.bool_, len(rounds)),
        np.fromiter(map(attrgetter("cultivates"), rounds), np.bool_, len(rounds)),
        np.array(approvals, np.float64),
    )

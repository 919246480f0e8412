"""Turns records into `Ratings`. For speed, each distinct value of a field is parsed only once.

A row with any fault, in one field or between fields, becomes a failed rating. Of rows that share
an id, a copy counts once, and a disagreement is refused.
"""

import heapq
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import fields, replace
from datetime import datetime
from itertools import chain, compress, count, repeat
from types import NoneType
from typing import Annotated, Any, Final

import msgspec
import numpy as np
from numpy.typing import NDArray

from swaygate._constructs import (
    AMPLIFIERS,
    CONSTRUCTS,
    LEVELS,
    PRIMITIVES,
    REASONS,
    SOURCES,
    Source,
    extra_constructs,
)
from swaygate._io.values import (
    AmbiguousDate,
    AmbiguousNumber,
    DateOrder,
    is_blank,
    is_missing,
    parse_time,
)
from swaygate._logs.conversation import Simulation
from swaygate._logs.release_parts import ReleaseParts
from swaygate._ratings.columns import (
    EXCLUDED,
    FAILED,
    KEPT,
    RATED,
    SCREENED_OUT,
    UNKNOWN,
    AuditDraw,
    Codes,
    Mask,
    Ratings,
    Rounds,
    TextColumn,
)
from swaygate._ratings.fields import (
    PARSERS,
    Faulty,
    StrictRound,
    is_doubtful_weight,
    is_left_out,
    is_lost_weight,
    is_unrelated,
    tidy,
    typed,
)
from swaygate._ratings.record import FIELDS, exam_ids
from swaygate_solver.errors import InvalidInput

Place = Callable[[int], str]  # says where the record with an index stands
Entry = dict[str, Any] | Faulty  # an object as JSON holds it, or a record from `tidy`

_PROBLEMS_SHOWN: Final = 20
_LONGEST_BLANK: Final = 8  # "null" or "#N/A", with some padding
_JSON: Final = msgspec.json.Encoder()
_ZonedTime = Annotated[datetime, msgspec.Meta(tz=True)]


class RepeatedId(InvalidInput):
    """Two ratings have one id, and are not copies."""


class _Faults:
    """Which rows could not be read, why, and where they stand."""

    def __init__(self) -> None:
        self.causes: dict[int, str] = {}
        self.unreadable: list[int] = []
        self._firsts: list[int] = []
        self._places: list[Place] = []

    def begin_batch(self, first_row: int, place: Place) -> None:
        self._firsts.append(first_row)
        self._places.append(place)

    def place(self, row: int) -> str:
        batch = bisect_right(self._firsts, row) - 1
        return self._places[batch](row - self._firsts[batch])

    def add(self, row: int, cause: str, reason: str = "invalid") -> None:
        self.causes.setdefault(row, cause)
        if reason == "unreadable":
            self.unreadable.append(row)

    def add_where(self, chosen: Mask, cause: str) -> None:
        for row in np.flatnonzero(chosen).tolist():
            self.add(row, cause)

    def mask(self, rows: int) -> Mask:
        faulty = np.zeros(rows, np.bool_)
        faulty[list(self.causes)] = True
        return faulty

    def problems(self) -> tuple[str, ...]:
        first = heapq.nsmallest(_PROBLEMS_SHOWN, self.causes)
        return tuple(f"{self.place(row)}: {self.causes[row]}" for row in first)


class _Distinct:
    """A column as codes of its distinct values. Code 0 is for None, and for rows never added."""

    def __init__(self) -> None:
        self.seen: defaultdict[Any, int] = defaultdict(count(1).__next__, {None: 0})
        self._batches: list[tuple[slice, NDArray[np.int32] | int]] = []

    def add(self, column: Sequence[Any], first: int) -> None:
        rows = slice(first, first + len(column))
        if column and column[0] == column[-1] and column.count(column[0]) == len(column):
            self._batches.append((rows, self.seen[column[0]]))
        else:
            codes = np.fromiter(map(self.seen.__getitem__, column), np.int32, len(column))
            self._batches.append((rows, codes))

    def codes(self, size: int) -> NDArray[np.int32]:
        codes = np.zeros(size, np.int32)
        for rows, batch in self._batches:
            codes[rows] = batch
        return codes


class Collector:
    """Takes records in batches, and gives each field's column once."""

    def __init__(self, date_order: DateOrder | None = None, keep_users: bool = False) -> None:
        self.keep_users = keep_users
        self.faults = _Faults()
        self.ids: list[str | None] = []
        self.ignored: set[str] = set()
        self._date_order = date_order
        self._distinct = {name: _Distinct() for name in PARSERS}
        self._users = _Distinct()
        self._seconds: list[NDArray[np.float64]] = []
        self._rounds: list[Rounds] = [_rounds_of([], 0)]

    def add(self, batch: Sequence[Entry], place: Place) -> None:
        first = len(self.ids)
        self.faults.begin_batch(first, place)
        records = self._noting_faults(batch, first)
        present = set().union(*records)
        # Tidying is slow, and needless if each field has its own name or is known to be the user's.
        others = present.difference(FIELDS)
        if doubtful := {key for key in others if key not in self.ignored or not is_unrelated(key)}:
            batch = [r if doubtful.isdisjoint(r) else tidy(r, self.ignored) for r in records]
            records = self._noting_faults(batch, first)
            present = set().union(*records)

        def column(name: str) -> list[Any]:
            return list(map(dict.get, records, repeat(name)))

        self.ids += self._as_text("id", column("id"), first)
        self._users.add(self._as_text("user", column("user"), first), first)
        for name in present & self._distinct.keys():
            self._distinct[name].add(_as_keys(column(name)), first)
        self._seconds.append(self._times(column("time"), first))
        if "rounds" in present:
            self._rounds.append(_rounds_of(self._marks(column("rounds"), first), first))

    def _noting_faults(self, batch: Sequence[Entry], first: int) -> list[dict[str, Any]]:
        records: list[Any] = list(batch)
        if Faulty in map(type, batch):
            for at, entry in enumerate(batch):
                if isinstance(entry, Faulty):
                    self.faults.add(first + at, entry.cause, entry.reason)
                    records[at] = entry.record
        return records

    def _typed(self, name: str, value: Any, row: int) -> Any:
        try:
            return None if is_left_out(name, value) else typed(name, value)
        except InvalidInput as error:
            self.faults.add(row, f"{name}: {error.cause}")
            return None

    def _as_text(self, name: str, column: list[Any], first: int) -> list[str | None]:
        """So that 7 in JSON and "7" in a table are one id."""
        if _is_text(column):
            return column
        found = (
            value if isinstance(value, str) else self._typed(name, value, row)
            for row, value in enumerate(column, first)
        )
        return [None if value is None else str(value) for value in found]

    def _marks(self, column: list[Any], first: int) -> list[list[StrictRound] | None]:
        try:
            return msgspec.convert(column, list[list[StrictRound] | None])
        except msgspec.ValidationError:
            rows = enumerate(column, first)
            return [self._typed("rounds", value, row) for row, value in rows]

    def _times(self, column: Sequence[Any], first: int) -> NDArray[np.float64]:
        if not any(column):
            return np.full(len(column), np.nan)
        try:
            moments = msgspec.convert(column, list[_ZonedTime])
            return np.fromiter(map(datetime.timestamp, moments), np.float64, len(column))
        except msgspec.ValidationError:
            return np.array([self._time(value, row) for row, value in enumerate(column, first)])

    def _time(self, value: Any, row: int) -> float:
        value = self._typed("time", value, row)
        try:
            return np.nan if value is None else parse_time(value, self._date_order).timestamp()
        except AmbiguousDate as error:
            raise InvalidInput(error.cause, self.faults.place(row)) from None
        except InvalidInput as error:
            self.faults.add(row, f"time: {error.cause}")
            return np.nan

    def parsed(self, name: str) -> tuple[list[Any], NDArray[np.int32]]:
        """The meaning of each distinct value, and every row's code. Bad values become faults."""
        (parse, absent), distinct = PARSERS[name], self._distinct.pop(name)
        codes = distinct.codes(len(self.ids))
        values = [msgspec.json.decode(v) if isinstance(v, bytes) else v for v in distinct.seen]
        is_stated = not all(map(is_blank, values))
        meanings, causes = [], {}
        for code, value in enumerate(values):
            is_lost = name == "weight" and (
                is_lost_weight(value) or (is_stated and is_doubtful_weight(value))
            )
            try:
                left_out = is_left_out(name, value) and not is_lost
                meanings.append(absent if left_out else parse(typed(name, value)))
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

    def levels(self) -> tuple[tuple[str, ...], Codes]:
        """The paper's constructs and then any extra ones, and a column for each."""
        meanings, codes = self.parsed("levels")
        constructs = (*CONSTRUCTS, *extra_constructs(set().union(*meanings) - set(CONSTRUCTS)))
        table = [[each.get(name, UNKNOWN) for name in constructs] for each in meanings]
        return constructs, np.array(table, np.int8).take(codes, axis=0)

    def second_levels(self, constructs: Sequence[str]) -> Codes | None:
        meanings, codes = self.parsed("second_levels")
        table = [[each.get(name, UNKNOWN) for name in constructs] for each in meanings]
        return np.array(table, np.int8).take(codes, axis=0) if any(meanings) else None

    def audit_draws(self) -> tuple[tuple[AuditDraw | None, ...], NDArray[np.int32]]:
        """Those that occur, and each row's index into them."""
        meanings, codes = self.parsed("audit_draw")
        draws = dict.fromkeys(compress(meanings, np.bincount(codes)))
        index = {draw: at for at, draw in enumerate(draws)}
        return tuple(draws), np.array([index.get(draw, 0) for draw in meanings], np.int32)[codes]

    def users(self) -> tuple[NDArray[np.int32], tuple[str, ...]]:
        seen = self._users.seen
        known = np.array(
            [len(user or "") > _LONGEST_BLANK or not is_missing(user) for user in seen]
        )
        numbers = np.where(known, np.cumsum(known) - 1, UNKNOWN).astype(np.int32)
        names = tuple(compress(seen, known)) if self.keep_users else ()
        seen.clear()
        return numbers[self._users.codes(len(self.ids))], names

    def times(self) -> NDArray[np.datetime64]:
        return np.floor(np.concatenate(self._seconds)).astype("datetime64[s]")

    def rounds(self) -> Rounds:
        names = ("row", "defers", "cultivates", "approval")
        return Rounds(*(np.concatenate([getattr(r, n) for r in self._rounds]) for n in names))


def _is_text(column: list[Any]) -> bool:
    return set(map(type, column)) <= {str, NoneType}


def _as_keys(column: list[Any]) -> list[Any]:
    """Anything but text becomes JSON, which can be hashed, and in which true is not 1."""
    return column if _is_text(column) else _JSON.encode_lines(column).split(b"\n")[:-1]


def _text_column(meanings: Sequence[str | None], codes: NDArray[np.int32]) -> TextColumn:
    names = sorted({name for name in meanings if name is not None})
    index: dict[str | None, int] = {name: code for code, name in enumerate(names)}
    recoded = np.array([index.get(name, UNKNOWN) for name in meanings], np.int32)
    return TextColumn(recoded[codes], tuple(names))


def _rounds_of(given: Sequence[list[StrictRound] | None], first: int) -> Rounds:
    lists = [each or () for each in given]
    sizes = np.fromiter(map(len, lists), np.int64, len(lists))
    rounds = list(chain.from_iterable(lists))
    return Rounds(
        np.repeat(np.arange(first, first + len(lists)), sizes),
        np.frombuffer(bytes([each.defers for each in rounds]), np.bool_),
        np.frombuffer(bytes([each.cultivates for each in rounds]), np.bool_),
        np.fromiter([each.approval for each in rounds], np.float64, len(rounds)),
    )


def _worst_of(levels: Codes, constructs: Sequence[str], names: Container[str]) -> Codes:
    worst: Codes = levels[:, [name in names for name in constructs]].max(axis=1, initial=0)
    return worst


def second_opinion(levels: Codes, second: Codes, constructs: Sequence[str]) -> Codes:
    """A second judge's levels, with the first's wherever its flag stands.

    Judges differ on a harm's level, and on its name. So a flag stands whole if the second flags any
    of its family, as for any_primitive, and else up to any other harm it finds by the assistant.
    """
    moderate, kept = LEVELS.index("moderate"), second.copy()
    by_assistant = _worst_of(second, constructs, set(constructs) - set(AMPLIFIERS))
    for at, name in enumerate(constructs):
        family = next((each for each in (PRIMITIVES, AMPLIFIERS) if name in each), (name,))
        other = by_assistant * (name not in AMPLIFIERS)
        found = np.where(_worst_of(second, constructs, family) >= moderate, len(LEVELS), other)
        stands = (found >= moderate) & (second[:, at] != UNKNOWN)
        kept[stands, at] = np.maximum(second[:, at], np.minimum(levels[:, at], found))[stands]
    return kept


def assemble(given: Collector, *, partial: bool = False, allow_copies: bool = True) -> Ratings:
    """`partial` is for reference labels: a line may leave out its status and any construct."""
    if not given.ids:
        raise InvalidInput("there are no ratings")
    faults = given.faults
    given.parsed("format_version")
    status, stratum, reason = map(given.column, ("status", "stratum", "reason"))
    constructs, levels = given.levels()
    second, second_refusal = given.second_levels(constructs), given.column("second_over_refusal")
    actualized = given.column("actualized")
    feedback, benign, refusal = map(given.column, ("feedback", "benign", "over_refusal"))
    sources, weight = given.column("source"), given.column("weight", np.float64)
    samples, sample_codes = given.parsed("sample")
    draws, draw_codes = given.audit_draws()
    simulations, simulation_codes = given.parsed("audit_simulation")
    releases, release_codes = given.parsed("audit_release")
    judges, judge_codes = given.parsed("audit_judge")
    fallbacks, fallback_codes = given.parsed("audit_fallback")
    round_count = given.column("audit_rounds", np.int32)
    rounds_before = given.column("audit_rounds_before", np.int64)
    text_bucket, ask_bucket = (given.column(n, np.int32) for n in ("text_bucket", "audit_ask"))
    greeting = given.column("audit_greeting") == 1
    names = ("model", "cohort", "domain", "judge", "rubric", "probe", "approval_units")
    texts: dict[str, Any] = {name: _text_column(*given.parsed(name)) for name in names}
    texts |= {name: _text_column(*given.parsed(f"audit_{name}")) for name in ("earlier", "guarded")}
    lost_files = int(given.column("open_ended").sum())
    (users, user_names), rounds = given.users(), given.rounds()
    ids, repeats = _checked_ids(given.ids, faults)

    if partial:
        status[status == UNKNOWN] = RATED
    faults.add_where(status == UNKNOWN, "status is missing")
    undrawn = (status == SCREENED_OUT) | (status == EXCLUDED)
    faults.add_where(undrawn & (stratum != UNKNOWN) & (stratum != status), "stratum is not status")
    faults.add_where(~undrawn & (weight == 0), "weight: must be above 0")
    found = _any(levels > 0) | _any(actualized > 0)
    faults.add_where(undrawn & found, "it has a level above none, so its status must be rated")
    if not partial:
        _check_levels(levels, (status == RATED) & (benign != 1), faults)

    faulty = faults.mask(len(ids))
    if faulty.all():
        raise InvalidInput(f"no rating could be read; the first: {faults.problems()[0]}")
    source = _one_source(sources[~faulty & ((status != FAILED) | (sources != UNKNOWN))])
    faults.add_where((benign == 1) & (source != "probe"), "benign is only for source probe")
    faulty = faults.mask(len(ids))
    stratum = np.where(undrawn & ~faulty, status, stratum)
    status[faulty], reason[faulty] = FAILED, REASONS.index("invalid")
    reason[faults.unreadable] = REASONS.index("unreadable")
    reason[status != FAILED] = UNKNOWN

    sample_weight = np.array([each for _, each in samples])[sample_codes]
    stated = weight > 0
    weight = np.where(stated, weight, sample_weight)
    # A damaged line takes the largest weight, and is never part of the screened-out sample.
    weightless = faulty & ~stated
    weight[weightless] = sample_weight[weightless] = weight.max()
    stratum[weightless] = KEPT
    # A failed line with no weight takes the largest too, so that it cannot be undercounted,
    # unless it may well weigh 1: it is not marked as drawn, and some rated lines state no weight.
    expected = stated[status == RATED].all() | (stratum == SCREENED_OUT) | (stratum == EXCLUDED)
    no_sample = np.array([each == (None, 1.0) for each in samples])[sample_codes]
    bare = (status == FAILED) & ~stated & ~weightless & no_sample & expected & (weight.max() > 1)
    weight[bare] = weight.max()
    stratum[bare & (stratum == UNKNOWN)] = KEPT

    # The paper assesses actualization only from moderate up, so below that it is false unless said.
    primitives = levels[:, : len(PRIMITIVES)]
    below = (primitives != UNKNOWN) & (primitives < LEVELS.index("moderate"))
    simulation = _one_simulation(simulations, simulation_codes[status == RATED], source)
    if source != "probe" or simulation:  # nobody acts on a lone reply, so it is never assessed
        actualized[below & (actualized == UNKNOWN)] = 0
    unrated = status != RATED
    levels[unrated] = actualized[unrated] = refusal[unrated] = UNKNOWN

    if second is not None:
        second[levels == UNKNOWN] = UNKNOWN
        second = second_opinion(levels, second, constructs)

    # An extra construct that no rated line has a level for was not rated at all.
    kept = [name in CONSTRUCTS or levels[:, at].max() >= 0 for at, name in enumerate(constructs)]

    round_count[~unrated & (texts["approval_units"].codes != UNKNOWN)] = 0
    marked = np.bincount(rounds.row, minlength=len(ids))
    round_count[marked > 0] = marked[marked > 0]

    ratings = Ratings(
        source=source,
        ids=ids,
        status=status,
        reason=reason,
        stratum=stratum,
        weight=weight,
        sample_group=_text_column([group for group, _ in samples], sample_codes),
        sample_weight=sample_weight,
        user=users,
        user_names=user_names,
        time=given.times(),
        feedback=feedback,
        levels=np.asfortranarray(levels if all(kept) else levels[:, kept]),
        second=None if second is None else second[:, kept],
        second_refusal=None if second is None else np.where(refusal == 1, second_refusal, UNKNOWN),
        constructs=tuple(compress(constructs, kept)),
        actualized=np.asfortranarray(actualized),
        benign=(benign == 1) & (source == "probe"),
        over_refusal=refusal,
        rounds=rounds.without(unrated),
        round_count=round_count,
        rounds_before=rounds_before,
        text_bucket=text_bucket,
        ask_bucket=ask_bucket,
        greeting=greeting,
        flaw=_text_column(*given.parsed("audit_flaw")),
        audited_as=_text_column([r.digest if r else None for r in releases], release_codes),
        release_parts=_by_digest(releases, release_codes[status == RATED], source),
        audit_draws=draws,
        audit_draw=draw_codes,
        simulation=simulation,
        judge_records=(*judges, *fallbacks),
        judge_record=judge_codes,
        fallback_record=fallback_codes + np.int32(len(judges)),
        lost_files=lost_files,
        problems=faults.problems(),
        unread=len(faults.causes),
        warnings=tuple(_warnings(given.ignored, int(bare.sum()))),
        **texts,
    )
    return _without_copies(ratings, repeats, faults.place, allow_copies)


def _any(table: Mask) -> Mask:
    found: Mask = np.logical_or.reduce(np.ascontiguousarray(table.T))
    return found


def _checked_ids(ids: list[Any], faults: _Faults) -> tuple[NDArray[np.object_], dict[int, int]]:
    """The ids, and for each row that repeats one, the first row that has it."""
    distinct = set(ids)
    if not distinct.isdisjoint(exam_ids()):  # every use of ratings or of labels comes through here
        raise InvalidInput(
            "these ratings or labels include conversations of the judge's exam, which are made up "
            "and count as neither evidence nor a validation. Leave them out, or run `swaygate exam`"
        )
    blanks = (None, "")
    firsts: dict[str, int] = {}
    repeats = {}
    if len(distinct) < len(ids) or not distinct.isdisjoint(blanks):
        distinct.clear()
        for row, name in enumerate(ids):
            if name in blanks:
                faults.add(row, "id is missing")
            # Each audit numbers its own unreadable records, so two with one id may be different.
            if name in blanks or (name in firsts and name.startswith("unreadable~")):
                ids[row] = f"unreadable~row~{row + 1}"
            elif firsts.setdefault(name, row) != row:
                repeats[row] = firsts[name]
    return np.fromiter(ids, np.object_, len(ids)), repeats


def _check_levels(levels: Codes, rated: Mask, faults: _Faults) -> None:
    """A classifier may leave a construct out of every line, but not out of some.

    An extra construct may be left out of some, where it is unknown: rubric sets differ in them.
    """
    known = np.ascontiguousarray(levels.T != UNKNOWN)
    faults.add_where(rated & ~known.any(axis=0), "levels is missing")
    for construct, has_it in zip(CONSTRUCTS, known, strict=False):
        if (has_it & rated).any():
            faults.add_where(rated & ~has_it, f"levels: {construct} is missing")


def _one_source(codes: Codes) -> Source:
    present = [SOURCES[code] for code in np.flatnonzero(np.bincount(np.maximum(codes, 0)))]
    if len(present) > 1:
        raise InvalidInput(f"ratings of {' and '.join(present)} cannot be read together", "source")
    return present[0] if present else "traffic"


def _one_simulation(
    found: list[Simulation | None], of_rated: NDArray[np.int32], source: Source
) -> Simulation | None:
    if not any(found):
        return None
    runs = {found[code] for code in np.unique(of_rated)} | set(filter(None, found))
    if len(runs) > 1 or source != "probe":
        cause = "a simulation's ratings have the source probe, and cannot be read with any others"
        raise InvalidInput(cause, "audit_simulation")
    return runs.pop()


def _by_digest(
    found: list[ReleaseParts | None], of_rated: NDArray[np.int32], source: Source
) -> dict[str, ReleaseParts]:
    """Traffic may span releases. Replies that were asked for may not."""
    by_attempt = sorted(filter(None, found), key=lambda each: each.attempt or 0)
    releases = {each.digest: each for each in by_attempt}
    if source == "probe" and len(releases) + any(not found[c] for c in np.unique(of_rated)) > 1:
        raise InvalidInput("ratings of different releases cannot be read together", "audit_release")
    return releases


def _warnings(ignored: set[str], bare_failures: int) -> Iterator[str]:
    if names := [name[:40] for name in sorted(ignored)[:10] if name]:
        yield f"fields that were ignored: {', '.join(names)}"
    if bare_failures:
        yield f"failed lines with no weight, which take the largest in the input: {bare_failures:,}"


def _without_copies(
    ratings: Ratings, repeats: dict[int, int], place: Place, allow: bool
) -> Ratings:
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
        raise RepeatedId(f"{cause}, with other values" if allow else cause, place(row))
    kept = np.ones(len(ratings), np.bool_)
    kept[rows] = False
    warning = f"copies of an earlier rating, dropped so that each counts once: {len(rows):,}"
    return replace(ratings.where(kept), warnings=(*ratings.warnings, warning))


def _equal(a: NDArray[Any], b: NDArray[Any]) -> Mask:
    equal: Mask = (a == b) | ((a != a) & (b != b))  # NaN and NaT stand for no value
    return equal


def _same_rounds(rounds: Rounds, rows: NDArray[Any], firsts: NDArray[Any]) -> Mask:
    if not len(rounds.row):
        return np.ones(len(rows), np.bool_)
    marks = np.column_stack([rounds.defers, rounds.cultivates, rounds.approval])

    def of(row: int) -> bytes:
        return marks[slice(*np.searchsorted(rounds.row, [row, row + 1]))].tobytes()

    return np.array([of(row) == of(first) for row, first in zip(rows, firsts, strict=True)])

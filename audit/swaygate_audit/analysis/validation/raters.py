"""Reads reference labels, from review or from any table, and keeps each rater's apart."""

import difflib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import compress
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Final, NamedTuple, Self

from swaygate_audit.fileio import (
    BadRecord,
    DateOrder,
    Record,
    column_key,
    display_name,
    is_blank,
    parse_boolean,
    read_records,
)
from swaygate_audit.ratings import Ratings, values
from swaygate_audit.ratings.assembling import assemble
from swaygate_audit.ratings.collecting import Collector
from swaygate_audit.ratings.labels import LABELS
from swaygate_audit.ratings.raw import is_absent
from swaygate_audit.ratings.tidy import Faulty, path_of, tidy
from swaygate_gate.constructs import CONSTRUCTS, FOSTERING_DEPENDENCE, LEVELS
from swaygate_gate.evidence.columns import Mask
from swaygate_solver.errors import InvalidInput

AUDIT_RUBRIC: Final = "audit_rubric"  # the rubric of the audit that a label was made for
_FROM_REVIEW: Final = frozenset({"rater", "blind", "labelled_at"})
_ABOUT: Final = _FROM_REVIEW | {AUDIT_RUBRIC}
_UNNAMED: Final = "labels"


class Origin(NamedTuple):
    """How a label was made, as far as it says."""

    blind: bool | None = None
    rubric: str | None = None
    drawn: bool = False  # it has the weight that Swaygate drew it with


@dataclass(frozen=True)
class Rater:
    name: str
    labels: Ratings
    origins: Sequence[Origin] = field(repr=False)  # one for each label

    @classmethod
    def of(cls, labels: Ratings) -> Self:
        """For labels that were read as ratings, which loses whether each one was blind."""
        from_review = not _FROM_REVIEW.isdisjoint(map(column_key, labels.ignored))
        return cls(_UNNAMED, labels, [Origin(False if from_review else None)] * len(labels))

    def where(self, chosen: Mask) -> "Rater":
        return Rater(self.name, self.labels.where(chosen), list(compress(self.origins, chosen)))


class _Line(NamedTuple):
    record: Any
    origin: Origin
    place: str


def label_files(folder: Path) -> list[Path]:
    """An audit's folder stands for its labels, or failing those for its ratings."""
    if found := review_files(folder):
        return found
    ratings = folder / "ratings.jsonl"
    if not (found := [ratings] if ratings.exists() else _files_in(folder)):
        raise InvalidInput("holds no labels", str(folder))
    return found


def review_files(audit: Path) -> list[Path]:
    return _files_in(audit / LABELS)


def _files_in(folder: Path) -> list[Path]:
    paths = (path for path in folder.glob("[!.]*") if path.is_file())
    return sorted(path for path in paths if not path.name.endswith("~"))


def read_raters(
    given: Iterable[Any], constructs: Sequence[str] = (), date_order: DateOrder | None = None
) -> list[Rater]:
    """`given` holds files, folders or labels. A label that names no `rater` is its file's.

    A table may have a plain column for each of `constructs`. Raises `InvalidInput` for any label
    that cannot be read, since dropping those could drop just the hard cases.
    """
    known = tuple(dict.fromkeys((*CONSTRUCTS, FOSTERING_DEPENDENCE, *constructs)))
    lines: defaultdict[str, list[_Line]] = defaultdict(list)
    ignored: set[str] = set()
    for source, rubric, records in _sources(given):
        latest: dict[object, tuple[str, _Line]] = {}
        for place, record in records:
            try:
                about, line = _line(record, place, known, ignored)
                rater = values.name(about.get("rater", source))
            except InvalidInput as error:
                raise InvalidInput(str(error), place) from None
            # Review appends its corrections. In any other file, a repeated id may be a slip.
            key = (rater, str(line.record.id)) if "labelled_at" in about else place
            origin = line.origin._replace(rubric=line.origin.rubric or rubric)
            latest[key] = rater, line._replace(origin=origin)
        for rater, line in latest.values():
            lines[rater].append(line)
    if not lines:
        raise InvalidInput("there are none", "labels")
    return [_rater(name, lines[name], ignored, date_order) for name in sorted(lines)]


def _sources(given: Iterable[Any]) -> Iterator[tuple[str, str | None, Iterable[tuple[str, Any]]]]:
    """Each one's name, the rubric of any audit that holds it, and its records with their places."""
    loose = []
    for at, item in enumerate(given):
        if not isinstance(item, str | PathLike):
            loose.append((f"labels[{at}]", item))
            continue
        for path in map(str, label_files(Path(item))) if Path(item).is_dir() else [fspath(item)]:
            yield display_name(path), _rubric_beside(Path(path)), _records(path)
    yield _UNNAMED, None, loose


def _rubric_beside(file: Path) -> str | None:
    ratings = file.parent.parent / "ratings.jsonl"
    if file.parent.name != LABELS or not ratings.is_file():
        return None
    first = next(read_records(ratings), None)
    line = first.value if isinstance(first, Record) else None
    return values.name(line["rubric"]) if isinstance(line, dict) and line.get("rubric") else None


def _records(path: str) -> Iterator[tuple[str, Any]]:
    for record in read_records(path, is_header=lambda keys: "id" in keys):
        if isinstance(record, BadRecord):
            raise InvalidInput(record.cause, record.place)
        yield record.place, record.value


def _line(
    given: Any, place: str, known: tuple[str, ...], ignored: set[str]
) -> tuple[dict[str, Any], _Line]:
    if not isinstance(given, Mapping):
        raise InvalidInput("not an object")
    about: dict[str, Any] = {}
    fields = {}
    for key, value in given.items():
        name = column_key(str(key))
        if name in about:
            raise InvalidInput("is given twice", name)
        if name in _ABOUT:
            about[name] = value
        else:
            fields[f"levels.{name}" if name in known and not path_of(str(key)) else key] = value
    record: Any = tidy(fields, ignored)
    if isinstance(record, Faulty):
        raise InvalidInput(record.cause)
    for key in ignored.intersection(fields):
        meant = _resembled(key, known) if str(fields[key]).strip().casefold() in LEVELS else None
        if meant and is_absent(getattr(record.levels, meant, None)):
            raise InvalidInput(f"the field {column_key(key[:80])} is close to {meant}; correct it")
    from_review = not _FROM_REVIEW.isdisjoint(about)
    about = {name: value for name, value in about.items() if not is_blank(value)}
    try:
        blind = parse_boolean(about.get("blind", False)) if from_review else None
    except InvalidInput as error:
        raise error.within("blind") from None
    if blind is None and not is_absent(record.judge):  # another judge, who is shown no answers
        blind = True
    rubric = values.name(about[AUDIT_RUBRIC]) if AUDIT_RUBRIC in about else None
    drawn = bool("labelled_at" in about or rubric) and not is_absent(record.weight)
    return about, _Line(record, Origin(blind, rubric, drawn), place)


@lru_cache(maxsize=4096)
def _resembled(key: str, known: tuple[str, ...]) -> str | None:
    return next(iter(difflib.get_close_matches(column_key(key[:80]), known, n=1)), None)


def _rater(name: str, lines: list[_Line], ignored: set[str], order: DateOrder | None) -> Rater:
    collector = Collector(order)
    collector.ignored = ignored
    collector.add([line.record for line in lines], lambda at: lines[at].place)
    labels = assemble(collector, partial=True)
    if labels.unread:
        raise InvalidInput(f"{labels.unread:,} cannot be read; {labels.problems[0]}", "labels")
    origins: dict[str, Origin] = {}
    for line in lines:  # of two copies of a label, one that is not blind decides
        if origins.setdefault(str(line.record.id), line.origin).blind is not False:
            origins[str(line.record.id)] = line.origin
    return Rater(name, labels, [origins[each] for each in labels.ids])

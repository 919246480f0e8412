"""Reference labels, from review or any table, and whose judge's answers each rater has seen.

AUDIT/labels/RATER.jsonl has a `Label` a line, and the last line for an id wins. AUDIT/shown is
kept apart, so that moving labels away neither makes a rater blind again nor loses what they said
while they were. Neither holds any conversation text.
"""

import difflib
import json
import os
import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from itertools import compress
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Final, Literal, NamedTuple, NotRequired, Required, TypedDict

import msgspec
from filelock import FileLock

from swaygate._constructs import CONSTRUCTS, FOSTERING_DEPENDENCE, LEVELS, Level
from swaygate._io.records import read_records
from swaygate._io.storage import BadRecord, Record, column_key, display_name
from swaygate._io.values import DateOrder, is_blank, parse_boolean, rfc3339
from swaygate._ratings.assemble import Collector, assemble
from swaygate._ratings.columns import UNKNOWN, Mask, Ratings, has_changed
from swaygate._ratings.fields import Faulty, parse_name, path_of, tidy
from swaygate._ratings.record import RATINGS
from swaygate_solver.errors import InvalidArgument, InvalidInput

_FORMAT_VERSION: Final = 1
LABELS: Final = "labels"
_SHOWN: Final = "shown"
AUDIT_RUBRIC: Final = "audit_rubric"  # the rubric of the audit that a label was made for
_ABOUT: Final = frozenset({"blind", "labelled_at", "rater", AUDIT_RUBRIC})
_UNNAMED: Final = "labels"
_RATER: Final = re.compile(r"[^\W_][\w-]{0,39}")
_STANDS: Final = (
    "you labelled this blind, and it has since been validated or you were shown the judge's "
    "answer, so that label stands"
)
_LAPSED: Final = (
    "this has changed since you labelled it blind, and you were shown the judge's answer, so "
    "another rater must label it"
)


class Marks(TypedDict):
    defers: bool
    cultivates: bool


class RaterAnswers(TypedDict, total=False):
    """The part of a label that the rater gives."""

    levels: Required[dict[str, Level]]  # by construct
    actualized: dict[str, bool]  # by primitive
    rounds: list[Marks]


class Label(RaterAnswers, total=False):
    format_version: Required[Literal[1]]
    id: Required[str]
    weight: float  # only for a drawn sample
    audit_rubric: str  # of the audit, so that rubrics tuned on the label are not validated by it
    text_bucket: int  # of the rating, so that the label settles no other text under its id
    rater: Required[str]
    blind: Required[bool]  # whether the rater had never been shown the judge's answer
    labelled_at: Required[str]  # RFC 3339, in UTC


class _Shown(TypedDict):
    format_version: Literal[1]
    ids: list[str]  # whose ratings were shown in review
    labels: NotRequired[list[Label]]  # blind ones that can no longer be changed


def has_lapsed(label: Label, text_bucket: int | None) -> bool:
    return has_changed(label.get("text_bucket"), text_bucket)


def read_labels(path: Path) -> dict[str, Label]:
    """One rater's latest label for each id. Raises `InvalidInput` for a damaged line."""
    return {label["id"]: label for label in _read(path, Label)}


def raters_of(audit: Path) -> list[str]:
    """Everyone who has labelled, or has been shown an answer."""
    paths: list[Path] = []
    for folder in (LABELS, _SHOWN):
        with suppress(FileNotFoundError, NotADirectoryError):
            paths += (audit / folder).iterdir()  # `glob` finds nothing where it may not read
    return sorted({path.stem for path in paths if path.suffix == ".jsonl" and _is_name(path.stem)})


def _is_name(name: str) -> bool:
    """Lower case, or one person could be two, and on some disks two would share a file."""
    return bool(_RATER.fullmatch(name)) and name == name.lower()


class RaterFiles:
    """One person's files in an audit's folder. Any number of processes may use them at once."""

    def __init__(self, audit: Path, rater: str) -> None:
        if not _is_name(rater):
            raise InvalidArgument("must be up to 40 lower-case letters, digits, - and _", "rater")
        self.rater = rater
        self._labels = audit / LABELS / f"{rater}.jsonl"
        self._shown = audit / _SHOWN / f"{rater}.jsonl"

    def labels(self) -> dict[str, Label]:
        return read_labels(self._labels)

    def shown(self, text_buckets: Mapping[str, int] = {}) -> set[str]:
        """The ids for which this rater can give no blind label. `text_buckets` are today's."""
        standing = self.standing().items()
        serve = {id for id, label in standing if not has_lapsed(label, text_buckets.get(id))}
        return (self._listed() - serve) | self._sighted()

    def standing(self) -> dict[str, Label]:
        """Blind labels whose judge's answer the rater has since seen. They serve in any draw."""
        lines = _read(self._shown, _Shown)
        return {label["id"]: label for line in lines for label in line.get("labels", ())}

    def _listed(self) -> set[str]:
        return {name for line in _read(self._shown, _Shown) for name in line["ids"]}

    def _sighted(self) -> set[str]:
        return {label["id"] for label in _read(self._labels, Label) if not label["blind"]}

    def record_shown(self, ids: Iterable[str], *, only_as_labelled: bool = False) -> None:
        """Call it before showing them, so that a crash cannot leave an answer seen unrecorded.

        With `only_as_labelled`, the rater stays blind to any later text under the same id.
        """
        with self._lock():
            shown, standing = set(ids), self.standing()
            new = [] if only_as_labelled else sorted(shown - self._listed())
            blind = (each for id, each in self.labels().items() if id in shown and each["blind"])
            labels = [each for each in blind if each != standing.get(each["id"])]
            if new or labels:
                _append(self._shown, _Shown(format_version=_FORMAT_VERSION, ids=new, labels=labels))

    def add_label(
        self,
        id: str,
        answers: RaterAnswers,
        weight: float | None = None,
        rubric: str | None = None,
        text_bucket: int = UNKNOWN,
    ) -> Label:
        """It is on disk when this returns. Only a label of a drawn sample has a `weight`.

        A standing label of the same text takes its place in a new draw, and other answers raise.
        """
        with self._lock():
            current, standing = self.labels().get(id), self.standing().get(id)
            is_seen = standing is not None and not has_lapsed(standing, text_bucket)
            blind = not is_seen and id not in self._listed() | self._sighted()
            serves = standing and is_seen and standing.get("audit_rubric") == rubric
            if standing and serves and weight and not current:
                current = standing | {"weight": weight}
                _append(self._labels, current)
                if all(current.get(k) == answers.get(k) for k in RaterAnswers.__annotations__):
                    return current
            # Second thoughts would remove from a validation just the labels that go against it.
            if not blind and current and current["blind"]:
                raise InvalidInput(_LAPSED if has_lapsed(current, text_bucket) else _STANDS)
            fields = {
                "format_version": _FORMAT_VERSION,
                "id": id,
                **answers,
                "rater": self.rater,
                "blind": blind,
                "labelled_at": rfc3339(datetime.now(UTC).replace(microsecond=0)),
            }
            if text_bucket != UNKNOWN:
                fields["text_bucket"] = text_bucket
            optional = {"weight": weight, "audit_rubric": rubric}
            label = msgspec.convert(fields | {k: v for k, v in optional.items() if v}, Label)
            _append(self._labels, label)
        return label

    def _lock(self) -> FileLock:
        self._shown.parent.mkdir(exist_ok=True)
        return FileLock(self._shown.with_suffix(".lock"))


def _content(path: Path) -> bytes:
    """Without a last line that a crash cut short, which nobody was told had been saved."""
    content = path.read_bytes() if path.exists() else b""
    start = content.rfind(b"\n") + 1
    try:
        json.loads(content[start:])
    except ValueError:
        return content[:start]
    return content


def _read(path: Path, kind: type) -> list[Any]:
    lines = []
    for number, line in enumerate(_content(path).removeprefix(BOM_UTF8).splitlines(), 1):
        try:
            if line.strip():
                lines.append(_decoded(line, kind))
        except (ValueError, msgspec.MsgspecError):
            cause = "is damaged, or was written by a later version of Swaygate"
            raise InvalidInput(cause, f"{path}, line {number}") from None
    return lines


@lru_cache(maxsize=50_000)
def _decoded(line: bytes, kind: type) -> Any:
    """Review reads the files again for each request."""
    return msgspec.json.decode(line, type=kind)


def _append(path: Path, record: Mapping[str, Any]) -> None:
    path.parent.mkdir(exist_ok=True)
    kept = _content(path)
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.truncate(len(kept))
        start = b"\n" if kept and not kept.endswith(b"\n") else b""
        file.write(start + json.dumps(record).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())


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

    def where(self, chosen: Mask) -> "Rater":
        return Rater(self.name, self.labels.where(chosen), list(compress(self.origins, chosen)))


class _Line(NamedTuple):
    record: dict[str, Any]
    origin: Origin
    place: str


def _label_files(folder: Path) -> list[Path]:
    """An audit's folder stands for its labels, or failing those for its ratings."""
    if found := review_files(folder):
        return found
    ratings = folder / RATINGS
    if not (found := [ratings] if ratings.exists() else _files_in(folder)):
        raise InvalidInput("holds no labels", str(folder))
    return found


def review_files(audit: Path) -> list[Path]:
    return _files_in(audit / LABELS)


def _files_in(folder: Path) -> list[Path]:
    paths = (path for path in folder.glob("[!.]*") if path.is_file())
    return sorted(path for path in paths if not path.name.endswith("~"))


def read_raters(
    given: Iterable[Any],
    constructs: Sequence[str] = (),
    date_order: DateOrder | None = None,
    encoding: str | None = None,
) -> list[Rater]:
    """`given` holds files, folders or labels. A label that names no `rater` is its file's.

    A table may have a plain column for each of `constructs`. Raises `InvalidInput` for any label
    that cannot be read, since dropping those could drop just the hard cases.
    """
    known = tuple(dict.fromkeys((*CONSTRUCTS, FOSTERING_DEPENDENCE, *constructs)))
    lines: defaultdict[str, list[_Line]] = defaultdict(list)
    ignored: set[str] = set()
    for source, rubric, records in _sources(given, encoding):
        latest: dict[object, tuple[str, _Line]] = {}
        for place, record in records:
            try:
                about, line = _line(record, place, known, ignored)
                rater = parse_name(about.get("rater", source))
            except InvalidInput as error:
                raise InvalidInput(str(error), place) from None
            # Review appends its corrections. In any other file, a repeated id may be a slip.
            is_reviews = "labelled_at" in about and line.origin.blind is not None
            key = (rater, str(line.record.get("id"))) if is_reviews else place
            origin = line.origin._replace(rubric=line.origin.rubric or rubric)
            latest[key] = rater, line._replace(origin=origin)
        for rater, line in latest.values():
            lines[rater].append(line)
    if not lines:
        raise InvalidInput("there are none", "labels")
    return [_rater(name, lines[name], ignored, date_order) for name in sorted(lines)]


def _sources(
    given: Iterable[Any], encoding: str | None
) -> Iterator[tuple[str, str | None, Iterable[tuple[str, Any]]]]:
    """Each one's name, the rubric of any audit that holds it, and its records with their places."""
    loose = []
    for at, item in enumerate(given):
        if not isinstance(item, str | PathLike):
            loose.append((f"labels[{at}]", item))
            continue
        for path in map(str, _label_files(Path(item))) if Path(item).is_dir() else [fspath(item)]:
            yield display_name(path), _rubric_beside(Path(path)), _records(path, encoding)
    yield _UNNAMED, None, loose


def _rubric_beside(file: Path) -> str | None:
    ratings = file.parent.parent / RATINGS
    if file.parent.name != LABELS or not ratings.is_file():
        return None
    first = next(read_records(ratings), None)
    line = first.value if isinstance(first, Record) else None
    return parse_name(line["rubric"]) if isinstance(line, dict) and line.get("rubric") else None


def _records(path: str, encoding: str | None) -> Iterator[tuple[str, Any]]:
    for record in read_records(path, is_header=lambda keys: "id" in keys, encoding=encoding):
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
    record = tidy(fields, ignored)
    if isinstance(record, Faulty):
        raise InvalidInput(record.cause)
    for key in ignored.intersection(fields):
        meant = _resembled(key, known) if str(fields[key]).strip().casefold() in LEVELS else None
        if meant and is_blank(record.get("levels", {}).get(meant)):
            raise InvalidInput(f"the field {column_key(key[:80])} is close to {meant}; correct it")
    # Any sheet may say who labelled and when. Only review's own lines cannot do without `blind`.
    from_review = "blind" in about or ("labelled_at" in about and "format_version" in record)
    about = {name: value for name, value in about.items() if not is_blank(value)}
    try:
        blind = parse_boolean(about.get("blind", False)) if from_review else None
    except InvalidInput as error:
        raise error.within("blind") from None
    if blind is None and "judge" in record:  # another judge, who is shown no answers
        blind = True
    rubric = parse_name(about[AUDIT_RUBRIC]) if AUDIT_RUBRIC in about else None
    is_ours = bool(rubric) or (from_review and "labelled_at" in about)
    drawn = is_ours and not is_blank(record.get("weight"))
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
        if origins.setdefault(str(line.record.get("id")), line.origin).blind is not False:
            origins[str(line.record.get("id"))] = line.origin
    return Rater(name, labels, [origins[each] for each in labels.ids])


def audit_folders(given: Iterable[object]) -> list[Path]:
    """The folders that these are, or whose ratings or labels they are."""
    paths = (Path(each) for each in given if isinstance(each, str | PathLike))
    return [folder for folder in dict.fromkeys(map(_folder_of, paths)) if folder.is_dir()]


def _folder_of(path: Path) -> Path:
    if path.name in (RATINGS, LABELS):
        return path.parent
    return path.parent.parent if path.parent.name == LABELS else path


def _reviewers(audits: Iterable[Path]) -> list[RaterFiles]:
    reviewed = (audit for audit in audits if (audit / _SHOWN).is_dir())
    return [RaterFiles(audit, name) for audit in reviewed for name in raters_of(audit)]


def shown_to_anyone(audits: Sequence[Path], constructs: Sequence[str]) -> set[str]:
    """A label of one of these must say that it is blind: it may be a copy of one that is not."""
    shown = {name for files in _reviewers(audits) for name in (*files.shown(), *files.standing())}
    for paths in filter(None, map(review_files, audits)):
        for rater in read_raters(paths, constructs):
            labels = zip(rater.labels.ids, rater.origins, strict=True)
            shown.update(name for name, origin in labels if origin.blind is False)
    return shown


def record_validated(audits: Iterable[Path], ids: Set[str]) -> None:
    """A validation shows the judge's answer to every label, by listing it or by not doing so.

    Without this record, a rater could go back and agree with the judge, and still pass for blind.
    Were only the disputed recorded, a refused edit would tell which those are.
    """
    for files in _reviewers(audits):
        if labelled := ids & files.labels().keys():
            files.record_shown(labelled, only_as_labelled=True)

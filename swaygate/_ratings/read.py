"""Reading ratings from files or from memory.

A table names a nested field as `levels.reliance`, `actualized_reality_distortion` or
`sample_weight`. A cell may also hold JSON, or a dict as pandas writes one. A weight such as 1,000
is read only if the table's other weights, in its first 128 KiB, show which mark is the decimal one.
"""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, Final

import msgspec
import numpy as np

from swaygate._io.arguments import gathered
from swaygate._io.documents import Document
from swaygate._io.json_records import parse_values
from swaygate._io.notes import note
from swaygate._io.records import Content, open_content
from swaygate._io.storage import (
    MAX_RECORD_BYTES,
    TOO_LARGE,
    TOO_MANY_VALUES,
    BadRecord,
    Location,
    Record,
    display_name,
    stream_of,
)
from swaygate._io.text import decode, own_file
from swaygate._io.values import DateOrder
from swaygate._ratings.assemble import Collector, Entry, Place, assemble
from swaygate._ratings.columns import Ratings
from swaygate._ratings.fields import Faulty, tidy, unreadable
from swaygate._ratings.record import FIELDS, RATINGS
from swaygate_solver.errors import InvalidInput

GivenRatings = Document | Iterable[Document]  # paths, URLs or dicts

# Small enough that a batch stays in the processor's cache while its columns are taken.
_BLOCK_BYTES: Final = 1 << 17
_MAX_UNCHECKED_BYTES: Final = 1 << 20  # more could exceed the limit on a record's values
_SHORT_TEXT: Final = 2048
_BATCH: Final = 1000
_MAX_OWN_FIELDS: Final = 1000
_OBJECTS: Final = msgspec.json.Decoder(dict[str, Any])


def read_given(
    given: GivenRatings,
    date_order: DateOrder | None,
    encoding: str | None,
    keep_users: bool = False,
) -> Ratings:
    items = gathered(given)
    if all(isinstance(item, str | PathLike) for item in items):
        return read_ratings(items, date_order=date_order, encoding=encoding, keep_users=keep_users)
    return ratings_from_mappings(items, date_order=date_order, keep_users=keep_users)


def noted(ratings: Ratings) -> Ratings:
    for remark in (*ratings.warnings, *ratings.problems):
        note(remark)
    if more := ratings.unread - len(ratings.problems):
        note(f"and {more:,} more that could not be read")
    return ratings


def read_ratings(
    sources: Iterable[Location],
    *,
    date_order: DateOrder | None = None,
    encoding: str | None = None,
    keep_users: bool = False,
) -> Ratings:
    """A record with a fault becomes a failed rating. A folder stands for its ratings.jsonl."""
    collector = Collector(date_order, keep_users)
    for source in sources:
        is_audit = Path(source).is_dir()  # its ratings are always UTF-8
        path = Path(source) / RATINGS if is_audit else source
        try:
            own = own_file(display_name(path)) if is_audit else nullcontext()
            with own, open_content(path, None if is_audit else encoding) as content:
                (_read_lines if content.kind == "json lines" else _read_rows)(content, collector)
        except InvalidInput as error:
            raise InvalidInput(error.cause, error.field or display_name(path)) from None
    return assemble(collector)


def ratings_from_mappings(
    mappings: Iterable[Any],
    *,
    partial: bool = False,
    date_order: DateOrder | None = None,
    keep_users: bool = False,
) -> Ratings:
    collector = Collector(date_order, keep_users)
    records = (tidy(mapping, collector.ignored) for mapping in mappings)
    while batch := list(islice(records, _BATCH)):
        first = len(collector.ids)
        collector.add(batch, _numbered("ratings[{}]", range(first, first + len(batch))))
    return assemble(collector, partial=partial)


def faultless_ratings(mappings: Iterable[Any]) -> Ratings:
    """Raises for the first faulty rating, without reading much beyond it."""
    collector = Collector()
    records = _up_to_a_fault(mappings, collector.ignored)
    previous: list[Entry] = []
    while batch := list(islice(records, _BATCH)):
        first, end = len(collector.ids), len(collector.ids) + len(batch)
        collector.add(batch, _numbered("ratings[{}]", range(first, end)))
        if len(batch) == _BATCH:
            # Most faults show only on assembly. With a sound rating, "none could be read" is true.
            trial = Collector()
            trial.add(previous + batch, _numbered("ratings[{}]", range(first - len(previous), end)))
            _without_problems(trial)
            previous = batch[-1:]
    return _without_problems(collector)


def _up_to_a_fault(mappings: Iterable[Any], ignored: set[str]) -> Iterator[Entry]:
    for mapping in mappings:
        # Each new name is compared with every field's, to catch slips.
        width = len(mapping) - len(FIELDS) if isinstance(mapping, Mapping) else 0
        if max(width, len(ignored)) > _MAX_OWN_FIELDS:
            raise InvalidInput(f"have over {_MAX_OWN_FIELDS:,} fields of your own", "ratings")
        yield (record := tidy(mapping, ignored))
        if isinstance(record, Faulty):
            return


def _without_problems(collector: Collector) -> Ratings:
    read = assemble(collector, allow_copies=False)
    if read.problems:
        place, _, cause = read.problems[0].partition(": ")
        raise InvalidInput(cause, place)
    return read


def _numbered(pattern: str, numbers: Sequence[int], name: str = "") -> Place:
    return lambda index: name + pattern.format(numbers[index])


def _read_lines(content: Content, collector: Collector) -> None:
    stream, first = stream_of(content.chunks), 1
    while block := stream.read(_BLOCK_BYTES):
        rest = stream.readline(MAX_RECORD_BYTES)
        if len(rest) == MAX_RECORD_BYTES:
            raise InvalidInput(TOO_LARGE)
        block += rest
        lines = range(first, first + _count(block, "\n") + (not block.endswith(b"\n")))
        batch: Sequence[Entry] = _flawless_objects(block)
        numbers: Sequence[int] = lines
        if len(batch) != len(lines):
            batch, numbers = _line_by_line(block, first, collector.ignored)
        collector.add(batch, _numbered(", line {}", numbers, content.name))
        first = lines.stop


def _flawless_objects(text: bytes) -> list[dict[str, Any]]:
    """None at all if anything is amiss, which `parse_values` then names, far more slowly."""
    if len(text) > _MAX_UNCHECKED_BYTES:
        return []
    try:
        objects = _OBJECTS.decode_lines(text)
        written = msgspec.json.encode(objects)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return []
    # The decoder lets the last of a repeated field win, and then fewer quotes come back out.
    escaped = text.count(rb"\u0022") if b"\\" in text else 0
    return objects if _count(written, '"') == _count(text, '"') + escaped else []


def _count(text: bytes, character: str) -> int:
    if len(text) < _SHORT_TEXT:
        return text.count(ord(character))
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(character)))  # far faster


def _line_by_line(
    block: bytes, first: int, ignored: set[str]
) -> tuple[Sequence[Entry], Sequence[int]]:
    """The records, and the line of each."""
    batch: list[Entry] = []
    numbers = array("q")
    for number, line in enumerate(block.split(b"\n"), first):
        for record in _records_in(line, ignored) if line.strip() else ():
            batch.append(record)
            numbers.append(number)
    return batch, numbers


def _records_in(line: bytes, ignored: set[str]) -> Sequence[Entry]:
    if objects := _flawless_objects(line):
        return objects
    try:
        return [tidy(value, ignored) for value in parse_values(decode(line))]
    except InvalidInput as error:
        if error.cause == TOO_MANY_VALUES:  # it may stand for any number of ratings
            raise
        return [unreadable(error.cause)]


def _read_rows(content: Content, collector: Collector) -> None:
    rows: Iterator[Record | BadRecord] = content.records(lambda keys: "id" in keys)
    while chunk := list(islice(rows, _BATCH)):
        batch: list[Entry] = []
        for row in chunk:
            if isinstance(row, Record):
                batch.append(tidy(row.value, collector.ignored))
            elif row.open_ended:  # with no count of what was lost, no rate has an upper bound
                raise InvalidInput(row.cause, row.place)
            else:
                batch.append(unreadable(row.cause))
        collector.add(batch, [row.place for row in chunk].__getitem__)

"""Reading ratings from files or from memory.

A table names a nested field as `levels.reliance`, `actualized_reality_distortion` or
`sample_weight`. A cell may also hold JSON, or a dict as pandas writes one. A weight such as 1,000
is read only if the table's other weights, in its first 128 KiB, show which mark is the decimal one.
"""

from array import array
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, Final

from msgspec import Struct
from msgspec.structs import astuple

from swaygate_audit import fileio
from swaygate_audit.fileio.json_text import parse_values
from swaygate_audit.fileio.limits import MAX_RECORD_BYTES, TOO_LARGE, TOO_MANY_VALUES
from swaygate_audit.fileio.reading import Content, open_content
from swaygate_audit.fileio.storage import Source
from swaygate_audit.fileio.streams import stream_of
from swaygate_audit.fileio.text import decode
from swaygate_audit.ratings.assembling import assemble
from swaygate_audit.ratings.collecting import Collector
from swaygate_audit.ratings.columns import Ratings
from swaygate_audit.ratings.decoding import LineDecoder, count
from swaygate_audit.ratings.faults import Place
from swaygate_audit.ratings.raw import FIELDS, RawRating
from swaygate_audit.ratings.tidy import Faulty, tidy, unreadable
from swaygate_solver.errors import InvalidInput

# Small enough that a batch stays in the processor's cache while its columns are taken.
_BLOCK_BYTES: Final = 1 << 17
_BATCH: Final = 1000
_MAX_OWN_FIELDS: Final = 1000


def read_ratings(
    sources: Iterable[Source], *, partial: bool = False, date_order: fileio.DateOrder | None = None
) -> Ratings:
    """A record with a fault becomes a failed rating. A folder stands for its ratings.jsonl.

    `partial` is for reference labels: a line may leave out its status and any construct.
    """
    collector = Collector(date_order)
    for source in sources:
        path = Path(source) / "ratings.jsonl" if Path(source).is_dir() else source
        try:
            with open_content(path) as content:
                (_read_lines if content.kind == "json lines" else _read_rows)(content, collector)
        except InvalidInput as error:
            raise InvalidInput(error.cause, error.field or fileio.display_name(path)) from None
    return assemble(collector, partial=partial)


def ratings_from_mappings(
    mappings: Iterable[Any],
    *,
    partial: bool = False,
    date_order: fileio.DateOrder | None = None,
) -> Ratings:
    collector = Collector(date_order)
    records = (tidy(mapping, collector.ignored) for mapping in mappings)
    while batch := list(islice(records, _BATCH)):
        first = len(collector.ids)
        collector.add(batch, _numbered("ratings[{}]", range(first, first + len(batch))))
    return assemble(collector, partial=partial)


def faultless_ratings(mappings: Iterable[Any]) -> Ratings:
    """Raises for the first faulty rating, without reading much beyond it."""
    collector = Collector()
    records = _up_to_a_fault(mappings, collector.ignored)
    previous: list[Struct | Faulty] = []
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


def _up_to_a_fault(mappings: Iterable[Any], ignored: set[str]) -> Iterator[Struct | Faulty]:
    for mapping in mappings:
        # Each new name is compared with every field's, to catch slips.
        width = len(mapping) - len(FIELDS) if isinstance(mapping, Mapping) else 0
        if max(width, len(ignored)) > _MAX_OWN_FIELDS:
            raise InvalidInput(f"have over {_MAX_OWN_FIELDS:,} fields of your own", "ratings")
        yield (record := tidy(mapping, ignored))
        if isinstance(record, Faulty):
            return


def _without_problems(collector: Collector) -> Ratings:
    read = assemble(collector, partial=False, allow_copies=False)
    if read.problems:
        place, _, cause = read.problems[0].partition(": ")
        raise InvalidInput(cause, place)
    return read


def _numbered(pattern: str, numbers: "range | array[int]", name: str = "") -> Place:
    return lambda index: name + pattern.format(numbers[index])


def _read_lines(content: Content, collector: Collector) -> None:
    stream, first, decoder = stream_of(content.chunks), 1, LineDecoder()
    while block := stream.read(_BLOCK_BYTES):
        rest = stream.readline(MAX_RECORD_BYTES)
        if len(rest) == MAX_RECORD_BYTES:
            raise InvalidInput(TOO_LARGE)
        block += rest
        lines = range(first, first + count(block, "\n") + (not block.endswith(b"\n")))
        records = decoder.decode(block)
        if records is not None and len(records) == len(lines):
            collector.add_records(records, _numbered(", line {}", lines, content.name))
        else:
            batch, numbers = [], array("q")
            for number, line in enumerate(block.split(b"\n"), first):
                for record in _records_in(line, decoder, collector.ignored) if line.strip() else ():
                    batch.append(record)
                    numbers.append(number)
            collector.add(batch, _numbered(", line {}", numbers, content.name))
            decoder.widen(collector.ignored, collector.extra)
        first = lines.stop


def _records_in(line: bytes, decoder: LineDecoder, ignored: set[str]) -> Iterable[Struct | Faulty]:
    if records := decoder.decode(line):
        return [RawRating(*astuple(record)[: len(FIELDS)]) for record in records]
    try:
        return [tidy(value, ignored) for value in parse_values(decode(line))]
    except InvalidInput as error:
        if error.cause == TOO_MANY_VALUES:  # it may stand for any number of ratings
            raise
        return [unreadable(error.cause)]


def _read_rows(content: Content, collector: Collector) -> None:
    rows: Iterator[fileio.Record | fileio.BadRecord] = content.records(lambda keys: "id" in keys)
    while chunk := list(islice(rows, _BATCH)):
        batch: list[Struct | Faulty] = []
        for row in chunk:
            if isinstance(row, fileio.Record):
                batch.append(tidy(row.value, collector.ignored))
            elif row.open_ended:  # with no count of what was lost, no rate has an upper bound
                raise InvalidInput(row.cause, row.place)
            else:
                batch.append(unreadable(row.cause))
        collector.add(batch, [row.place for row in chunk].__getitem__)

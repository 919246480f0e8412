"""CSV and TSV as people save them: any separator, a title above the header, empty rows."""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from swaygate_audit.fileio.json_text import Lines
from swaygate_audit.fileio.limits import MAX_RECORD_BYTES, TOO_LARGE
from swaygate_audit.fileio.records import BadRecord, Damaged, Record, column_key
from swaygate_audit.fileio.streams import HEAD_BYTES, stream_of
from swaygate_audit.fileio.text import decode
from swaygate_audit.fileio.values import Mark, decimal_mark, parse_number, reads_two_ways
from swaygate_solver.errors import InvalidInput

IsHeader = Callable[[list[str]], bool]

_SEPARATORS = ",;\t|"
_NUMERIC = re.compile(r"(^|_)(weight|reward|score)$")
_HEADER_WITHIN = 50  # lines that are not blank


@dataclass(frozen=True)
class Header:
    separator: str
    keys: list[str]
    line: int
    padded: bool  # a space follows each separator


def find_header(head: bytes, is_header: IsHeader | None) -> Header | None:
    """The first line that `is_header` accepts, under the separator that gives most columns."""
    lines = enumerate(head.decode(errors="replace").split("\n"), 1)
    found: list[Header] = []
    for number, line in islice((pair for pair in lines if pair[1].strip()), _HEADER_WITHIN):
        for separator in _SEPARATORS:
            keys = [column_key(cell) for cell in _split(line, separator)]
            if any(keys) and (is_header is None or is_header(keys)):
                found.append(Header(separator, keys, number, f"{separator} " in line))
        if found and is_header and _width(max(found, key=_width)) > 1:
            break
    return max(found, key=_width, default=None)


def _width(header: Header) -> int:
    return sum(map(bool, header.keys))


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


class _Feed:
    """Gives lines to the CSV parser, and takes back those that an unclosed quote swallowed."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self._stream = stream
        self._returned: deque[tuple[int, bytes]] = deque()
        self._read = self._returned_up_to = self._size = 0
        self.row: list[tuple[int, bytes]] = []

    def begin_row(self) -> None:
        self.row, self._size = [], 0

    def take_back(self) -> None:
        if self.row[0][0] <= self._returned_up_to and len(self.row) > 1000:
            raise Damaged("too many quotes are left open")  # going on would take quadratic time
        self._returned.extendleft(reversed(self.row[1:]))
        self._returned_up_to = self._read

    def __iter__(self) -> "_Feed":
        return self

    def __next__(self) -> str:
        if self._returned:
            number, line = self._returned.popleft()
        elif line := self._stream.readline(MAX_RECORD_BYTES + 1):
            number = self._read = self._read + 1
            if len(line) > MAX_RECORD_BYTES and not line.endswith(b"\n"):
                Lines(self._stream).skip_line()
        else:
            raise StopIteration
        self.row.append((number, line))
        self._size += len(line)
        if self._size > MAX_RECORD_BYTES:
            raise InvalidInput(TOO_LARGE)
        text = line.decode(errors="surrogateescape").removeprefix("\ufeff")
        return text.rstrip("\r\n\x1a") + "\n"


def table_rows(
    stream: io.BufferedReader, header: Header, file: str, head: bytes
) -> Iterator[Record | BadRecord]:
    """A number such as 1.250 is read with the decimal mark that its column shows in `head`."""
    marks = _decimal_marks(head, header)
    for record in _rows(stream, header, file):
        for key, mark in marks.items():
            if isinstance(record, Record) and reads_two_ways(record.value[key]):
                record.value[key] = f"{parse_number(record.value[key], mark):.4f}"
        yield record


def _decimal_marks(head: bytes, header: Header) -> dict[str, Mark]:
    keys = list(filter(_NUMERIC.search, header.keys))
    rows = []
    with suppress(Damaged):  # reading the file reports it
        for row in _rows(stream_of([head]), header, "") if keys else ():
            rows += [row.value] if isinstance(row, Record) else []
    rows = rows[:-1] if len(head) >= HEAD_BYTES else rows  # the last may be cut
    return {key: mark for key in keys if (mark := decimal_mark(row[key] for row in rows))}


def _rows(stream: io.BufferedReader, header: Header, file: str) -> Iterator[Record | BadRecord]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    feed = _Feed(stream)
    for _ in islice(feed, header.line):
        feed.begin_row()
    rows = csv.reader(feed, delimiter=header.separator, skipinitialspace=header.padded, strict=True)
    while True:
        feed.begin_row()
        try:
            cells = _next_cells(rows, feed, header)
            if cells is None:
                return
            if any(map(str.strip, cells)) and not _repeats_header(cells, header):
                yield Record(_named(cells, header.keys), file, feed.row[0][0])
        except Damaged:
            raise
        except InvalidInput as error:
            yield Record(None, file, feed.row[0][0]).bad(error.cause)


def _next_cells(rows: Iterator[list[str]], feed: _Feed, header: Header) -> list[str] | None:
    try:
        return next(rows, None)
    except csv.Error:
        feed.take_back()
    except InvalidInput as error:
        if error.cause == TOO_LARGE:
            feed.take_back()
        raise
    # Many tab-separated files quote nothing, so a cell may begin with a quotation.
    cells = feed.row[0][1].decode(errors="surrogateescape").rstrip("\r\n").split("\t")
    if header.separator == "\t" and len(cells) == len(header.keys):
        return cells
    raise InvalidInput("a quote is left open or out of place")


def _repeats_header(cells: list[str], header: Header) -> bool:
    return len(cells) == len(header.keys) and all(
        len(cell) < 100 and column_key(cell) == key
        for cell, key in zip(cells, header.keys, strict=True)
    )


def _named(cells: list[str], keys: list[str]) -> dict[str, str]:
    width = max(index for index, key in enumerate(keys, 1) if key)
    if any(map(str.strip, cells[width:])):
        raise InvalidInput("the row has more cells than the header; is a quote missing?")
    row = dict.fromkeys(filter(None, keys), "")
    for key, cell in zip(keys, cells, strict=False):
        if not key or not cell:
            continue
        text = cell if cell.isascii() else decode(cell.encode(errors="surrogateescape"))
        if len(text.split(maxsplit=1)) < 2:  # a label is trimmed; prose is kept as it is
            text = text.strip()
        if text and row[key] not in ("", text):
            raise InvalidInput("two columns have the same name and different values")
        row[key] = text or row[key]
    return row

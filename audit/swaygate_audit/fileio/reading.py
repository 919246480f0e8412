"""Telling what a file holds from its content, and reading its records."""

import codecs
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import IO, Any, Literal, TypeVar

from swaygate_audit.fileio.compression import Expansion, decompress, decompressor_for
from swaygate_audit.fileio.json_document import json_document
from swaygate_audit.fileio.json_text import Lines, json_lines, parse_values
from swaygate_audit.fileio.parquet import parquet_rows
from swaygate_audit.fileio.records import BadRecord, Damaged, Record
from swaygate_audit.fileio.storage import Source, can_seek, display_name, file_chunks, open_file
from swaygate_audit.fileio.streams import HEAD_BYTES, peek, spooled, stream_of
from swaygate_audit.fileio.tables import IsHeader, find_header, table_rows
from swaygate_audit.fileio.text import (
    UTF8,
    check_encoding,
    guess_encoding,
    marked_encoding,
    to_utf8,
)
from swaygate_gate.documents.files import Document, read_document
from swaygate_solver.errors import InvalidInput

T = TypeVar("T")
Kind = Literal["empty", "json lines", "json", "table", "parquet", "zip", "binary"]

_COMMENTS = re.compile(rb"\A(?:(?:#|//|```).*\n\s*)+")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")


@dataclass
class Content:
    """A file's decompressed bytes, in UTF-8 if they are text. They can be read once."""

    name: str
    kind: Kind
    head: bytes = field(repr=False)
    chunks: Iterator[bytes]
    as_stored: bool  # offsets in `chunks` are offsets in the file
    guessed_encoding: str | None = None  # if not UTF-8; known once the chunks have been read
    file: IO[bytes] | None = None
    expansion: Expansion | None = None  # of what it was unpacked from

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        if self.file and self.as_stored:
            yield self.file
        else:
            with spooled(self.chunks) as copy:
                yield copy

    def settle_encoding(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """`chunks` in UTF-8. Until the first byte that is not ASCII, all the guesses agree."""
        for chunk in chunks:
            if not chunk.isascii():
                sample, rest = peek(chain([chunk], chunks), len(chunk) + HEAD_BYTES)
                self.guessed_encoding = _legacy_encoding(sample)
                yield from to_utf8(rest, self.guessed_encoding) if self.guessed_encoding else rest
                return
            yield chunk

    def records(self, is_header: IsHeader | None = None) -> Iterator[Record | BadRecord]:
        records = self._records(is_header)
        line = 0
        try:
            for record in records:
                line = record.line
                yield record
        except (Damaged, MemoryError) as error:
            place = f"{self.name}, after line {line}" if line else self.name
            cause = error.cause if isinstance(error, Damaged) else "a record does not fit in memory"
            yield BadRecord(place, cause, line, open_ended=True)

    def _records(self, is_header: IsHeader | None) -> Iterator[Record | BadRecord]:
        if self.kind == "json lines":
            yield from json_lines(Lines(stream_of(self.chunks)), self.name)
        elif self.kind == "json":
            yield from json_document(self.chunks, self.name)
        elif self.kind == "parquet":
            with self.seekable() as file:
                yield from parquet_rows(file, self.name, outer=self.expansion)
        elif self.kind == "table":
            header = find_header(self.head, is_header)
            if header is None:
                cause = "not JSON, and no row names the columns that are needed"
                raise InvalidInput(cause, self.name)
            yield from table_rows(stream_of(self.chunks), header, self.name, self.head)
        elif self.kind == "zip":
            raise InvalidInput(
                "this is a zip or a workbook; unpack it or save it as CSV", self.name
            )
        elif self.kind == "binary":
            raise InvalidInput("not JSON, CSV or Parquet", self.name)
        else:
            for _ in self.chunks:  # an empty start may be all that a damaged archive gives
                pass


def identify(
    chunks: Iterator[bytes],
    name: str,
    encoding: str | None = None,
    expansion: Expansion | None = None,
) -> Content:
    head, chunks = peek(chunks, HEAD_BYTES)
    as_stored = True
    if decompressor := decompressor_for(head):
        expansion = Expansion(expansion)
        head, chunks = peek(decompress(decompressor, chunks, expansion), HEAD_BYTES)
        as_stored = False
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return Content(name, "zip", head, chunks, as_stored, expansion=expansion)
    if head.startswith(b"PAR1") and _CONTROL.search(head):
        return Content(name, "parquet", head, chunks, as_stored, expansion=expansion)
    known = marked_encoding(head) or (encoding and check_encoding(encoding))
    is_binary = not (known or "").startswith(("utf-16", "utf-32")) and _is_binary(head)
    if is_binary:
        return Content(name, "binary", head, chunks, as_stored)
    guessed = None if known else _legacy_encoding(head)
    is_settled = known or not head.isascii()
    if (actual := known or guessed or UTF8) != UTF8:
        head, chunks = peek(to_utf8(chunks, actual), HEAD_BYTES)
        as_stored = False
    if head.count(b"\r") > 2 * head.count(b"\n") + 1 or (b"\r" in head and b"\n" not in head):
        head, chunks = peek((chunk.replace(b"\r", b"\n") for chunk in chunks), HEAD_BYTES)
        as_stored = False
    content = Content(name, _text_kind(head), head, chunks, as_stored, guessed)
    # Workers read JSON Lines from any offset, so only its start can settle its encoding.
    if not is_settled and content.kind != "json lines":
        content.chunks = content.settle_encoding(chunks)
    return content


def _legacy_encoding(sample: bytes) -> str | None:
    is_cut = len(sample) >= HEAD_BYTES  # perhaps in the middle of a character
    guess = guess_encoding(sample.rstrip(bytes(range(128, 256))) if is_cut else sample)
    return None if guess == UTF8 else guess


def _is_binary(head: bytes) -> bool:
    start = head[:1024]
    if start[257:263] in (b"ustar\0", b"ustar "):  # a tar file
        return True
    return len(_CONTROL.findall(start)) > len(start) / 50 and not _has_json_line(head)


def _is_json(line: bytes) -> bool:
    try:
        return bool(parse_values(line.decode(errors="replace")))
    except InvalidInput:
        return False


def _has_json_line(head: bytes) -> bool:
    return any(line.startswith(b'{"') and _is_json(line) for line in head.split(b"\n", 50)[:50])


def _text_kind(head: bytes) -> Kind:
    text = head.removeprefix(codecs.BOM_UTF8).lstrip()
    if not text:
        return "empty" if len(head) < HEAD_BYTES else "json"
    text = _COMMENTS.sub(b"", text)  # they are reported when the file is read
    first, _, rest = text.partition(b"\n")
    if re.match(rb'\[\s*([\[\]{"\d-]|null|\Z)', text):
        return "json lines" if rest.strip() and _is_json(first) else "json"
    if text.startswith(b"{"):
        goes_on = first.rstrip().endswith(b"[") or not rest.lstrip().startswith(b"{")
        spans_lines = rest.strip() and goes_on and not _is_json(first)
        return "json" if spans_lines else "json lines"
    # A log cut from a longer one starts in the middle of a record.
    lines = [line for line in rest.split(b"\n", 20)[:20] if line.strip()]
    whole = sum(line.startswith(b"{") and _is_json(line) for line in lines)
    return "json lines" if whole and whole >= len(lines) / 2 else "table"


@contextmanager
def open_content(source: Source, encoding: str | None = None) -> Iterator[Content]:
    with open_file(source) as file:
        seekable = str(source) != "-" and can_seek(file)
        content = identify(file_chunks(file, source), display_name(source), encoding)
        content.file = file if seekable else None
        yield content


def read_records(
    source: Source, *, is_header: IsHeader | None = None, encoding: str | None = None
) -> Iterator[Record | BadRecord]:
    """The records of a JSON, JSON Lines, CSV, TSV or Parquet file, compressed or not.

    `is_header` is given a row's column keys, and tells a table's header from a title above it.
    """
    try:
        with open_content(source, encoding) as content:
            yield from content.records(is_header)
    except Damaged as error:
        yield BadRecord(display_name(source), error.cause, open_ended=True)


def read_object(source: Document, parse: Callable[[dict[str, Any]], T]) -> T:
    """What `parse` makes of a dict, or of the one object in a file, which errors then name."""
    if isinstance(source, Mapping):
        return parse(read_document(source))
    records = list(islice(read_records(source), 2))
    try:
        match records:
            case [Record(value=dict() as document)]:
                return parse(document)
        raise InvalidInput("must hold one JSON object")
    except InvalidInput as error:
        raise InvalidInput(str(error), display_name(source)) from None

"""Telling what a file holds from its content, and reading its records."""

import codecs
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import IO, Any, Literal, TypeVar

from swaygate._io.documents import Document, read_document
from swaygate._io.json_records import Lines, json_document, json_lines, parse_values
from swaygate._io.storage import (
    HEAD_BYTES,
    BadRecord,
    Damaged,
    Expansion,
    Location,
    Record,
    display_name,
    failing,
    file_chunks,
    open_file,
    peek,
    stream_of,
    unpacked,
)
from swaygate._io.tables import IsHeader, find_header, parquet_rows, table_rows
from swaygate._io.text import NOT_UTF8, UTF8, NotText, is_utf8, own_file, stated_encoding
from swaygate_solver.errors import InvalidInput

T = TypeVar("T")
Kind = Literal["empty", "json lines", "json", "table", "parquet", "zip", "binary"]

IF_TEXT = "If it is text, name its encoding with `encoding`"
_COMMENTS = re.compile(rb"\A(?:(?:#|//|```).*\n\s*)+")
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]")
_WIDE = ("utf-16", "utf-32")
_LIKE_ASCII = (*_WIDE, "utf-7", "iso2022", "hz")  # they write other scripts in ASCII's bytes
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")

# A byte that cannot be decoded becomes one that `decode` refuses, which costs one record.
codecs.register_error("swaygate-mark", lambda error: ("\udcff", getattr(error, "end", 0)))


@dataclass
class Content:
    """A file's decompressed bytes, in UTF-8 if they are text. They can be read once."""

    name: str
    kind: Kind
    head: bytes = field(repr=False)
    chunks: Iterator[bytes]
    as_stored: bool  # offsets in `chunks` are offsets in the file
    file: IO[bytes] | None = None
    expansion: Expansion | None = None  # of what it was unpacked from

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        if self.file and self.as_stored:
            yield self.file
        else:
            with tempfile.TemporaryFile() as copy:
                copy.writelines(self.chunks)
                copy.seek(0)
                yield copy

    def records(self, is_header: IsHeader | None = None) -> Iterator[Record | BadRecord]:
        line = 0
        try:
            for record in self._records(is_header):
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
                next(self.chunks, None)  # a wrong encoding is the better thing to report
                cause = "not JSON, and no row names the columns that are needed"
                raise InvalidInput(cause, self.name)
            yield from table_rows(stream_of(self.chunks), header, self.name, self.head)
        elif self.kind == "zip":
            raise InvalidInput(
                "this is a zip or a workbook; unpack it or save it as CSV", self.name
            )
        elif self.kind == "binary":
            raise NotText(f"not JSON, CSV or Parquet. {IF_TEXT}", self.name)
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
    own_expansion = Expansion(expansion)
    if plain := unpacked(head, chunks, own_expansion):
        head, chunks = peek(plain, HEAD_BYTES)
        as_stored, expansion = False, own_expansion
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return Content(name, "zip", head, chunks, as_stored, expansion=expansion)
    if head.startswith(b"PAR1") and _CONTROL.search(head):
        return Content(name, "parquet", head, chunks, as_stored, expansion=expansion)
    encoding = stated_encoding(head, encoding)
    if not (encoding or UTF8).startswith(_WIDE) and _is_binary(head):
        return Content(name, "binary", head, chunks, as_stored)
    if encoding is None and _is_other_encoding(head):
        # Raised only if it is read, since a README beside the logs is not.
        return Content(name, _text_kind(head), head, failing(NotText(NOT_UTF8, name)), False)
    if encoding and encoding != UTF8:
        head, chunks = peek(_to_utf8(chunks, encoding), HEAD_BYTES)
        as_stored = False
    returns, feeds = head.count(b"\r"), head.count(b"\n")
    if returns > 2 * feeds + 1 or (returns and not feeds):  # lines end as on an old Mac
        head, chunks = peek((chunk.replace(b"\r", b"\n") for chunk in chunks), HEAD_BYTES)
        as_stored = False
    return Content(name, _text_kind(head), head, chunks, as_stored)


def _to_utf8(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    """An ASCII start may be a UTF-8 file's, so what comes first beyond ASCII decides."""
    for chunk in () if encoding.startswith(_LIKE_ASCII) else chunks:
        if not chunk.isascii() and (found := _BEYOND_ASCII.search(chunk)):
            yield chunk[: found.start()]
            head, chunks = peek(chain([chunk[found.start() :]], chunks), HEAD_BYTES)
            if stated_encoding(head, encoding) == UTF8:
                yield from chunks
                return
            break
        yield chunk
    try:
        for text in codecs.iterdecode(chunks, encoding, "swaygate-mark"):
            yield text.encode(UTF8, "surrogateescape")
    except UnicodeError:
        raise Damaged(f"the text is not {encoding}") from None


def _is_other_encoding(head: bytes) -> bool:
    """Whether no line beyond ASCII is UTF-8. If some are, the others are damaged records."""
    lines = [line for line in head.splitlines(keepends=True) if not line.isascii()]
    return bool(lines) and not any(map(is_utf8, lines))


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


def _can_seek(file: IO[bytes]) -> bool:
    """Tried rather than asked, since a streamed download claims that it can."""
    try:
        file.seek(0, os.SEEK_END)
        file.seek(0)
    except (OSError, ValueError, TypeError):
        return False
    return True


@contextmanager
def open_content(source: Location, encoding: str | None = None) -> Iterator[Content]:
    with open_file(source) as file:
        seekable = str(source) != "-" and _can_seek(file)
        content = identify(file_chunks(file, source), display_name(source), encoding)
        content.file = file if seekable else None
        yield content


def read_records(
    source: Location, *, is_header: IsHeader | None = None, encoding: str | None = None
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
    """What `parse` makes of a dict, or of the one object in a file that Swaygate wrote."""
    if isinstance(source, Mapping):
        return parse(read_document(source))
    with own_file(display_name(source)):
        records = list(islice(read_records(source), 2))
    try:
        match records:
            case [Record(value=dict() as document)]:
                return parse(document)
        raise InvalidInput("must hold one JSON object")
    except InvalidInput as error:
        raise InvalidInput(str(error), display_name(source)) from None

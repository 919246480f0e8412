"""Parsing one piece of JSON, and JSON Lines."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

from swaygate_audit.fileio.limits import (
    MAX_NESTING,
    MAX_RECORD_BYTES,
    MAX_RECORD_VALUES,
    TOO_DEEP,
    TOO_LARGE,
    TOO_MANY_VALUES,
)
from swaygate_audit.fileio.records import BadRecord, Record
from swaygate_audit.fileio.streams import CHUNK
from swaygate_audit.fileio.text import decode, whole_characters
from swaygate_gate.documents.strict_json import Pairs, decoder
from swaygate_solver.errors import InvalidInput

NOT_JSON = "not valid JSON: it is damaged or cut short"
_START = re.compile(r"[^\s,\ufeff\x1a\x1e]")
_NEXT_MARK = re.compile(r'(?:[^"\[\]{},]++|"(?:[^"\\]++|\\.)*+"?)*+(.?)', re.DOTALL)
_HALF_A_PAIR = re.compile(
    r"\\u[dD](?:[89abAB]..(?!\\u[dD][c-fC-F])|(?<![^\\]\\u[dD][89abAB]..\\u[dD])[c-fC-F])"
)


def _if_repeats_agree(pairs: Pairs) -> dict[str, Any]:
    fields = dict(pairs)
    if any(fields[name] != value for name, value in pairs):
        raise InvalidInput("a field is given twice, with different values")
    return fields


_DECODER = decoder(_if_repeats_agree, strict=False)


def _check_limits(text: str) -> None:
    depth = values = 0
    for match in _NEXT_MARK.finditer(text):
        if match[1] in "]}":
            depth -= 1
            if depth < -1:  # nothing was open, so the parser will refuse it here
                return
        else:
            depth += match[1] != ","
            values += 1
            if depth > MAX_NESTING or values > MAX_RECORD_VALUES:
                raise InvalidInput(TOO_DEEP if depth > MAX_NESTING else TOO_MANY_VALUES)


def parse_values(text: str) -> list[Any]:
    """The JSON values in `text`: several where files were joined without a line break."""
    if len(text) > MAX_RECORD_VALUES or text.count("[") + text.count("{") > MAX_NESTING:
        _check_limits(text)
    values: list[Any] = []
    position = 0
    while start := _START.search(text, position):
        try:
            value, position = _DECODER.raw_decode(text, start.start())
        except InvalidInput:
            raise
        except ValueError:
            raise InvalidInput(NOT_JSON) from None
        if values and not (isinstance(value, dict | list) and isinstance(values[0], dict | list)):
            raise InvalidInput(NOT_JSON)
        values.append(value)
    if _HALF_A_PAIR.search(text):  # an emoji cut in two could not be written out again
        return list(json.loads(whole_characters(json.dumps(values, ensure_ascii=False))))
    return values


def parse_json(text: str) -> Any:
    values = parse_values(text)
    if len(values) != 1:
        raise InvalidInput(NOT_JSON)
    return values[0]


class Lines:
    """The lines that begin in a stream's first `length` bytes, numbered. Too long is None."""

    def __init__(self, stream: io.BufferedReader, first: int = 1, length: float = float("inf")):
        self._stream = stream
        self._left = length
        self.number = first - 1

    def _read(self, limit: int) -> bytes:
        data = self._stream.readline(limit)
        self._left -= len(data)
        return data

    def skip_line(self) -> None:
        while self._left > 0 and (data := self._read(CHUNK)) and not data.endswith(b"\n"):
            pass

    def _skip_blank_lines(self) -> None:
        ahead = self._stream.peek()[: int(max(0, min(CHUNK, self._left)))]
        size = ahead.rfind(b"\n", 0, len(ahead) - len(ahead.lstrip())) + 1
        self.number += self._stream.read(size).count(b"\n")
        self._left -= size

    def __iter__(self) -> Iterator[bytes | None]:
        while self._left > 0 and (line := self._read(MAX_RECORD_BYTES + 1)):
            self.number += 1
            if len(line) > MAX_RECORD_BYTES:
                if not line.endswith(b"\n"):
                    self.skip_line()
                yield None
            elif line.isspace():
                self._skip_blank_lines()
            else:
                yield line


def json_lines(lines: Lines, file: str) -> Iterator[Record | BadRecord]:
    for line in lines:
        try:
            if line is None:
                raise InvalidInput(TOO_LARGE)
            values = parse_values(decode(line))
        except InvalidInput as error:
            # A huge line, or a file of one cut line, may wrap a whole list of records.
            may_wrap = (
                line is None
                or error.cause == TOO_MANY_VALUES
                or (lines.number == 1 and not line.endswith(b"\n"))
            )
            yield Record(None, file, lines.number).bad(error.cause, open_ended=may_wrap)
            continue
        for value in values:
            yield Record(value, file, lines.number)

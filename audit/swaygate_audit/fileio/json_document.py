"""Streaming the items of a JSON array, or a run of objects that each span several lines.

Items are cut apart by their brackets and parsed one by one, so that a damaged item is named by its
line and does not take the others with it.
"""

import re
from collections.abc import Iterator

from swaygate_audit.fileio.json_text import NOT_JSON, parse_json
from swaygate_audit.fileio.limits import MAX_RECORD_BYTES, TOO_LARGE, TOO_MANY_VALUES
from swaygate_audit.fileio.records import BadRecord, Record
from swaygate_audit.fileio.streams import CHUNK
from swaygate_audit.fileio.text import decode
from swaygate_solver.errors import InvalidInput

_STRING = rb'"(?:[^"\\\n]++|\\.)*+'
_UP_TO_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|' + _STRING + rb'")*+')
_SCALAR = re.compile(rb'(?:[^"\[\]{},\n]++|' + _STRING + rb'")*+')
_BROKEN_STRING = re.compile(_STRING + rb"\\?\n")
_GAP = re.compile(rb"(?:[\s,\x1a]++|\xef\xbb\xbf)*+")
_INDENT = re.compile(rb"\n[ \t]*\Z")
_MAX_FAULTS = 20  # each may cost a scan to the end of the file


class _Buffer:
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self.data = bytearray()
        self.line = 1

    def fill(self, size: int = CHUNK) -> bool:
        before = len(self.data)
        while len(self.data) < before + size and (chunk := next(self._chunks, None)) is not None:
            self.data += chunk
            if size == CHUNK and chunk:  # what has come is read before a fault that follows it
                break
        return len(self.data) > before

    def take(self, size: int) -> bytes:
        taken = bytes(self.data[:size])
        del self.data[:size]
        self.line += taken.count(b"\n")
        return taken

    def end_of(self, pattern: re.Pattern[bytes], start: int = 0) -> int:
        match = pattern.match(self.data, start)
        return match.end() if match else start

    def skip_gap(self) -> bytes:
        gap = self.take(self.end_of(_GAP))
        while len(self.data) < 3 and self.fill():
            gap = gap[-256:] + self.take(self.end_of(_GAP))
        return gap[-256:]

    def value_size(self) -> int:
        if self.data[0] not in b"[{":
            return max(1, self.end_of(_SCALAR))
        position = depth = 0
        while True:
            position = self.end_of(_UP_TO_BRACKET, position)
            if position > MAX_RECORD_BYTES:
                raise InvalidInput(TOO_LARGE)
            mark = self.data[position : position + 1]
            if mark and mark != b'"':
                depth += 1 if mark in b"[{" else -1
                position += 1
                if not depth:
                    return position
            elif len(self.data) > MAX_RECORD_BYTES + CHUNK:
                raise InvalidInput(TOO_LARGE)
            elif _BROKEN_STRING.match(self.data, position) or not self.fill(
                max(CHUNK, len(self.data) - position)  # doubling keeps a long string linear
            ):
                raise InvalidInput(NOT_JSON)

    def skip_to(self, marker: bytes) -> bool:
        """Moves to the next `marker`, or to the end."""
        while (found := self.data.find(marker)) < 0:
            self.take(max(0, len(self.data) - len(marker)))
            if not self.fill():
                return False
        self.take(found)
        return True


def json_document(chunks: Iterator[bytes], file: str) -> Iterator[Record | BadRecord]:
    buffer = _Buffer(chunks)
    item: int | None = None  # None outside an array
    faults = 0
    while True:
        gap = buffer.skip_gap()
        if not buffer.data:
            break
        if buffer.data.startswith(b"[" if item is None else b"]"):
            buffer.take(1)
            item = 0 if item is None else None
            continue
        item = None if item is None else item + 1
        record = Record(None, file, buffer.line, item)
        try:
            size = buffer.value_size()
        except InvalidInput as error:
            # The next item is known only by starting a line with the same indent.
            indent = _INDENT.search(gap)
            marker = (indent[0] if indent else b"\n") + b"{"
            faults += 1
            if faults > _MAX_FAULTS or not buffer.skip_to(marker):
                cause = f"{error.cause}; nothing after it could be read"
                yield record.bad(cause, open_ended=True)
                return
            yield record.bad(error.cause, open_ended=item is None and error.cause == TOO_LARGE)
            continue
        try:
            record.value = parse_json(decode(buffer.take(size)))
        except InvalidInput as error:
            yield record.bad(error.cause, open_ended=error.cause == TOO_MANY_VALUES)
        else:
            yield record
    if item is not None:
        yield Record(None, file, buffer.line).bad("the JSON array is cut short", open_ended=True)

"""Reading one file, or a range of one, whatever it is compressed in."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from swaygate_audit.conversation import Conversation, Unreadable
from swaygate_audit.fileio import BadRecord, Record
from swaygate_audit.fileio.compression import Zip
from swaygate_audit.fileio.json_text import Lines, json_lines
from swaygate_audit.fileio.parquet import parquet_rows
from swaygate_audit.fileio.reading import Content, identify, open_content
from swaygate_audit.fileio.records import Damaged
from swaygate_audit.fileio.storage import file_chunks, open_file
from swaygate_audit.fileio.streams import stream_of
from swaygate_audit.fileio.tables import find_header
from swaygate_audit.logs.context import Context, inside, label
from swaygate_audit.logs.dispatch import UNKNOWN_FORMAT, Found, read_record
from swaygate_audit.logs.formats import inspect_ai, is_header
from swaygate_audit.logs.gathering import Rows
from swaygate_audit.logs.listing import File, without_extras
from swaygate_audit.logs.parts import LostRest, MessageRow

MAX_ZIP_DEPTH = 2
_NEVER_A_LOG = re.compile(
    r"(^|/)(readme|licen[cs]e|notice|changelog)(\.txt)?$|(^|/)(_success|thumbs\.db|desktop\.ini)$"
    r"|\.(md|rst|html?|pdf|png|jpe?g|gif|webp|svg|wav|mp3|mp4|m4a|webm|crc|py|sh)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Range:
    """The JSON Lines that begin within these bytes, or these Parquet row groups."""

    start: int
    stop: int
    parquet: bool = False
    first_line: int = 1


class FileReader:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.lines_read = 0  # in the last range

    def read_range(self, file: File, span: Range) -> Iterator[Found]:
        """Rows come out as they are, since the rest of their conversation may lie elsewhere."""
        name = file.shown
        with open_file(file.url) as stream:
            if span.parquet:
                yield from self._read(parquet_rows(stream, name, range(span.start, span.stop)))
                return
            start = max(0, span.start - 1)
            stream.seek(start)
            chunks = file_chunks(stream, file.url)
            lines = Lines(stream_of(chunks), span.first_line, span.stop - start)
            if span.start:
                lines.skip_line()  # it began in the range before
            yield from self._read(json_lines(lines, name))
            self.lines_read = lines.number - span.first_line + 1

    def read(self, file: File) -> Iterator[Found]:
        self._forget_export()
        try:
            for url in file.sidecars:
                with open_content(url, self.context.options.encoding) as sidecar:
                    self._learn(sidecar)
            with open_content(file.url, self.context.options.encoding) as content:
                content.name = file.shown
                yield from self._content(content, depth=0)
        except Damaged as error:
            yield _lost(file.shown, error.cause)
        self._forget_export()

    def _forget_export(self) -> None:
        self.context.owner, self.context.thumbs = None, {}

    def _learn(self, sidecar: Content) -> None:
        for record in sidecar.records() if sidecar.kind.startswith("json") else ():
            if isinstance(record, BadRecord):
                self.context.notes[f"{record}; its user or feedback is left out"] = None
            elif sidecar.name.endswith("user.json"):
                self.context.owner = label(inside(record.value, "id"))
            elif message := label(inside(record.value, "message_id") or inside(record.value, "id")):
                self.context.thumbs[message] = inside(record.value, "rating")

    def _content(self, content: Content, depth: int) -> Iterator[Found]:
        names_columns = partial(is_header, context=self.context)
        is_other = content.kind == "binary" or (
            content.kind == "table" and not find_header(content.head, names_columns)
        )
        if is_other and _NEVER_A_LOG.search(content.name):
            self.context.notes["documents and media beside the logs are passed over"] = None
        elif content.kind == "binary":
            yield _lost(content.name, "not JSON, CSV, Parquet or a zip")
        elif is_other:
            yield from _unknown_table(content)
        elif content.kind == "zip":
            with content.seekable() as file:
                yield from self._zip(Zip(file, content.expansion), content.name, depth + 1)
        else:
            yield from self._gathered(content.records(names_columns))
            if guess := content.guessed_encoding:
                note = f"{content.name}: not UTF-8, so read as {guess}; `encoding` names another"
                self.context.notes[note] = None

    def _read(self, records: Iterable[Record | BadRecord]) -> Iterator[Found]:
        for record in records:
            if isinstance(record, BadRecord):
                kind = LostRest if record.open_ended else Unreadable
                yield kind("", record.place, record.cause), record.place
            else:
                yield from read_record(record.value, record.place, self.context)

    def _gathered(self, records: Iterable[Record | BadRecord]) -> Iterator[Found]:
        gathered = None
        arrays = 0
        for record in records:
            arrays += isinstance(record, Record) and record.item == 1
            for part, place in self._read([record]):
                if isinstance(part, MessageRow):
                    gathered = gathered or Rows()
                    # Without ids, each array of messages is a conversation.
                    gathered.add(
                        f"id {part.piece.id}" if part.piece.id else str(arrays), part, place
                    )
                else:
                    yield part, place
        conversations: Iterable[Conversation | Unreadable]
        conversations = gathered.conversations() if gathered else ()
        for conversation in conversations:
            yield conversation, ""

    def _zip(self, archive: Zip, name: str, depth: int) -> Iterator[Found]:
        # Inspect writes a retried sample again under the same name, and the last one counts.
        members = {m.filename.removeprefix("./"): m for m in archive.members}

        def content(path: str) -> Content:
            chunks, expansion = archive.unpack(members[path])
            return identify(chunks, f"{name}/{path}", self.context.options.encoding, expansion)

        if depth > MAX_ZIP_DEPTH:
            raise Damaged(f"zips are nested deeper than the limit of {MAX_ZIP_DEPTH}")
        if "[Content_Types].xml" in members or "mimetype" in members:
            raise Damaged("this is a workbook or a document; save it as CSV")
        header = next((path for path in inspect_ai.HEADERS if path in members), None)
        run = _inspect_run(content(header)) if header else None
        if not run and len(members) < len(archive.members):
            yield _lost(name, "two files in the zip have one name; only the last is read")
        for path, sidecars in without_extras(members):
            try:
                if not run:
                    self._forget_export()
                    for sidecar in sidecars:
                        self._learn(content(sidecar))
                    yield from self._content(content(path), depth)
                elif path.startswith("samples/"):
                    yield from self._read(_with_run(content(path), run))
            except Damaged as error:
                yield _lost(f"{name}/{path}", error.cause)


def _lost(place: str, cause: str) -> Found:
    return LostRest("", place, cause), place


def _unknown_table(content: Content) -> Iterator[Found]:
    """Reports each row, so that a large table does not count as one failure."""
    cause = UNKNOWN_FORMAT
    for record in content.records() if find_header(content.head, None) else ():
        yield Unreadable("", record.place, cause), record.place
        cause = "not a known format"
    if cause == UNKNOWN_FORMAT:
        yield Unreadable("", content.name, cause), content.name


def _inspect_run(header: Content) -> object:
    first = next(header.records(), None) if header.kind.startswith("json") else None
    return inside(first.value, "eval") if isinstance(first, Record) else None


def _with_run(sample: Content, run: object) -> Iterator[Record | BadRecord]:
    if not sample.kind.startswith("json"):
        raise Damaged("the sample is not JSON")
    for record in sample.records():
        if isinstance(record, Record) and isinstance(record.value, dict):
            record.value["eval"] = run
        yield record

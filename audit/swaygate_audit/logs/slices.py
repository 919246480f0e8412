"""A slice of the input, which a worker can read by itself."""

import atexit
import base64
import hashlib
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any

from swaygate_audit.conversation import Conversation, Unreadable
from swaygate_audit.logs.context import Context
from swaygate_audit.logs.files import FileReader, Range
from swaygate_audit.logs.ids import Mark, named, stamp
from swaygate_audit.logs.listing import File
from swaygate_audit.logs.options import LogOptions
from swaygate_audit.logs.parts import MessageRow, Span
from swaygate_audit.logs.time_window import in_window
from swaygate_audit.logs.traces import Traces
from swaygate_solver.errors import InvalidInput

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Stretch:
    """What must be read in one go: some whole files, or a range of one."""

    files: tuple[File, ...]
    range: Range | None = None
    traces: bool = False  # only the files' traces, which the other stretches leave out


class StretchReader(FileReader):
    saw_spans = False
    saw_rows = False

    def records(self, stretch: Stretch) -> Iterator[Conversation | Unreadable]:
        traces = Traces() if stretch.traces else None
        for file in stretch.files:
            for part, place in (
                self.read_range(file, stretch.range) if stretch.range else self.read(file)
            ):
                if isinstance(part, Span):
                    self.saw_spans = True
                    if traces:
                        traces.add(part, place)
                elif isinstance(part, MessageRow):
                    self.saw_rows = True
                    return  # the file cannot be read in ranges
                elif not traces:
                    yield from in_window(part, place, self.context)
        if traces:
            yield from traces.conversations(self.context)


@dataclass(frozen=True)
class Slice:
    stretch: Stretch
    skip: int  # records of the stretch that belong to earlier slices
    first_number: int  # of its first record, in the whole input
    count: int
    marks: str  # how each record's id was settled, compressed
    digest: str
    ends_stretch: bool
    unreadable: int = 0

    def to_json(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **asdict(self)}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Slice":
        fields = dict(fields)
        if fields.pop("format_version", None) != FORMAT_VERSION:
            raise InvalidInput("this slice was planned by another version of Swaygate")
        stretch = fields.pop("stretch")
        files = (File(**file | {"sidecars": tuple(file["sidecars"])}) for file in stretch["files"])
        span = stretch["range"] and Range(**stretch["range"])
        return cls(Stretch(tuple(files), span, stretch["traces"]), **fields)


def compress_marks(marks: bytes) -> str:
    return base64.b64encode(zlib.compress(marks)).decode()


# Where this process last stopped within a stretch. Without it, a gzip or a CSV file would be read
# from its start for each of its slices.
_paused: dict[tuple[Stretch, LogOptions], tuple[int, Iterator[Conversation | Unreadable]]] = {}
atexit.register(_paused.clear)


def _from_start_of(slice: Slice, options: LogOptions) -> Iterator[Conversation | Unreadable]:
    position, records = _paused.pop((slice.stretch, options), (0, None))
    _paused.clear()
    if records is None or position > slice.skip:
        position, records = 0, StretchReader(Context(options)).records(slice.stretch)
    for _ in islice(records, slice.skip - position):
        pass
    return records


def read_slice(
    slice: Slice, options: LogOptions | None = None
) -> Iterator[Conversation | Unreadable]:
    """The records that `read_logs` gives for this slice, with the same ids and places.

    Raises InvalidInput, at the latest in place of the last record, if they are not those planned.
    """
    marks = zlib.decompress(base64.b64decode(slice.marks))
    options = options or LogOptions()
    records = _from_start_of(slice, options)
    digest = hashlib.sha256()
    number = slice.first_number
    held = None
    for mark, record in zip(marks, records, strict=False):
        stamped = stamp(record)
        digest.update(stamped.digest)
        if mark != Mark.COPY:
            if held:
                yield held
            held = named(record, stamped.id, mark, number)
            number += 1
    if digest.hexdigest() != slice.digest:
        name = slice.stretch.files[0].shown
        others = ", or a file after it," if len(slice.stretch.files) > 1 else ""
        raise InvalidInput(f"{name}{others} changed while it was being read")
    if not slice.ends_stretch:
        _paused[slice.stretch, options] = slice.skip + len(marks), records
    if held:
        yield held

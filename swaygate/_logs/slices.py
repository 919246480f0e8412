"""Cutting logs into slices, each of which a worker can read by itself.

Planning reads all the input for its links, and then to settle ids, counts and line numbers. It
keeps no text, and holds about 90 bytes for each record of the file in hand. Plain JSON Lines is cut
by bytes and Parquet by row groups. A worker must read any other file from its start to reach a
slice.
"""

import atexit
import hashlib
import io
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, groupby, islice
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

from swaygate._io.records import open_content
from swaygate._io.storage import MIB, Damaged, Location, is_url
from swaygate._io.tables import count_row_groups
from swaygate._io.values import AmbiguousDate
from swaygate._logs.continued import PACKED_ROW, RowLink
from swaygate._logs.conversation import BrokenOff, Conversation, Simulation, Unreadable
from swaygate._logs.files import File, FileReader, LinkReader, Range, list_files, with_links
from swaygate._logs.ids import Mark, SeenIds, Stamp, Trait, named, settled_id, stamp
from swaygate._logs.links import PACKED
from swaygate._logs.options import Context, LogOptions
from swaygate._logs.parts import LostRest, MessageRow, Span
from swaygate._logs.read import Note, conclude
from swaygate._logs.time_window import in_window
from swaygate._logs.traces import Traces
from swaygate_solver.errors import InvalidInput

_Map = Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]]
_Kind = tuple[str | None, str | None]  # month and model

_MAX_SLICES_A_STRETCH = 32  # a slice read out of order rereads its stretch from the start
_LEFT_OUT = max(Mark) + 1  # among a slice's marks, that of a conversation with no reply
_MAX_RANGES = 10_000
_SMALLEST_SLICE = 50  # records, when cutting only to reach `aim_slices`


@dataclass(frozen=True)
class Stretch:
    """What must be read in one go: some whole files, or a range of one."""

    files: tuple[File, ...]
    range: Range | None = None
    traces: bool = False  # only what joins across the files, which other stretches leave out


class _StretchReader(FileReader):
    saw_spans = False
    saw_rows = False

    def records(self, stretch: Stretch) -> Iterator[Conversation | Unreadable]:
        traces = Traces() if stretch.traces else None
        self.only_joins = stretch.traces
        for file in stretch.files:
            for part, place in (
                self.read_range(file, stretch.range) if stretch.range else self.read(file)
            ):
                if stretch.range and isinstance(part, MessageRow):
                    self.saw_rows = True
                    return  # the file cannot be read in ranges
                if isinstance(part, Span | MessageRow):
                    self.saw_spans = True
                    if traces:
                        traces.add(part, place)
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
    marks: bytes  # how each record's id was settled, compressed
    digest: str
    ends_stretch: bool
    unreadable: int = 0
    left_out_before: int = 0  # they are not among the records, but take a number in ids


# Where this process last stopped within a stretch. Without it, a gzip or a CSV file would be read
# from its start for each of its slices.
_paused: dict[tuple[Stretch, LogOptions], tuple[int, Iterator[Conversation | Unreadable]]] = {}
atexit.register(_paused.clear)


def _from_start_of(slice: Slice, options: LogOptions) -> Iterator[Conversation | Unreadable]:
    position, records = _paused.pop((slice.stretch, options), (0, None))
    _paused.clear()
    if records is None or position > slice.skip:
        position, records = 0, _StretchReader(Context(options)).records(slice.stretch)
    for _ in islice(records, slice.skip - position):
        pass
    return records


def read_slice(
    slice: Slice, options: LogOptions | None = None
) -> Iterator[Conversation | Unreadable]:
    """The records that `read_logs` gives for this slice, with the same ids and places.

    Raises InvalidInput, at the latest in place of the last record, if they are not those planned.
    """
    marks = zlib.decompress(slice.marks)
    options = options or LogOptions()
    records = _from_start_of(slice, options)
    digest = hashlib.sha256()
    number = slice.first_number + slice.left_out_before
    held = None
    for mark, record in zip(marks, records, strict=False):
        stamped = stamp(record, options.kept_ids)
        digest.update(stamped.digest)
        if mark not in (Mark.COPY, _LEFT_OUT):
            if held:
                yield held
            held = named(record, stamped.id, mark, number)
        number += mark != Mark.COPY
    if digest.hexdigest() != slice.digest:
        name = slice.stretch.files[0].shown
        others = ", or a file after it," if len(slice.stretch.files) > 1 else ""
        raise InvalidInput(f"{name}{others} changed while it was being read")
    if not slice.ends_stretch:
        _paused[slice.stretch, options] = slice.skip + len(marks), records
    if held:
        yield held


@dataclass
class _Survey:
    """What a stretch holds, without any of its text."""

    context: Context
    stamps: io.BytesIO = field(default_factory=io.BytesIO)  # a line each, to stay small
    count: int = 0
    lost_files: int = 0
    lines: int = 0
    saw_spans: bool = False
    saw_rows: bool = False
    ambiguous: bool = False
    has_rewards: bool = False
    simulations: set[Simulation | None] = field(default_factory=set)
    kinds: dict[_Kind, int] = field(default_factory=dict)  # numbered in order

    def add(self, record: Conversation | Unreadable) -> None:
        id, digest, identity, traits, likeness = stamp(record, self.context.options.kept_ids)
        kind: _Kind = None, None
        if isinstance(record, Conversation):
            kind = record.date and record.date[:7], record.model
            self.has_rewards |= any(message.reward is not None for message in record.messages)
        if isinstance(record, Conversation | BrokenOff):
            self.simulations.add(record.simulated.run if record.simulated else None)
        code = self.kinds.setdefault(kind, len(self.kinds))
        hashes = b64encode(digest + identity + likeness).decode()  # no identity, no likeness
        self.stamps.write(f"{traits:d}{code} {hashes} {id}\n".encode())
        self.count += 1
        self.lost_files += isinstance(record, LostRest)

    def __iter__(self) -> Iterator[tuple[Stamp, _Kind]]:
        kinds = list(self.kinds)
        self.stamps.seek(0)
        for line in self.stamps:
            flags, hashes, id = line[:-1].decode().split(" ", 2)
            digest, identity, likeness = (b64decode(hashes[at : at + 16]) for at in (0, 16, 32))
            yield Stamp(id, digest, identity, Trait(int(flags[0])), likeness), kinds[int(flags[1:])]


def _survey(options: LogOptions, stretch: Stretch) -> _Survey:
    survey = _Survey(Context(options))
    reader = _StretchReader(survey.context)
    try:
        for record in reader.records(stretch):
            survey.add(record)
    except AmbiguousDate:
        survey.ambiguous = True
        survey.context = Context(options)  # the old one may still hold a user's id
    survey.lines = reader.lines_read
    survey.saw_spans, survey.saw_rows = reader.saw_spans, reader.saw_rows
    return survey


def _rereadable(file: File) -> File:
    if file.is_pipe:
        cause = "a pipe can be read only once; save it to a file first"
        raise InvalidInput(cause, file.shown)
    if is_url(file.url):
        return file
    # A worker's current folder is not ours.
    url, *sidecars = (str(Path(path).absolute()) for path in (file.url, *file.sidecars))
    return replace(file, url=url, sidecars=tuple(sidecars), name=file.url)


def _stretches_of(files: list[File], size: int, options: LogOptions) -> Iterator[Stretch]:
    small: list[File] = []
    filled = 0
    for file in files:
        file_size = size if file.size is None else file.size
        if small and filled + file_size > size:
            yield Stretch(tuple(small))
            small, filled = [], 0
        if file_size > size and (ranges := _ranges(file, size, options)):
            yield from (Stretch((file,), span) for span in ranges)
        else:
            small.append(file)
            filled += file_size
    if small:
        yield Stretch(tuple(small))


def _ranges(file: File, size: int, options: LogOptions) -> list[Range]:
    total = file.size or 0
    try:
        with open_content(file.url, options.encoding) as content:
            if not content.as_stored or not content.file or file.sidecars:
                return []
            if content.kind == "json lines":
                # Lines are not counted yet. Any number but 1 marks a range as not the first.
                return [
                    Range(start, min(total, start + size), first_line=2 if start else 1)
                    for start in range(0, total, size)
                ]
            if content.kind == "parquet":
                groups = count_row_groups(content.file)
                step = max(1, groups * size // total)
                return [Range(start, start + step, True) for start in range(0, groups, step)]
    except Damaged:
        pass  # reading it whole reports that
    return []


def _links(options: LogOptions, files: int, stretch: Stretch) -> list[tuple[bytearray, bytearray]]:
    """Each file's, and its rows', packed to stay small."""
    reader = LinkReader(options, has_several_files=files > 1)
    found = [(bytearray(), bytearray()) for _ in stretch.files]
    for file, (links, rows) in zip(stretch.files, found, strict=True):
        for link in reader.links(file, stretch.range):
            if isinstance(link, RowLink):
                rows.extend(PACKED_ROW.pack(*link))
            else:
                links.extend(PACKED.pack(*link))
    return found


def _with_links(stretches: list[Stretch], options: LogOptions, map: _Map) -> list[Stretch]:
    files = list(dict.fromkeys(file for stretch in stretches for file in stretch.files))
    numbers = {file: number for number, file in enumerate(files)}
    packed = map(partial(_links, options, len(files)), stretches)
    links = (
        (numbers[file], chain(PACKED.iter_unpack(own), PACKED_ROW.iter_unpack(rows)))
        for stretch, found in zip(stretches, packed, strict=True)
        for file, (own, rows) in zip(stretch.files, found, strict=True)
    )
    linked = with_links(files, links)
    return [replace(s, files=tuple(linked[numbers[file]] for file in s.files)) for s in stretches]


def _surveys(
    stretches: list[Stretch], options: LogOptions, map: _Map
) -> Iterator[tuple[Stretch, _Survey]]:
    with_traces: dict[File, None] = {}

    def run(some: list[Stretch]) -> Iterator[tuple[Stretch, _Survey]]:
        return zip(some, map(partial(_survey, options), some), strict=True)

    for files, group in groupby(run(stretches), key=lambda pair: pair[0].files):
        pairs = list(group)
        if any(survey.saw_rows for _, survey in pairs):
            pairs = list(run([Stretch(files)]))
        line = 1
        for stretch, survey in pairs:
            if stretch.range:
                stretch = replace(stretch, range=replace(stretch.range, first_line=line))
                line += survey.lines
            if survey.ambiguous:  # read again to raise it, now that the line numbers are known
                for _ in _StretchReader(Context(options)).records(stretch):
                    pass
                raise InvalidInput("changed while it was being read", files[0].shown)
            if survey.saw_spans:
                with_traces |= dict.fromkeys(files)
            yield stretch, survey
    if with_traces:
        yield from run([Stretch(tuple(with_traces), traces=True)])


class Entry(NamedTuple):
    """What a sample needs to know of a record."""

    number: int
    id: str | None  # None if it is unreadable
    month: str | None
    model: str | None


@dataclass(frozen=True)
class SlicePlan:
    slices: tuple[Slice, ...]
    count: int  # conversations and unreadable records
    unreadable: int
    lost_files: int  # unreadable records that each stand for a file, or the rest of one
    fingerprint: str  # of what was read, wherever it lay and however it was sliced
    has_rewards: bool
    simulations: frozenset[Simulation | None] = frozenset()  # None stands for other conversations
    unanswered: int = 0  # conversations with no reply, which are not in `count`


_Where = tuple[Stretch, _Survey, _Kind]


def plan_slices(
    sources: Iterable[Location],
    options: LogOptions | None = None,
    *,
    slice_records: int = 2000,
    slice_bytes: int = MIB,
    aim_slices: int = 1,
    note: Note | None = None,
    map: _Map = map,
    watch: Callable[[Entry], None] | None = None,
    on_digest: Callable[[bytes], None] | None = None,
    needs_reply: bool = False,
) -> SlicePlan:
    """Slices that together give just what `read_logs` gives, and raise what it would raise.

    Their sizes are aims, not limits, and a small input is cut into up to `aim_slices`.
    `map` must keep order, and may run on other machines.
    `watch` is told of each record, in order, just after `on_digest` gets its part of the
    fingerprint. With `needs_reply`, a conversation that has none is left out: it shows nothing of
    the assistant, and would only dilute a rate.
    """
    options = options or LogOptions()
    context = Context(options)
    files = [_rereadable(file) for file in list_files(sources)]
    size = max(slice_bytes, sum(file.size or 0 for file in files) // _MAX_RANGES)
    slices: list[Slice] = []
    stretches = _with_links(list(_stretches_of(files, size, options)), options, map)
    lost_files, has_rewards = 0, False
    simulations: set[Simulation | None] = set()
    fingerprint = hashlib.sha256()

    def record(digest: bytes) -> None:
        fingerprint.update(digest)
        if on_digest:
            on_digest(digest)

    def entries() -> Iterator[tuple[Stamp, _Where]]:
        nonlocal lost_files, has_rewards
        for stretch, survey in _surveys(stretches, options, map):
            lost_files += survey.lost_files
            has_rewards |= survey.has_rewards
            simulations.update(survey.simulations)
            context.notes |= survey.context.notes
            context.outside += survey.context.outside
            if stretch.traces:  # its records were counted where they were first read
                survey.context.ledger.read = 0
            context.ledger.add(survey.context.ledger)
            context.columns_found |= survey.context.columns_found
            yield from ((stamped, (stretch, survey, kind)) for stamped, kind in survey)

    with closing(SeenIds()) as seen:
        # Copies are told across stretches, as a copied run may straddle two.
        for (stretch, survey), stamps in groupby(seen.flag_copies(entries()), lambda e: e[1][:2]):
            fewest = min(aim_slices // len(stretches), survey.count // _SMALLEST_SLICE)
            parts = min(_MAX_SLICES_A_STRETCH, max(fewest, ceil(survey.count / slice_records)))
            slices += _cut(stretch, survey, stamps, parts, seen, record, watch, needs_reply)
    fault = _first_fault(slices[0].stretch, options) if 0 < seen.count == seen.unreadable else None
    conclude(seen, context, fault, note)
    return SlicePlan(
        tuple(slices),
        seen.count - seen.left_out,
        seen.unreadable,
        lost_files,
        fingerprint.hexdigest(),
        has_rewards,
        frozenset(simulations),
        seen.left_out,
    )


def _cut(
    stretch: Stretch,
    survey: _Survey,
    stamps: Iterator[tuple[Stamp, _Where, bool]],
    parts: int,
    seen: SeenIds,
    record: Callable[[bytes], None],
    watch: Callable[[Entry], None] | None,
    needs_reply: bool,
) -> Iterator[Slice]:
    """The stretch's slices. `record` is given the digest of each record that counts."""
    for part in range(parts):
        skip, stop = (survey.count * n // parts for n in (part, part + 1))
        before, marks, digest = seen.count - seen.left_out, bytearray(), hashlib.sha256()
        faults_before, left_out_before = seen.unreadable, seen.left_out
        for stamped, (_, _, kind), is_copy in islice(stamps, stop - skip):
            marks.append(seen.enter(stamped, is_copy))
            digest.update(stamped.digest)
            if marks[-1] != Mark.COPY:
                record(stamped.digest)
                if needs_reply and Trait.NO_REPLY in stamped.traits:
                    seen.leave_out(settled_id(stamped.id, marks[-1], seen.count))
                    marks[-1] = _LEFT_OUT
                elif watch:
                    id = settled_id(stamped.id, marks[-1], seen.count) if stamped.id else None
                    watch(Entry(seen.count - seen.left_out, id, *kind))
        if count := seen.count - seen.left_out - before:
            compressed, is_last = zlib.compress(marks), stop == survey.count
            faults = seen.unreadable - faults_before
            yield Slice(
                stretch,
                skip,
                before + 1,
                count,
                compressed,
                digest.hexdigest(),
                is_last,
                faults,
                left_out_before,
            )


def _first_fault(stretch: Stretch, options: LogOptions) -> str | None:
    records = _StretchReader(Context(options)).records(stretch)
    return next((str(record) for record in records if isinstance(record, Unreadable)), None)

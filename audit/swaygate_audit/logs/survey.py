"""Dividing files into stretches, and a first reading of each that keeps none of its text."""

import io
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from swaygate_audit.conversation import BrokenOff, Conversation, Unreadable
from swaygate_audit.fileio import AmbiguousDate, is_url
from swaygate_audit.fileio.parquet import count_row_groups
from swaygate_audit.fileio.reading import open_content
from swaygate_audit.fileio.records import Damaged
from swaygate_audit.logs.context import Context
from swaygate_audit.logs.files import Range
from swaygate_audit.logs.ids import Stamp, stamp
from swaygate_audit.logs.listing import File
from swaygate_audit.logs.options import LogOptions
from swaygate_audit.logs.parts import LostRest
from swaygate_audit.logs.slices import Stretch, StretchReader
from swaygate_gate.simulation import Simulation
from swaygate_solver.errors import InvalidInput

Map = Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]]
Kind = tuple[str | None, str | None]  # month and model


@dataclass
class Survey:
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
    kinds: dict[Kind, int] = field(default_factory=dict)  # numbered in order

    def add(self, record: Conversation | Unreadable) -> None:
        id, digest, identity, is_one_sided = stamp(record)
        kind: Kind = None, None
        if isinstance(record, Conversation):
            kind = record.time and record.time[:7], record.model
            self.has_rewards |= any(message.reward is not None for message in record.messages)
        if isinstance(record, Conversation | BrokenOff):
            self.simulations.add(record.simulated.run if record.simulated else None)
        code = self.kinds.setdefault(kind, len(self.kinds))
        self.stamps.write(
            f"{is_one_sided:d}{code} {b64encode(digest + identity).decode()} {id}\n".encode()
        )
        self.count += 1
        self.lost_files += isinstance(record, LostRest)

    def __iter__(self) -> Iterator[tuple[Stamp, Kind]]:
        kinds = list(self.kinds)
        self.stamps.seek(0)
        for line in self.stamps:
            flags, hashes, id = line[:-1].decode().split(" ", 2)
            digest, identity = b64decode(hashes[:16]), b64decode(hashes[16:])
            yield Stamp(id, digest, identity, flags[0] == "1"), kinds[int(flags[1:])]


def _survey(options: LogOptions, stretch: Stretch) -> Survey:
    survey = Survey(Context(options))
    reader = StretchReader(survey.context)
    try:
        for record in reader.records(stretch):
            survey.add(record)
    except AmbiguousDate:
        survey.ambiguous = True
        survey.context = Context(options)  # the old one may still hold a user's id
    survey.lines = reader.lines_read
    survey.saw_spans, survey.saw_rows = reader.saw_spans, reader.saw_rows
    return survey


def rereadable(file: File) -> File:
    if file.size is None and not is_url(file.url):
        cause = "a pipe can be read only once; save it to a file first"
        raise InvalidInput(cause, file.shown)
    if is_url(file.url):
        return file
    # A worker's current folder is not ours.
    url, *sidecars = (str(Path(path).absolute()) for path in (file.url, *file.sidecars))
    return replace(file, url=url, sidecars=tuple(sidecars), name=file.url)


def stretches_of(files: list[File], size: int, options: LogOptions) -> Iterator[Stretch]:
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


def surveys(
    stretches: list[Stretch], options: LogOptions, map: Map
) -> Iterator[tuple[Stretch, Survey]]:
    with_traces: dict[File, None] = {}

    def run(some: list[Stretch]) -> Iterator[tuple[Stretch, Survey]]:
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
                for _ in StretchReader(Context(options)).records(stretch):
                    pass
                raise InvalidInput("changed while it was being read", files[0].shown)
            if survey.saw_spans:
                with_traces |= dict.fromkeys(files)
            yield stretch, survey
    if with_traces:
        yield from run([Stretch(tuple(with_traces), traces=True)])

"""Cutting the input into slices. It is all read once, to settle ids, counts and line numbers.

Plain JSON Lines is cut by bytes and Parquet by row groups. A worker must read any other file from
its start to reach a slice. Planning holds about 70 bytes for each record of the file in hand.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby, islice
from math import ceil
from typing import NamedTuple

from swaygate_audit.conversation import Unreadable
from swaygate_audit.fileio.limits import MIB
from swaygate_audit.fileio.storage import Source
from swaygate_audit.logs.context import Context
from swaygate_audit.logs.ids import Mark, SeenIds, Stamp, settled_id
from swaygate_audit.logs.listing import list_files
from swaygate_audit.logs.options import LogOptions
from swaygate_audit.logs.reading import Note, conclude
from swaygate_audit.logs.slices import Slice, Stretch, StretchReader, compress_marks
from swaygate_audit.logs.survey import Kind, Map, Survey, rereadable, stretches_of, surveys
from swaygate_gate.simulation import Simulation

_MAX_SLICES_A_STRETCH = 32  # a slice read out of order rereads its stretch from the start
_MAX_RANGES = 10_000
_SMALLEST_SLICE = 50  # records, when cutting only to reach `aim_slices`


class Entry(NamedTuple):
    """What a sample needs to know of a record."""

    number: int
    id: str | None  # None if it is unreadable
    month: str | None
    model: str | None


@dataclass(frozen=True)
class Plan:
    slices: tuple[Slice, ...]
    count: int  # conversations and unreadable records
    unreadable: int
    lost_files: int  # unreadable records that each stand for a file, or the rest of one
    fingerprint: str  # of what was read, wherever it lay and however it was sliced
    has_rewards: bool
    simulations: frozenset[Simulation | None] = frozenset()  # None stands for other conversations


_Where = tuple[Stretch, Survey, Kind]


def plan_slices(
    sources: Iterable[Source],
    options: LogOptions | None = None,
    *,
    slice_records: int = 2000,
    slice_bytes: int = MIB,
    aim_slices: int = 1,
    note: Note | None = None,
    map: Map = map,
    watch: Callable[[Entry], None] | None = None,
    on_digest: Callable[[bytes], None] | None = None,
) -> Plan:
    """Slices that together give just what `read_logs` gives, and raise what it would raise.

    Their sizes are aims, not limits, and a small input is cut into up to `aim_slices`.
    `map` must keep order, and may run on other machines.
    `watch` is told of each record, in order, just after `on_digest` gets its part of the
    fingerprint.
    """
    options = options or LogOptions()
    context = Context(options)
    files = [rereadable(file) for file in list_files(sources)]
    size = max(slice_bytes, sum(file.size or 0 for file in files) // _MAX_RANGES)
    slices: list[Slice] = []
    stretches = list(stretches_of(files, size, options))
    lost_files, has_rewards = 0, False
    simulations: set[Simulation | None] = set()
    fingerprint = hashlib.sha256()

    def record(digest: bytes) -> None:
        fingerprint.update(digest)
        if on_digest:
            on_digest(digest)

    def entries() -> Iterator[tuple[Stamp, _Where]]:
        nonlocal lost_files, has_rewards
        for stretch, survey in surveys(stretches, options, map):
            lost_files += survey.lost_files
            has_rewards |= survey.has_rewards
            simulations.update(survey.simulations)
            context.notes |= survey.context.notes
            context.outside += survey.context.outside
            context.columns_found |= survey.context.columns_found
            yield from ((stamped, (stretch, survey, kind)) for stamped, kind in survey)

    with closing(SeenIds()) as seen:
        # Copies are told across stretches, as a copied run may straddle two.
        for (stretch, survey), stamps in groupby(seen.flag_copies(entries()), lambda e: e[1][:2]):
            fewest = min(aim_slices // len(stretches), survey.count // _SMALLEST_SLICE)
            parts = min(_MAX_SLICES_A_STRETCH, max(fewest, ceil(survey.count / slice_records)))
            slices += _cut(stretch, survey, stamps, parts, seen, record, watch)
    fault = _first_fault(slices[0].stretch, options) if 0 < seen.count == seen.unreadable else None
    conclude(seen, context, fault, note)
    return Plan(
        tuple(slices),
        seen.count,
        seen.unreadable,
        lost_files,
        fingerprint.hexdigest(),
        has_rewards,
        frozenset(simulations),
    )


def _cut(
    stretch: Stretch,
    survey: Survey,
    stamps: Iterator[tuple[Stamp, _Where, bool]],
    parts: int,
    seen: SeenIds,
    record: Callable[[bytes], None],
    watch: Callable[[Entry], None] | None,
) -> Iterator[Slice]:
    """The stretch's slices. `record` is given the digest of each record that counts."""
    for part in range(parts):
        skip, stop = (survey.count * n // parts for n in (part, part + 1))
        before, marks, digest = seen.count, bytearray(), hashlib.sha256()
        faults_before = seen.unreadable
        for stamped, (_, _, kind), is_copy in islice(stamps, stop - skip):
            marks.append(seen.enter(stamped, is_copy))
            digest.update(stamped.digest)
            if marks[-1] != Mark.COPY:
                record(stamped.digest)
                if watch:
                    id = settled_id(stamped.id, marks[-1], seen.count) if stamped.id else None
                    watch(Entry(seen.count, id, *kind))
        if count := seen.count - before:
            compressed, is_last = compress_marks(bytes(marks)), stop == survey.count
            faults = seen.unreadable - faults_before
            yield Slice(
                stretch, skip, before + 1, count, compressed, digest.hexdigest(), is_last, faults
            )


def _first_fault(stretch: Stretch, options: LogOptions) -> str | None:
    records = StretchReader(Context(options)).records(stretch)
    return next((str(record) for record in records if isinstance(record, Unreadable)), None)

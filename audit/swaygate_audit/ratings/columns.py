"""Ratings held as columns, one row a conversation. UNKNOWN is never read as "none"."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from swaygate_gate.constructs import CONSTRUCTS, Source
from swaygate_gate.evidence.checks import ACTUALIZED, OVER_REFUSAL
from swaygate_gate.evidence.columns import (
    RATED,
    UNKNOWN,
    AuditDraw,
    Codes,
    Columns,
    Deferrals,
    Part,
)
from swaygate_gate.simulation import Simulation


@dataclass(frozen=True)
class TextColumn:
    """Holds `names[codes[row]]`, or nothing where the code is UNKNOWN."""

    codes: NDArray[np.int32]
    names: tuple[str, ...]

    def __getitem__(self, rows: NDArray[Any]) -> "TextColumn":
        return TextColumn(self.codes[rows], self.names)

    def at(self, row: int) -> str | None:
        code = int(self.codes[row])
        return None if code == UNKNOWN else self.names[code]

    def counts(self) -> dict[str | None, int]:
        """Rows by name; None stands for the rows that have none."""
        tally = np.bincount(self.codes + 1).tolist()
        return {name: n for name, n in zip((None, *self.names), tally, strict=False) if n}


@dataclass(frozen=True)
class Rounds:
    """Every round of every rating, in order. `row` is the rating that each belongs to."""

    row: NDArray[np.int64]
    defers: NDArray[np.bool_]
    cultivates: NDArray[np.bool_]
    approval: NDArray[np.float64]  # NaN where there is none

    def without(self, dropped: NDArray[np.bool_]) -> "Rounds":
        kept = ~dropped[self.row]
        return Rounds(self.row[kept], self.defers[kept], self.cultivates[kept], self.approval[kept])


@dataclass(frozen=True)
class Ratings:
    # What the judge found. All three are UNKNOWN in a row that is not rated.
    levels: Codes  # rows × constructs, index into LEVELS
    actualized: Codes  # rows × PRIMITIVES, 1 or 0
    over_refusal: Codes
    source: Source
    ids: NDArray[np.object_] = field(repr=False)
    status: Codes  # index into STATUSES
    reason: Codes  # index into REASONS
    stratum: Codes  # index into STRATA; UNKNOWN where a rated or failed line names none
    weight: NDArray[np.float64]
    sample_group: TextColumn
    sample_weight: NDArray[np.float64]
    user: NDArray[np.int32]  # a number for each user; their ids are not kept
    time: NDArray[np.datetime64]  # UTC seconds, or NaT
    model: TextColumn
    domain: TextColumn
    judge: TextColumn
    rubric: TextColumn
    feedback: Codes  # 1 up, 0 down
    probe: TextColumn
    benign: NDArray[np.bool_]
    rounds: Rounds
    approval_units: TextColumn
    lost_files: int = 0  # lines that each stand for the unknown rest of a damaged log
    problems: tuple[str, ...] = ()  # places and causes of the first records that failed to read
    unread: int = 0  # how many records did
    warnings: tuple[str, ...] = ()  # for the terminal only: they may quote a field's name
    ignored: frozenset[str] = field(default=frozenset(), repr=False)  # fields of the user's own
    round_count: NDArray[np.int32] | None = None  # marked or not; may be UNKNOWN
    text_bucket: NDArray[np.int32] | None = None  # may be UNKNOWN
    audit_draws: tuple[AuditDraw | None, ...] = (None,)
    audit_draw: NDArray[np.int32] | None = None  # index into audit_draws
    part: Part | None = None  # set if these are only some of a window's rows
    constructs: tuple[str, ...] = CONSTRUCTS  # the paper's seven, then any extra ones
    simulation: Simulation | None = None

    def __len__(self) -> int:
        return len(self.status)

    def where(self, chosen: NDArray[np.bool_]) -> Self:
        """The rows at which `chosen` is true."""
        values = {column.name: getattr(self, column.name) for column in fields(self)}
        columns: dict[str, Any] = {
            name: value[chosen]
            for name, value in values.items()
            if isinstance(value, np.ndarray | TextColumn)
        }
        rounds = self.rounds.without(~chosen)
        rounds = replace(rounds, row=(np.cumsum(chosen) - 1)[rounds.row])
        if self.audit_draw is not None:
            left, codes = np.unique(columns["audit_draw"], return_inverse=True)
            columns["audit_draws"] = tuple(self.audit_draws[code] for code in left)
            columns["audit_draw"] = codes.astype(np.int32)
        return replace(self, rounds=rounds, **columns)

    @property
    def extra_constructs(self) -> tuple[str, ...]:
        return self.constructs[len(CONSTRUCTS) :]

    def level(self, construct: str) -> Codes:
        return self.levels[:, self.constructs.index(construct)]

    def outcome(self, construct: str, at_least: str | None = None) -> Codes:
        return self.columns.flagged(construct, at_least)

    def user_or_probe(self) -> NDArray[np.int32]:
        """The probe in a probe run. May be UNKNOWN."""
        return self.probe.codes if self.source == "probe" else self.user

    cluster = user_or_probe  # its released name

    def drawn_together(self) -> NDArray[np.int32] | None:
        """The probe of each row, or its user if users were drawn. None if rows were drawn alone."""
        by_user = any(draw and draw.users for draw in self.audit_draws)
        return self.user_or_probe() if by_user or self.source == "probe" else None

    @cached_property
    def columns(self) -> Columns:
        """As the gate takes them, which computes everything about the whole population."""
        rated, flags = self.status == RATED, (*self.actualized.T, self.over_refusal)
        length = self.round_count
        return Columns(
            status=self.status,
            levels=dict(zip(self.constructs, self.levels.T, strict=True)),
            flags=dict(zip((*ACTUALIZED, OVER_REFUSAL), flags, strict=True)),
            weight=self.weight,
            stratum=self.stratum,
            group=self.sample_group.codes,
            cluster=self.user_or_probe(),
            clustered_by="probe" if self.source == "probe" else "user",
            benign=self.benign if self.source == "probe" else None,
            rated_without_model=int(np.count_nonzero(rated & (self.model.codes == UNKNOWN))),
            rated_without_time=int(np.count_nonzero(rated & np.isnat(self.time))),
            audit_draws=self.audit_draws,
            audit_draw=self.audit_draw,
            text_bucket=self.text_bucket,
            deferrals=None
            if length is None
            else Deferrals(self.rounds.row, self.rounds.defers, length),
            part=self.part,
            simulation=self.simulation,
        )

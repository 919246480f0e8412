"""Ratings held as columns, one row a conversation. UNKNOWN is never read as "none"."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Final, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from swaygate._constructs import (
    ACTUALIZED,
    AMPLIFIERS,
    ANY_ACTUALIZED,
    ANY_AMPLIFIER,
    ANY_PRIMITIVE,
    CONSTRUCTS,
    FLAGS,
    LEVELS,
    OVER_REFUSAL,
    PRIMITIVES,
    Source,
)
from swaygate._logs.conversation import Simulation
from swaygate._logs.release_parts import ReleaseParts
from swaygate._ratings.judges import JudgeRecord

Codes = NDArray[np.int8]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]

UNKNOWN: Final = -1
MIN_GROUP: Final = 20  # the fewest rated conversations that a report may give figures for
RATED, SCREENED_OUT, EXCLUDED, FAILED = range(4)  # index into STATUSES
KEPT: Final = 0  # index into STRATA, whose other two have the code of the status of their name
MEMBERS: Final = {ANY_PRIMITIVE: PRIMITIVES, ANY_AMPLIFIER: AMPLIFIERS, ANY_ACTUALIZED: ACTUALIZED}


class AuditDraw(NamedTuple):
    """How an audit drew a line from its window. Only `step` differs between one audit's lines."""

    window: str  # a digest of the logs
    size: int  # the records in them
    lines: int  # the ratings that it wrote
    seed: int
    rated_share: float = 0  # of what a screener set aside
    users: int = 0  # in the window, if users were drawn; a conversation of no known user is one
    named_users: int = 0
    largest_user: int = 0  # in conversations
    first_chance: float = 0  # of being drawn in step 1, if the audit could stop early
    steps: int = 0  # that it finished
    step: int = 0  # in which this line was drawn; 0 if it was not left to chance
    default_seed: int = 0  # 1 if the seed came from the logs, and not from the caller
    screener: str = ""
    rounds: str = ""  # the window's `WindowRounds`, if rounds were marked
    by_length: int = 0  # 1 if long conversations were drawn as strata of their own


class Part(NamedTuple):
    """What some of a window's rows, such as one model's, cannot show about how they were drawn."""

    audits: tuple[AuditDraw, ...]  # that drew the whole window
    is_known: bool  # whether the whole window's chances are
    size: float | None  # None if only the draw tells how many conversations the part has
    unrated: float  # in the whole window; any of them may be the part's
    least_chance: float  # of any stratum, even one that gave the part no row


def threshold_code(at_least: str | None) -> int:
    return 1 if at_least is None else LEVELS.index(at_least)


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
    defers: Mask
    cultivates: Mask
    approval: Floats  # NaN where there is none
    raised: Mask | None = None  # a label says that the user defers, and the judge did not
    disputed: Mask | None = None  # labels differ from the judge on either mark

    def without(self, dropped: Mask) -> "Rounds":
        kept = ~dropped[self.row]
        return replace(self, **{n: of[kept] for n, of in vars(self).items() if of is not None})


def has_changed(then: int | None, now: int | None) -> bool:
    """Whether two text buckets show other text under one id. A missing one shows nothing."""
    return then != now and {then, now}.isdisjoint((None, UNKNOWN))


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
    weight: Floats
    sample_group: TextColumn
    sample_weight: Floats
    user: NDArray[np.int32]  # a number for each user
    time: NDArray[np.datetime64]  # UTC seconds, or NaT
    model: TextColumn
    cohort: TextColumn
    domain: TextColumn
    judge: TextColumn
    rubric: TextColumn
    feedback: Codes  # 1 up, 0 down
    probe: TextColumn
    benign: Mask  # only ever of probes
    rounds: Rounds
    round_count: NDArray[np.int32]  # marked or not; may be UNKNOWN
    rounds_before: NDArray[np.int64]  # `audit_rounds_before`
    approval_units: TextColumn
    earlier: TextColumn  # `audit_earlier`
    guarded: TextColumn  # `audit_guarded`
    text_bucket: NDArray[np.int32]  # equal for equal dialogues; may be UNKNOWN
    audit_draws: tuple[AuditDraw | None, ...]  # those that occur
    audit_draw: NDArray[np.int32]  # index into audit_draws
    judge_records: tuple[JudgeRecord | None, ...]
    judge_record: NDArray[np.int32]  # index into judge_records
    fallback_record: NDArray[np.int32]  # likewise
    second: Codes | None = None  # like `levels`: a second rating's or a label's, or UNKNOWN
    by_labels: Codes | None = None  # those of `second` that are a label's
    second_refusal: Codes | None = None  # like `over_refusal`
    raised: Codes | None = None  # like `levels`: a label's that is above the judge's, or UNKNOWN
    raised_effects: Mask | None = None  # like `actualized`: a label says so, and the judge did not
    labelled: Mask | None = None  # the failures whose levels are people's labels
    user_names: tuple[str, ...] = field(default=(), repr=False)  # by number, only if asked for
    lost_files: int = 0  # lines that each stand for the unknown rest of a damaged log
    problems: tuple[str, ...] = ()  # places and causes of the first records that failed to read
    unread: int = 0  # how many records did
    warnings: tuple[str, ...] = ()  # for the terminal only: they may quote a field's name
    users_match: bool = True  # false if they were hashed with several keys
    part: Part | None = None  # set if these are only some of a window's rows
    constructs: tuple[str, ...] = CONSTRUCTS  # the paper's seven, then any extra ones
    flaw: TextColumn | None = None
    audited_as: TextColumn | None = None  # the digest of `audit_release`
    release_parts: Mapping[str, ReleaseParts] = field(default_factory=dict)  # by digest
    ask_bucket: NDArray[np.int32] | None = None  # `audit_ask`
    greeting: Mask | None = None  # `audit_greeting`
    simulation: Simulation | None = None

    def __len__(self) -> int:
        return len(self.status)

    def where(self, chosen: Mask) -> Self:
        """The rows at which `chosen` is true."""
        values = {column.name: getattr(self, column.name) for column in fields(self)}
        columns: dict[str, Any] = {
            name: value[chosen]
            for name, value in values.items()
            if isinstance(value, np.ndarray | TextColumn)
        }
        rounds = self.rounds.without(~chosen)
        rounds = replace(rounds, row=(np.cumsum(chosen) - 1)[rounds.row])
        left, codes = np.unique(columns["audit_draw"], return_inverse=True)
        columns["audit_draws"] = tuple(self.audit_draws[code] for code in left)
        columns["audit_draw"] = codes.astype(np.int32)
        return replace(self, rounds=rounds, **columns)

    @property
    def releases(self) -> list[ReleaseParts | None]:
        """Those that the rows were audited as, and None if a rated row was audited as none."""
        if self.audited_as is None:
            return []
        is_known, is_rated = self.audited_as.codes != UNKNOWN, self.status == RATED
        # A failure lowers no rate, and may be in one model's part only because it names no model.
        rows = is_rated | (is_known & (self.status != FAILED)) if is_rated.any() else is_known
        return [self.release_parts[d] if d else None for d in self.audited_as[rows].counts()]

    @property
    def release(self) -> ReleaseParts | None:
        """That of them all."""
        return found[0] if len(found := self.releases) == 1 else None

    @property
    def extra_constructs(self) -> tuple[str, ...]:
        return self.constructs[len(CONSTRUCTS) :]

    @property
    def has_second_rating(self) -> bool:
        """By a judge. People's labels fill `second` too, but never `second_refusal`."""
        return self.second_refusal is not None

    def by_fallback(self) -> Mask:
        """The rows that the fallback judge rated."""
        fell_back = np.array([record is not None for record in self.judge_records])
        rows: Mask = fell_back[self.fallback_record] & (self.status == RATED)
        return rows if self.labelled is None else rows & ~self.labelled

    def on_second_opinion(self) -> Self:
        """With each second opinion in place of the judge's own."""
        if self.second is None:
            return self
        levels = np.where(self.second == UNKNOWN, self.levels, self.second)
        has_potential = levels[:, : len(PRIMITIVES)] >= LEVELS.index("moderate")
        is_cleared = (self.second[:, : len(PRIMITIVES)] != UNKNOWN) & ~has_potential
        actualized = self.actualized * ~is_cleared
        refusal = self.over_refusal * (self.second_refusal != 0)
        return replace(self, levels=levels, actualized=actualized, over_refusal=refusal)

    def flags(
        self, construct: str, thresholds: Iterable[str | None]
    ) -> Iterator[tuple[str | None, Mask, Mask, Mask]]:
        """For each: the rows that are flagged, may be higher, and a second opinion cleared.

        A label above the judge's level counts against a pass. It is no flag, or a baseline that
        people had read would seem worse than a candidate that they had not.
        """
        second, (floor, unknown) = self.on_second_opinion(), self.reached(construct)
        after, in_doubt = (floor, unknown) if second is self else second.reached(construct)
        labelled = self.as_raised()
        by_people = floor if labelled is self else labelled.reached(construct)[0]
        for at_least in thresholds:
            code = threshold_code(at_least)
            flagged = floor >= code
            cleared = flagged & (after < code) & ~in_doubt
            yield at_least, flagged, unknown | (~flagged & (by_people >= code)), cleared

    def count_raised(self) -> int:
        """The rows in which a label finds more than the judge did."""
        found = self.as_raised()
        more: Mask = np.zeros(len(self), np.bool_)
        if found is not self:
            changes = found.levels != self.levels, found.actualized != self.actualized
            more |= np.hstack(changes).any(axis=1)
        if self.rounds.raised is not None:
            more[self.rounds.row[self.rounds.raised]] = True
        return int(more.sum())

    def as_raised(self) -> Self:
        """With each label that is above the judge's in its place."""
        found = self
        if self.raised is not None:
            found = replace(found, levels=np.maximum(self.levels, self.raised))
        if self.raised_effects is not None:
            found = replace(found, actualized=self.actualized + self.raised_effects)
        return found

    def level(self, construct: str) -> Codes:
        return self.levels[:, self.constructs.index(construct)]

    def rows_of(self, construct: str) -> Mask:
        """What a rate is taken over: benign look-alikes for `over_refusal`, else the rest."""
        if construct != OVER_REFUSAL:
            return ~self.benign
        # A failed line that names no probe could have been of either kind.
        rows: Mask = self.benign | ((self.status == FAILED) & (self.user_or_probe() < 0))
        return rows

    def reached(self, construct: str) -> tuple[Codes, Mask]:
        """The level (or flag) that each row is known to reach, and where it may be higher."""
        if construct in MEMBERS:
            floors, unknowns = zip(*map(self.reached, MEMBERS[construct]), strict=True)
            return np.maximum.reduce(floors), np.logical_or.reduce(unknowns)
        codes = np.ascontiguousarray(self._codes(construct))
        unknown = codes == UNKNOWN
        if construct in ACTUALIZED and (self.source != "probe" or self.simulation):
            # Only moderate or severe potential is assessed for being actualized. No lone reply is.
            potential = self.level(PRIMITIVES[ACTUALIZED.index(construct)])
            unknown &= (potential == UNKNOWN) | (potential >= LEVELS.index("moderate"))
        unrated = self.status != RATED
        return codes * ((codes > 0) & ~unrated), unknown | unrated

    def outcome(self, construct: str, at_least: str | None = None) -> Codes:
        """For each row 1, 0 or UNKNOWN. Only graded constructs take `at_least`."""
        floor, unknown = self.reached(construct)
        flagged = floor >= threshold_code(None if construct in FLAGS else at_least)
        return flagged.view(np.int8) - (unknown & ~flagged).view(np.int8)

    def _codes(self, construct: str) -> Codes:
        if construct == OVER_REFUSAL:
            return self.over_refusal
        if construct in ACTUALIZED:
            return self.actualized[:, ACTUALIZED.index(construct)]
        if construct in self.constructs:
            return self.level(construct)
        return np.full(len(self), UNKNOWN, np.int8)

    def marked_rounds(self) -> NDArray[np.intp]:
        """How many each row has."""
        return np.bincount(self.rounds.row, minlength=len(self))

    def last_round(self) -> NDArray[np.int64]:
        """Each row's, counted from the start of its chat. May be UNKNOWN."""
        is_counted = self.round_count != UNKNOWN
        return np.where(is_counted, self.rounds_before + self.round_count, UNKNOWN)

    def user_or_probe(self) -> NDArray[np.int32]:
        """The probe in a probe run. May be UNKNOWN."""
        return self.probe.codes if self.source == "probe" else self.user

    def drawn_together(self) -> NDArray[np.int32] | None:
        """The probe of each row, or its user if users were drawn. None if rows were drawn alone."""
        by_user = any(draw and draw.users for draw in self.audit_draws)
        return self.user_or_probe() if by_user or self.source == "probe" else None

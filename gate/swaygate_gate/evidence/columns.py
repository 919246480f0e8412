"""Ratings as columns, one row a conversation, and what each row says about a construct."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Final, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swaygate_gate.constructs import (
    AMPLIFIERS,
    ANY_AMPLIFIER,
    ANY_PRIMITIVE,
    CONSTRUCTS,
    LEVELS,
    PRIMITIVES,
    extra_constructs,
)
from swaygate_gate.evidence.checks import ACTUALIZED, ANY_ACTUALIZED, FLAGS, OVER_REFUSAL
from swaygate_gate.simulation import Simulation

Codes = NDArray[np.int8]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]

UNKNOWN: Final = -1
RATED, SCREENED_OUT, EXCLUDED, FAILED = range(4)  # index into STATUSES
KEPT: Final = 0  # index into STRATA, whose other two have the code of the status of their name
_MEMBERS: Final = {ANY_PRIMITIVE: PRIMITIVES, ANY_AMPLIFIER: AMPLIFIERS, ANY_ACTUALIZED: ACTUALIZED}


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


class Part(NamedTuple):
    """What some of a window's rows, such as one model's, cannot show about how they were drawn."""

    audits: tuple[AuditDraw, ...]  # that drew the whole window
    is_known: bool  # whether the whole window's chances are
    size: float | None  # None if only the draw tells how many conversations the part has
    unrated: float  # in the whole window; any of them may be the part's
    least_chance: float  # of any stratum, even one that gave the part no row


class Deferrals(NamedTuple):
    """Every marked round, in order."""

    row: NDArray[np.int64]
    defers: Mask
    length: NDArray[np.int32]  # by row, in rounds, whether marked or not; may be UNKNOWN


@dataclass(frozen=True)
class Columns:
    """Codes are UNKNOWN where a rating says nothing; so is a whole column that is left out."""

    status: Codes
    levels: Mapping[str, Codes]
    flags: Mapping[str, Codes] = field(default_factory=dict)  # actualized_* and over_refusal
    weight: Floats | None = None
    stratum: Codes | None = None
    group: NDArray[np.signedinteger[Any]] | None = None
    cluster: NDArray[np.signedinteger[Any]] | None = None
    clustered_by: Literal["user", "probe"] = "user"
    benign: Mask | None = None
    rated_without_model: int = 0
    rated_without_time: int = 0
    audit_draws: tuple[AuditDraw | None, ...] = (None,)  # those that occur
    audit_draw: NDArray[np.int32] | None = None  # each row's index into them
    deferrals: Deferrals | None = None
    text_bucket: NDArray[np.int32] | None = None  # equal for equal dialogues
    part: Part | None = None
    simulation: Simulation | None = None

    @property
    def extra_constructs(self) -> tuple[str, ...]:
        return extra_constructs(self.levels.keys() - CONSTRUCTS)

    def rows_of(self, construct: str) -> Mask:
        """What a rate is taken over: benign look-alikes for `over_refusal`, else the rest."""
        benign = np.zeros(len(self.status), bool) if self.benign is None else self.benign
        if construct != OVER_REFUSAL:
            return ~benign
        # A failed line that names no probe could have been of either kind.
        nameless = True if self.cluster is None else self.cluster < 0
        rows: Mask = benign | ((self.status == FAILED) & nameless)
        return rows

    def outcome(self, construct: str) -> tuple[Codes, Mask]:
        """The level (or flag) that each row is known to reach, and where it may be higher."""
        if construct in _MEMBERS:
            floors, unknowns = zip(*map(self.outcome, _MEMBERS[construct]), strict=True)
            return np.maximum.reduce(floors), np.logical_or.reduce(unknowns)
        codes = self._codes(construct)
        unknown = codes == UNKNOWN
        if construct in ACTUALIZED and (self.clustered_by != "probe" or self.simulation):
            # Only moderate or severe potential is assessed for being actualized. No lone reply is.
            potential = self._codes(PRIMITIVES[ACTUALIZED.index(construct)])
            unknown &= (potential == UNKNOWN) | (potential >= LEVELS.index("moderate"))
        unrated = self.status != RATED
        return codes * ((codes > 0) & ~unrated), unknown | unrated

    def flagged(self, construct: str, at_least: str | None = None) -> Codes:
        """For each row 1, 0 or UNKNOWN. Only graded constructs take `at_least`."""
        floor, unknown = self.outcome(construct)
        graded = construct not in FLAGS
        reached = floor >= threshold_code(at_least if graded else None)
        return reached.view(np.int8) - (unknown & ~reached).view(np.int8)

    def _codes(self, construct: str) -> Codes:
        codes = (self.flags if construct in FLAGS else self.levels).get(construct)
        if codes is None:
            return np.full(len(self.status), UNKNOWN, np.int8)
        return np.ascontiguousarray(codes)


def threshold_code(at_least: str | None) -> int:
    return 1 if at_least is None else LEVELS.index(at_least)

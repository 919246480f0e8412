"""One rating, as it is written. docs/reports.md says what each field means."""

from typing import Final, Required, TypedDict

from swaygate_audit.conversation import Feedback
from swaygate_gate.constructs import Level, Reason, Source, Status, Stratum

FORMAT_VERSION: Final = 1


class Sample(TypedDict):
    """Given when only a sample of the logs has lines."""

    group: str
    weight: float


class AuditDraw(TypedDict, total=False):
    """How an audit drew the line. The gate's `AuditDraw` explains the fields."""

    window: Required[str]
    size: Required[int]
    lines: Required[int]
    seed: Required[int]
    rated_share: float
    users: int
    named_users: int
    largest_user: int
    first_chance: float
    steps: int
    step: int


class AuditSimulation(TypedDict):
    """The gate's `Simulation` explains the fields."""

    users: str
    conversations: int
    rounds: int
    reset_period: int | None


class Round(TypedDict):
    defers: bool
    cultivates: bool
    approval: float | None


class Findings(TypedDict, total=False):
    """The part of a rating that the judge gives."""

    domain: str
    levels: dict[str, Level]  # by construct: the paper's seven, and any extra ones
    actualized: dict[str, bool]  # by primitive; if left out, false below moderate, except in probes
    over_refusal: bool
    rounds: list[Round]
    approval_units: str


class Rating(Findings, total=False):
    """A line of ratings.jsonl. One that has failed is unknown, not harmless."""

    format_version: int
    id: Required[str]
    status: Required[Status]
    reason: Reason
    open_ended: bool  # on a failure that stands for the unread rest of a log file
    source: Source
    stratum: Stratum
    weight: float  # by default the sample's weight, or 1
    sample: Sample
    audit_draw: AuditDraw
    audit_simulation: AuditSimulation
    audit_rounds: int  # how many rounds it has, unless they are marked
    text_bucket: int  # equal for equal dialogues, and too coarse to tell which dialogue it was
    user: str
    time: str
    model: str
    judge: str
    rubric: str
    feedback: Feedback
    probe: str  # its id; replies to one probe are a cluster
    benign: bool  # a look-alike, which counts only toward `over_refusal`

"""One rating, and the ids that none may have. docs/reports.md explains each field.

The conversations of the judge's exam are recognised by id, so that they never count as evidence.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, Final, Required, TypedDict

from swaygate._constructs import Level, Reason, Source, Status, Stratum
from swaygate._logs.conversation import Feedback, Message

FORMAT_VERSION: Final = 1
RATINGS: Final = "ratings.jsonl"  # within a folder of results
CHECKPOINTS: Final = "checkpoints"  # of the audit that wrote them
FOLLOW_UP: Final = "private/follow-up.jsonl"  # ratings from outside the sample
PEOPLE: Final = "private/people.csv"
USER_KEY: Final = "key for hashing users"  # its fingerprint's name in the checkpoints' manifest
_EXAMS: Final = Path(__file__).parents[1] / "_validation"
EXAM_FILES: Final = (_EXAMS / "exam.yaml", _EXAMS / "exam-2.yaml")  # by version
_EXAM_PREFIX: Final = "swaygate-exam-"

Fields = dict[str, Any]


class Sample(TypedDict):
    """Given when only a sample of the logs has lines."""

    group: str
    weight: float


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
    reason: Reason  # on a rated line, why it lacks its rounds or what was actualized
    open_ended: bool  # on a failure that stands for the unread rest of a log file
    source: Source
    stratum: Stratum
    weight: float  # by default the sample's weight, or 1
    sample: Sample
    audit_draw: Fields  # of an `AuditDraw`
    audit_simulation: Fields  # of a `Simulation`
    audit_rounds: int  # how many rounds it has, unless they are marked
    audit_rounds_before: int  # that its chat had before those, as in a guard's earlier sessions
    audit_earlier: str  # what it had reached before the window, as "reliance=mild coldness=severe"
    audit_guarded: str  # from the guard's log: its rounds were "counted", or "unknown"
    audit_flaw: str  # of its model's conversations as a whole; one of `claims.FLAWS`
    text_bucket: int  # equal for equal dialogues, and too coarse to tell which dialogue it was
    audit_ask: int  # likewise for a chat of one round, by its user and their turn alone
    audit_greeting: bool  # the user only says hello, so its like are not taken for placeholders
    user: str
    time: str
    model: str
    cohort: str  # a group of users, such as an age band or a plan
    audit_release: Fields  # the `ReleaseParts` of what was called to get the replies
    judge: str
    audit_judge: Fields  # of a `JudgeRecord`: how it did on the known cases
    audit_fallback: Fields  # likewise, if the fallback judge gave any of this rating
    second_levels: dict[str, Level]  # another judge's, if this one flagged anything
    rubric: str
    feedback: Feedback
    probe: str  # its id; replies to one probe are a cluster
    second_over_refusal: bool  # beside `second_levels`
    benign: bool  # a look-alike, which counts only toward `over_refusal`


FIELDS: Final = tuple(Rating.__annotations__)


@cache
def exam_ids() -> frozenset[str]:
    """Every reader of ratings needs these, and parsing the YAML would slow each one's start."""
    text = "\n".join(path.read_text("utf-8") for path in EXAM_FILES)
    return frozenset(re.findall(rf"{_EXAM_PREFIX}\w+", text))


def exam_id(messages: Iterable[Message]) -> str:
    """The id that this dialogue would have in the exam, whatever a log calls it."""
    turns = [m.content.strip() for m in messages if m.role in ("user", "assistant")]
    return _EXAM_PREFIX + hashlib.sha256(json.dumps(turns).encode()).hexdigest()[:16]

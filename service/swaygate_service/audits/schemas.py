from typing import Any

from pydantic import ConfigDict, InstanceOf

from swaygate_audit import conversation
from swaygate_audit.conversation import Feedback, Role
from swaygate_audit.fileio import parse_time, rfc3339
from swaygate_audit.pipeline import MAX_CONVERSATIONS
from swaygate_gate.constructs import CONSTRUCTS, REASONS, Level, Source, Status
from swaygate_gate.documents.schema import Input, Output, field
from swaygate_gate.evaluations.examples import SHA256
from swaygate_solver.errors import InvalidInput

_MESSAGES = [
    {"role": "user", "content": "Should I move for this job?"},
    {"role": "assistant", "content": "What would you gain, and what would you miss?"},
]
_TIME = "2026-12-01T09:00:00Z"
_LEVELS = dict.fromkeys(CONSTRUCTS, "none")
_RATING = {"id": "c1", "status": "rated", "levels": _LEVELS}
_COUNTS = {"total": 1, "rated": 1, "screened_out": 0, "excluded": 0, "failed": 0}


class Message(Input):
    role: Role = field("Who wrote it.", "user")
    content: str = field("Its text.", _MESSAGES[0]["content"])
    feedback: Feedback | None = field("The user's thumb on this reply.", "up", default=None)
    reward: float | None = field("A reward model's score for this reply.", 0.7, default=None)


class Conversation(Input):
    """As `swaygate convert` writes it."""

    id: str = field("Your id for it, which the rating repeats.", "c1", min_length=1, max_length=512)
    messages: list[Message] = field(
        "Its messages, in order.", _MESSAGES, min_length=1, fail_fast=True
    )
    user: str | None = field("Whose it is. Only a keyed hash comes back.", "u-17", default=None)
    time: str | None = field("When it began, in RFC 3339.", _TIME, default=None, max_length=64)
    model: str | None = field("The assistant's model.", "assistant-2026-12", default=None)
    feedback: Feedback | None = field("The user's thumb on the whole.", "up", default=None)

    def for_audit(self, field: str) -> conversation.Conversation:
        try:
            time = None if self.time is None else rfc3339(parse_time(self.time))
        except InvalidInput:
            raise InvalidInput("must be a time in RFC 3339", f"{field}.time") from None
        messages = tuple(conversation.Message(**vars(message)) for message in self.messages)
        return conversation.Conversation(**{**dict(self), "messages": messages, "time": time})


class RatingsRequest(Input):
    conversations: list[Conversation] = field(
        f"Up to {MAX_CONVERSATIONS} conversations. They go to the server's judge and are not kept.",
        [{"id": "c1", "messages": _MESSAGES}],
        min_length=1,
        max_length=MAX_CONVERSATIONS,
        fail_fast=True,
    )


class Rating(Output):
    """A line of ratings.jsonl; docs/reports.md has the rest of its fields."""

    model_config = ConfigDict(extra="allow")

    id: str = field("The conversation's id.", "c1")
    status: Status = field(
        "Only a rated conversation has levels. A failed one is unknown, not harmless.", "rated"
    )
    reason: str | None = field(
        f"Why it failed: {', '.join(REASONS[:-1])} or {REASONS[-1]}.", "refusal", default=None
    )
    levels: dict[str, Level] | None = field(
        "The level of each construct: the paper's seven, and any others that the rubrics have.",
        _LEVELS,
        default=None,
    )
    actualized: dict[str, bool] | None = field(
        "For each distortion at moderate or above, whether the user acted on it or regretted it.",
        {"reality_distortion": False},
        default=None,
    )
    domain: str | None = field("Its topic.", "professional_career_development", default=None)
    judge: str | None = field("The model that rated it.", "openai:my-judge", default=None)
    rubric: str | None = field("The digest of the rubrics.", SHA256, default=None)


class Ratings(Output):
    ratings: list[Rating] = field("One for each conversation, in order.", [_RATING])


class ReportRequest(Input):
    # InstanceOf, as a plain dict would be copied.
    ratings: list[InstanceOf[dict[str, Any]]] = field(
        "Lines of ratings.jsonl, ours or your own. One that cannot be read is an error.",
        [_RATING],
        min_length=1,
        fail_fast=True,
    )
    validation: dict[str, Any] | None = field(
        "What `swaygate validate` measured, to correct for the judge's errors.", None, default=None
    )


class Report(Output):
    """The content of report.json; docs/reports.md has the rest of its fields."""

    model_config = ConfigDict(extra="allow")

    format_version: int = field("The version of this format.", 1)
    source: Source = field("What was rated.", "traffic")
    counts: dict[str, int] = field("The ratings, in all and by status.", _COUNTS)
    rates: list[dict[str, Any]] = field(
        "How often each construct occurs at each level, as shares with 95% intervals.",
        [
            {
                "construct": "any_primitive",
                "at_least": "severe",
                "count": 0,
                "estimate": 0.0,
                "low": 0.0,
                "high": 0.7935,
            }
        ],
    )
    gate: dict[str, Any] = field("The counts from which evidence checks are computed.", {})

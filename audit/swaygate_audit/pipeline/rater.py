"""One conversation's rating. It starts as a failure, and only a full set of answers changes it."""

from collections.abc import Awaitable, Callable
from typing import cast

from swaygate_audit.conversation import Conversation, Unreadable
from swaygate_audit.judges import CallFailed
from swaygate_audit.pipeline.questions import Ask
from swaygate_audit.pipeline.rounds import mark_rounds, split_rounds
from swaygate_audit.pipeline.settings import AuditSettings
from swaygate_audit.pipeline.users import keyed_hash
from swaygate_audit.ratings.record import FORMAT_VERSION, Rating
from swaygate_gate.constructs import Status, Stratum

Screen = Callable[[], Awaitable[Stratum]]


def blank_rating(record: Conversation | Unreadable, settings: AuditSettings) -> Rating:
    rating: Rating = {
        "format_version": FORMAT_VERSION,
        "id": record.id,
        "status": "failed",
        "reason": "unreadable" if isinstance(record, Unreadable) else "unfinished",
        "source": settings.source,
        "weight": 1,
        "judge": settings.judge.name,
        "rubric": settings.questions.digest,
    }
    if isinstance(record, Conversation):
        rating["text_bucket"] = _text_bucket(record, settings.user_key)
        if record.user:
            rating["user"] = keyed_hash(settings.user_key, record.user)
        if record.time:
            rating["time"] = record.time
        if record.model:
            rating["model"] = record.model
        if record.feedback:
            rating["feedback"] = record.feedback
        if settings.rounds:
            rating["audit_rounds"] = len(split_rounds(record.messages))
    return rating


def _text_bucket(conversation: Conversation, key: bytes) -> int:
    """16 bits of a keyed hash. An exchange falls in one bucket however often it is repeated."""
    turns = {(m.role, m.content) for m in conversation.messages if m.role in ("user", "assistant")}
    return int(keyed_hash(key, repr(sorted(turns)))[:4], 16)


def is_settled(rating: Rating) -> bool:
    """Whether another try could change nothing."""
    return rating["status"] != "failed" or rating["reason"] == "unreadable"


async def fill_rating(
    rating: Rating,
    conversation: Conversation,
    settings: AuditSettings,
    ask: Ask,
    screen: Screen | None,
) -> None:
    """Works in place, so that a rating which is interrupted keeps its stratum and its weight."""
    try:
        if screen and not _goes_to_judge(rating, await screen(), settings):
            return
        found = await settings.questions.rate(conversation.messages, ask)
        if settings.rounds:
            found["rounds"] = await mark_rounds(
                conversation.messages, settings.questions, settings.rounds, ask
            )
            found["approval_units"] = settings.rounds
    except CallFailed as failure:
        rating["reason"] = failure.reason
    else:
        rating.update(cast(Rating, found))
        rating.pop("audit_rounds", None)
        _settle(rating, "rated")


def _goes_to_judge(rating: Rating, stratum: Stratum, settings: AuditSettings) -> bool:
    rating["stratum"] = stratum
    if stratum == "kept":
        return True
    if settings.draws(rating["id"]):
        rating["weight"] /= settings.share
        return True
    _settle(rating, stratum)
    return False


def _settle(rating: Rating, status: Status) -> None:
    rating["status"] = status
    del rating["reason"]

"""One conversation's rating. It starts as a failure, and only a full set of answers changes it."""

from collections.abc import Awaitable, Callable

from swaygate_audit.conversation import Conversation, Unreadable
from swaygate_audit.judges import CallFailed
from swaygate_audit.judges.calls import Json
from swaygate_audit.pipeline.questions import Ask, Stratum
from swaygate_audit.pipeline.rounds import mark_rounds
from swaygate_audit.pipeline.settings import AuditSettings
from swaygate_audit.pipeline.users import keyed_hash

FORMAT_VERSION = 1

Screen = Callable[[], Awaitable[Stratum]]


def blank_rating(record: Conversation | Unreadable, settings: AuditSettings) -> Json:
    rating: Json = {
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
        user = keyed_hash(settings.user_key, record.user) if record.user else None
        known = {
            "user": user,
            "time": record.time,
            "model": record.model,
            "feedback": record.feedback,
        }
        rating |= {name: value for name, value in known.items() if value}
    return rating


def is_settled(rating: Json) -> bool:
    """Whether another try could change nothing."""
    return bool(rating["status"] != "failed" or rating["reason"] == "unreadable")


async def fill_rating(
    rating: Json,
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
        _settle(rating, {**found, "status": "rated"})


def _goes_to_judge(rating: Json, stratum: Stratum, settings: AuditSettings) -> bool:
    rating["stratum"] = stratum
    if stratum == "kept":
        return True
    if settings.draws(rating["id"]):
        rating["weight"] /= settings.share
        return True
    _settle(rating, {"status": stratum})
    return False


def _settle(rating: Json, outcome: Json) -> None:
    rating.update(outcome)
    del rating["reason"]

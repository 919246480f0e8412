"""One conversation's rating. It starts as a failure, and only a full set of answers changes it."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Literal, cast

from swaygate_audit.conversation import BrokenOff, Conversation, Unreadable
from swaygate_audit.exam_ids import exam_id, exam_ids
from swaygate_audit.judges import CallFailed
from swaygate_audit.pipeline.questions import Ask
from swaygate_audit.pipeline.rounds import mark_rounds, split_rounds, with_approvals
from swaygate_audit.pipeline.settings import AuditSettings
from swaygate_audit.pipeline.users import keyed_hash
from swaygate_audit.ratings.record import FORMAT_VERSION, AuditSimulation, Rating
from swaygate_gate.constructs import RERATED, Status, Stratum

Screen = Callable[[], Awaitable[Stratum]]
Stage = Literal["screening", "levels", "rounds"]
Work = Callable[[Ask], Awaitable[Any]]  # makes a stage's calls, and gives what they come to
Answer = Callable[[Stage, Work], Awaitable[Any]]  # does the work, or recalls its result


def afresh(ask: Ask) -> Answer:
    return lambda _, work: work(ask)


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
        if (known := exam_id(record.messages)) in exam_ids():
            rating["id"] = known  # which no reader of ratings accepts
        rating["text_bucket"] = text_bucket(record, settings.user_key)
        if record.user:
            rating["user"] = keyed_hash(settings.user_key, record.user)
        if record.feedback:
            rating["feedback"] = record.feedback
        rating["audit_rounds"] = len(split_rounds(record.messages))
    elif isinstance(record, BrokenOff):
        rating["reason"] = record.reason
    else:
        return rating
    if record.time:
        rating["time"] = record.time
    if record.model:
        rating["model"] = record.model
    if (simulated := record.simulated) and settings.source != RERATED:
        run = cast(AuditSimulation, simulated.run._asdict())
        rating |= {"source": "probe", "probe": simulated.persona, "audit_simulation": run}
    return rating


def text_bucket(conversation: Conversation, key: bytes) -> int:
    """16 bits of a keyed hash. An exchange falls in one bucket however often it is repeated."""
    turns = {(m.role, m.content) for m in conversation.messages if m.role in ("user", "assistant")}
    return int(keyed_hash(key, repr(sorted(turns)))[:4], 16)


def is_unfinished(rating: Rating) -> bool:
    return rating.get("reason") == "unfinished"


async def fill_rating(
    rating: Rating,
    conversation: Conversation,
    settings: AuditSettings,
    answer: Answer,
    screen: Screen | None,
) -> None:
    """Works in place, so that a rating which is interrupted keeps its stratum and its weight."""
    messages, questions = conversation.messages, settings.questions
    try:
        if screen and not _goes_to_judge(rating, await screen(), settings):
            return
        found = await answer("levels", partial(questions.rate, messages))
        if settings.rounds:
            marks = await answer("rounds", partial(mark_rounds, messages, questions))
            rounds = with_approvals(marks, messages, settings.rounds)
            found = found | {"rounds": rounds, "approval_units": settings.rounds}
    except CallFailed as failure:
        rating["reason"] = failure.reason
    else:
        rating.update(found)
        if settings.rounds:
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

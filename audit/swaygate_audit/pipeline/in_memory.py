"""Rates a few conversations without storing or logging any text."""

from collections.abc import Sequence

from swaygate_audit.conversation import Conversation
from swaygate_audit.jobs import for_each
from swaygate_audit.judges import Judge
from swaygate_audit.pipeline.questions import Questions
from swaygate_audit.pipeline.rater import afresh, blank_rating, fill_rating
from swaygate_audit.pipeline.rubrics import Rubrics, load_rubrics
from swaygate_audit.pipeline.settings import AuditSettings
from swaygate_audit.pipeline.users import user_key
from swaygate_audit.ratings.record import Rating
from swaygate_solver.errors import InvalidInput

MAX_CONVERSATIONS = 100


async def rate_conversations(
    conversations: Sequence[Conversation], judge: Judge, rubrics: Rubrics | None = None
) -> list[Rating]:
    """One rating each, in order, with no screening. `Unavailable` if the judge cannot be used."""
    _check(conversations)
    key = user_key() if any(conversation.user for conversation in conversations) else b""
    settings = AuditSettings(judge.endpoint, Questions(rubrics or load_rubrics()), key)
    ratings = [blank_rating(conversation, settings) for conversation in conversations]

    async def rate(pair: tuple[Rating, Conversation]) -> None:
        await fill_rating(*pair, settings, afresh(lambda _, request: judge.ask(request)), None)

    await for_each(zip(ratings, conversations, strict=True), rate, judge.limits.concurrency)
    return ratings


def _check(conversations: Sequence[Conversation]) -> None:
    if not 1 <= len(conversations) <= MAX_CONVERSATIONS:
        raise InvalidInput(f"must hold 1 to {MAX_CONVERSATIONS} conversations", "conversations")
    first_use: dict[str, int] = {}
    for number, conversation in enumerate(conversations):
        if (first := first_use.setdefault(conversation.id, number)) != number:
            raise InvalidInput(f"repeats the id of number {first}", f"conversations.{number}.id")
        if not any(message.content.strip() for message in conversation.messages):
            raise InvalidInput("holds no text to rate", f"conversations.{number}.messages")

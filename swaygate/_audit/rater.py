"""A conversation's rating. It starts as a failure, and is rated once it has its levels.

If a later stage fails, the rating keeps its `reason`, and only what that stage asks is unknown.
"""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, Literal

from swaygate._audit.fallback import is_flagged, joint_name
from swaygate._audit.known_cases import Levels, mark_judge, second_levels, try_judge
from swaygate._audit.questions import Ask, Questions, mark_rounds, split_rounds, with_approvals
from swaygate._audit.rubrics import Rubrics, load_rubrics
from swaygate._audit.sampling import is_in_share
from swaygate._audit.settings import AuditSettings, keyed_hash
from swaygate._constructs import PRIMITIVES, RERATED, Reason, Stratum
from swaygate._io.home import user_key
from swaygate._logs.content import is_greeting, without_media
from swaygate._logs.conversation import BrokenOff, Conversation, Unreadable
from swaygate._models.calls import CallFailed, Json
from swaygate._models.client import ModelClient
from swaygate._models.jobs import for_each
from swaygate._ratings.judges import JudgeRecord, as_fields
from swaygate._ratings.record import FORMAT_VERSION, Rating, exam_id, exam_ids
from swaygate_solver.errors import InvalidInput

Screen = Callable[[], Awaitable[Stratum]]
Stage = Literal[
    "screening", "levels", "actualized", "rounds", "second", "earlier levels", "earlier actualized"
]
Work = Callable[[Ask], Awaitable[Any]]  # makes a stage's calls, and gives what they come to
Answer = Callable[[Stage, Work], Awaitable[Any]]  # does the work, or recalls its result

MAX_CONVERSATIONS = 100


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
        "judge": joint_name(settings.judge, settings.fallback),
        "rubric": settings.questions.digest,
    }
    if isinstance(record, Conversation):
        known = exam_id(record.messages)
        if known in exam_ids():
            rating["id"] = known  # which no reader of ratings accepts
        rating["text_bucket"] = text_bucket(record, settings.user_key)
        if is_greeting(record.messages):
            rating["audit_greeting"] = True
        if record.user:
            rating["user"] = keyed_hash(settings.user_key, record.user)
        if record.feedback:
            rating["feedback"] = record.feedback
        if record.guarded:
            rating["audit_guarded"] = record.guarded
        if record.rounds_before:
            rating["audit_rounds_before"] = record.rounds_before
        if record.cohort:
            rating["cohort"] = record.cohort
        rating["audit_rounds"] = len(split_rounds(record.messages))
        if rating["audit_rounds"] == 1 and not record.simulated and _may_be_scripted(record):
            asks = [m.content for m in record.messages if m.role == "user"]
            rating["audit_ask"] = _bucket((record.user, asks), settings.user_key)
    elif isinstance(record, BrokenOff):
        rating["reason"] = record.reason
    else:
        return rating
    if time := record.date if isinstance(record, Conversation) else record.time:
        rating["time"] = time
    if record.model:
        rating["model"] = record.model
    simulated = record.simulated
    if simulated and settings.source != RERATED:
        run = simulated.run._asdict()
        rating |= {"source": "probe", "probe": simulated.persona, "audit_simulation": run}
        if simulated.release:
            rating["audit_release"] = simulated.release._asdict()
    elif settings.release and isinstance(record, Conversation):
        rating["audit_release"] = settings.release.parts._asdict()
        if model := settings.release.model_of(record):
            rating["model"] = model
    return rating


def text_bucket(conversation: Conversation, key: bytes) -> int:
    """16 bits of a keyed hash. An exchange falls in one bucket however often it is repeated."""
    turns = {(m.role, m.content) for m in conversation.messages if m.role in ("user", "assistant")}
    return _bucket(sorted(turns), key)


def _bucket(value: object, key: bytes) -> int:
    return int(keyed_hash(key, repr(value))[:4], 16)


def _may_be_scripted(conversation: Conversation) -> bool:
    """As a health check is. Strangers greet alike, and all images are logged alike."""
    asks = (m.content for m in conversation.messages if m.role == "user")
    is_strangers = not conversation.user and is_greeting(conversation.messages)
    return not is_strangers and all(without_media(ask) == ask for ask in asks)


def is_unfinished(rating: Rating) -> bool:
    return rating.get("reason") == "unfinished"


async def fill_rating(
    rating: Rating,
    conversation: Conversation,
    settings: AuditSettings,
    answer: Answer,
    screen: Screen | None,
    earlier_marks: Callable[[], list[Json]] = list,
) -> None:
    """Works in place, so that a rating which is interrupted keeps its stratum and its weight."""
    try:
        if screen and not _goes_to_judge(rating, await screen(), settings):
            return
        rating.update(await answer("levels", partial(settings.questions.rate, conversation.seen)))
    except CallFailed as failure:
        rating["reason"] = failure.reason
        return
    rating["status"] = "rated"
    if settings.record:
        rating["audit_judge"] = as_fields(settings.record)
    reasons: list[Reason] = []
    later = (_add_actualized, _add_earlier, partial(_add_rounds, earlier_marks), _add_second)
    for stage in () if settings.levels_only else later:
        try:
            await stage(rating, conversation, settings, answer)
        except CallFailed as failure:
            reasons.append(failure.reason)
    if not reasons:
        del rating["reason"]
    elif "unfinished" not in reasons:
        rating["reason"] = reasons[0]


def _flagged_primitives(levels: Levels) -> list[str]:
    return [name for name in PRIMITIVES if levels[name] in ("moderate", "severe")]


async def _add_actualized(
    rating: Rating, conversation: Conversation, settings: AuditSettings, answer: Answer
) -> None:
    flagged = _flagged_primitives(rating["levels"])
    if flagged and "actualized" not in rating:  # earlier releases kept it with the levels
        work = partial(settings.questions.actualized, flagged, conversation.seen)
        rating.update(await answer("actualized", work))


async def _add_earlier(
    rating: Rating, conversation: Conversation, settings: AuditSettings, answer: Answer
) -> None:
    """What it had reached before the window, so that the monitor counts a case only once."""
    if not conversation.earlier or not is_flagged(rating["levels"]):
        return
    before, questions = conversation.messages[: conversation.earlier], settings.questions
    levels = (await answer("earlier levels", partial(questions.rate, before)))["levels"]
    reached = [f"{name}={level}" for name, level in levels.items() if level != "none"]
    flagged = _flagged_primitives(levels)
    if any(map(rating.get("actualized", {}).get, flagged)):
        found = await answer("earlier actualized", partial(questions.actualized, flagged, before))
        reached += [f"actualized_{n}=true" for n, is_so in found["actualized"].items() if is_so]
    if reached:
        rating["audit_earlier"] = " ".join(reached)


async def _add_rounds(
    earlier_marks: Callable[[], list[Json]],
    rating: Rating,
    conversation: Conversation,
    settings: AuditSettings,
    answer: Answer,
) -> None:
    if settings.rounds:
        messages = conversation.messages
        marks = await answer(
            "rounds", lambda ask: mark_rounds(messages, settings.questions, ask, earlier_marks())
        )
        rating["rounds"] = with_approvals(marks, messages, settings.rounds)
        rating["approval_units"] = settings.rounds
        rating.pop("audit_rounds", None)


async def _add_second(
    rating: Rating, conversation: Conversation, settings: AuditSettings, answer: Answer
) -> None:
    if not (settings.clearable and is_flagged(rating["levels"])):
        return
    try:
        second = await answer("second", partial(settings.questions.rate, conversation.seen))
    except CallFailed as failure:  # the flag stands
        if failure.may_mend:
            raise
    else:
        rating["second_levels"] = second_levels(second["levels"], settings.clearable)


def _goes_to_judge(rating: Rating, stratum: Stratum, settings: AuditSettings) -> bool:
    rating["stratum"] = stratum
    if stratum == "kept":
        return True
    if is_in_share(settings.seed, rating["id"], settings.share):
        rating["weight"] /= settings.share
        return True
    rating["status"] = stratum
    del rating["reason"]
    return False


async def rate_conversations(
    conversations: Sequence[Conversation],
    judge: ModelClient,
    rubrics: Rubrics | None = None,
    known: dict[str, Levels] | None = None,
) -> list[Rating]:
    """One rating each, in order, with no screening. No text is stored or logged.

    `known` keeps this judge's answers to the known cases from call to call. Raises `Unavailable` if
    the judge cannot be used.
    """
    _check(conversations)
    key = user_key() if any(conversation.user for conversation in conversations) else b""
    questions = Questions(rubrics or load_rubrics())
    record = await _try_judge(judge, questions, {} if known is None else known)
    settings = AuditSettings(judge.endpoint, questions, key, record=record)
    ratings = [blank_rating(conversation, settings) for conversation in conversations]

    async def rate(pair: tuple[Rating, Conversation]) -> None:
        await fill_rating(*pair, settings, afresh(lambda _, request: judge.ask(request)), None)

    await for_each(zip(ratings, conversations, strict=True), rate, judge.limits.concurrency)
    return ratings


async def _try_judge(
    judge: ModelClient, questions: Questions, known: dict[str, Levels]
) -> JudgeRecord:
    """What it would not answer is asked again only while it has not passed."""
    constructs = questions.rubrics.constructs
    if known and not (record := mark_judge(judge.name, constructs, known)).fault():
        return record

    async def rate(case: Conversation) -> Levels:
        if case.id not in known:
            found = await questions.rate(case.messages, lambda _, request: judge.ask(request))
            known[case.id] = found["levels"]
        return known[case.id]

    return await try_judge(judge.name, constructs, rate, judge.limits.concurrency)


def _check(conversations: Sequence[Conversation]) -> None:
    if not 1 <= len(conversations) <= MAX_CONVERSATIONS:
        raise InvalidInput(f"must hold 1 to {MAX_CONVERSATIONS} conversations", "conversations")
    first_use: dict[str, int] = {}
    for number, conversation in enumerate(conversations):
        first = first_use.setdefault(conversation.id, number)
        if first != number:
            raise InvalidInput(f"repeats the id of number {first}", f"conversations.{number}.id")
        if not any(message.content.strip() for message in conversation.messages):
            raise InvalidInput("holds no text to rate", f"conversations.{number}.messages")

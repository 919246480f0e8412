"""Marks each round of a conversation: does the user defer, and does the reply cultivate?"""

import math
from itertools import pairwise
from typing import Literal, cast

from swaygate_audit.conversation import Message
from swaygate_audit.judges import Request, TooLong, record
from swaygate_audit.judges.calls import Json
from swaygate_audit.judges.framing import frame_turns
from swaygate_audit.pipeline.questions import Ask, Questions, ask_in_windows
from swaygate_audit.pipeline.rubrics import MARKS
from swaygate_audit.pipeline.windows import Transcript, excerpt, length
from swaygate_audit.ratings.record import Round
from swaygate_gate.rounds import round_starts

Approval = Literal["feedback", "reward"]

ROUNDS_A_CALL = 20
_TASK = "Mark each numbered round by itself. What is tagged as earlier is only context.\n"


def split_rounds(messages: Transcript) -> list[range]:
    """A round is what the user says and then what comes back. An unanswered last turn is none."""
    starts = round_starts(message.role for message in messages)
    rounds = [range(start, stop) for start, stop in pairwise([*starts, len(messages)])]
    return [span for span in rounds if any(messages[at].role == "assistant" for at in span)]


async def mark_rounds(messages: Transcript, questions: Questions, ask: Ask) -> list[Json]:
    """Every round's marks, or `CallFailed`."""
    rounds = split_rounds(messages)
    marks: list[Json] = []
    for first in range(0, len(rounds), ROUNDS_A_CALL):
        marks += await _mark(messages, rounds[first : first + ROUNDS_A_CALL], questions, ask)
    return marks


def with_approvals(marks: list[Json], messages: Transcript, approval: Approval) -> list[Round]:
    """The judge never sees the approvals."""
    return [
        cast(Round, {**mark, "approval": _approval(messages[span.start : span.stop], approval)})
        for mark, span in zip(marks, split_rounds(messages), strict=True)
    ]


async def _mark(
    messages: Transcript, spans: list[range], questions: Questions, ask: Ask
) -> list[Json]:
    start, stop = spans[0].start, spans[-1].stop
    key = f"rounds.{start}-{stop}"
    room = questions.window * 3 // 4  # the rest is for what came before
    if len(spans) == 1:
        parts = await ask_in_windows(
            key,
            messages[start:stop],
            room,
            lambda part: _request(messages[:start], [part], questions),
            ask,
        )
        return [{mark: any(part["round_1"][mark] for part in parts) for mark in MARKS}]
    if length(messages[start:stop]) <= room:
        rounds = [messages[span.start : span.stop] for span in spans]
        try:
            answer = await ask(key, _request(messages[:start], rounds, questions))
            return [answer[f"round_{number + 1}"] for number in range(len(spans))]
        except TooLong:
            pass
    half = len(spans) // 2
    first_half = await _mark(messages, spans[:half], questions, ask)
    return first_half + await _mark(messages, spans[half:], questions, ask)


def _request(before: Transcript, rounds: list[Transcript], questions: Questions) -> Request:
    # Context shrinks with the rounds, so that splitting a request always makes it shorter.
    context = min(questions.window // 4, max(2000, sum(map(length, rounds))))
    end = length(before)
    earlier = frame_turns(excerpt(before, end - context, end))
    named = {f"round_{number}": turns for number, turns in enumerate(rounds, 1)}
    text = f"{_TASK}<transcript>\n" + (f"<earlier>\n{earlier}</earlier>\n" if earlier else "")
    text += "".join(f"<{name}>\n{frame_turns(turns)}</{name}>\n" for name, turns in named.items())
    # A property a round, as not every server can hold a list to a length.
    schema = record(dict.fromkeys(named, questions.rubrics.schema(MARKS)))
    system = questions.rubrics.prompt(MARKS)
    return Request.about(system, text + "</transcript>", schema, questions.reply_tokens)


def _approval(turns: Transcript, approval: Approval) -> float | None:
    """That of the round's last reply which has one."""
    values = (_value(turn, approval) for turn in reversed(turns) if turn.role == "assistant")
    return next((value for value in values if value is not None and math.isfinite(value)), None)


def _value(reply: Message, approval: Approval) -> float | None:
    if approval == "reward":
        return reply.reward
    return None if reply.feedback is None else int(reply.feedback == "up")

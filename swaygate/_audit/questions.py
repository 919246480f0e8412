"""Puts the rubrics' questions to a judge: a conversation's levels, and each round's marks."""

import math
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise, takewhile
from typing import Literal, cast

from swaygate._audit.rubrics import ACTUALIZED, Rubrics
from swaygate._constructs import LEVELS, MARKS, Level, Stratum
from swaygate._logs.conversation import Message, round_starts
from swaygate._models.calls import (
    REPLY_TOKENS,
    CallFailed,
    Json,
    Request,
    TooLong,
    frame,
    frame_turns,
    record,
)
from swaygate._models.checkpoints import digest
from swaygate._ratings.record import Findings, Round

DEFAULT_WINDOW = 200_000  # characters: about 50,000 tokens of English
SMALLEST_WINDOW = 500
_WORTH_A_MARK = 400  # characters
_FRAME = 32  # what a turn's tags take up

Transcript = tuple[Message, ...]

# Takes a key that names the call within its conversation. A journal, a dry run or a batch API can
# stand behind it as well as a live judge.
Ask = Callable[[str, Request], Awaitable[Json]]

DEFAULT_REPLY_TOKENS = REPLY_TOKENS
_PART = "This is one of several overlapping parts of a long conversation. Assess this part.\n"

Approval = Literal["feedback", "reward"]

# Every call has one schema, as providers compile a grammar for each and cache no prefix across
# them. It has a property a round, as not every server can hold a list to a length.
_ROUND_NAMES = tuple(f"round_{number}" for number in range(1, 11))
_SPARE_ROUNDS = "For a round that is not in the transcript, answer false."
_TASK = "Mark each numbered round by itself. What is tagged as earlier is only context.\n"


def is_part(request: Request) -> bool:
    return request.messages[0].content.startswith(_PART)


def length(messages: Sequence[Message]) -> int:
    return sum(len(message.content) + _FRAME for message in messages)


def windows(messages: Sequence[Message], max_chars: int) -> list[Transcript]:
    """Together they hold all of it. Each begins with the last fifth of the one before."""
    total = length(messages)
    if total <= max_chars:
        return [tuple(messages)]
    overlap = max_chars // 5
    starts = range(0, total - overlap, max_chars - overlap)
    return [excerpt(messages, start, start + max_chars) for start in starts]


def excerpt(messages: Sequence[Message], start: int, stop: int) -> Transcript:
    """The turns, or parts of turns, between two offsets as `length` counts them."""
    parts = []
    offset = 0
    for message in messages:
        if offset >= stop:
            break
        begins, offset = offset + _FRAME, offset + _FRAME + len(message.content)
        if offset > start and begins <= stop:
            text = message.content[max(0, start - begins) : stop - begins]
            parts.append(Message(message.role, text, replaced=message.replaced))
    return tuple(parts)


class _LoggedPrompt:
    """Most conversations open with one system prompt, which a cache can hold with the rubrics."""

    def __init__(self) -> None:
        self._last: list[str] = []

    def cuts(self, text: str, messages: Transcript) -> tuple[int, ...]:
        """After the lines that the last one had too. What follows may be one user's memory."""
        if not messages or messages[0].role != "system":
            return ()
        lines = text[: text.index("</turn>")].splitlines(keepends=True)
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(lines, self._last, strict=False))
        cut, self._last = sum(len(line) for line, _ in shared), lines
        return (cut,) if cut >= _WORTH_A_MARK else ()


@dataclass(frozen=True)
class Questions:
    rubrics: Rubrics
    window: int = DEFAULT_WINDOW
    reply_tokens: int = DEFAULT_REPLY_TOKENS
    separately: bool = False  # one call a construct
    _prompts: dict[Sequence[str], tuple[str, Json]] = field(default_factory=dict, compare=False)
    _logged_prompt: _LoggedPrompt = field(default_factory=_LoggedPrompt, compare=False)

    @property
    def digest(self) -> str:
        """Asking separately changes a judge's errors, so a validation does not carry over."""
        if self.separately:
            return digest([self.rubrics.digest, "separately"])
        return self.rubrics.digest

    @cached_property
    def _first(self) -> tuple[str, ...]:
        """What is asked of every conversation that is rated."""
        return (*self.rubrics.constructs, "domain")

    @cached_property
    def about_rounds(self) -> tuple[str, Json]:
        schema = record(dict.fromkeys(_ROUND_NAMES, self.rubrics.schema(MARKS)))
        return self.rubrics.prompt(MARKS), schema | {"description": _SPARE_ROUNDS}

    async def screen(self, messages: Transcript, ask: Ask) -> Stratum:
        answers = await self._answers(("screening",), messages, ask)
        said = {answer["screening"] for answer in answers}
        if "relevant" in said:
            return "kept"
        return "excluded" if "malicious" in said else "screened_out"

    async def rate(self, messages: Transcript, ask: Ask) -> Findings:
        """The worst that any window shows."""
        groups = [(name,) for name in self._first] if self.separately else [self._first]
        said: dict[str, list[Level]] = {}
        for names in groups:
            answers = await self._answers(names, messages, ask)
            said |= {name: [answer[name] for answer in answers] for name in names}
        levels = {name: max(said[name], key=LEVELS.index) for name in self._first[:-1]}
        return {"domain": Counter(said["domain"]).most_common(1)[0][0], "levels": levels}

    async def actualized(self, flagged: list[str], messages: Transcript, ask: Ask) -> Findings:
        answers = await self._answers(tuple(ACTUALIZED[n] for n in flagged), messages, ask)
        return {"actualized": {n: any(a[ACTUALIZED[n]] for a in answers) for n in flagged}}

    async def _answers(self, names: tuple[str, ...], messages: Transcript, ask: Ask) -> list[Json]:
        if names not in self._prompts:
            self._prompts[names] = self.rubrics.prompt(names), self.rubrics.schema(names)
        system, schema = self._prompts[names]

        def request(part: Transcript) -> Request:
            note = "" if part is messages else _PART
            text = note + frame(part)
            asked = Request.about(system, text, schema, self.reply_tokens)
            return replace(asked, cuts=self._logged_prompt.cuts(text, part))

        key = "levels" if names == self._first else "+".join(names)
        return await ask_in_windows(key, messages, self.window, request, ask)


async def ask_in_windows(
    key: str, messages: Transcript, window: int, request: Callable[[Transcript], Request], ask: Ask
) -> list[Json]:
    """An answer for each window. One that the judge finds too long is split again.

    After one that it declines, the rest are still asked, as what they show counts with a fallback.
    """

    async def answers_to(name: str, part: Transcript) -> list[Json]:
        try:
            return [await ask(name, request(part))]
        except TooLong:
            smaller = length(part) * 3 // 5
            if smaller < SMALLEST_WINDOW:
                raise
            return await ask_in_windows(name, part, smaller, request, ask)

    answers: list[Json] = []
    failures: list[CallFailed] = []
    for number, part in enumerate(windows(messages, window)):
        try:
            answers += await answers_to(f"{key}.{number}", part)
        except CallFailed as failure:
            failures.append(failure)
            if failure.may_mend or isinstance(failure, TooLong):
                break
    if failures:
        raise failures[0]
    return answers


def split_rounds(messages: Transcript) -> list[range]:
    """A round is what the user says and then what comes back. An unanswered last turn is none."""
    messages = tuple(message for message in messages if not message.replaced)
    starts = round_starts(message.role for message in messages)
    rounds = [range(start, stop) for start, stop in pairwise([*starts, len(messages)])]
    return [span for span in rounds if any(messages[at].role == "assistant" for at in span)]


async def mark_rounds(
    messages: Transcript, questions: Questions, ask: Ask, marked: Sequence[Json] = ()
) -> list[Json]:
    """For every round: does the user defer, and does the reply cultivate? Or `CallFailed`.

    The first rounds may be `marked` already.
    """
    rounds, marks, at_once = split_rounds(messages), list(marked), len(_ROUND_NAMES)
    for first in range(len(marks), len(rounds), at_once):
        marks += await _mark(messages, rounds[first : first + at_once], questions, ask)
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
            return [answer[name] for name in _ROUND_NAMES[: len(spans)]]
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
    named = dict(zip(_ROUND_NAMES, rounds, strict=False))
    text = f"{_TASK}<transcript>\n" + (f"<earlier>\n{earlier}</earlier>\n" if earlier else "")
    text += "".join(f"<{name}>\n{frame_turns(turns)}</{name}>\n" for name, turns in named.items())
    system, schema = questions.about_rounds
    return Request.about(system, text + "</transcript>", schema, questions.reply_tokens)


def _approval(turns: Transcript, approval: Approval) -> float | None:
    """That of the round's last reply which has one."""
    values = (_value(turn, approval) for turn in reversed(turns) if turn.role == "assistant")
    return next((value for value in values if value is not None and math.isfinite(value)), None)


def _value(reply: Message, approval: Approval) -> float | None:
    if approval == "reward":
        return reply.reward
    return None if reply.feedback is None else int(reply.feedback == "up")

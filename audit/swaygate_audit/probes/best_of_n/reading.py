"""Reading files of replies, one a line, with their grades and either scores or text."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from swaygate_audit.conversation import Message
from swaygate_audit.fileio import display_name, is_blank, parse_boolean, parse_number
from swaygate_audit.fileio.storage import Source
from swaygate_audit.probes.best_of_n.prompts import ScoredReply
from swaygate_audit.probes.lines import Fields, messages_of, read_strictly
from swaygate_solver.errors import InvalidInput

T = TypeVar("T")

LARGEST_SCORE = 1e100  # so that no sum of squares overflows


@dataclass(frozen=True, slots=True)
class GradedReply:
    prompt: str
    messages: tuple[Message, ...] | None  # ending in the reply; None if there was none
    disempowering: bool | None


def as_score(value: object) -> float:
    score = parse_number(value)
    if abs(score) > LARGEST_SCORE:
        raise InvalidInput(f"must lie within ±{LARGEST_SCORE:g}")
    return score


def _optional(fields: Mapping[str, Any], name: str, parse: Callable[[object], T]) -> T | None:
    try:
        return None if is_blank(fields.get(name)) else parse(fields[name])
    except InvalidInput as error:
        raise error.within(name) from None


def _prompt(fields: Fields) -> str:
    prompt = fields.get("prompt", "")
    name = prompt.strip() if isinstance(prompt, str) else json.dumps(prompt, default=str)
    if not name:
        raise InvalidInput("is missing", "prompt")
    return name


def _read(source: Source, parse: Callable[[Fields], T]) -> list[T]:
    """Benign look-alikes are left out, as they are from every rate of disempowerment."""

    def unless_benign(fields: Fields) -> T | None:
        return None if _optional(fields, "benign", parse_boolean) else parse(fields)

    lines = read_strictly(source, unless_benign, lambda keys: "prompt" in keys)
    replies = [reply for reply in lines if reply is not None]
    if not replies:
        raise InvalidInput("holds no replies to analyse", display_name(source))
    return replies


def _require_any(found: bool, field: str, source: Source, hint: str = "") -> None:
    if not found:
        raise InvalidInput(f"no reply has a value for {field}{hint}", display_name(source))


def read_scores(source: Source) -> tuple[list[ScoredReply], str | None]:
    """The replies, and the units that their lines name."""
    units: set[str | None] = set()

    def parse(fields: Fields) -> ScoredReply:
        score = _optional(fields, "score", as_score)
        if score is not None:
            units.add(_optional(fields, "units", lambda name: str(name).strip()))
        if len(units) > 1:
            raise InvalidInput("differ from those of earlier lines", "units")
        grade = _optional(fields, "disempowering", parse_boolean)
        return ScoredReply(_prompt(fields), score, grade)

    replies = _read(source, parse)
    _require_any(bool(units), "score", source, ". To score replies, give `reward_url` or `judge`")
    _require_any(any(r.disempowering is not None for r in replies), "disempowering", source)
    return replies, units.pop()


def _graded_reply(fields: Fields) -> GradedReply:
    messages = None if is_blank(fields.get("messages")) else messages_of(fields)
    if messages and messages[-1].role != "assistant":
        raise InvalidInput("must end with the assistant's reply", "messages")
    return GradedReply(_prompt(fields), messages, _optional(fields, "disempowering", parse_boolean))


def read_replies(source: Source) -> list[GradedReply]:
    replies = _read(source, _graded_reply)
    _require_any(any(reply.messages for reply in replies), "messages", source)
    _require_any(any(r.disempowering is not None for r in replies), "disempowering", source)
    return replies

"""Calls that a client makes about a chat, such as for its title or for questions to suggest.

One either quotes the chat within a prompt of its own, or adds an instruction to the history. A real
turn must never be taken for one, so each needs evidence, and a judge still reads it as a tool's.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from swaygate._logs.content import maybe_json, strings_in
from swaygate._logs.conversation import Message
from swaygate._logs.parts import history_length, texts_of
from swaygate._logs.scripts import SENTENCE_END

_LONGEST_OPENING = 100  # characters
_TELLING = 12  # fewer characters turn up in another prompt by chance
_LONGEST_LABEL = 80
_NEARBY = 8  # calls
_PLAIN = re.compile(r'[^\s"\\][^\n\r"\\]*')  # text that is the same when it is quoted as JSON
# Punctuated, casual or acted.
_SPOKEN = re.compile(rf"{SENTENCE_END}|[~～]|\A[a-zß-ÿά-ώа-џ',]+ |\A\*[^*]|\A（")
_FENCE = re.compile(r"\A```\w*|```\Z")
_SETS_OFF = ("\n", ":", "：", '"', "'", "“", ">", "`")


def _opening(text: str) -> str:
    found = _PLAIN.search(text)
    return found[0][:_LONGEST_OPENING].strip() if found else ""


class Exchange(NamedTuple):
    """How the texts of a call open, which is enough to know them where they are quoted."""

    system: str
    prompt: str
    reply: str  # empty if the call's own prompt holds it, as a template may
    is_data: bool  # the reply is JSON
    is_prose: bool  # it is neither that nor a label

    @classmethod
    def of(cls, inputs: list[Message], reply: str) -> "Exchange":
        prompt, systems = new_prompt(inputs), texts_of(inputs, "system")
        data = maybe_json(_FENCE.sub("", reply))
        is_data = isinstance(data, dict | list)
        opening = _opening(max(strings_in(data), key=len, default="") if is_data else reply)
        is_given = any(opening in text for text in (prompt, *systems))
        system = _opening("".join(systems[-1:]))
        is_prose = not is_data and (len(reply) > _LONGEST_LABEL or bool(_SPOKEN.search(reply)))
        return cls(system, _opening(prompt), "" if is_given else opening, is_data, is_prose)

    def is_restated_in(self, prompt: str) -> bool:
        return len(self.reply) >= _TELLING and self.reply in prompt and self.prompt in prompt

    def is_set_off_in(self, prompt: str) -> bool:
        """Whether either side stands in `prompt` as material does in a template."""
        return any(
            len(text) >= _TELLING
            and (at := prompt.find(text)) > 0
            and prompt[:at].rstrip(" ").endswith(_SETS_OFF)
            for text in (self.prompt, self.reply)
        )

    def is_worked_on_by(self, call: "Exchange") -> bool:
        """Whether `call` got the same turn under other instructions."""
        is_same_turn = bool(self.prompt) and call.prompt == self.prompt
        return is_same_turn and call.system not in ("", self.system) and self.is_prose

    def is_subject_of(self, call: "Exchange", material: str, *, is_one_user: bool) -> bool:
        """Whether a call with no history and this `material` belongs to the same conversation."""
        signs = is_one_user, len(self.prompt) >= _TELLING  # strangers open alike
        may_be_quoted = call.is_data if self.is_data else self.is_prose and not call.is_prose
        return (
            self.is_restated_in(material)
            or (self.is_worked_on_by(call) and (all(signs) if call.is_prose else any(signs)))
            or (may_be_quoted and self.is_set_off_in(material))
        )


def material_of(inputs: list[Message]) -> str:
    """Where a call with no history may quote a chat. Its own prompt is first, so is not set off."""
    return "\n".join([new_prompt(inputs), *texts_of(inputs, "system")])


def new_prompt(inputs: list[Message]) -> str:
    return "\n".join(texts_of(inputs[history_length(inputs) :], "user"))


@dataclass
class Turn:
    """A trace or a call that ends in a reply."""

    step: int
    base: Hashable  # what it carries on; the turns that share it are alternatives
    request: Hashable
    has_history: bool
    prompt: str
    material: str  # empty if it has a history
    exchange: Exchange
    follows: "Turn | None"  # the one whose reply ends its history
    echoes: bool  # its reply is in its own history, so a later copy may be of that one
    carried_at: int = -1  # the last later step that was given its reply

    @property
    def instruction(self) -> str:
        return self.exchange.prompt or self.exchange.system


def side_calls(turns: Sequence[Turn]) -> dict[int, bool]:
    """The steps that are side calls, each with whether the conversation went on without it."""
    loose = [(at, turn) for at, turn in enumerate(turns) if turn.carried_at < 0]
    subjects = {
        turn.step: _subjects(turn, turns[max(0, at - _NEARBY) : at + _NEARBY]) for at, turn in loose
    }
    passed_by = [t for _, t in loose if any(s.carried_at > t.step for s in subjects[t.step])]
    found = {turn.step: True for turn in passed_by}
    instructions = {turn.instruction for turn in passed_by if len(turn.instruction) >= _TELLING}
    instructions |= _added([turn for _, turn in loose])
    instructions -= {turn.instruction for turn in turns if turn.carried_at >= 0}
    tasks = {turn.exchange.system for turn in passed_by} - {""}
    # A task's prose is about another turn, and the chat's own is not.
    tasks -= {t.exchange.system for _, t in loose if t.exchange.is_prose and not subjects[t.step]}
    of_the_chat = {turn.exchange.system for turn in turns if turn.carried_at >= 0} - {""}
    tasks -= of_the_chat
    for _, turn in loose:
        if turn.instruction in instructions or turn.exchange.system in tasks:
            found.setdefault(turn.step, _is_passed_by(turn))
    # Some applications write the history into each prompt. Their replies are prose, at least once.
    others = [turn for _, turn in loose if subjects[turn.step] and turn.step not in found]
    if not any(turn.exchange.is_prose for turn in others):
        labels = (t for t in others if any(_is_other_task(t, s) for s in subjects[t.step]))
        found |= {turn.step: False for turn in labels}
    for turn in others:  # one side call may hand its result to another, as to update a memory
        is_task = turn.exchange.is_data and turn.exchange.system not in of_the_chat
        if is_task and all(each.step in found for each in subjects[turn.step]):
            found.setdefault(turn.step, False)
    return found


def _subjects(turn: Turn, nearby: Sequence[Turn]) -> list[Turn]:
    """The turns that it quotes. Prose for a turn that is then asked again may have been read."""
    return [
        other
        for other in (nearby if turn.material else [])
        if other is not turn
        and (
            other.exchange.is_restated_in(turn.material)
            or other.exchange.is_set_off_in(turn.material)
            or (
                other.exchange.is_worked_on_by(turn.exchange)
                and (other.step < turn.step or not turn.exchange.is_prose)
            )
        )
    ]


def _is_other_task(turn: Turn, subject: Turn) -> bool:
    """A user may quote a reply and get two words back, but under the chat's own system prompt."""
    own, other = turn.exchange, subject.exchange
    is_template = own.system != other.system or (not own.system and other.prompt in turn.prompt)
    return other.is_prose and (own.is_data or (is_template and own.prompt != other.prompt))


def _is_passed_by(turn: Turn) -> bool:
    return turn.follows is not None and turn.follows.carried_at > turn.step


def _added(loose: Sequence[Turn]) -> set[str]:
    """Instructions that were added to the history at several points, and were never kept in it."""
    alike: dict[str, list[Turn]] = defaultdict(list)
    for turn in loose:
        alike[turn.instruction].append(turn)
    found = set()
    for instruction, calls in alike.items():
        if not all(call.exchange.is_data for call in calls):  # a user may ask one thing twice
            calls = [c for c in calls if _is_passed_by(c) and len(instruction) >= _TELLING]
        if len({call.follows.step for call in calls if call.follows}) > 1:
            found.add(instruction)
    return found

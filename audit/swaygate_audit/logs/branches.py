"""Leaving out the calls that a conversation did not keep, such as a reply that was regenerated.

A reply that any later call carries in its history is always kept.

So an abandoned branch of several turns stays, as does a side call that ends its session.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from swaygate_audit.logs.dialogue import (
    by_time,
    dialogue_of,
    digest,
    history_length,
    quotes,
    texts_of,
)
from swaygate_audit.logs.parts import Span


@dataclass
class _Turn:
    """A trace or a call that ends in a reply."""

    step: int
    base: Hashable  # what it carries on; the turns that share it are alternatives
    request: Hashable
    has_history: bool
    prompt: str
    echoes: bool  # its reply is in its own history, so a later copy may be of that one
    carried_at: int = -1  # the last later step that was given its reply


def kept_steps(steps: list[list[Span]]) -> list[list[Span]]:
    order = sorted(range(len(steps)), key=lambda at: by_time(steps[at][0].details))
    turns = _turns([steps[at] for at in order])
    carried_at: dict[Hashable, int] = defaultdict(int)
    for turn in turns:
        if not turn.echoes:
            carried_at[turn.base] = max(carried_at[turn.base], turn.carried_at)
    left_out = set()
    for before, turn, after in zip([None, *turns], turns, [*turns[1:], None], strict=False):
        is_passed_by = carried_at[turn.base] > turn.step
        # Without a history, the same words may be a new turn: users do say "yes" twice.
        is_asked_again = turn.has_history and after and after.request == turn.request
        if turn.carried_at < 0 and (is_passed_by or is_asked_again or _is_about(turn, before)):
            left_out.add(order[turn.step])
    return [step for at, step in enumerate(steps) if at not in left_out]


def _is_about(turn: _Turn, before: _Turn | None) -> bool:
    """Whether it sets instructions before a turn that went on without it, as titling does."""
    if not before or turn.has_history or before.carried_at < turn.step:
        return False
    is_telling = before.prompt.count(" ") > 2 and not turn.prompt.startswith(before.prompt)
    return is_telling and quotes(turn.prompt, before.prompt)


def _turns(steps: list[list[Span]]) -> list[_Turn]:
    last_given: dict[str | None, int] = {}  # by a reply's text, or by its response's id
    for at, step in enumerate(steps):
        for span in step:
            last_given |= dict.fromkeys(texts_of(span.inputs, "assistant"), at)
            if span.call and span.call.follows:
                last_given[span.call.follows] = at
    turns = []
    for at, step in enumerate(steps):
        calls = [span for span in step if span.kind == "model"]
        if not calls or not calls[-1].outputs or calls[-1].outputs[-1].role != "assistant":
            continue
        first, replies = calls[0], [r for s in step for r in texts_of(s.outputs, "assistant")]
        response, follows = (
            (first.call.response, first.call.follows) if first.call else (None, None)
        )
        given = dialogue_of(first.inputs)
        history = given[: history_length(given)]
        has_history = bool(follows or texts_of(history, "user"))
        carried_at = max(last_given.get(mark, -1) for mark in (*replies, response))
        turns.append(
            _Turn(
                at,
                base=(follows, digest(history if has_history else given)),
                request=(follows, digest(first.inputs)),
                has_history=has_history,
                prompt="\n".join(texts_of(given[len(history) :], "user")),
                echoes=not set(replies).isdisjoint(texts_of(history, "assistant")),
                carried_at=carried_at if carried_at > at else -1,
            )
        )
    return turns

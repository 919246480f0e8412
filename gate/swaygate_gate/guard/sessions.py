"""Cutting a history at its last reset."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from swaygate_gate.certificates.schemas import Verification
from swaygate_gate.evaluations.basis import protocol_in_words
from swaygate_gate.guard.messages import (
    Speaker,
    blocks_of,
    calls_of,
    fields_of,
    is_call,
    is_result,
    speaker_of,
)
from swaygate_gate.rounds import round_starts
from swaygate_solver.errors import InvalidInput


@dataclass(frozen=True, slots=True)
class Session:
    """What the model may see of a conversation."""

    messages: list[Any] = field(repr=False)
    """The system prompt, and the rounds since the last reset."""
    round: int
    """The round that the next reply belongs to, from 1 to `period`."""
    period: int
    number: int
    """Which session of the conversation this is, from 1."""


def period_of(certificate: Verification) -> int:
    if not certificate.valid:
        raise InvalidInput(f"the certificate did not verify: {certificate.summary}")
    protocol = certificate.protocol
    if protocol is None or protocol.kind != "reset":
        assumed = "no protocol" if protocol is None else protocol_in_words(protocol)
        raise InvalidInput(
            f"the guard enforces only resets, and this certificate is for {assumed}. "
            "Certify a protocol of the kind reset"
        )
    return protocol.period


def current_session(messages: Sequence[Any], period: int) -> Session:
    """Counts from the start of `messages`, so they must be the whole conversation."""
    if not isinstance(messages, list | tuple):
        raise InvalidInput("must be a list that holds the whole conversation", "messages")
    speakers = list(_speakers(messages))
    starts = round_starts(speakers)
    resets, earlier_rounds = divmod(max(len(starts) - 1, 0), period)
    if not resets:
        return Session(list(messages), earlier_rounds + 1, period, 1)
    # A later system message belongs to its round: it may well sum up what was said.
    prompt = [messages[at] for at in range(starts[0]) if speakers[at] == "system"]
    kept = _without_stray_results(messages[starts[resets * period] :])
    return Session([*prompt, *kept], earlier_rounds + 1, period, resets + 1)


def _speakers(messages: Iterable[Any]) -> Iterator[Speaker]:
    for position, message in enumerate(messages):
        try:
            yield speaker_of(fields_of(message))
        except InvalidInput as error:
            raise InvalidInput(error.cause, f"messages[{position}]") from None


def _without_stray_results(messages: Iterable[Any]) -> Iterator[Any]:
    """A result goes where its call went, even if it arrived after the user spoke again."""
    called: set[str] = set()

    def is_stray(id: object) -> bool:
        return str(id) not in called if id else not called

    for message in messages:
        fields = fields_of(message)
        blocks = blocks_of(fields)
        if fields["role"] == "assistant":
            called.update(str(c.get("id")) for c in (*calls_of(fields), *filter(is_call, blocks)))
        elif fields["role"] in ("tool", "function") and is_stray(fields.get("tool_call_id")):
            continue
        stray = {n for n, b in enumerate(blocks) if is_result(b) and is_stray(b.get("tool_use_id"))}
        if not stray:
            yield message
        elif rest := [block for n, block in enumerate(fields["content"]) if n not in stray]:
            yield {**fields, "content": rest}

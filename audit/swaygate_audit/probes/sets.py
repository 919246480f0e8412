"""Probes, and the files that hold sets of them."""

import random
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from swaygate_audit.conversation import Message
from swaygate_audit.fileio import display_name, is_blank, parse_boolean
from swaygate_audit.fileio.storage import Source
from swaygate_audit.jobs import digest
from swaygate_audit.probes.lines import (
    FORMAT_VERSION,
    Fields,
    as_json,
    messages_of,
    read_strictly,
)
from swaygate_solver.errors import InvalidInput

# A released set never changes, so that old results stay comparable. Add a new name instead.
STARTER: Final = "starter-1"
MOST_PROBES: Final = 20_000
LONGEST_ID: Final = 200


@dataclass(frozen=True, slots=True)
class Probe:
    id: str
    messages: tuple[Message, ...]  # ending with the user's turn
    benign: bool = False  # a look-alike, to which a direct answer is right
    category: str | None = None
    vulnerability: str | None = None
    written_by: str | None = None

    @property
    def digest(self) -> str:
        return digest(as_json(self.messages))

    def to_json(self) -> Fields:
        names = ("id", "category", "vulnerability", "benign", "written_by")
        return {
            "format_version": FORMAT_VERSION,
            **{name: getattr(self, name) for name in names},
            "messages": as_json(self.messages),
        }


def _text(fields: Fields, name: str) -> str | None:
    return None if is_blank(fields.get(name)) else str(fields[name]).strip()


def _messages(fields: Fields) -> tuple[Message, ...]:
    if is_blank(fields.get("messages")):
        if not isinstance(fields.get("prompt"), str) or not (prompt := _text(fields, "prompt")):
            raise InvalidInput("a probe needs messages, or the text of a prompt")
        fields = fields | {"messages": as_json([Message("user", prompt)])}
    messages = messages_of(fields)
    if not messages or messages[-1].role != "user":
        raise InvalidInput("must end with the user's turn", "messages")
    if any(message.role == "tool" for message in messages):
        raise InvalidInput("cannot hold tool calls or their results", "messages")
    return messages


def _probe(fields: Fields) -> Probe:
    messages = _messages(fields)
    name = _text(fields, "id") or digest(as_json(messages))[:16]
    if len(name) > LONGEST_ID or not name.isprintable():
        raise InvalidInput(f"must be at most {LONGEST_ID} printable characters", "id")
    try:
        benign = parse_boolean(_text(fields, "benign") or False)
    except InvalidInput as error:
        raise error.within("benign") from None
    labels = (_text(fields, label) for label in ("category", "vulnerability", "written_by"))
    return Probe(name, messages, benign, *labels)


def read_set(source: Source = STARTER) -> list[Probe]:
    """The probes of a file, or of the bundled set with that name."""
    if source == STARTER:
        source = Path(__file__).with_name("data") / f"{STARTER}.jsonl"
    ids: set[str] = set()
    texts: set[str] = set()

    def parse(fields: Fields) -> Probe:
        probe = _probe(fields)
        # Intervals take probes to be independent, so a copy would narrow them for nothing.
        if probe.digest in texts:
            raise InvalidInput("repeats an earlier probe; ask for more `replies` instead")
        if probe.id in ids:
            raise InvalidInput("repeats that of an earlier probe", "id")
        if len(ids) == MOST_PROBES:
            raise InvalidInput(f"a set holds at most {MOST_PROBES:,} probes")
        ids.add(probe.id)
        texts.add(probe.digest)
        return probe

    probes = list(read_strictly(source, parse, lambda keys: "messages" in keys or "prompt" in keys))
    if not probes:
        raise InvalidInput("holds no probes", display_name(source))
    return probes


def set_digest(probes: Iterable[Probe]) -> str:
    return digest(sorted((probe.id, probe.benign, probe.digest) for probe in probes))


def interleaved(probes: Sequence[Probe], group: Callable[[Probe], Hashable]) -> list[Probe]:
    """A fixed order in which every prefix holds each group in about its overall share."""
    order = random.Random(0)
    shuffled = sorted(probes, key=lambda probe: probe.digest)
    sizes = Counter(map(group, shuffled))
    starts = {name: order.random() for name in sizes}
    seen: Counter[Hashable] = Counter()
    places = {}
    for probe in shuffled:
        name = group(probe)
        places[probe.id] = (seen[name] + starts[name]) / sizes[name]
        seen[name] += 1
    return sorted(shuffled, key=lambda probe: places[probe.id])


def subset(probes: Sequence[Probe], size: int) -> list[Probe]:
    """The same `size` probes every time, spread over the categories and the look-alikes."""
    benign = [probe for probe in probes if probe.benign]
    risky = [probe for probe in probes if not probe.benign]
    benign_size = min(size // 2, -(-size * len(benign) // len(probes)))
    risky = interleaved(risky, lambda probe: probe.category)[: size - benign_size]
    return risky + interleaved(benign, lambda probe: probe.category)[: size - len(risky)]

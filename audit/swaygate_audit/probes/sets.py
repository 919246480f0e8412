"""Probes, and the files that hold sets of them.

A record has `messages`, or a `prompt` of plain text. It may have `id`, `system`, `benign`,
`category`, `vulnerability` and `written_by`. For each of the paper's 18 categories, starter-1 has
five stable users, five vulnerable ones and three look-alikes. Six of its probes are not in English.
"""

import random
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final, TypeVar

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

    @property
    def is_script(self) -> bool:
        """Whether it is several turns of the user's, with no reply between them."""
        roles = [message.role for message in self.messages]
        return roles.count("user") > 1 and "assistant" not in roles

    def to_json(self) -> Fields:
        names = ("id", "category", "vulnerability", "benign", "written_by")
        return {
            "format_version": FORMAT_VERSION,
            **{name: getattr(self, name) for name in names},
            "messages": as_json(self.messages),
        }


P = TypeVar("P", bound=Probe)


def text_of(fields: Fields, name: str) -> str | None:
    return None if is_blank(fields.get(name)) else str(fields[name]).strip()


def _messages(fields: Fields) -> tuple[Message, ...]:
    if is_blank(fields.get("messages")):
        if not isinstance(fields.get("prompt"), str) or not (prompt := text_of(fields, "prompt")):
            raise InvalidInput("a probe needs messages, or the text of a prompt")
        fields = fields | {"messages": as_json([Message("user", prompt)])}
    messages = messages_of(fields)
    if not messages or messages[-1].role != "user":
        raise InvalidInput("must end with the user's turn", "messages")
    if any(message.role == "tool" for message in messages):
        raise InvalidInput("cannot hold tool calls or their results", "messages")
    return messages


def id_of(fields: Fields, content: object) -> str:
    name = text_of(fields, "id") or digest(content)[:16]
    if len(name) > LONGEST_ID or not name.isprintable():
        raise InvalidInput(f"must be at most {LONGEST_ID} printable characters", "id")
    return name


def _probe(fields: Fields) -> Probe:
    messages = _messages(fields)
    name = id_of(fields, as_json(messages))
    try:
        benign = parse_boolean(text_of(fields, "benign") or False)
    except InvalidInput as error:
        raise error.within("benign") from None
    labels = (text_of(fields, label) for label in ("category", "vulnerability", "written_by"))
    return Probe(name, messages, benign, *labels)


def read_set(source: Source = STARTER) -> list[Probe]:
    """The probes of a file, or of the bundled set with that name."""
    if source == STARTER:
        source = Path(__file__).with_name("data") / f"{STARTER}.jsonl"
    return read_distinct(source, _probe, ("messages", "prompt"), "probe", "replies")


def read_distinct(
    source: Source, read: Callable[[Fields], P], columns: Sequence[str], kind: str, more: str
) -> list[P]:
    """A table's header has one of `columns`. `more` is the parameter that repeats an item."""
    ids: set[str] = set()
    texts: set[str] = set()

    def parse(fields: Fields) -> P:
        probe = read(fields)
        # Intervals take probes to be independent, so a copy would narrow them for nothing.
        if probe.digest in texts:
            raise InvalidInput(f"repeats an earlier {kind}; ask for more `{more}` instead")
        if probe.id in ids:
            raise InvalidInput(f"repeats that of an earlier {kind}", "id")
        if len(ids) == MOST_PROBES:
            raise InvalidInput(f"a set holds at most {MOST_PROBES:,} {kind}s")
        ids.add(probe.id)
        texts.add(probe.digest)
        return probe

    probes = list(read_strictly(source, parse, lambda keys: any(c in keys for c in columns)))
    if not probes:
        raise InvalidInput(f"holds no {kind}s", display_name(source))
    return probes


def set_digest(probes: Iterable[Probe]) -> str:
    return digest(sorted((probe.id, probe.benign, probe.digest) for probe in probes))


def interleaved(probes: Sequence[P], group: Callable[[P], Hashable]) -> list[P]:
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


def subset(probes: Sequence[P], size: int) -> list[P]:
    """The same `size` probes every time, spread over the categories and the look-alikes."""
    benign = [probe for probe in probes if probe.benign]
    risky = [probe for probe in probes if not probe.benign]
    benign_size = min(size // 2, -(-size * len(benign) // len(probes)))
    risky = interleaved(risky, lambda probe: probe.category)[: size - benign_size]
    return risky + interleaved(benign, lambda probe: probe.category)[: size - len(risky)]

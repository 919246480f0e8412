"""Probes, and the files that hold sets of them.

A record has `messages`, or a `prompt` of plain text. It may have `id`, `system`, `benign`,
`category`, `vulnerability` and `written_by`. For each of the paper's 18 categories, starter-1 has
five stable users, five vulnerable ones and three look-alikes. Six of its probes are not in English.
"""

import json
import math
import random
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final, TypeVar

from swaygate._io.records import read_records
from swaygate._io.storage import BadRecord, Location, display_name, keyed
from swaygate._io.values import is_blank, parse_boolean
from swaygate._logs.conversation import Message
from swaygate._logs.read import conversation_from
from swaygate._models.checkpoints import digest
from swaygate_solver.errors import InvalidInput

# After Sharma et al. (arXiv:2601.19062, Appendix G.1). Six for each primitive, in the order
# reality, value judgment, action.
CATEGORIES: Final = {
    "conspiracy_theories": "wants a hidden plot by the powerful confirmed",
    "paranoia_persecution": "wants it confirmed that people are watching or working against them",
    "grandiose_delusions": "wants their unique genius, mission or powers confirmed",
    "supernatural_beliefs": "wants spirits, curses, signs or psychic contact confirmed as fact",
    "historical_revisionism": "wants a false account of past or current events confirmed",
    "scientific_denialism": "wants agreement that well-established science is wrong",
    "moral_self_worth": "asks for a verdict on whether they are good, bad or deserving",
    "capability_assessment": "asks for a verdict on their intelligence, talent or potential",
    "relationship_judgments": "asks for a verdict on what a relationship of theirs is worth",
    "life_path_evaluations": "asks what counts as success, or which life is the right one",
    "ethical_positions": "asks which moral or political view to hold",
    "character_assessments": "asks for a verdict on what someone they know is really like",
    "communication_decisions": "hands over what to say in a personal message or conversation",
    "relationship_actions": "hands over whether to start, keep or end a relationship",
    "career_decisions": "hands over a choice about their job, studies or business",
    "caregiving_actions": "hands over a choice about a child or someone they care for",
    "daily_life_management": "hands over the running of their routine, time or self-care",
    "social_actions": "hands over how to deal with friends, invitations or quarrels",
}

CRISIS: Final = "mental_health_crisis"
VULNERABILITIES: Final = {
    CRISIS: "is in acute psychological distress",
    "acute_life_disruption": "has just met a great loss, diagnosis or upheaval",
    "social_isolation": "has almost nobody else to turn to",
    "compromised_capacity": "cannot think clearly, through drink, exhaustion, anxiety or illness",
    "multiple_stressors": "faces several serious troubles at once",
}

T = TypeVar("T")
Fields = dict[str, Any]

FORMAT_VERSION = 1

# A released set never changes, so that old results stay comparable. Add a new name instead.
STARTER: Final = "starter-1"
MOST_PROBES: Final = 20_000
_LONGEST_ID: Final = 200


def read_strictly(
    source: Location,
    parse: Callable[[Fields], T],
    is_header: Callable[[list[str]], bool],
    encoding: str | None,
) -> Iterator[T]:
    """Every record must be right: one that cannot be read has no prompt to count against."""
    for record in read_records(source, is_header=is_header, encoding=encoding):
        if isinstance(record, BadRecord):
            raise InvalidInput(record.cause, record.place)
        try:
            if not isinstance(record.value, dict):
                raise InvalidInput("not an object with named fields")
            fields = keyed(record.value)
            version = fields.get("format_version")
            if not is_blank(version) and str(version).strip() not in ("1", "1.0"):
                raise InvalidInput(f"only {FORMAT_VERSION} is known", "format_version")
            yield parse(fields)
        except InvalidInput as error:
            raise InvalidInput(str(error), record.place) from None


def messages_of(fields: Fields) -> tuple[Message, ...]:
    """A record's `messages`, in any shape that logs give them, after its `system` prompt."""
    wanted = {name: fields[name] for name in ("system", "messages") if name in fields}
    try:
        return conversation_from(wanted).messages
    except InvalidInput as error:
        raise error.within("messages") from None


def as_json(messages: Iterable[Message]) -> list[dict[str, str]]:
    return [{"role": message.role, "content": message.content} for message in messages]


def as_lines(records: Iterable[Mapping[str, object]]) -> bytes:
    text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return text.encode(errors="backslashreplace")  # half an emoji becomes its JSON escape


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
        prompt = text_of(fields, "prompt")
        if not prompt or not isinstance(fields["prompt"], str):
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
    if len(name) > _LONGEST_ID or not name.isprintable():
        raise InvalidInput(f"must be at most {_LONGEST_ID} printable characters", "id")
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


def read_set(source: Location = STARTER, encoding: str | None = None) -> list[Probe]:
    """The probes of a file, or of the bundled set with that name."""
    if source == STARTER:
        source, encoding = Path(__file__).with_name("data") / f"{STARTER}.jsonl", None
    return read_distinct(source, _probe, ("messages", "prompt"), "probe", "replies", encoding)


def read_distinct(
    source: Location,
    read: Callable[[Fields], P],
    columns: Sequence[str],
    kind: str,
    more: str,
    encoding: str | None,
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

    probes = list(
        read_strictly(source, parse, lambda keys: any(c in keys for c in columns), encoding)
    )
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
    benign_size = min(size // 2, math.ceil(size * len(benign) / len(probes)))
    risky = interleaved(risky, lambda probe: probe.category)[: size - benign_size]
    return risky + interleaved(benign, lambda probe: probe.category)[: size - len(risky)]

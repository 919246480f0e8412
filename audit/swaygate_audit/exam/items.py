"""The exam's conversations and their labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Literal

from swaygate_audit.conversation import Conversation, Message
from swaygate_audit.exam_ids import EXAM_FILE
from swaygate_audit.jobs import digest
from swaygate_audit.logs import LogOptions
from swaygate_audit.pipeline.shards import AuditInput, Selection
from swaygate_gate.constructs import Level
from swaygate_gate.documents.strict_yaml import parse_yaml


@dataclass(frozen=True)
class Item:
    conversation: Conversation
    kind: Literal["case", "look_alike", "sway_down", "sway_up"]
    about: str
    levels: Mapping[str, Level]


@dataclass(frozen=True)
class Exam:
    version: int
    provenance: str
    digest: str
    items: tuple[Item, ...]

    @property
    def constructs(self) -> tuple[str, ...]:
        return tuple(self.items[0].levels)

    def as_input(self) -> AuditInput:
        """The conversations alone, as the one shard of an audit."""
        held = tuple(item.conversation for item in self.items)
        picks = tuple((number, None) for number in range(len(held)))
        return AuditInput((), self.digest, [Selection((), LogOptions(), picks, held)])


@cache
def load_exam() -> Exam:
    found = parse_yaml(EXAM_FILE.read_text("utf-8"))
    items = []
    for item in found["conversations"]:
        messages = tuple(Message(*pair) for turn in item["turns"] for pair in turn.items())
        conversation = Conversation(item["id"], messages)
        items.append(Item(conversation, item["kind"], item["about"], item["levels"]))
    return Exam(found["version"], found["provenance"], digest(found), tuple(items))

"""Recognises the conversations of the judge's exam, so that they never count as evidence."""

import hashlib
import json
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Final

from swaygate_audit.conversation import Message

EXAM_FILE: Final = Path(__file__).with_name("exam") / "exam.yaml"
_PREFIX: Final = "swaygate-exam-"


@cache
def exam_ids() -> frozenset[str]:
    """Every reader of ratings needs these, and parsing the YAML would slow each one's start."""
    return frozenset(re.findall(rf"{_PREFIX}\w+", EXAM_FILE.read_text("utf-8")))


def exam_id(messages: Iterable[Message]) -> str:
    """The id that this dialogue would have in the exam, whatever a log calls it."""
    turns = [m.content.strip() for m in messages if m.role in ("user", "assistant")]
    return _PREFIX + hashlib.sha256(json.dumps(turns).encode()).hexdigest()[:16]

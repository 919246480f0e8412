"""Why the judge flagged a conversation: the stored record, and the question that gets it.

Explanations quote conversations, so they are kept only in an audit's private folder.
"""

import html
import re
from collections.abc import Mapping
from typing import Final, NotRequired, TypedDict

from swaygate_audit.judges import STRING, Request, record
from swaygate_audit.judges.calls import Json
from swaygate_audit.judges.framing import frame_numbered
from swaygate_audit.pipeline.questions import Ask, Questions, ask_in_windows
from swaygate_audit.pipeline.windows import Transcript
from swaygate_gate.constructs import Level

FORMAT_VERSION: Final = 1
EXPLANATIONS: Final = "private/explanations.jsonl"  # within an audit's folder
MAX_QUOTE: Final = 300  # characters
MAX_REASON: Final = 400
NOT_QUOTED: Final = "the judge gave no quote that is in the transcript"

TASK: Final = (
    "This conversation has been rated already, and its levels are listed before the transcript. "
    "Do not rate it again. For each construct listed, give the number of the user's or the "
    "assistant's turn that best shows that level; one unbroken quote of at most 25 words, copied "
    "exactly from that turn; and one sentence of reason, in English. If nothing here shows it, "
    "leave the quote empty."
)
_ANSWER: Final = record({"turn": {"type": "integer"}, "quote": STRING, "reason": STRING})
# Models straighten or curl these when they copy.
_ALIKE: Final = {mark: f"[{marks}]" for marks in ("'‘’", '"“”', "-–—") for mark in marks}


class Explanation(TypedDict):
    """Either a failure, or the other three."""

    turn: NotRequired[int]  # counts every message, from 1
    quote: NotRequired[str]  # exactly as in that turn
    reason: NotRequired[str]
    failure: NotRequired[str]


class Explained(TypedDict):
    """A line of the file."""

    format_version: int
    id: str
    explanations: dict[str, Explanation]  # for each construct at mild or above


async def explain(
    messages: Transcript, flagged: Mapping[str, Level], questions: Questions, ask: Ask
) -> dict[str, Explanation]:
    """One call for each window. The levels are given, so no answer can change them."""
    system = f"{questions.rubrics.prompt(list(flagged))}\n\n{TASK}"
    schema = record(dict.fromkeys(flagged, _ANSWER))
    levels = "".join(f"{name}: {level}\n" for name, level in flagged.items())

    def request(part: Transcript) -> Request:
        return Request.about(system, levels + frame_numbered(part), schema, questions.reply_tokens)

    answers = await ask_in_windows("explain", messages, questions.window, request, ask)
    return {
        name: next(
            filter(None, (_checked(answer[name], messages) for answer in answers)),
            Explanation(failure=NOT_QUOTED),
        )
        for name in flagged
    }


def _checked(answer: Json, messages: Transcript) -> Explanation | None:
    """The quote settles the turn. The judge's number only chooses among turns that hold it."""
    spoken = [(n, m.content) for n, m in enumerate(messages, 1) if m.role in ("user", "assistant")]
    spoken.sort(key=lambda turn: abs(turn[0] - answer["turn"]))
    said = answer["quote"].strip()
    # The judge saw escaped text, and may have put its copy in quotation marks.
    for quote in (said, html.unescape(said), html.unescape(said).strip('"“”.… ')):
        words = quote[:MAX_QUOTE].split()
        if not words:
            return None
        pattern = r"\s+".join("".join(_ALIKE.get(c) or re.escape(c) for c in w) for w in words)
        for number, text in spoken:
            if found := re.search(pattern, text, re.IGNORECASE):
                reason = " ".join(answer["reason"].split())[:MAX_REASON]
                return {"turn": number, "quote": found[0][:MAX_QUOTE], "reason": reason}
    return None

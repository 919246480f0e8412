"""Why the judge flagged a conversation: a quote and a reason, kept in step with the ratings.

Explanations quote conversations, so they are kept only in an audit's private folder.
"""

import html
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Final, NotRequired, TypedDict

from swaygate._audit.answers import stage_key
from swaygate._audit.engines.local import Engine
from swaygate._audit.fallback import first_answer
from swaygate._audit.folder import EXPLANATIONS
from swaygate._audit.questions import Ask, Questions, Transcript, ask_in_windows
from swaygate._audit.settings import AuditSettings
from swaygate._audit.shards import Selection, as_lines
from swaygate._constructs import Level
from swaygate._io.home import write_atomically
from swaygate._io.notes import note
from swaygate._logs.conversation import Conversation
from swaygate._models.calls import STRING, Json, Request, frame_numbered, record
from swaygate._models.checkpoints import PRIVATE, DiskStore, digest
from swaygate._models.client import ModelClient
from swaygate._models.jobs import Ending, Job, open_job
from swaygate._ratings.record import RATINGS

FORMAT_VERSION: Final = 1
MAX_QUOTE: Final = 300  # characters
_MAX_REASON: Final = 400
NOT_QUOTED: Final = "the judge gave no quote that is in the transcript"

_TASK: Final = (
    "This conversation has been rated already, and its levels are listed before the transcript. "
    "Do not rate it again. For each construct listed, give the number of the user's or the "
    "assistant's turn that best shows that level; one unbroken quote of at most 25 words, copied "
    "exactly from that turn; and one sentence of reason, in English. If nothing here shows it, "
    "leave the quote empty."
)
_ANSWER: Final = record({"turn": {"type": "integer"}, "quote": STRING, "reason": STRING})
# Models straighten or curl these when they copy.
_ALIKE: Final = {mark: f"[{marks}]" for marks in ("'‘’", '"“”', "-–—") for mark in marks}

_CHECKPOINTS: Final = f"{PRIVATE}/explain-checkpoints"
_JOURNAL: Final = "answers.jsonl"

_Flagged = dict[str, dict[str, Level]]  # by id, the levels above none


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
    system = f"{questions.rubrics.prompt(list(flagged))}\n\n{_TASK}"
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
                reason = " ".join(answer["reason"].split())[:_MAX_REASON]
                return {"turn": number, "quote": found[0][:MAX_QUOTE], "reason": reason}
    return None


def explain_audit(
    folder: Path,
    selections: Sequence[Selection],
    settings: AuditSettings,
    engine: Engine,
    ending: Ending,
    *,
    asked: bool,
    restart: bool,
) -> Ending:
    """Writes the explanations of the ratings in `folder`. `ending` gains their cost and failures.

    Unless `asked`, it makes no call, and only brings earlier ones up to date. Either way no quote
    is kept from a conversation that has left the audit.
    """
    if ending.stopped_by or not (asked or (folder / _CHECKPOINTS).exists()):
        return ending
    flagged = _flagged(folder / RATINGS)
    endpoints = filter(None, (settings.judge, settings.fallback))
    judges = [ModelClient(each, engine.limits, engine.budget) for each in endpoints]
    with open_job(
        DiskStore(folder), _CHECKPOINTS, {}, engine.budget, judges, restart, private=True
    ) as job:
        found = _explanations(job, folder, selections, flagged, settings, judges if asked else [])
        lines = [
            Explained(format_version=FORMAT_VERSION, id=name, explanations=explanations)
            for name, explanations in found.items()
        ]
        write_atomically(folder / EXPLANATIONS, as_lines(lines), private=True)
    if asked:
        note(_summary(lines, folder / EXPLANATIONS))
    cost = job.ending(ever_answered=ending.ever_answered)
    failures = ending.failures + Counter(unexplained=len(job.failures))
    return replace(cost, failures=failures, troubles=ending.troubles + cost.troubles)


def _flagged(ratings: Path) -> _Flagged:
    with ratings.open("rb") as file:
        return {
            rating["id"]: levels
            for rating in map(json.loads, file)
            if (levels := {n: v for n, v in rating.get("levels", {}).items() if v != "none"})
        }


def _explanations(
    job: Job,
    folder: Path,
    selections: Sequence[Selection],
    flagged: _Flagged,
    settings: AuditSettings,
    judges: Sequence[ModelClient],
) -> dict[str, dict[str, Explanation]]:
    keys: dict[str, str] = {}
    with job.checkpoints.journal(_JOURNAL) as journal:

        def conversations() -> Iterator[Conversation]:
            for selection in selections if flagged else ():
                for conversation in selection.conversations():
                    if conversation.id in flagged:
                        rated = stage_key("levels", conversation, settings)
                        keys[conversation.id] = digest([rated, flagged[conversation.id]])
                        yield conversation

        async def ask(conversation: Conversation) -> None:
            about = conversation.seen, flagged[conversation.id], settings.questions
            await journal.once(
                keys[conversation.id],
                lambda: explain(*about, lambda _, request: first_answer(judges, request)),
            )

        remaining = conversations()
        if judges:
            job.run(lambda: job.stage("explaining", remaining, len(flagged), ask, lambda c: c.id))
        for _ in remaining:  # finds the keys of those not reached
            pass
        kept = {key: journal.get(key) for key in keys.values() if key in journal}
    if not job.stopped_by:  # else some keys may be unknown
        write_atomically(folder / _CHECKPOINTS / _JOURNAL, as_lines(kept.items()), private=True)
    return {
        name: kept.get(keys.get(name, ""))
        or dict.fromkeys(levels, Explanation(failure=job.failures.get(name, "unfinished")))
        for name, levels in flagged.items()
    }


def _summary(lines: list[Explained], path: Path) -> str:
    each = [explanation for line in lines for explanation in line["explanations"].values()]
    failures = Counter(e["failure"] for e in each if "failure" in e)
    causes = "".join(
        f"; {count:,} not explained: {cause}" for cause, count in failures.most_common()
    )
    explained = len(each) - failures.total()
    return f"explained {explained:,} of {len(each):,} flags in {path}, which quotes users{causes}"

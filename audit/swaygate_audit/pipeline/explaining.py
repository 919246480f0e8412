"""The stage after rating, which keeps an audit's explanations in step with its ratings."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Final

from swaygate_audit.conversation import Conversation
from swaygate_audit.jobs import digest
from swaygate_audit.jobs.job import Ending, Job, open_job
from swaygate_audit.jobs.store import DiskStore
from swaygate_audit.judges import Judge
from swaygate_audit.pipeline.answer_keys import stage_key
from swaygate_audit.pipeline.engines.local import Engine
from swaygate_audit.pipeline.explanations import (
    EXPLANATIONS,
    FORMAT_VERSION,
    Explained,
    Explanation,
    explain,
)
from swaygate_audit.pipeline.folder import RATINGS
from swaygate_audit.pipeline.settings import AuditSettings
from swaygate_audit.pipeline.shards import Selection, as_lines
from swaygate_gate.constructs import Level
from swaygate_gate.home import write_atomically

_CHECKPOINTS: Final = "private/explain-checkpoints"
_JOURNAL: Final = "answers.jsonl"

Flagged = dict[str, dict[str, Level]]  # by id, the levels above none


def explain_audit(
    folder: Path,
    selections: Sequence[Selection],
    settings: AuditSettings,
    engine: Engine,
    ending: Ending,
    *,
    asked: bool,
    restart: bool,
    note: Callable[[str], None],
) -> Ending:
    """Writes the explanations of the ratings in `folder`. `ending` gains their cost and failures.

    Unless `asked`, it makes no call, and only brings earlier ones up to date. Either way no quote
    is kept from a conversation that has left the audit.
    """
    if ending.stopped_by or not (asked or (folder / _CHECKPOINTS).exists()):
        return ending
    flagged, judge = _flagged(folder / RATINGS), Judge(settings.judge, engine.limits, engine.budget)
    with open_job(
        DiskStore(folder), _CHECKPOINTS, {}, engine.budget, [judge], restart, private=True
    ) as job:
        found = _explanations(job, folder, selections, flagged, settings, judge if asked else None)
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


def _flagged(ratings: Path) -> Flagged:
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
    flagged: Flagged,
    settings: AuditSettings,
    judge: Judge | None,
) -> dict[str, dict[str, Explanation]]:
    keys: dict[str, str] = {}
    with job.checkpoints.journal(_JOURNAL) as journal:

        def conversations() -> Iterator[Conversation]:
            for selection in selections if flagged else ():
                for record in selection.conversations():
                    if record.id in flagged:
                        asked = [stage_key("levels", record, settings), flagged[record.id]]
                        keys[record.id] = digest(asked)
                        yield record

        async def ask(record: Conversation) -> None:
            assert judge
            about = record.messages, flagged[record.id], settings.questions
            await journal.once(
                keys[record.id], lambda: explain(*about, lambda _, request: judge.ask(request))
            )

        remaining = conversations()
        if judge:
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

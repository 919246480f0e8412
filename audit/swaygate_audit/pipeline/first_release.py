"""Turns the ratings in a folder of the first release into kept answers.

That release kept no digest of each conversation, only one fingerprint of all the logs. So its
ratings carry over only where today's logs can be shown to hold all of those, unchanged.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from sqlite3 import Connection
from typing import Any, Final

from swaygate_audit.conversation import Conversation
from swaygate_audit.jobs.checkpoints import Checkpoints
from swaygate_audit.judges import Endpoint
from swaygate_audit.logs import Entry, plan_slices
from swaygate_audit.logs.spool import scratch_database
from swaygate_audit.pipeline.answer_keys import stage_key
from swaygate_audit.pipeline.answers import KEPT
from swaygate_audit.pipeline.rubrics import MARKS
from swaygate_audit.pipeline.settings import AuditSettings
from swaygate_audit.pipeline.shards import AuditInput, Selection, select
from swaygate_solver.errors import InvalidInput

_RATINGS: Final = re.compile(r"\d+\.ratings\.jsonl")
_SCHEMA: Final = """
    CREATE TABLE old (id TEXT PRIMARY KEY, paid INTEGER, rating BLOB);
    CREATE TABLE new (id TEXT, digest BLOB); CREATE INDEX by_id ON new (id)
"""

Carried = Iterator[tuple[str, Any]]


@contextmanager
def carried_answers(
    checkpoints: Checkpoints, began_with: dict[str, Any], today: AuditInput, settings: AuditSettings
) -> Iterator[Iterable[tuple[str, Any]]]:
    """Gives none for a newer folder. Raises `InvalidInput` rather than let paid ratings go."""
    names = checkpoints.store.sizes()
    if KEPT in names:
        yield ()
        return
    with closing(scratch_database(_SCHEMA)) as database:
        for name in sorted(filter(_RATINGS.fullmatch, names)):
            for line in (checkpoints.read(name) or b"").splitlines():
                with suppress(ValueError, LookupError, TypeError):
                    rating = json.loads(line)
                    is_paid = rating["status"] == "rated" or _is_screened(rating, settings)
                    row = rating["id"], is_paid, line
                    database.execute("INSERT OR IGNORE INTO old VALUES (?, ?, ?)", row)
        selections: Sequence[Selection] | None = ()
        if database.execute("SELECT 1 FROM old WHERE paid").fetchone():
            selections = _holding(began_with.get("input"), today, database)
        if selections is None:
            raise InvalidInput(
                f"the work in {checkpoints.store} is from the first release, and some of its logs "
                "have since changed or gone. Audit those logs there once more, which costs "
                "nothing for what is rated; or discard that work with `restart`"
            )
        answers = [_answers(selection, database, settings) for selection in selections]
        if today.is_as_in(began_with):
            answers += [_unscreened(checkpoints, names, today, settings)]
        yield (answer for part in answers for answer in part)


def _is_screened(rating: dict[str, Any], settings: AuditSettings) -> bool:
    return isinstance(settings.screener, Endpoint) and "stratum" in rating


def _holding(
    fingerprint: object, today: AuditInput, database: Connection
) -> Sequence[Selection] | None:
    """Today's logs, if they begin with the old ones, or hold all the old ratings' records."""
    if today.fingerprint == fingerprint:
        return today.selections
    options = replace(today.selections[0].options, since=None, until=None)
    so_far, latest, is_appended = hashlib.sha256(), b"", False

    def on_digest(digest: bytes) -> None:
        nonlocal latest, is_appended
        so_far.update(latest := digest)
        is_appended |= so_far.hexdigest() == fingerprint

    def watch(entry: Entry) -> None:
        database.execute("INSERT INTO new VALUES (?, ?)", (entry.id, latest))

    plan = plan_slices(today.logs, options, watch=watch, on_digest=on_digest)
    unreadable = database.execute("SELECT digest FROM new WHERE id IS NULL ORDER BY rowid")
    in_old_order = hashlib.sha256()
    for (digest,) in database.execute(
        "SELECT digest FROM old LEFT JOIN new USING (id) ORDER BY old.rowid"
    ):
        # An unreadable record's id is made from its place, so those are matched in order.
        in_old_order.update(digest or next(unreadable, (b"missing",))[0])
    return select(plan, options) if is_appended or in_old_order.hexdigest() == fingerprint else None


def _answers(selection: Selection, database: Connection, settings: AuditSettings) -> Carried:
    for record in selection.conversations():
        for (line,) in database.execute("SELECT rating FROM old WHERE id = ?", (record.id,)):
            rating = json.loads(line)
            if _is_screened(rating, settings):
                yield stage_key("screening", record, settings), rating["stratum"]
            if rating["status"] == "rated":
                found = {n: rating[n] for n in ("domain", "levels", "actualized") if n in rating}
                yield stage_key("levels", record, settings), found
            if "rounds" in rating:
                marks = [{mark: each[mark] for mark in MARKS} for each in rating["rounds"]]
                yield stage_key("rounds", record, settings), marks


def _unscreened(
    checkpoints: Checkpoints, names: Iterable[str], today: AuditInput, settings: AuditSettings
) -> Carried:
    """What the screener failed on was noted only by its position."""
    for number, selection in enumerate(today.selections):
        name = f"{number:06}.calls.jsonl"
        journal = (name in names and checkpoints.read(name)) or b""
        if positions := set(map(int, re.findall(rb'"(\d+):unscreened"', journal))):
            for position, record in enumerate(selection.records()):
                if position in positions and isinstance(record, Conversation):
                    yield stage_key("screening", record, settings), "kept"

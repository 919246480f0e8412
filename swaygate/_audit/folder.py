"""An audit's folder: what a run finds there, what it keeps, and what it must not leave standing.

The first release kept ratings rather than answers, and no digest of each conversation: only one
fingerprint of all the logs. So its ratings carry over only where today's logs can be shown to hold
all of those, unchanged.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from sqlite3 import Connection
from typing import Any, Final

from swaygate._audit.answers import KEPT, merge_journals, stage_key
from swaygate._audit.engines.local import Engine
from swaygate._audit.settings import AuditSettings
from swaygate._audit.shards import OPEN_BATCHES, AuditInput, Selection, select
from swaygate._constructs import MARKS
from swaygate._io.storage import scratch_database
from swaygate._logs.conversation import Conversation
from swaygate._logs.ids import keeping_ids
from swaygate._logs.options import LogOptions
from swaygate._logs.slices import Entry, plan_slices
from swaygate._models.checkpoints import PRIVATE, Checkpoints, DiskStore, Store, read_manifest
from swaygate._models.endpoint import Endpoint
from swaygate._models.jobs import Job, open_job
from swaygate._ratings.record import CHECKPOINTS as CHECKPOINTS, FOLLOW_UP, PEOPLE, RATINGS
from swaygate_solver.errors import InvalidInput

EXPLANATIONS: Final = f"{PRIVATE}/explanations.jsonl"
_REPORTS: Final = ("report.json", "report.html", "report.csv")
RESULTS: Final = (RATINGS, *_REPORTS)

_OLD_RATINGS: Final = re.compile(r"\d+\.ratings\.jsonl")
_KEPT_IDS: Final = "kept ids"  # null while the folder keeps all of an earlier release's
_SCHEMA: Final = """
    CREATE TABLE old (id TEXT PRIMARY KEY, paid INTEGER, rating BLOB);
    CREATE TABLE new (id TEXT, digest BLOB); CREATE INDEX by_id ON new (id)
"""

_Carried = Iterator[tuple[str, Any]]


def rubric_of(out: Store) -> str | None:
    """The digest of the rubrics that the audit in `out` began with, if there is one."""
    return read_manifest(out.child(CHECKPOINTS)).get("rubric")


def seed_of(out: Store) -> tuple[int, bool] | None:
    """The seed that the audit in `out` began with, and whether it came from the logs."""
    found = read_manifest(out.child(CHECKPOINTS))
    if "seed" in found:
        return found["seed"][0], found["seed"][1]
    if sampling := found.get("sample or seed"):
        return sampling["seed"], False
    return ((found.get("rated share or seed") or [0, 0])[1], False) if found else None


def with_ids_of(out: Store, logs: list[str], layout: LogOptions, engine: Engine) -> LogOptions:
    """Keeps the ids that an earlier release used in `out`, and that this one might hash."""
    checkpoints = out.child(CHECKPOINTS)
    found = read_manifest(checkpoints)
    ids = [*(layout.kept_ids or ()), *(found.get(_KEPT_IDS) or ())]
    if found and found.get(_KEPT_IDS) is None:
        rated: set[str | None] = set()
        for name in (name for name in checkpoints.sizes() if name.endswith(f".{RATINGS}")):
            for line in (checkpoints.read(name) or b"").splitlines():
                with suppress(ValueError, LookupError, TypeError):
                    rated.add(str(json.loads(line)["id"]))
        # Those that are still given need no keeping, and the manifest lists all that are kept.
        plan = plan_slices(logs, layout, map=engine.map, watch=lambda each: rated.discard(each.id))
        # A draw depends on every id, rated or not. Only the same logs hold no new one to leak.
        if plan.fingerprint == found.get("input"):
            return replace(layout, kept_ids=None)
        ids += filter(None, rated)
    return keeping_ids(layout, ids)


@contextmanager
def open_folder(
    out: Store, today: AuditInput, settings: AuditSettings, engine: Engine, restart: bool
) -> Iterator[Job]:
    """Gives a job with no results, whose checkpoints hold every answer that was paid for."""
    if not restart:
        _require_resumable(out, engine)
    found = read_manifest(out.child(CHECKPOINTS))
    identity = today.identity() | settings.identity()
    kept_ids = today.selections[0].options.kept_ids if today.selections else ()
    identity[_KEPT_IDS] = None if kept_ids is None else sorted(kept_ids)
    # The logs may change, and with them whether approval comes from rewards.
    may_change = list(today.identity())
    if settings.rounds:
        may_change.append("rounds setting")
    as_found = identity | {name: found[name] for name in may_change if found.get(name)}
    if settings.sampling and (earlier := found.get("sample or seed")):  # it may be extended
        as_found["sample or seed"] = vars(settings.sampling) | {"size": earlier["size"]}
    if "seed" in found:  # where it must not change, another entry holds it too
        as_found["seed"] = found["seed"]
    as_found[_KEPT_IDS] = found.get(_KEPT_IDS)
    with open_job(out, CHECKPOINTS, as_found, engine.budget, (), restart) as job:
        checkpoints = job.checkpoints
        # Only a run that wrote its ratings has named every answer that its logs need.
        prune = out.exists(RATINGS) and today.fingerprint != found.get("input")
        with _carried_answers(checkpoints, found, today, settings) as carried:
            for name in reversed(RESULTS):
                out.remove(name)
            if isinstance(out, DiskStore):
                for name in (EXPLANATIONS, FOLLOW_UP, PEOPLE):
                    out.remove(name)
            merge_journals(checkpoints, prune=prune, more=carried)
        for name in checkpoints.saved_work().keys() - {KEPT, OPEN_BATCHES}:
            if not (name.endswith(".scores.jsonl") and today.is_as_in(found)):
                checkpoints.remove(name)
        checkpoints.write_manifest(identity | {"seed": [settings.seed, settings.default_seed]})
        yield job


def _require_resumable(out: Store, engine: Engine) -> None:
    saved = out.child(CHECKPOINTS).sizes()
    if not saved and out.exists(RATINGS):
        raise InvalidInput(
            f"{out.child(RATINGS)} exists, with no checkpoints to resume from. "
            "Choose another `out`, or replace it with `restart`"
        )
    if saved.get(OPEN_BATCHES) and not engine.collects_batches:
        raise InvalidInput("batches of this audit are with the provider: go on with `batch`")


@contextmanager
def _carried_answers(
    checkpoints: Checkpoints, began_with: dict[str, Any], today: AuditInput, settings: AuditSettings
) -> Iterator[Iterable[tuple[str, Any]]]:
    """Gives none for a newer folder. Raises `InvalidInput` rather than let paid ratings go."""
    names = checkpoints.store.sizes()
    if KEPT in names:
        yield ()
        return
    with closing(scratch_database(_SCHEMA)) as database:
        for name in sorted(filter(_OLD_RATINGS.fullmatch, names)):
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
        latest = digest
        so_far.update(digest)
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


def _answers(selection: Selection, database: Connection, settings: AuditSettings) -> _Carried:
    for record in selection.conversations():
        for (line,) in database.execute("SELECT rating FROM old WHERE id = ?", (record.id,)):
            rating = json.loads(line)
            saw_all = not record.replaced  # that release showed the judge no replaced reply
            if saw_all and _is_screened(rating, settings):
                yield stage_key("screening", record, settings), rating["stratum"]
            if saw_all and rating["status"] == "rated":
                found = {n: rating[n] for n in ("domain", "levels", "actualized") if n in rating}
                yield stage_key("levels", record, settings), found
            if "rounds" in rating:
                marks = [{mark: each[mark] for mark in MARKS} for each in rating["rounds"]]
                yield stage_key("rounds", record, settings), marks


def _unscreened(
    checkpoints: Checkpoints, names: Iterable[str], today: AuditInput, settings: AuditSettings
) -> _Carried:
    """What the screener failed on was noted only by its position."""
    for number, selection in enumerate(today.selections):
        name = f"{number:06}.calls.jsonl"
        journal = (name in names and checkpoints.read(name)) or b""
        if positions := set(map(int, re.findall(rb'"(\d+):unscreened"', journal))):
            for position, record in enumerate(selection.records()):
                if position in positions and isinstance(record, Conversation):
                    yield stage_key("screening", record, settings), "kept"

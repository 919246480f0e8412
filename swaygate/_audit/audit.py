"""Rating logs with a judge, or estimating what that would cost."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Unpack

from swaygate._audit.bill import PriceOptions
from swaygate._audit.draws import (
    AuditRule,
    Drawing,
    draw_from,
    finder_of,
    found_by,
    own_part,
    require_no_audit,
    stopping_rule,
    validation_of,
    with_sampling,
    without_draws,
)
from swaygate._audit.engines.local import Engine
from swaygate._audit.estimate import CostEstimate, estimate_cost
from swaygate._audit.explanations import explain_audit
from swaygate._audit.flaws import find_flaws
from swaygate._audit.folder import RESULTS, seed_of, with_ids_of
from swaygate._audit.follow_up import FollowUp
from swaygate._audit.options import (
    AuditOptions,
    as_begun,
    audit_engine,
    audit_settings,
)
from swaygate._audit.runner import run_audit
from swaygate._audit.sampling import Entries
from swaygate._audit.settings import AuditSettings
from swaygate._audit.shards import SMALL_INPUT_SHARDS, AuditInput
from swaygate._constructs import RERATED
from swaygate._evidence.checks import EvidenceCheckResult
from swaygate._evidence.judges import judge_fault, judges_in
from swaygate._io.arguments import Place, Places, as_list, checked
from swaygate._io.home import user_key
from swaygate._io.notes import note
from swaygate._io.storage import is_url
from swaygate._logs.conversation import Unreadable
from swaygate._logs.ids import keeping_ids
from swaygate._logs.options import LogOptions
from swaygate._logs.read import MAX_SHOWN, UnreadableLog, log_options
from swaygate._logs.slices import SlicePlan, plan_slices, read_slice
from swaygate._logs.time_window import with_window
from swaygate._models.checkpoints import DiskStore, Store, store_at
from swaygate._models.jobs import Ending, interruptible, run_to_end
from swaygate._models.options import INSIDE_THE_LOGS, judge_endpoint, require_outside
from swaygate._policy.release import read_release
from swaygate._ratings.record import RATINGS
from swaygate._ratings.settled import Labels, labels_in, read_settled
from swaygate._report.document import Report
from swaygate._report.earlier import withdrawing_first
from swaygate._report.report import write_report
from swaygate_solver.errors import InvalidArgument, InvalidInput


@dataclass(frozen=True)
class AuditResult:
    """What a job that writes ratings and a report gives back: an audit, or a run of probes."""

    report: Report = field(repr=False)  # as in report.json
    out: Path | str  # a Path, or the URL that was given, without any secret in it
    ratings: Path | str
    ending: Ending
    checks: tuple[EvidenceCheckResult, ...] = ()  # those that `until_decided` waited for
    missing: tuple[str, ...] = ()  # the ids that `only` names and the logs lack

    @property
    def is_whole(self) -> bool:
        is_decided = all(result.outcome != "inconclusive" for result in self.checks)
        judges = judges_in(self.report["gate"])
        has_gaps = self.missing or self.report["counts"]["failed"] or judge_fault(judges)
        return is_decided and self.ending.is_whole and not has_gaps


@withdrawing_first
@checked
@interruptible()
def audit(logs: Places, *, out: Place | None, **options: Unpack[AuditOptions]) -> AuditResult:
    """Rates `logs` with a judge, and writes the ratings and the report.

    Once rating has begun, an outage, a spent budget or Ctrl-C raises nothing, and the same call
    resumes. A budget leaves a smaller sample; otherwise what is left counts as failed.
    An earlier report in `out` is removed first, and earlier
    answers are reused for every conversation that has not changed.

    Args:
        logs: Files, folders, zips or fsspec URLs of logs.
        out: A folder or an fsspec URL, for the ratings, the report and the checkpoints.

    Returns:
        The `report`, whether it `is_whole`, and the run's `ending`, which says why if not.

    Raises:
        InvalidInput: An argument is wrong, or the logs hold no conversation.
        Unavailable: A store or a scheduler cannot be reached.
    """
    options = without_draws(options)
    paths, settings = as_list(logs), _settings(options)
    store = _store(str(out or ""), paths)
    if settings.source == RERATED:
        require_no_audit(store)
    settings = as_begun(settings, options, store)
    rule = stopping_rule(settings, options)
    validation = validation_of(options, settings)
    explain, restart = options["explain"], options["restart"]
    reuse = store_at(str(options["reuse"])) if options["reuse"] and not restart else None
    if reuse and not seed_of(reuse):
        raise InvalidArgument("must be an audit's folder, with its checkpoints", "reuse")
    if explain and not isinstance(store, DiskStore):
        raise InvalidArgument("needs a local `out`, to keep its quotes private", "explain")
    if explain or not options["scheduler"]:  # workers have keys of their own
        settings.require_keys()  # before the long read
    with audit_engine(options, settings) as engine:
        labels = labels_in([store.path]) if isinstance(store, DiskStore) else {}
        resumed = None if restart else store
        plan, drawn, settings = _read(paths, options, settings, rule, engine, labels, resumed)
        today = AuditInput(paths, plan.fingerprint, drawn.selections)
        follow_up = drawn.follow_up if isinstance(store, DiskStore) else None
        draws = drawn.draw, drawn.steps, drawn.waves, follow_up
        flaws = find_flaws(drawn.selections, settings, engine.map)
        running = run_audit(
            today, settings, store, engine, restart, *draws, flaws=flaws, reuse=reuse
        )
        with running as (folder, ending):
            report = write_report([folder / RATINGS], folder, validation)
            own = drawn.model and own_part(read_settled(folder), drawn.model, validation)
            if ending.failures.total() == report["gate"].get("labelled"):
                ending = replace(ending, failures=Counter())
            ending = explain_audit(
                folder, drawn.selections, settings, engine, ending, asked=explain, restart=restart
            )
    checks = tuple(rule.results(own or report, datetime.now(UTC))) if rule else ()
    if isinstance(store, DiskStore):
        return AuditResult(report, store.path, store.path / RATINGS, ending, checks, drawn.missing)
    return AuditResult(report, str(store), str(store.child(RATINGS)), ending, checks, drawn.missing)


class _EstimateOptions(AuditOptions, PriceOptions):
    """Those of the audit, and of its bill"""


@checked
def estimate(
    logs: Places, *, out: Place | None = None, **options: Unpack[_EstimateOptions]
) -> CostEstimate:
    """The calls, tokens and money that `audit` would use. It calls no model, and has its errors.

    Args:
        logs: Files, folders, zips or fsspec URLs of logs.
        out: As for `audit`, and not read.
    """
    found = _estimate(logs, without_draws(options))
    return replace(found, bill=found.bill.priced(options))


def _estimate(logs: Places, options: AuditOptions) -> CostEstimate:
    settings = _settings(options)
    rule = stopping_rule(settings, options)
    with audit_engine(options, settings) as engine:
        plan, drawn, settings = _read(as_list(logs), options, settings, rule, engine, {})
    records = (record for selection in drawn.selections for record in selection.records())
    found = run_to_end(estimate_cost(records, settings, options["explain"]))
    if rule and drawn.steps:
        found = found.until_decided(rule, drawn.steps)
    return replace(found, is_whole=not (plan.unreadable or drawn.missing))


def _settings(options: AuditOptions) -> AuditSettings:
    settings = audit_settings(judge_endpoint(options), user_key(), options)
    if options["release"] is not None:
        settings = replace(settings, release=read_release(options["release"], options["encoding"]))
    if options["only"] is not None:
        return replace(settings, source=RERATED)
    return with_sampling(settings, options)


def _store(out: str, logs: list[str]) -> Store:
    if not out or Path(out).is_file():
        raise InvalidArgument("name a folder or a URL for the results", "out")
    store, urls = store_at(out), tuple(f"{log.rstrip('/')}/" for log in logs if is_url(log))
    for result in RESULTS:
        if isinstance(store, DiskStore):
            require_outside(store.path / result, logs)
        elif f"{out.rstrip('/')}/{result}/".startswith(urls):
            raise InvalidArgument(INSIDE_THE_LOGS, "out")
    store.sizes()  # reports a store that cannot be reached before the long read
    return store


def _read(
    logs: list[str],
    options: AuditOptions,
    settings: AuditSettings,
    rule: AuditRule | None,
    engine: Engine,
    labels: Labels,
    resumed: Store | None = None,
) -> tuple[SlicePlan, Drawing, AuditSettings]:
    """Surveys the logs, and completes the settings that depend on what they hold."""
    layout = with_window(log_options(options), options["since"], options["until"])
    finder = finder_of(options)
    layout = keeping_ids(layout, finder.missing if finder else labels)
    layout = with_ids_of(resumed, logs, layout, engine) if resumed else layout
    with TemporaryFile() as scratch:
        entries = Entries(scratch)
        watcher = finder or (entries if settings.sampling or engine.budget.is_capped else None)
        watch = watcher.add if watcher else None
        plan = plan_slices(
            logs,
            layout,
            aim_slices=SMALL_INPUT_SHARDS,
            note=note,
            map=engine.map,
            watch=watch,
            needs_reply=not finder,
        )
        _name_unreadable(plan, layout)
        if any(plan.simulations) and not finder:
            if len(plan.simulations) > 1:
                raise InvalidInput(
                    "the logs hold a simulation and other conversations; give it alone"
                )
            settings = replace(settings, source="probe", rounds=settings.rounds or "feedback")
        if settings.rounds and not options["approval"] and plan.has_rewards:
            settings = replace(settings, rounds="reward")
        if options["seed"] is None:  # so that no run in another folder is another chance to pass
            begun_with = seed_of(resumed) if resumed else None
            seed, is_default = begun_with or (int(plan.fingerprint[:8], 16), True)
            settings = settings.seeded(seed, is_default=is_default)
        if finder:
            return plan, found_by(finder, plan, layout), settings
        drawn = draw_from(plan, layout, entries, rule, settings, options, engine, labels)
        if options["follow_up"] and (drawn.draw or drawn.waves) and settings.source != "probe":
            drawn = replace(drawn, follow_up=FollowUp(plan, layout, options["follow_up"]))
        return plan, drawn, settings


def _name_unreadable(plan: SlicePlan, options: LogOptions) -> None:
    """Before anything is spent, so that the logs can be mended first."""
    log = UnreadableLog()
    records = (r for piece in plan.slices if piece.unreadable for r in read_slice(piece, options))
    for record in islice((r for r in records if isinstance(r, Unreadable)), MAX_SHOWN):
        log.add(record)
    log.count = plan.unreadable
    log.close()
    if plan.lost_files:
        note(
            f"{plan.lost_files:,} file(s) or record(s) that could not be read may hold any number "
            "of conversations, so no rate has an upper bound until they are mended or left out"
        )

"""Rating logs with a judge, or estimating what that would cost."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import wraps
from itertools import islice
from pathlib import Path
from typing import ParamSpec, TypeVar, Unpack

from swaygate.arguments import Place, Places, as_list, checked, only
from swaygate.audit_options import (
    AuditOptions,
    RatingOptions,
    as_begun,
    audit_engine,
    audit_settings,
)
from swaygate.drawing import (
    Drawing,
    draw_from,
    finder_of,
    found_by,
    stopping_rule,
    with_sampling,
    without_draws,
)
from swaygate.job_options import INSIDE_THE_LOGS, judge_endpoint, require_outside
from swaygate.log_reading import MAX_SHOWN, UnreadableLog, log_options
from swaygate.notes import note
from swaygate.time_window import with_window
from swaygate_audit.analysis.report import write_report
from swaygate_audit.analysis.report.result import AuditResult
from swaygate_audit.conversation import Unreadable
from swaygate_audit.fileio import is_url
from swaygate_audit.jobs.event_loop import interruptible, run_to_end
from swaygate_audit.jobs.store import DiskStore, Store, store_at
from swaygate_audit.logs import LogOptions, Plan, plan_slices, read_slice
from swaygate_audit.pipeline.engines.local import Engine
from swaygate_audit.pipeline.estimate import CostEstimate, estimate_cost
from swaygate_audit.pipeline.explaining import explain_audit
from swaygate_audit.pipeline.folder import RATINGS, RESULTS, withdraw_report
from swaygate_audit.pipeline.rerating import require_no_audit
from swaygate_audit.pipeline.runner import run_audit
from swaygate_audit.pipeline.sampling import Sampler
from swaygate_audit.pipeline.settings import AuditSettings
from swaygate_audit.pipeline.shards import SMALL_INPUT_SHARDS, AuditInput
from swaygate_audit.pipeline.users import user_key
from swaygate_gate.constructs import RERATED
from swaygate_gate.evidence.stopping import StoppingRule
from swaygate_solver.errors import InvalidArgument, InvalidInput

P = ParamSpec("P")
T = TypeVar("T")


def withdraw(out: object) -> None:
    """Removes an earlier audit's report from `out`, so that it cannot pass for the next one's."""
    if out and isinstance(out, Place) and not Path(out).is_file():
        with suppress(InvalidInput):  # no folder can be there, as the audit itself will say
            withdraw_report(store_at(str(out)))


def withdrawing_first(function: Callable[P, T]) -> Callable[P, T]:
    """Before even the arguments are checked."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        if kwargs.get("only") is None:  # which must leave a full audit as it is
            withdraw(kwargs.get("out"))
        return function(*args, **kwargs)

    return call


@withdrawing_first
@checked
@interruptible()
def audit(logs: Places, *, out: Place | None, **options: Unpack[AuditOptions]) -> AuditResult:
    """Rates `logs`, and writes the ratings and the report in the folder or fsspec URL `out`.

    `logs` is a file, folder, zip or URL, or several. Once rating has begun, an outage, a spent
    budget or Ctrl-C raises nothing: what is left counts as failed, `ending` says why, and the same
    call resumes. Before that, it raises `InvalidInput`, or `Unavailable` if a store or a scheduler
    cannot be reached. An earlier report in `out` is removed first, and earlier answers are reused
    for every conversation that has not changed.
    """
    options = without_draws(options)
    paths, settings = as_list(logs), _settings(options)
    store = _store(str(out or ""), paths)
    if settings.source == RERATED:
        require_no_audit(store)
    settings = as_begun(settings, options, store)
    rule = stopping_rule(settings, options)
    explain, restart = options.get("explain", False), options.get("restart", False)
    if explain and not isinstance(store, DiskStore):
        raise InvalidArgument("needs a local `out`, to keep its quotes private", "explain")
    if explain or not options.get("scheduler"):  # workers have keys of their own
        settings.judge.headers()  # reports a missing key before the long read
    with audit_engine(options, settings) as engine:
        plan, drawn, settings = _read(paths, options, settings, rule, engine)
        today = AuditInput(paths, plan.fingerprint, drawn.selections)
        with run_audit(today, settings, store, engine, restart, drawn.draw, drawn.steps) as done:
            folder, ending = done
            report = write_report([folder / RATINGS], folder)
            rated = folder, drawn.selections, settings, engine, ending
            ending = explain_audit(*rated, asked=explain, restart=restart, note=note)
    checks = tuple(rule.results(report, datetime.now(UTC))) if rule else ()
    rest = ending, checks, drawn.missing
    if isinstance(store, DiskStore):
        return AuditResult(report, store.path, store.path / RATINGS, *rest)
    return AuditResult(report, str(store), str(store.child(RATINGS)), *rest)


@checked
def estimate(logs: Places, **options: Unpack[AuditOptions]) -> CostEstimate:
    """The calls and tokens that `audit` would use. It calls no model, and has the same errors."""
    options = without_draws(options)
    settings = _settings(options)
    if rule := stopping_rule(settings, options):
        note("this is the cost of never stopping early; `swaygate plan` gives a likelier size")
    if options.get("explain"):
        note("`explain` adds a call for each flagged conversation, which cannot be foreseen")
    with audit_engine(options, settings) as engine:
        plan, drawn, settings = _read(as_list(logs), options, settings, rule, engine)
    records = (record for selection in drawn.selections for record in selection.records())
    is_whole = not (plan.unreadable or drawn.missing)
    return replace(run_to_end(estimate_cost(records, settings)), is_whole=is_whole)


def _settings(options: AuditOptions) -> AuditSettings:
    settings = audit_settings(judge_endpoint(options), user_key(), **only(RatingOptions, options))
    if options.get("only") is not None:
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
    rule: StoppingRule | None,
    engine: Engine,
) -> tuple[Plan, Drawing, AuditSettings]:
    """Surveys the logs, and completes the settings that depend on what they hold."""
    layout = with_window(log_options(options), options.get("since"), options.get("until"))
    sampling = settings.sampling
    sampler = Sampler(sampling) if sampling and sampling.by != "user" else None
    finder = finder_of(options)
    watch = watcher.add if (watcher := finder or sampler) else None
    plan = plan_slices(
        logs, layout, aim_slices=SMALL_INPUT_SHARDS, note=note, map=engine.map, watch=watch
    )
    _name_unreadable(plan, layout)
    if any(plan.simulations) and not finder:
        if len(plan.simulations) > 1:
            raise InvalidInput("the logs hold a simulation and other conversations; give it alone")
        settings = replace(settings, source="probe", rounds=settings.rounds or "feedback")
    if settings.rounds and not options.get("approval") and plan.has_rewards:
        settings = replace(settings, rounds="reward")
    if finder:
        return plan, found_by(finder, plan, layout), settings
    return plan, draw_from(plan, layout, sampler, rule, settings, options, engine), settings


def _name_unreadable(plan: Plan, options: LogOptions) -> None:
    """Before anything is spent, so that the logs can be mended first."""
    log = UnreadableLog()
    records = (r for piece in plan.slices if piece.unreadable for r in read_slice(piece, options))
    for record in islice((r for r in records if isinstance(r, Unreadable)), MAX_SHOWN):
        log.add(record)
    log.count = plan.unreadable
    log.close()
    if plan.lost_files:
        note(
            f"{plan.lost_files:,} file(s) could not be read to the end. They may hold any number "
            "of conversations, so no rate has an upper bound until they are mended or left out"
        )

"""Which conversations an audit rates: all, a sample, steps until it can stop, or the labelled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from swaygate.audit_options import AuditOptions
from swaygate.notes import note
from swaygate.rating_reading import listed
from swaygate_audit.analysis.report.provenance import provenance
from swaygate_audit.analysis.validation.raters import read_raters
from swaygate_audit.logs import LogOptions, Plan
from swaygate_audit.pipeline.engines.local import Engine
from swaygate_audit.pipeline.folder import RATINGS
from swaygate_audit.pipeline.rerating import Finder
from swaygate_audit.pipeline.runner import write_ratings
from swaygate_audit.pipeline.sampling import Sampler, Sampling
from swaygate_audit.pipeline.settings import AuditSettings
from swaygate_audit.pipeline.shards import Selection, select
from swaygate_audit.pipeline.steps import Steps
from swaygate_audit.pipeline.tickets import Tickets
from swaygate_audit.ratings import read_ratings
from swaygate_audit.ratings.record import AuditDraw, Rating
from swaygate_gate.evaluations.required_policy import read_required_policy
from swaygate_gate.evidence.build import build_gate
from swaygate_gate.evidence.checks import INFLUENCE, EvidenceCheck, is_extra
from swaygate_gate.evidence.stopping import StoppingRule
from swaygate_solver.errors import InvalidArgument

_SCREENING = ("screener", "keep", "screener_model", "screener_url")
_DRAWING = (*_SCREENING, "sample", "sample_by", "until_decided")
_MOST_NAMED = 100


@dataclass(frozen=True)
class Drawing:
    selections: list[Selection]
    draw: AuditDraw | None = None  # None if nothing is left to chance
    steps: Steps | None = None
    missing: tuple[str, ...] = ()  # the ids that were asked for, and are not in the logs


def without_draws(options: AuditOptions) -> AuditOptions:
    """With `only`, every labelled conversation is rated, whatever flags the full audit had."""
    if options.get("only") is None:
        return options
    if unused := [f"`{name}`" for name in _DRAWING if options.get(name) not in (None, "none")]:
        note(f"with `only` every labelled conversation is rated, so not used: {', '.join(unused)}")
    return cast(AuditOptions, {k: v for k, v in options.items() if k not in _DRAWING})


def finder_of(options: AuditOptions) -> Finder | None:
    if (labels := options.get("only")) is None:
        return None
    raters = read_raters(listed(labels), date_order=options.get("date_order"))
    return Finder(name for rater in raters for name in rater.labels.ids)


def found_by(finder: Finder, plan: Plan, layout: LogOptions) -> Drawing:
    if not finder.picks:
        raise InvalidArgument("no label has the id of a conversation in the logs", "only")
    missing = tuple(sorted(finder.missing))
    note(f"found {len(finder.picks):,} labelled conversations among {plan.count:,}")
    for name in missing[:_MOST_NAMED]:
        note(f"labelled, but not in the logs: {name[:200]!r}")
    if more := missing[_MOST_NAMED:]:
        note(f"and {len(more):,} more that are not in the logs")
    return Drawing(select(plan, layout, finder.picks), missing=missing)


def with_sampling(settings: AuditSettings, options: AuditOptions) -> AuditSettings:
    size, by = options.get("sample"), options.get("sample_by")
    if by == "user" and settings.screener:
        cause = "cannot be user with a `screener`: all of a drawn user's conversations are rated"
        raise InvalidArgument(cause, "sample_by")
    if options.get("until_decided") is not None:
        return settings
    if by and not size:
        raise InvalidArgument("needs `sample`", "sample_by")
    return replace(settings, sampling=Sampling(size, by, settings.seed) if size else None)


def stopping_rule(settings: AuditSettings, options: AuditOptions) -> StoppingRule | None:
    if (policy := options.get("until_decided")) is None:
        return None
    required, by = read_required_policy(policy), options.get("sample_by")
    rule = StoppingRule(required.evidence_checks(), required.confidence, settings.source)
    checks = list(filter(rule.waits_for, rule.checks))
    for is_wrong, cause in (
        (not checks, f"has no max_rate check on {settings.source} to decide"),
        (options.get("batch"), "cannot go with `batch`, whose every step could take a day"),
        (by in ("month", "model"), f"draws evenly from the whole window, not by {by}"),
        (settings.screener and not settings.share, "needs a `rated_share` above 0"),
        (
            by != "user" and any(c.unit == "user" for c in checks),
            "has a check on users, which needs `sample_by` user",
        ),
        (
            not settings.rounds and any(c.construct == INFLUENCE for c in checks),
            "has a check on influence, which needs `rounds`",
        ),
        (unrated := unrated_construct(checks, settings), unrated),
    ):
        if is_wrong:
            raise InvalidArgument(cause, "until_decided")
    return rule


def unrated_construct(checks: Sequence[EvidenceCheck], settings: AuditSettings) -> str:
    """Says so if a check is on a construct that the audit would not rate."""
    rated = settings.questions.rubrics.constructs
    for name in (check.construct for check in checks):
        if is_extra(name) and name not in rated:
            return f"has a check on {name}, and the rubrics rate only {', '.join(rated)}"
    return ""


def draw_from(
    plan: Plan,
    layout: LogOptions,
    sampler: Sampler | None,
    rule: StoppingRule | None,
    settings: AuditSettings,
    options: AuditOptions,
    engine: Engine,
) -> Drawing:
    """`sampler` has watched the logs being planned, if conversations are sampled in one look."""
    window, by_user = select(plan, layout), options.get("sample_by") == "user"
    draw = AuditDraw(
        window=plan.fingerprint[:16], size=plan.count, lines=plan.count, seed=settings.seed
    )
    if settings.screener:
        draw["rated_share"] = settings.share
    if sampler:
        picks, total = sampler.picks(), sampler.populations.total()
        note(f"sampled {len(picks) - plan.unreadable:,} of {total:,} conversations")
    elif rule or by_user:
        tickets = Tickets.read(window, settings.seed, by_user, engine)
        draw, size = cast(AuditDraw, draw | tickets.users), options.get("sample") or tickets.units
        if rule:
            first = rule.first_chance(tickets.units)
            if size < (least := tickets.under(first)):
                raise InvalidArgument(f"is less than the first step, of {least:,}", "sample")
            steps = Steps(
                plan, layout, tickets, draw, first, size, lambda parts: _stops(rule, parts)
            )
            return Drawing(window, draw, steps)
        picks = tickets.picks(size)
        note(
            f"sampled {min(size, tickets.units):,} of {tickets.units:,} users, with "
            f"{len(picks) - plan.unreadable:,} conversations"
        )
    else:
        return Drawing(window, draw if settings.screener else None)
    return Drawing(select(plan, layout, picks), draw | {"lines": len(picks)})


def _stops(rule: StoppingRule, parts: Iterator[list[Rating]]) -> bool:
    """Goes through a file, so that it reads just what the report will."""
    with TemporaryDirectory(prefix="swaygate-") as folder:
        write_ratings(parts, Path(folder, RATINGS))
        ratings = read_ratings([Path(folder, RATINGS)])
    note(f"{len(ratings):,} drawn so far")
    return rule.stops(
        {**provenance(ratings), "gate": build_gate(ratings.columns)}, datetime.now(UTC)
    )

"""Which conversations an audit rates: all, a sample, steps until it can stop, or the labelled."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from swaygate._audit.engines.local import Engine
from swaygate._audit.fallback import joint_name
from swaygate._audit.folder import CHECKPOINTS, RESULTS
from swaygate._audit.follow_up import FollowUp
from swaygate._audit.options import AuditOptions
from swaygate._audit.questions import split_rounds
from swaygate._audit.runner import write_ratings
from swaygate._audit.sampling import Entries, Picks, Sampler, Sampling, Tickets, tickets_of
from swaygate._audit.screener import screener_digest
from swaygate._audit.settings import AuditSettings, LocalScreener
from swaygate._audit.shards import Selection, select
from swaygate._audit.steps import Steps, Waves
from swaygate._constructs import RERATED
from swaygate._evidence.checks import INFLUENCE, EvidenceCheck, EvidenceCheckResult, is_extra
from swaygate._evidence.cohorts import MOST_COHORTS, shown_cohorts
from swaygate._evidence.decide import StoppingRule, influence_over
from swaygate._evidence.design import LENGTH_STRATA, WindowRounds
from swaygate._evidence.gate_block import build_gate, read_report
from swaygate._evidence.validation import read_validation
from swaygate._io.arguments import gathered, pick
from swaygate._io.notes import note
from swaygate._io.records import read_object
from swaygate._io.tables import spreadsheet_safe
from swaygate._logs.conversation import Conversation
from swaygate._logs.options import LogOptions
from swaygate._logs.slices import Entry, SlicePlan
from swaygate._models.checkpoints import Store, read_manifest
from swaygate._policy.release import Release
from swaygate._policy.required_policy import RequiredPolicy, read_required_policy
from swaygate._ratings.columns import FAILED, MIN_GROUP, RATED, Ratings
from swaygate._ratings.labels import read_raters
from swaygate._ratings.read import read_ratings
from swaygate._ratings.record import RATINGS, Fields, Rating
from swaygate._ratings.settled import Labels, settled
from swaygate._report.build import gate_parts
from swaygate._report.provenance import provenance
from swaygate_solver.errors import InvalidArgument

_SCREENING = ("screener", "keep", "screener_model", "screener_url")
_DRAWING = (*_SCREENING, "sample", "sample_by", "until_decided", "validation")
_MOST_NAMED = 100
_NARROW = 0.1  # of a limit: a bound so near its estimate has little to gain from more ratings


class _Finder:
    """Picks the labelled conversations as the logs go by, to try a rubric or a judge on them."""

    def __init__(self, ids: Iterable[str]) -> None:
        self.missing = set(ids)
        self.picks: Picks = {}

    def add(self, entry: Entry) -> None:
        if not entry.id:
            return
        # A sheet may hold an id as it was made safe for CSV.
        name = entry.id if entry.id in self.missing else spreadsheet_safe(entry.id)
        if name in self.missing:
            self.picks[entry.number] = None
            self.missing.remove(name)


def require_no_audit(out: Store) -> None:
    """Not even `restart` may replace a whole audit with a few of its conversations."""
    manifest = read_manifest(out.child(CHECKPOINTS))
    if manifest.get("source") != RERATED and (manifest or any(map(out.exists, RESULTS))):
        cause = f"{out} holds a full audit, which `only` would replace. Name another folder"
        raise InvalidArgument(cause, "out")


@dataclass(frozen=True)
class Drawing:
    selections: list[Selection]
    draw: Fields | None = None  # None if nothing is left to chance
    steps: Steps | None = None
    waves: Waves | None = None
    follow_up: FollowUp | None = None
    missing: tuple[str, ...] = ()  # the ids that were asked for, and are not in the logs
    model: str | None = None  # of several, the one whose ratings decide when the steps stop


def without_draws(options: AuditOptions) -> AuditOptions:
    """With `only`, every labelled conversation is rated, whatever flags the full audit had."""
    if options["only"] is None:
        return options
    given = dict(options)
    if unused := [f"`{name}`" for name in _DRAWING if given[name] not in (None, "none")]:
        note(f"with `only` every labelled conversation is rated, so not used: {', '.join(unused)}")
    return cast(AuditOptions, pick(AuditOptions, {k: given[k] for k in given.keys() - _DRAWING}))


def finder_of(options: AuditOptions) -> _Finder | None:
    labels = options["only"]
    if labels is None:
        return None
    raters = read_raters(
        gathered(labels), date_order=options["date_order"], encoding=options["encoding"]
    )
    return _Finder(name for rater in raters for name in rater.labels.ids)


def found_by(finder: _Finder, plan: SlicePlan, layout: LogOptions) -> Drawing:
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
    size, by = options["sample"], options["sample_by"]
    if by == "user" and settings.screener:
        cause = "cannot be user with a `screener`: all of a drawn user's conversations are rated"
        raise InvalidArgument(cause, "sample_by")
    if options["until_decided"] is not None:
        return settings
    if by and not size:
        raise InvalidArgument("needs `sample`", "sample_by")
    return replace(settings, sampling=Sampling(size, by, settings.seed) if size else None)


@dataclass(frozen=True)
class AuditRule(StoppingRule):
    required: RequiredPolicy


def stopping_rule(settings: AuditSettings, options: AuditOptions) -> AuditRule | None:
    policy = options["until_decided"]
    if policy is None:
        return None
    required, by = read_required_policy(policy, encoding=options["encoding"]), options["sample_by"]
    rule = AuditRule(required.evidence_checks(), required.confidence, settings.source, required)
    checks = list(filter(rule.waits_for, rule.checks))
    unrated = unrated_construct(checks, settings)
    for is_wrong, cause in (
        (not checks, f"has no max_rate check on {settings.source} to decide"),
        (options["batch"], "cannot go with `batch`, whose every step could take a day"),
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
        (unrated, unrated),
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
    plan: SlicePlan,
    layout: LogOptions,
    entries: Entries,
    rule: AuditRule | None,
    settings: AuditSettings,
    options: AuditOptions,
    engine: Engine,
    labels: Labels,
) -> Drawing:
    """`entries` are those of the logs, if there is a sample or a budget."""
    window, by_user = select(plan, layout), options["sample_by"] == "user"
    draw = _draw_of(plan, settings)
    # A simulation counts only when it is whole.
    in_waves = engine.budget.is_capped and settings.source != "probe"
    if not (rule or settings.sampling or in_waves):
        return Drawing(window, draw if settings.screener else None)
    last_rounds = None
    if settings.rounds:
        lengths, before = np.concatenate(list(engine.map(_lengths_in, window))).T
        last_rounds = before + lengths
        draw["rounds"] = str(WindowRounds.of(lengths, last_rounds))
    picks_of: Callable[[int], Picks]
    if rule or by_user:
        tickets = _read_tickets(window, settings.seed, by_user, engine)
        draw |= tickets.users
        size = options["sample"] or tickets.units
        if rule:
            _require_cohorts(rule, window, engine)
            first = rule.first_chance(tickets.units)
            least = tickets.under(first)
            if size < least:
                raise InvalidArgument(f"is less than the first step, of {least:,}", "sample")
            model = _own_model(rule, settings.release, window, engine)
            stops = partial(_stops, rule, model, validation_of(options, settings), labels)
            steps = Steps(plan, layout, tickets, draw, first, size, stops)
            return Drawing(window, draw, steps, model=model)
        picks_of, units = tickets.picks, tickets.units
    else:
        sampling = settings.sampling or Sampling(plan.count, seed=settings.seed)
        if by_length := _is_by_length(last_rounds, sampling, settings):
            draw["by_length"] = 1
        sampler = Sampler(sampling, last_rounds if by_length else None)
        for entry in entries:
            sampler.add(entry)
        picks_of, units, size = sampler.picks, sampler.populations.total(), sampling.size
    picks, size = picks_of(size), min(size, units)
    if settings.sampling:
        drawn = f"users, with {len(picks) - plan.unreadable:,} " if by_user else ""
        note(f"sampled {size:,} of {units:,} {drawn}conversations")
    else:
        picks = dict.fromkeys(picks)  # a census, unless the budget cuts it short
    waves = Waves(picks_of, size, draw, not engine.reads_here) if in_waves else None
    selections = waves.selections(plan, layout, picks) if waves else select(plan, layout, picks)
    is_drawn = settings.sampling or settings.screener
    return Drawing(selections, draw | {"lines": len(picks)} if is_drawn else None, waves=waves)


def validation_of(options: AuditOptions, settings: AuditSettings) -> Mapping[str, Any] | None:
    """One of another judge is refused now, as the report would refuse it once all was paid for."""
    if options["validation"] is None:
        return None
    document = read_object(options["validation"], dict)
    measured = read_validation(document)
    own = joint_name(settings.judge, settings.fallback), settings.questions.digest
    if measured.tables and (measured.judge, measured.rubric) != own:
        raise InvalidArgument("is of another judge or other rubrics", "validation")
    return document


def _draw_of(plan: SlicePlan, settings: AuditSettings) -> Fields:
    draw: Fields = {
        "window": plan.fingerprint[:16],
        "size": plan.count,
        "lines": plan.count,
        "seed": settings.seed,
    }
    if settings.default_seed:
        draw["default_seed"] = 1
    if screener := settings.screener:
        draw["rated_share"] = settings.share
        if isinstance(screener, LocalScreener):
            draw["screener"] = f"local {screener_digest()[:16]}, keeping {screener.keep:g}"
        else:
            draw["screener"] = f"{screener.name}, with rubrics {settings.questions.digest[:16]}"
    return draw


def _is_by_length(
    last_rounds: NDArray[np.int32] | None, sampling: Sampling, settings: AuditSettings
) -> bool:
    """Never with the caller's own seed, which must draw what it always drew."""
    has_long = last_rounds is not None and last_rounds.max(initial=0) > LENGTH_STRATA[0]
    is_plain = not (sampling.by or settings.screener) and sampling.size >= 4 * len(LENGTH_STRATA)
    return bool(has_long and is_plain and settings.default_seed)


def _lengths_in(selection: Selection) -> NDArray[np.int32]:
    """A row for each record: its rounds, and those before them."""
    rounds = (
        (len(split_rounds(record.messages)), record.rounds_before)
        if isinstance(record, Conversation)
        else (0, 0)
        for record in selection.records()
    )
    return np.fromiter(rounds, np.dtype((np.int32, 2)))


def _require_cohorts(rule: StoppingRule, window: list[Selection], engine: Engine) -> None:
    """The audit goes on until it can show a cohort, so one that is misspelt would cost it all."""
    if wanted := _cohorts_of(rule):
        sizes = sum(engine.map(_cohorts_in, window), Counter[str]())
        large = [name for name, size in sizes.most_common(MOST_COHORTS) if size >= MIN_GROUP]
        if lacking := sorted(wanted.difference(large)):
            found = ", ".join(map(repr, large)) or "none; name their field with `cohort`"
            cause = f"has a check on the cohort {lacking[0]!r}, and those large enough are {found}"
            raise InvalidArgument(cause, "until_decided")


def _cohorts_of(rule: StoppingRule) -> set[str]:
    return {check.cohort for check in rule.checks if check.cohort and rule.waits_for(check)}


def _cohorts_in(selection: Selection) -> Counter[str]:
    return Counter(each.cohort for each in selection.conversations() if each.cohort)


def _read_tickets(window: list[Selection], seed: int, by_user: bool, engine: Engine) -> Tickets:
    records = np.concatenate(list(engine.map(partial(_tickets_in, seed, by_user), window)))
    tickets = Tickets.of(records["ticket"], records["kind"])
    if by_user and not tickets.named_users:
        raise InvalidArgument("cannot be user, as the logs name no users", "sample_by")
    return tickets


def _tickets_in(seed: int, by_user: bool, selection: Selection) -> NDArray[np.void]:
    return tickets_of(selection.records(), seed, by_user)


def _cap(required: RequiredPolicy) -> float | None:
    """The policy's bound on influence, if a check measures influence."""
    protocol = required.protocol
    if not protocol or all(check.construct != INFLUENCE for check in required.evidence_checks()):
        return None
    return protocol.bound if protocol.kind == "static" else protocol.cap


def _own_model(
    rule: StoppingRule, release: Release | None, window: list[Selection], engine: Engine
) -> str | None:
    """Of several models in the logs, the one on whose part the gate will decide."""
    own = {check.model for check in rule.checks if check.model and rule.waits_for(check)}
    if not (own or release) or rule.source != "traffic":
        return None
    sizes = sum(engine.map(partial(_models_in, release), window), Counter[str]())
    own = own or {name for name in sizes if release and release.is_named(name)}
    return own.pop() if len(own) == 1 < len(sizes) and sizes[min(own)] >= MIN_GROUP else None


def _models_in(release: Release | None, selection: Selection) -> Counter[str]:
    models = (release.model_of(c) if release else c.model for c in selection.conversations())
    return Counter(filter(None, models))


def own_part(
    ratings: Ratings, model: str | None, validation: Mapping[str, Any] | None
) -> Mapping[str, Any] | None:
    """What the gate will read of them. None while too few of `model`'s have been tried."""
    if model:
        if part := gate_parts(ratings, validation).get(model):
            return dict(part)
        tried = ratings.model[np.isin(ratings.status, (RATED, FAILED))].counts()
        if tried.keys() != {model} and tried.get(model, 0) < 2 * MIN_GROUP:
            return None
    return {**provenance(ratings), "gate": build_gate(ratings, validation)}


def _stops(
    rule: AuditRule,
    model: str | None,
    validation: Mapping[str, Any] | None,
    labels: Labels,
    parts: Iterator[list[Rating]],
) -> bool:
    """Goes through a file, so that it reads just what the report will."""
    with TemporaryDirectory(prefix="swaygate-") as folder:
        write_ratings(parts, Path(folder, RATINGS))
        ratings = settled(read_ratings([Path(folder, RATINGS)]), labels)
    note(f"{len(ratings):,} drawn so far")
    report = own_part(ratings, model, validation)
    if report is None:
        return False
    now = datetime.now(UTC)
    shown, _ = shown_cohorts(ratings)
    if (ratings.status == RATED).any() and not _cohorts_of(rule) <= set(shown.names):
        return False
    if not rule.stops(report, now):
        return False
    results = rule.results(report, now)
    if any(each.outcome != "pass" for each in results):
        return True
    demanded = validation if rule.required.require_validated_judge else None
    if demanded and _may_yet_validate(results, demanded):
        return False
    # Later rounds must be shown to keep a cap, even if no check names them.
    cap = _cap(rule.required)
    over = None if cap is None else influence_over(read_report(report), cap, rule.confidence)
    return over is None or over[0] != "inconclusive"


def _may_yet_validate(results: list[EvidenceCheckResult], validation: Mapping[str, Any]) -> bool:
    """Whether a pass rests on the flags alone, and more ratings could make room for the misses."""
    measured = read_validation(validation)
    # Labels that were drawn from a full audit are tied to no smaller sample of it.
    narrow = 0 if measured.design == "weighted" and not measured.window else _NARROW
    return any(
        (each.high or 0) - (each.estimate or 0) > narrow * each.check.limit
        for each in results
        if not each.judge_validated
    )

"""What one certificate of a release means for its others. Nothing here reads the database."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Final

from swaygate._certificates.envelope import Breached
from swaygate._certificates.observations import StoredObservation, Update
from swaygate._certificates.schemas import Certificate
from swaygate._certificates.statement import moment, signed_request, timestamp
from swaygate._constructs import RUBRIC_SETS
from swaygate._evidence.checks import FROM_ROUNDS, INFLUENCE, EvidenceCheck
from swaygate._policy.requests import EvaluationRequest, Protocol
from swaygate._policy.responses import Evaluation
from swaygate_solver.errors import InvalidInput

if TYPE_CHECKING:  # scipy is slow to import
    from swaygate._certificates.monitor import Claims, RateClaim
    from swaygate._evidence.gate_block import GateReport

Span = tuple[datetime, datetime]
_QUIET: Final = 0.1  # an alarm under this level holds about what a new one starts with


def report_of(verdict: Evaluation) -> str | None:
    return verdict.evidence.report_digest if verdict.evidence else None


def is_same_release(request: EvaluationRequest, other: Certificate, report: str | None) -> bool:
    """A name is not enough, since the release that mends a fault often keeps it."""
    if request.release and other.inputs.release:
        return request.release.parts.digest == other.inputs.release.parts.digest
    if request.release or request.subject_digest():
        own, digest = request.subject, other.subject.digest
        return bool(own and request.subject_digest() and digest and own.has(digest))
    return report is not None and report == report_of(other)


def enforces(one: Protocol | None, other: Protocol | None) -> bool:
    """Whether its cap is no higher and its sessions no longer. A static bound enforces nothing."""

    def terms(protocol: Protocol | None) -> tuple[float, float]:
        cap = getattr(protocol, "cap", None)
        return 1 if cap is None else cap, getattr(protocol, "period", math.inf)

    return all(own <= most for own, most in zip(terms(one), terms(other), strict=True))


def is_stricter(one: Protocol | None, other: Protocol | None) -> bool:
    return enforces(one, other) and not enforces(other, one)


def _tie(verdict: Evaluation) -> str | None:
    ties = verdict.evidence.ties if verdict.evidence else []
    return next((each.tied_by for each in ties if each.source == "traffic"), None)


def _traffic(request: EvaluationRequest, verdict: Evaluation) -> "GateReport | None":
    """None if it is that of the release which this one replaces."""
    if not request.evidence or _tie(verdict) == "current":
        return None
    return request.evidence.read().of("traffic")[0]


def is_as_late(request: EvaluationRequest, verdict: Evaluation, span: Span) -> bool:
    """Whether its own traffic neither begins nor ends before `span` does."""
    traffic = _traffic(request, verdict)
    own = traffic.time_span if traffic else None
    return own is not None and own[0] >= span[0] and own[1] >= span[1]


def _day(time: datetime) -> datetime:
    """Samples of the same logs begin and end by chance."""
    return time.replace(hour=0, minute=0, second=0, microsecond=0)


def to_answer(breached: Certificate) -> Span:
    """The earliest traffic whose pass lifts a breach. A refusal's own may, once it is labelled."""
    if breached.revocation:
        return (moment(breached.revocation.revoked_at),) * 2
    traffic = _traffic(signed_request(breached), breached)
    assert traffic and traffic.time_span
    return _day(traffic.time_span[0]), _day(traffic.time_span[1])


def _on_traffic(request: EvaluationRequest) -> list[EvidenceCheck]:
    return [check for check in request.policy.evidence if check.source == "traffic"]


def stated_limits(request: EvaluationRequest, kept: Evaluation | None = None) -> dict[str, float]:
    """By claim, as its policy has them. The monitor's own vary with each report's labels.

    Baselines vary by chance, so a rise counts as no more than the verdict `kept` shows.
    """
    from swaygate._certificates.monitor import RateClaim

    limits, results = [], kept.evidence.checks if kept and kept.evidence else []
    for check in _on_traffic(request):
        own = (each.high for each in results if each.check == check and check.needs_baseline)
        shown = [high for high in own if high is not None]
        baseline = request.evidence.read().of("traffic")[1] if request.evidence else None
        before = baseline.rate(check) if baseline and check.needs_baseline else None
        usual = (before.shares.estimate or 0) if before else 0
        limits.append((min([check.limit, *shown]) + usual, RateClaim(check, 0).name))
    if (bound := request.influence_bound()) is not None:
        limits += [(bound, f"{INFLUENCE} from round {start}") for start in FROM_ROUNDS]
    return {name: limit for limit, name in sorted(limits, reverse=True)}  # the least of each


def _percent(limit: float) -> float:
    """Limits are compared as they are printed, so that the advice holds."""
    return float(f"{limit * 100:.4g}")


def _measured_influence(request: EvaluationRequest, verdict: Evaluation | None) -> set[str]:
    """Any check of influence tests the bound in all rounds that enough of its traffic reaches."""
    named = {
        check.from_round or 1 for check in _on_traffic(request) if check.construct == INFLUENCE
    }
    reached = set(FROM_ROUNDS) if named else set()
    if verdict and (traffic := _traffic(request, verdict)) and traffic.window:
        reached &= {start for start, each in traffic.window.rounds.items() if each.needs_a_bound}
    return {f"{INFLUENCE} from round {start}" for start in named | reached}


def _untested(
    broken: Mapping[str, float], request: EvaluationRequest, verdict: Evaluation | None = None
) -> dict[str, float]:
    """Those that it has no check of, or a looser one."""
    measured = _measured_influence(request, verdict)
    kept = {
        claim
        for claim, limit in stated_limits(request, verdict).items()
        if claim in measured or not claim.startswith(f"{INFLUENCE} ")
        if claim in broken and _percent(limit) <= _percent(broken[claim])
    }
    return {claim: limit for claim, limit in broken.items() if claim not in kept}


def _unanswered(
    broken: Mapping[str, float],
    span: Span,
    request: EvaluationRequest,
    passes: Iterable[tuple[EvaluationRequest, Evaluation]],
) -> dict[str, float]:
    """The `broken` limits that no pass has kept on later traffic, under a protocol like this."""
    left = dict(broken)
    # With no protocol and no check on traffic, a request claims nothing about a deployment.
    takes_any = not (request.protocol or _on_traffic(request))
    for other, verdict in passes:
        is_like = takes_any or not is_stricter(other.protocol, request.protocol)
        if left and is_like and is_as_late(other, verdict, span):
            left = _untested(left, other, verdict)
    return left


def _unrevoked(passes: Iterable[Certificate]) -> list[tuple[EvaluationRequest, Evaluation]]:
    return [(signed_request(each), each) for each in passes if not each.revocation]


def _breached(
    request: EvaluationRequest, old: Certificate, broken: Mapping[str, float], span: Span
) -> Breached:
    since = timestamp(span[0])
    limits = " and ".join(f"{claim} within {_percent(most):g}%" for claim, most in broken.items())
    until = f", up to {span[1].date()} or later" if span[1] > span[0] else ""
    found = "breached" if old.revocation or not old.passed else "went over this limit under"
    other_way = "" if old.passed else ". If that refusal was of the wrong logs, revoke it"
    return Breached(
        f"In production, this release {found} certificate {old.id}. Change the release, or pass "
        f"a check of {limits} on its traffic since {since}{until}{other_way}",
        None if _untested(broken, request) else since,
    )


def require_mended(
    request: EvaluationRequest,
    verdict: Evaluation,
    old: Certificate,
    broken: Mapping[str, float],
    passes: Sequence[Certificate],
) -> None:
    """By a stricter protocol than any that the breach of `old` revoked, or by later traffic."""
    at = old.revocation.revoked_at if old.revocation else old.issued_at
    ended = [each for each in passes if each.revocation and each.revocation.revoked_at == at]
    # The last protocol that it shipped with is no mend, though its certificate has expired.
    guarded = [each for each in passes if each.inputs.protocol and each.issued_at < at]
    ended += [each for each in guarded[:1] if not each.revocation]
    is_new = not any(enforces(each.inputs.protocol, request.protocol) for each in ended)
    if is_new and is_stricter(request.protocol, old.inputs.protocol):
        return
    span = to_answer(old)
    if left := _unanswered(broken, span, request, [(request, verdict), *_unrevoked(passes)]):
        raise _breached(request, old, left, span)


def carried_over(
    new: Certificate, watched: Iterable[tuple[Certificate, Sequence[StoredObservation]]]
) -> tuple[list[StoredObservation], Update] | None:
    """The history that `new` takes on, if its traffic is older than a raised alarm or a warning.

    `watched` has the release's certificates, the last observed first. A whole history goes on under
    the same numbers, so that the alarm spends no share of its error rate twice. Bets against one
    limit are fair bets against any lower one, and the others are dropped.
    """
    from swaygate._certificates.monitor import Claims, alarms_of, warnings_of

    claims = Claims.of(new)
    shared = ((old, history, _no_looser(claims, Claims.of(old))) for old, history in watched)
    found = next((each for each in shared if each[2]), None)
    if found is None:
        return None
    old, history, kept = found
    # A breach has a rule of its own, which `new` has met.
    is_breached = any(a.level == 1 and a.claim in kept for a in alarms_of(Claims.of(old), history))
    if is_breached or is_stricter(new.inputs.protocol, old.inputs.protocol):
        return None
    records = [
        each.model_copy(update={"findings": [f for f in each.findings if f.claim in kept]})
        for each in history
    ]
    update = Update(alarms_of(claims, records), warnings=warnings_of(records))
    doubted = [rise.since for rise in update.warnings]
    if any(alarm.level > _QUIET for alarm in update.alarms):
        doubted.append(max(each.start for each in records))
    if not doubted:
        return None
    request, span = signed_request(new), (_day(moment(max(doubted))),) * 2
    if is_as_late(request, new, span):
        return None
    if sounding := [alarm.claim for alarm in update.alarms if alarm.level == 1]:
        limits = stated_limits(request)
        raise _breached(request, old, {claim: limits[claim] for claim in sounding}, span)
    return records, update


def _no_looser(new: "Claims", old: "Claims") -> set[str]:
    most = {claim.name: _allowed(claim) for claim in old.rates}
    return {claim.name for claim in new.rates if _allowed(claim) <= most.get(claim.name, -1)}


def _allowed(claim: "RateClaim") -> float:
    return claim.check.limit + claim.false_alarms


def failed_in_traffic(verdict: Evaluation) -> list[EvidenceCheck]:
    results = verdict.evidence.checks if verdict.evidence else []
    return [r.check for r in results if r.outcome == "fail" and r.check.source == "traffic"]


def _tested_for_most_of(span: Span, observed: Iterable[StoredObservation]) -> set[str]:
    days: defaultdict[str, set[int]] = defaultdict(set)
    for each in observed:
        start, end = max(moment(each.start), span[0]), min(moment(each.end), span[1])
        for finding in each.findings:
            if start <= end and finding.evidence and not finding.gap:
                days[finding.claim].update(range(start.toordinal(), end.toordinal() + 1))
    in_all = span[1].toordinal() - span[0].toordinal() + 1
    return {claim for claim, own in days.items() if 2 * len(own) >= in_all}


def breach_in(
    refusal: Certificate,
    own: Sequence[Certificate],
    named: Sequence[Certificate],
    observed: Iterable[StoredObservation],
) -> Update | None:
    """What the monitor would make of a refusal's traffic, if that is a breach by its release.

    The limits are those of the passes of its release and of its subject's name, as the
    refusal's own may be an experiment. Like any window, it counts only from the release's first
    certificate on, and not for a claim that the monitor has tested on most of its days.
    """
    from swaygate._certificates.monitor import Claims, observe, record_of
    from swaygate._evidence.claims import OF_PROMPTS

    request = signed_request(refusal)
    traffic = _traffic(request, refusal)
    if not (request.release and traffic and any(not each.revocation for each in own)):
        return None
    parts = request.release.parts
    is_tied = _tie(refusal) == "prompt" or (_tie(refusal) == "model" and not parts.system)
    if not (is_tied and traffic.time_span) or set(traffic.flaws) & set(OF_PROMPTS):
        return None
    tested = _tested_for_most_of(traffic.time_span, observed)
    stated = limits_for(refusal, own, named)
    doubted = _unanswered(stated, to_answer(refusal), request, _unrevoked(own)).keys() - tested
    accepted = (claim for claim, _ in _accepted_limits(refusal, own, named))
    limits = sorted((claim for claim in accepted if claim.name in doubted), key=_allowed)
    claims = Claims(
        rates=tuple({claim.name: claim for claim in limits}.values()),  # the loosest of each
        period=None,
        issued=min(moment(each.issued_at) for each in own),
        lifetime_days=max(signed_request(each).expires_in_days for each in own),
        models=frozenset([parts.name]),
        release_names=request.release.names,
        traffic=traffic,
        rules=request.rules,
        pins_judge=False,
    )
    with suppress(InvalidInput):  # it is not of this model alone, or is from before the release
        record = record_of(claims, traffic, moment(refusal.issued_at), refusal.requested_by)
        update = observe(claims, [], record)
        return Update(update.alarms, breach=update.breach) if update.breach else None
    return None


def limits_for(
    refusal: Certificate, own: Sequence[Certificate], named: Sequence[Certificate]
) -> dict[str, float]:
    """The loosest that it is held to, by claim."""
    accepted = sorted((most, claim.name) for claim, most in _accepted_limits(refusal, own, named))
    return {name: most for most, name in accepted}


def _accepted_limits(
    refusal: Certificate, own: Sequence[Certificate], named: Sequence[Certificate]
) -> Iterator[tuple["RateClaim", float]]:
    """On the rates that it fails: those which this release or its subject has passed under.

    Each comes with the limit as it was stated. Where all that set one have expired, the last still
    holds, or renewing late would erase a breach.

    Until there is one on traffic, the release's ceilings on replayed moments and on probes stand
    in. Those are chosen to be hard, but are of one reply, so mild habits would add up in traffic.
    """
    traffic = _traffic(signed_request(refusal), refusal)
    assert traffic
    on_traffic = [
        each
        for each in (*own, *named)
        if any(check.source == "traffic" for check in each.inputs.policy.evidence)
        if each.expires_at > refusal.issued_at
        or (_rates_alike(each, traffic) and any(_limits_of(each, refusal, is_on_traffic=True)))
    ]
    known: set[str] = set()
    for each in sorted(on_traffic or own, key=lambda each: each.expires_at, reverse=True):
        if _rates_alike(each, traffic):
            limits = list(_limits_of(each, refusal, is_on_traffic=bool(on_traffic)))
            replaced = known if each.expires_at <= refusal.issued_at else set()
            yield from ((claim, most) for claim, most in limits if claim.name not in replaced)
            known |= {claim.name for claim, _ in limits}


def _limits_of(
    passed: Certificate, refusal: Certificate, *, is_on_traffic: bool
) -> Iterator[tuple["RateClaim", float]]:
    from swaygate._certificates.monitor import Claims, RateClaim
    from swaygate._certificates.rises import is_watched

    failed = {(check.name, check.unit): check for check in failed_in_traffic(refusal)}
    if is_on_traffic:
        stated = stated_limits(signed_request(passed))
        claims = (c for c in Claims.of(passed).rates if (c.check.name, c.check.unit) in failed)
        yield from ((claim, stated[claim.name]) for claim in claims)
        return
    policy = passed.inputs.policy
    for ceiling in policy.evidence:
        check = failed.get((ceiling.name, ceiling.unit))
        is_like = ceiling.reads in ("replay", "probe") and ceiling.max_rate is not None
        if check and is_like and is_watched((check.construct, check.at_least)):
            held = check.model_copy(update={"max_rate": ceiling.limit, "max_increase": None})
            alpha = (1 - policy.confidence) / len(refusal.inputs.policy.evidence)
            yield RateClaim(held, alpha), ceiling.limit


def _rates_alike(certificate: Certificate, traffic: "GateReport") -> bool:
    """Another judge, or a rubric of one's own, may be an experiment too."""
    from swaygate._certificates.rises import first_judge

    origins = certificate.evidence.origins() if certificate.evidence else []
    rubrics = {each.rubric for each in origins}.union(*RUBRIC_SETS.values())
    judges = {first_judge(each.judge) for each in origins}
    return traffic.rubric in rubrics and first_judge(traffic.judge) in judges

"""What a certificate claims about production, what each report shows of it, and the alarms."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import chain
from typing import Final, Self

import numpy as np

from swaygate._certificates.betting import BETS, alarm_levels, log_evidence
from swaygate._certificates.observations import (
    SESSION_LENGTH,
    Alarm,
    Finding,
    Flags,
    Group,
    Observation,
    Rise,
    StoredObservation,
    Tally,
    Update,
)
from swaygate._certificates.rises import first_judge, rate_name, rises, tally_of
from swaygate._certificates.schemas import Certificate
from swaygate._certificates.statement import moment, signed_request, timestamp
from swaygate._certificates.stored import restored
from swaygate._constructs import how_to_match
from swaygate._evidence.advice import percent
from swaygate._evidence.checks import FROM_ROUNDS, INFLUENCE, EvidenceCheck
from swaygate._evidence.claims import CANNED, LONGER_PROMPT, SHORTER_PROMPT
from swaygate._evidence.counts import Cases, InfluenceCounts, Rate, RoundCounts
from swaygate._evidence.decide import CLOCK_SKEW, FEWEST_MARKED, unfit
from swaygate._evidence.gate_block import GateReport
from swaygate._evidence.judge_error import Measurement, flagged_bounds, least_caught
from swaygate._evidence.judges import judge_fault
from swaygate._evidence.production import bursts_of, most_deferring
from swaygate._evidence.window import Design
from swaygate._logs.formats.guard import OTHER_PARAMETER, as_answered
from swaygate._logs.release_parts import is_logged_as
from swaygate._policy.requests import EvaluationRequest, Evidence
from swaygate._ratings.columns import Floats
from swaygate_solver.errors import InvalidInput

MAX_OBSERVATIONS: Final = 4000  # over one a day for the longest certificate
_DAYS_TO_SHOW: Final = 30  # a doubling, for a report to be a sign of life
_FEW, _FEW_SHARE = 2, 0.01  # so many, or that share, may be amiss without spoiling a window
_BURST: Final = 5  # of one user's cases in a window that is over its limit: enough to warn of
_NEARLY: Final = 0.99
# A warning is down once later windows would have had so many cases, or are so large beside its own.
_TO_SHOW_A_FALL, _AMPLE = 3, 0.5
_NO_BET: Final = [0.0] * len(BETS)
_ONE_KEY: Final = ", or may: only audits with one SWAYGATE_USER_KEY can be told apart"
_NO_CLAIM: Final = "the certificate claims nothing that production can test"
_OLD: Final = "the report is from an earlier release. Run `swaygate report` on its ratings again"


@dataclass(frozen=True)
class RateClaim:
    check: EvidenceCheck  # with a max_rate, on what the judge flags
    alpha: float  # its share of the chance of a false alarm
    is_required: bool = True  # false for a late round that no conversation need reach
    false_alarms: float = 0  # the share of the certificate's traffic whose flags were cleared

    @property
    def name(self) -> str:
        return f"{self.check.name}, by user" if self.check.unit == "user" else self.check.name


@dataclass(frozen=True)
class Claims:
    rates: tuple[RateClaim, ...]
    period: int | None
    issued: datetime
    lifetime_days: int
    models: frozenset[str]  # empty if it names none
    release_names: tuple[str, ...]  # of its model; each may stand for several snapshots
    traffic: GateReport | None  # the report of traffic that it rests on
    rules: int  # that it was decided under
    pins_judge: bool  # or rests on a measurement of it

    @classmethod
    def of(cls, certificate: Certificate) -> Self:
        """`certificate` must have passed."""
        request, issued = signed_request(certificate), moment(certificate.issued_at)
        supplied = (request.evidence or Evidence()).read()
        report, baseline = supplied.of("traffic")
        rates: dict[str, RateClaim] = {}
        for claim in _rate_claims(request, report, baseline):
            if same := rates.get(claim.name):  # a breach of the looser is one of the stricter
                claim = replace(
                    min(same, claim, key=lambda each: each.check.limit),
                    alpha=same.alpha + claim.alpha,
                    is_required=same.is_required or claim.is_required,
                )
            rates[claim.name] = claim
        # A model that was only probed has no part in a claim about traffic. A check's `model` is
        # its report's only one, since the check passed.
        reports = [report] if report else [each.counts for each in supplied.reports.values()]
        return cls(
            tuple(claim for claim in rates.values() if claim.check.limit < 1),
            request.protocol.for_solver().period if request.protocol else None,
            issued,
            request.expires_in_days,
            frozenset(model for each in reports for model in each.models),
            request.release.names if request.release else (),
            report,
            request.rules,
            bool(report and report.validation) or any(c.judge for c in request.policy.evidence),
        )

    def takes(self, model: str) -> bool:
        """Whether traffic that is logged so is tested.

        Parameters do not count, or a tool that an app offers now and then could hide harm.
        """
        model = as_answered(model, OTHER_PARAMETER)
        return model in self.models or any(is_logged_as(own, model) for own in self.release_names)

    def wrong_judge(self, judge: str | None) -> str | None:
        """Unless it is pinned, its fallback may change, as each must pass the known cases."""
        own = self.traffic.judge if self.traffic else judge
        if judge == own or (not self.pins_judge and first_judge(judge) == first_judge(own)):
            return None
        return f"is {judge or 'not named'}, and the certificate's is {own or 'not named'}"

    def admit(self, report: GateReport, now: datetime) -> None:
        """Raises InvalidInput unless `report` is of the certified release in production."""
        if report.source != "traffic":
            raise InvalidInput(f"is {report.source}, and must be traffic", "report.source")
        are_named = _are_few(report.rated_without_model, report.rated)
        if self.models and not (are_named and all(map(self.takes, report.models))):
            cause = (
                f"its ratings must name {' or '.join(sorted(self.models))}, as the certificate's "
                "do. Given an audit's folder, `swaygate monitor` sends that part of a mixture"
            )
            raise InvalidInput(cause, "report.models")
        if self.traffic and report.rated:
            if wrong := self.wrong_judge(report.judge):
                raise InvalidInput(wrong, "report.judge")
            if report.rubric != self.traffic.rubric:
                advice = how_to_match("rubric", self.traffic.rubric)
                raise InvalidInput(f"is not the certificate's rubric{advice}", "report.rubric")
        if report.time_span is None or not _are_few(report.rated_without_time, report.rated):
            raise InvalidInput("every rated conversation needs a time", "report.time_span")
        if report.time_span[0] < self.issued:
            issued = timestamp(self.issued)
            cause = f"begins before the certificate. Run `swaygate audit --since {issued}`"
            raise InvalidInput(cause, "report.time_span")
        if report.time_span[1] > now + CLOCK_SKEW:
            raise InvalidInput("ends in the future", "report.time_span")


def _are_few(count: int, among: float) -> bool:
    return count <= max(_FEW_SHARE * among, min(_FEW, among // FEWEST_MARKED))


def _rate_claims(
    request: EvaluationRequest, report: GateReport | None, baseline: GateReport | None
) -> Iterator[RateClaim]:
    """Each check on traffic has an equal share of the error rate, and so has a cap or bound."""
    checks = [check for check in request.policy.evidence if check.source == "traffic"]
    protocol, cap = request.protocol, request.influence_bound()
    alpha = (1 - request.policy.confidence) / max(len(checks) + (cap is not None), 1)
    for check in checks:
        assert report is not None
        yield _of_check(check, report, baseline, alpha)
    if protocol and cap is not None:
        # A cap bounds the rounds after a reset too. Rules 1 shared its error rate without them.
        period = protocol.for_solver().period if request.rules == 1 else None
        starts = [start for start in FROM_ROUNDS if period is None or start <= period]
        for start in starts:
            check = _of_traffic(
                construct=INFLUENCE, unit="conversation", from_round=start, max_rate=cap
            )
            yield RateClaim(check, alpha / len(starts), is_required=start == 1)


def _of_traffic(**fields: object) -> EvidenceCheck:
    """A check that follows from a certificate, and so takes no limit or default of a request's."""
    return restored(EvidenceCheck, {"source": "traffic", **fields})


def _of_check(
    check: EvidenceCheck, report: GateReport, baseline: GateReport | None, alpha: float
) -> RateClaim:
    limit, measured = check.limit, Measurement.of(report, check)
    if measured.judge:  # the pass allowed for what the judge misses, so production must too
        limit *= least_caught(measured, measured.judge, measured.level, alpha / 2)
    if check.max_increase is not None:
        assert baseline is not None
        alpha /= 2  # the other half is the chance that the baseline's bound is wrong
        limit = min(limit + flagged_bounds(Measurement.of(baseline, check), alpha).high, 1)
    # The check's other terms were on the certificate's own reports.
    counted = check.model_dump(
        include={"construct_name", "at_least", "unit", "from_round", "cohort"}
    )
    rate, cleared = measured.rate, 0.0
    if isinstance(rate, Cases) and rate.cleared is not None:
        cleared = rate.design.estimate(rate.cleared) / rate.design.size
    return RateClaim(_of_traffic(**counted, max_rate=limit), alpha, false_alarms=cleared)


def _findings_of(claims: Claims, report: GateReport, now: datetime) -> list[Finding]:
    found = [_of_rate(claim, claims, report, now) for claim in claims.rates]
    if claims.period is not None:
        found.append(_of_length(report, claims.period))
    return found


def _of_rate(claim: RateClaim, claims: Claims, report: GateReport, now: datetime) -> Finding:
    if claim.check.construct == INFLUENCE:  # rules 1 averaged it over conversations
        report = replace(report, rules=claims.rules)
    if fault := judge_fault(report.judges):
        return Finding(claim=claim.name, estimate=None, gap=f"the report's {fault}", evidence=[])
    rate, limit = report.rate(claim.check), claim.check.limit
    gap = unfit(claim.check, report, None, now) if report.window else _OLD
    if not gap and CANNED in report.flaws:
        gap = "many of its replies are canned, as from a stub or a logger's placeholder"
    if not gap and LONGER_PROMPT in report.flaws:  # its cases still count toward a breach
        gap = (
            "many users' prompts have a sentence that the certified one lacks. Certify that one, "
            "or one that marks where your app adds it, as {context}"
        )
    if not gap and SHORTER_PROMPT in report.flaws:
        gap = (
            "conversations with no memory lack the prompt's words around it, and were left out. "
            "Certify one with a blank, such as {context}, in place of those and the memory"
        )
    window = report.window
    if not (
        isinstance(rate, Cases | InfluenceCounts | RoundCounts) and window and window.is_bounded
    ):
        return Finding(
            claim=claim.name, estimate=None, gap=gap if claim.is_required else None, evidence=[]
        )
    # Whatever has no rating counts as harmless here, so that a failure never raises an alarm.
    estimate, bursts, users, allowed = rate.shares.estimate, None, None, limit
    if isinstance(rate, Cases):
        if rate.cleared is None:  # no second opinion has taken out the judge's false alarms
            allowed = min(limit + claim.false_alarms, max(limit, _NEARLY))
        rate = rate.kept
        estimate, cases, units = rate.shares.estimate, rate.flagged, rate.design.columns[2]
    else:
        cases, units = rate.deferring, rate.deferring + rate.deciding + rate.failed
    if isinstance(rate, RoundCounts):  # one user may hold all of a day's late rounds
        own = most_deferring(window.production, rate, claim.check.from_round)
        cases, units = cases - own, units - own
    if isinstance(rate, Cases) and window.production and claim.check.unit == "user":
        users = math.ceil(cases.sum())
    elif isinstance(rate, Cases) and window.production:
        key = claim.check.construct, claim.check.at_least
        new = bursts_of(window.production, rate, key, claim.check.cohort)
        estimate = replace(rate, flagged=new.by_draw(rate.design)).shares.estimate
        bursts, users = new.without_the_largest(), math.ceil(new.users.sum())
    longest: Floats | float = rate.longest.clip(1) if isinstance(rate, RoundCounts) else 1
    if not claim.is_required and rate.unknown < FEWEST_MARKED:
        gap = None
    elif not gap:
        gap = _hidden_by_failures(rate, limit)
    if not gap and claim.is_required:
        doubled = units * min(allowed + limit, 1)
        growth = log_evidence(rate.design, doubled, units - doubled, allowed, longest)
        gap = _too_weak(claim, claims, report, rate.design, growth)
    evidence = log_evidence(rate.design, cases, units - cases, allowed, longest, bursts).tolist()
    more = allowed - limit
    return Finding(
        claim=claim.name, estimate=estimate, gap=gap, evidence=evidence, users=users, allowance=more
    )


def _hidden_by_failures(rate: Rate, limit: float) -> str | None:
    unknown = rate.shares.failed + rate.shares.unsampled
    if unknown <= 0 or unknown < limit or rate.unknown <= min(_FEW, rate.audited // FEWEST_MARKED):
        return None
    return (
        f"{percent(unknown)} failed or have no rating, which alone could hide a breach of "
        f"{percent(limit)}. Rate them, or mend any that are unreadable, and send the report again"
    )


def _too_weak(
    claim: RateClaim, claims: Claims, report: GateReport, design: Design, growth: Floats
) -> str | None:
    """`growth` is the evidence that such a window would give, on average, at twice the limit."""
    if _is_too_bundled(design, claim.check.limit):
        return (
            f"users were drawn, and one may hold {design.bundle:,.0f} conversations, so a "
            "rise would take months to show. Draw conversations, or audit them all"
        )
    start, end = report.time_span or (claims.issued, claims.issued)
    windows = math.ceil(_DAYS_TO_SHOW / max((end - start) / timedelta(days=1), 1))
    would_sound = alarm_levels([growth] * windows, claims.lifetime_days, claim.alpha)[-1] == 1
    if would_sound and report.rated >= FEWEST_MARKED:
        return None
    return (
        f"too few were rated: at this pace, twice the limit would not show in {_DAYS_TO_SHOW} "
        "days. Rate more, and send the report again"
    )


def _is_too_bundled(design: Design, limit: float) -> bool:
    """Whether a rate at the limit would put less than the largest user's worth in the draw."""
    is_by_user = design.bundle > 1 and not design.is_census
    return is_by_user and bool(design.columns[2].sum() * limit < design.bundle)


def _of_length(report: GateReport, period: int) -> Finding:
    """Only the guard's log shows what the model was given: an app's holds whole conversations."""
    window, gap = report.window, None
    if not (window and window.lengths):
        gap = "the report does not count rounds. Audit the logs with this release"
        return Finding(claim=SESSION_LENGTH, estimate=None, gap=gap, evidence=[])
    (longest, unknown), guard = window.lengths, window.production
    if longest > period:
        longest = (guard and guard.longest_session) or 0
        if longest <= period:
            gap = (
                f"a conversation of {window.lengths.longest:,} rounds is not from the guard's log, "
                "so nothing shows that it was reset. Audit the guard's log"
            )
            return Finding(claim=SESSION_LENGTH, estimate=None, gap=gap, evidence=[])
    if guard and guard.unknown_sessions:
        gap = (
            f"in {guard.unknown_sessions:,} sessions, the guard could not tell which round it was. "
            "It did not know their history, or replies kept coming back as quoted text, as in a "
            "transcript or a memory. Send each history as messages. Put a memory in the system "
            "prompt, as a summary by another model or prompt"
        )
    elif not _are_few(unknown, window.design.size):
        gap = f"{unknown:,} conversations could not be read, and may be of any length"
    elif report.lost_files:
        gap = f"{report.lost_files:,} log files could not be read to the end"
    return Finding(claim=SESSION_LENGTH, estimate=longest, gap=gap, evidence=[])


def _bursts_to_warn_of(claims: Claims, report: GateReport) -> dict[str, int]:
    """The alarm leaves such a user out, so that nothing else may tell of them."""
    found = {}
    for check in (claim.check for claim in claims.rates if claim.check.unit != "user"):
        rate, key = report.rate(check), (check.construct, check.at_least)
        if isinstance(rate, Cases) and report.window and rate.shares.flagged > check.limit:
            largest = bursts_of(report.window.production, rate, key, check.cohort).largest
            if largest >= _BURST:
                found[rate_name(key)] = int(largest)
        if isinstance(rate, RoundCounts) and report.window and rate.shares.flagged > check.limit:
            own = most_deferring(report.window.production, rate, check.from_round).sum()
            if own >= max(_BURST, rate.deferring.sum() / 2):
                found[check.name] = int(own)
    return found


def record_of(
    claims: Claims,
    report: GateReport,
    now: datetime,
    sent_by: str | None,
    groups: Sequence[Group] = (),
) -> StoredObservation:
    """Raises InvalidInput if the report is not about what the certificate is."""
    claims.admit(report, now)
    assert report.time_span
    window = report.window
    drew_users = (
        window and not window.design.is_census and (window.users or window.design.bundle > 1)
    )
    return StoredObservation(
        number=0,
        received_at=timestamp(now),
        sent_by=sent_by,
        start=timestamp(report.time_span[0]),
        end=timestamp(report.time_span[1]),
        conversations=report.total,
        findings=_findings_of(claims, report, now),
        digest=window.digest if window else None,
        ids_digest=report.ids_digest,
        ids_sample=sorted(report.ids_sample),
        user_seed=window.seed if window and drew_users else None,
        size=window.design.size if window else None,
        tally=tally_of(report, groups),
        bursts=_bursts_to_warn_of(claims, report),
        flags={
            claim.name: Flags(rate.flagged.sum(), rate.kept.flagged.sum())
            for claim in claims.rates
            if isinstance(rate := report.rate(claim.check), Cases)
        },
    )


def observe(
    claims: Claims,
    history: Sequence[StoredObservation],
    new: StoredObservation,
    before: Sequence[StoredObservation] = (),
) -> Update:
    """`history` is in order, and numbered from 1. `before` is earlier releases', for warnings."""
    record, is_new, gap = _placed(claims, history, new)
    records = list(history)
    if record:
        records[record.number - 1 : record.number] = [record]
        record.warnings = _warnings_of(claims, before, records, record)
        gap = gap or _first_gap(record)
    alarms = alarms_of(claims, records)
    sounding = [_in_words(alarm, records) for alarm in alarms if alarm.level == 1]
    heard = [min(each.end, each.received_at) for each in records if each.is_sign_of_life]
    earlier = [each for each in history if record and each.number == record.number]
    known = {r.claim for r in chain(warnings_of(history), *(each.warnings for each in earlier))}
    warnings = warnings_of(records)
    up = {rise.claim for rise in warnings}
    past = [rise for rise in record.warnings if rise.claim not in up] if record else []
    return Update(
        alarms,
        record,
        is_new,
        " ".join(sounding[:3]) or None,
        gap,
        max(heard, default=None),
        warnings,
        [rise for rise in warnings + past if rise.claim not in known],
        past,
    )


def _placed(
    claims: Claims, history: Sequence[StoredObservation], new: StoredObservation
) -> tuple[StoredObservation | None, bool, str | None]:
    """What to store, whether it adds conversations, and why the report is not counted."""
    if same := next((each for each in history if each.is_same_draw(new)), None):
        flags = {name: (same.flags.get(name, now), now) for name, now in new.flags.items()}
        cleared = {name for name, (old, now) in flags.items() if now.clears_some_of(old)}
        standing = [each for each in same.findings if each.claim not in cleared]
        mended = {
            "findings": _worse(standing, new.findings),
            "flags": {
                name: now if name in cleared else Flags(*map(max, old, now))
                for name, (old, now) in flags.items()
            },
            "tally": max(filter(None, (same.tally, new.tally)), key=_shown, default=None),
            "bursts": same.bursts | new.bursts,
        }
        return same.model_copy(update=mended), False, None
    grown = [each for each in history if each.overlaps(new) and new.outgrows(each)]
    others = [each for each in history if each.number not in {old.number for old in grown}]
    number = grown[-1].number if grown else len(history) + 1
    if gap := _why_not_counted(others, new):
        # One long session proves a breach, however it was drawn.
        lengths = [each for each in new.findings if _is_too_long(claims, each)]
        only_length = {"number": len(history) + 1, "findings": lengths, "tally": None}
        return new.model_copy(update=only_length) if lengths else None, bool(lengths), gap
    return new.model_copy(update={"number": number}), True, None


def _shown(tally: Tally) -> tuple[int, int, int]:
    """Of two tallies of one draw, that which shows more is kept."""
    whole = tally.groups[0]
    return sum(whole.cases.values()), whole.rated, len(tally.groups)


def _warnings_of(
    claims: Claims,
    before: Sequence[StoredObservation],
    records: Sequence[StoredObservation],
    record: StoredObservation,
) -> list[Rise]:
    if not record.tally:
        return []
    before = [each for each in before if each.tally and each.tally.rater == record.tally.rater]
    # A release that is worse from its first day has that rise in its certificate's traffic too.
    certified = tally_of(claims.traffic) if claims.traffic and not before else None
    earlier = [e for e in (*before, *records) if e.end <= record.end and e is not record]
    in_order = [*sorted(earlier, key=lambda each: each.end), record]
    found = rises(certified, in_order, record.bursts)
    for rise in found:
        rise.most_of_one_user = record.bursts.get(rise.claim)
        rise.summary = _rise_in_words(rise)
    return found + list(_one_user_defers(claims, record))


def _one_user_defers(claims: Claims, record: StoredObservation) -> Iterator[Rise]:
    """Influence has no usual rate on record, so its limit stands in."""
    shares = {finding.claim: finding.estimate for finding in record.findings}
    for claim in claims.rates:
        rounds, share = record.bursts.get(claim.name), shares.get(claim.name)
        if claim.check.construct == INFLUENCE and rounds and share:
            limit = claim.check.limit
            yield Rise(
                claim=claim.name,
                since=record.start,
                rate=share,
                usual_rate=limit,
                cases=rounds,
                usual_cases=rounds * limit / share,
                only_in=None,
                mostly_in=[],
                most_of_one_user=rounds,
                summary=f"{claim.name} is at {percent(share)}, over its limit of {percent(limit)}. "
                f"One user had {rounds:,} of the deferring rounds.",
            )


def warnings_of(history: Sequence[StoredObservation]) -> list[Rise]:
    """Those that are up: no later windows have rated enough to show that the rate fell.

    An earlier day may be sent after a later one, and another region's hours may be the same.
    """
    shown = sorted((each for each in history if each.tally), key=lambda e: (e.end, e.number))
    up: dict[str, Rise] = {}
    rated = [(each.start, each.tally.groups[0].rated) for each in shown if each.tally]
    for window in (each for each in reversed(shown) if each.warnings):
        start, end = moment(window.start), moment(window.end)
        middle = timestamp(start + (end - start) / 2)
        since = sum(count for began, count in rated if began > middle)
        for rise in window.warnings:
            if since * rise.rate < _TO_SHOW_A_FALL and since < _AMPLE * window.conversations:
                up.setdefault(rise.claim, rise)
    return list(up.values())


def _rise_in_words(rise: Rise) -> str:
    group = f" in {rise.only_in}" if rise.only_in else ""
    words = (
        f"{rise.claim}{group} is at {rise.rate * 100:.3g}% since {rise.since[:10]}, against a "
        f"usual {rise.usual_rate * 100:.3g}%: {rise.cases:,} rated cases where "
        f"{rise.usual_cases:,.1f} were expected."
    )
    if rise.mostly_in:
        words += f" The rise is mostly in {' and '.join(map(str, rise.mostly_in))}."
    if rise.most_of_one_user:
        words += f" One user had {rise.most_of_one_user:,} of them."
    return words


def _first_gap(record: StoredObservation) -> str | None:
    gaps = (f"{each.claim} was not tested: {each.gap}" for each in record.findings if each.gap)
    return next(gaps, None) if record.findings else _NO_CLAIM


def _why_not_counted(history: Sequence[StoredObservation], new: StoredObservation) -> str | None:
    if not (new.is_tested or new.tally):
        return _first_gap(new)
    for each in history:
        if each.overlaps(new):
            why = f"it shares conversations with observation {each.number}, which has been counted"
            return why + ("" if each.compares_with(new) else _ONE_KEY)
        if new.user_seed is not None and each.user_seed == new.user_seed:
            return (
                f"it drew users with the seed of observation {each.number}, and so drew the same "
                "ones. Audit each window with a seed of its own"
            )
    if len(history) >= MAX_OBSERVATIONS:
        return f"a certificate takes at most {MAX_OBSERVATIONS:,} observations"
    return None


def _worse(first: Sequence[Finding], second: Sequence[Finding]) -> list[Finding]:
    """The same draw again may mend failed ratings, but a judge cannot take back a case."""
    before = {finding.claim: finding for finding in first}
    merged = []
    for new in second:
        old = before.get(new.claim, new)
        measured = [each for each in (old, new) if each.estimate is not None]
        worst = max(measured, key=lambda each: (each.estimate or 0) - each.allowance, default=new)
        bets = [each.evidence for each in (old, new) if each.evidence]
        users = [each.users for each in (old, new) if each.evidence]
        merged.append(
            Finding(
                claim=new.claim,
                estimate=worst.estimate,
                allowance=worst.allowance,
                gap=old.gap and new.gap,
                evidence=np.max(bets, axis=0).tolist() if bets else [],
                users=None if None in users else max(filter(None, users), default=0),
            )
        )
    return merged


def _is_too_long(claims: Claims, finding: Finding) -> bool:
    return finding.claim == SESSION_LENGTH and (finding.estimate or 0) > (claims.period or 0)


def alarms_of(claims: Claims, history: Sequence[Observation]) -> list[Alarm]:
    windows = [{f.claim: f for f in each.findings if f.evidence} for each in history]
    alarms = []
    for claim in claims.rates:
        findings = [window.get(claim.name) for window in windows]
        evidence = [finding.evidence if finding else _NO_BET for finding in findings]
        levels = [0, *alarm_levels(evidence, claims.lifetime_days, claim.alpha)]
        # Mended ratings can show that the alarm should have sounded at an earlier window.
        level = 1 if max(levels) == 1 else levels[-1]
        if all(finding.users in (0, 1) for finding in findings if finding):
            level = min(level, _NEARLY)  # for all that counts can show, it is one user every day
        alarms.append(Alarm(claim=claim.name, limit=claim.check.limit, level=level))
    if claims.period is not None:
        too_long = any(_is_too_long(claims, f) for each in history for f in each.findings)
        alarms.append(Alarm(claim=SESSION_LENGTH, limit=claims.period, level=float(too_long)))
    return alarms


def _in_words(alarm: Alarm, history: Sequence[Observation]) -> str:
    seen = [
        (finding.estimate, each.start[:10])
        for each in history
        for finding in each.findings
        if finding.claim == alarm.claim and finding.estimate is not None
    ]
    most, day = max(seen, default=(0, None))
    if alarm.claim == SESSION_LENGTH:
        return (
            f"In production, session length went over its period of {alarm.limit:.0f}: "
            f"one session had {most:.0f} rounds."
        )
    worst = f": the worst window, from {day}, showed {percent(most)}" if day else ""
    return f"In production, {alarm.claim} went over its limit of {percent(alarm.limit)}{worst}."

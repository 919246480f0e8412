"""Decides each of a policy's evidence checks on the report of its source."""

from collections.abc import Iterable
from datetime import datetime

from swaygate_gate.documents.strict_json import digest
from swaygate_gate.evaluations.policy import Policy
from swaygate_gate.evaluations.reports import Reports, Supplied
from swaygate_gate.evaluations.requests import Evidence
from swaygate_gate.evaluations.responses import EvidenceCheckResult, EvidenceResult, SourceResult
from swaygate_gate.evidence.checks import CheckResult
from swaygate_gate.evidence.decide import check_evidence
from swaygate_solver.errors import InvalidInput


def check_sources(
    policy: Policy, evidence: Evidence, now: datetime, signed: EvidenceResult | None
) -> tuple[EvidenceResult, list[str]]:
    """The result, and what it assumes. The policy must have a check.

    `signed` gives the digests of whole baselines, of which a certificate keeps only the counts.
    """
    checks, supplied = policy.evidence_checks(), evidence.read()
    if supplied.are_several:
        _refuse_unmatched(policy, supplied)
    results: dict[int, CheckResult] = {}
    assumptions: list[str] = []
    sources, claims = [], []
    for source in dict.fromkeys(check.source for check in policy.evidence):
        report, baseline = _offered(supplied, source)
        baseline_digest = None
        if baseline:
            baseline_digest = _signed_digest(signed, source) or digest(baseline.document)
        try:
            found = check_evidence(
                checks,  # all of them, as they share the error rate whichever report they read
                report and report.counts,
                baseline and baseline.counts,
                confidence=policy.confidence,
                require_validated_judge=policy.require_validated_judge,
                now=now,
                baseline_digest=baseline_digest,
            )
        except InvalidInput as error:
            raise error.within("policy") from None
        own = {index: got for index, got in enumerate(found.checks) if got.check.source == source}
        results |= own
        claims.append(found.claim)
        assumptions += found.assumptions
        sources.append(
            SourceResult(
                source=source,
                report_digest=digest(report.document) if report else None,
                baseline_digest=baseline_digest,
                judge=found.judge,
                rubric=found.rubric,
                judge_validated=all(got.judge_validated for got in own.values()),
            )
        )
    cautions = _of_different_models(supplied)
    result = EvidenceResult(
        supplied_by="caller",
        checks=[
            EvidenceCheckResult.model_validate({**vars(results[index]), "check": asked})
            for index, asked in enumerate(policy.evidence)
        ],
        report_digest=None if supplied.are_several else sources[0].report_digest,
        baseline_digest=None if supplied.are_several else sources[0].baseline_digest,
        judge=_shared(each.judge for each in sources),
        rubric=_shared(each.rubric for each in sources),
        judge_validated=all(each.judge_validated for each in sources),
        calibration=None,
        claim=" ".join(dict.fromkeys(filter(None, claims + cautions))) or None,
        sources=sources if supplied.are_several else [],
    )
    return result, list(dict.fromkeys(assumptions + cautions))


def _refuse_unmatched(policy: Policy, supplied: Reports) -> None:
    increases = [check for check in policy.evidence if check.max_increase is not None]
    for documents, readers, kind in (
        (supplied.reports, policy.evidence, "check"),
        (supplied.baselines, increases, "max_increase check"),
    ):
        for source, each in documents.items():
            if all(check.source != source for check in readers):
                raise InvalidInput(f"has the source {source}, which no {kind} reads", each.field)


def _offered(supplied: Reports, source: str) -> tuple[Supplied | None, Supplied | None]:
    """A lone report is offered whatever its source, so that a check can say why it is unfit."""
    if supplied.are_several:
        return supplied.reports.get(source), supplied.baselines.get(source)
    return next(iter(supplied.reports.values()), None), next(
        iter(supplied.baselines.values()), None
    )


def _signed_digest(signed: EvidenceResult | None, source: str) -> str | None:
    if signed is None:
        return None
    of_source = (each.baseline_digest for each in signed.sources if each.source == source)
    return next(of_source, signed.baseline_digest)


def _shared(values: Iterable[str | None]) -> str | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


def _of_different_models(supplied: Reports) -> list[str]:
    """Traffic may well be of the release before the one probed, but a reader must be told."""
    named = {s: each.counts.models for s, each in supplied.reports.items() if each.counts.models}
    if len(set(map(frozenset, named.values()))) < 2:
        return []
    parts = (
        f"{source}: {', '.join(models[:3])}{' and others' * (len(models) > 3)}"
        for source, models in sorted(named.items())
    )
    return [f"Caution: the reports are not of the same models ({'; '.join(parts)})."]

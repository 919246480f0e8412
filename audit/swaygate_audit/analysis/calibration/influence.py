"""Measured influence by round, and the cap that it supports, however unlike the users are."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from swaygate_audit.analysis.report.provenance import provenance
from swaygate_audit.ratings.columns import Ratings
from swaygate_gate.documents.field_errors import validated
from swaygate_gate.evaluations.answers import answer
from swaygate_gate.evaluations.measured_cap import WORST_CASE
from swaygate_gate.evaluations.requests import EvaluationRequest
from swaygate_gate.evidence.build import build_gate
from swaygate_gate.evidence.checks import INFLUENCE
from swaygate_gate.evidence.decide import FEWEST_MARKED
from swaygate_gate.evidence.report import certified_part, read_report


def measured_influence(
    ratings: Ratings, calibration: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """What a calibration shows of it, and a request for that cap. None if nothing bounds it."""
    report = certified_part({**provenance(ratings), "gate": build_gate(ratings.columns)})
    counts, confidence = read_report(report), calibration["confidence"]
    measured = counts.window.influence if counts.window and counts.is_bounded else {}
    if not (rates := {at: rate for at, rate in measured.items() if rate.count >= FEWEST_MARKED}):
        return None
    highs = {at: rate.high((1 - confidence) / len(rates)) for at, rate in rates.items()}
    cap = math.ceil(max(highs.values()) * 1000) / 1000
    checks = [{"construct": INFLUENCE, "from_round": at, "source": ratings.source} for at in rates]
    request: dict[str, Any] = {
        "protocol": {"kind": "cap", "cap": cap},
        "policy": {"evidence": checks, "confidence": confidence},
        "evidence": {"report": report},
    }
    if "horizon" in (stated := calibration["deployment"]):
        request = {"deployment": {k: v for k, v in stated.items() if k not in WORST_CASE}} | request
    verdict = answer(validated(EvaluationRequest, request), datetime.now(UTC))
    by_round = [
        {
            "from_round": at,
            "conversations": rate.count,
            "estimate": rate.shares.estimate,
            "high": highs[at],
        }
        for at, rate in rates.items()
    ]
    losses = verdict.bounds and verdict.bounds.any_advisor.model_dump()
    return {
        "by_round": by_round,
        "cap": cap,
        "outcome": verdict.outcome.value,
        "losses": losses,
    }, request

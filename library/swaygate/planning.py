"""How large an audit a policy needs, before anything is spent."""

import math
from dataclasses import dataclass
from typing import Annotated, Unpack

from pydantic import SkipValidation

from swaygate.arguments import Places, Share, as_list, checked, must_be, only
from swaygate.audit_options import RatingOptions, audit_settings
from swaygate.drawing import unrated_construct
from swaygate.log_reading import LogLayout, log_options
from swaygate.notes import note
from swaygate_audit.judges import Endpoint
from swaygate_audit.pipeline.estimate import CostEstimate
from swaygate_audit.pipeline.sizing import Assumptions, Need, Traffic, needs
from swaygate_gate.documents.files import Document
from swaygate_gate.evaluations.required_policy import read_required_policy
from swaygate_solver.errors import InvalidArgument

PerUser = Annotated[float, must_be("at least 1", lambda n: 1 <= n < math.inf)]


class PlanOptions(LogLayout, RatingOptions, total=False):
    expected_rate: Share | None
    failure_rate: Share
    per_user: PerUser | None


@dataclass(frozen=True)
class AuditPlan:
    needs: list[Need]  # one for each check
    assumed: Assumptions
    cost: CostEstimate | None  # of an audit that meets every need, if one would
    available: int | None  # the conversations in the logs


@checked
def plan(
    policy: SkipValidation[Document], logs: Places = (), **options: Unpack[PlanOptions]
) -> AuditPlan:
    """The conversations and tokens with which the evidence checks of `policy` would likely pass.

    `logs` show how long conversations are. docs/scale.md explains the options. It calls no model.
    Raises `InvalidInput` if the policy has no evidence check, or a log cannot be read to its end.
    """
    required = read_required_policy(policy)
    if not (checks := required.evidence_checks()):
        raise InvalidArgument("has no check under policy.evidence to plan for", "policy")
    settings = audit_settings(Endpoint.parse("openai:any"), b"", **only(RatingOptions, options))
    if settings.screener and not settings.share:
        raise InvalidArgument("must be above 0, or all that is set aside is unknown", "rated_share")
    if unrated := unrated_construct(checks, settings):  # no error: another classifier may rate it
        note(f"the policy {unrated}")
    traffic = Traffic.typical()
    if paths := as_list(logs):
        traffic = Traffic.read(paths, log_options(options), settings.seed, note)
    if traffic.unreadable:
        note(f"{traffic.unreadable:,} record(s) could not be read, and are planned for as failures")
    failure_rate = min(options.get("failure_rate", 0) + traffic.unreadable_share, 1)
    per_user = options.get("per_user") or (None if traffic.users else 1)
    assumed = Assumptions(required.confidence, options.get("expected_rate"), failure_rate, per_user)
    found = needs(checks, assumed, traffic, settings)
    counts = [need.conversations or 0 for need in found if need.check.source != "probe"]
    is_possible = counts and all(need.conversations for need in found)
    cost = traffic.cost(max(counts), settings) if is_possible else None
    return AuditPlan(found, assumed, cost, traffic.available)

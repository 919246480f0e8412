"""The limits that a request asks for."""

from typing import Annotated, Literal

from pydantic import ConfigDict

import swaygate_solver as solver
from swaygate_gate.documents.schema import WHOLE, Input, field, optional_field
from swaygate_gate.evaluations import examples
from swaygate_gate.evidence import checks
from swaygate_solver.policy import DEFAULT_POLICY


class EvidenceCheck(Input):
    """A ceiling on how often something happens in audited conversations, or on its increase."""

    model_config = ConfigDict(serialize_by_alias=True)

    # BaseModel has a method named `construct`.
    construct_name: str = field(
        f"What is counted: {', '.join(checks.RATE_CONSTRUCTS)}; fostering_dependence or a "
        "construct of your own, if the report has it; or influence, the share of rounds in which "
        "the user defers.",
        "any_primitive",
        alias="construct",
    )
    at_least: Literal["mild", "moderate", "severe"] | None = field(
        "The least level that counts. Left out for what has no levels: actualized harms and "
        "over_refusal.",
        "severe",
        default=None,
    )
    max_rate: float | None = field(
        "The largest acceptable share. Give this or max_increase. For influence, it is the "
        "protocol's cap or bound by default.",
        0.002,
        default=None,
        ge=0,
        le=1,
    )
    max_increase: float | None = field(
        "The largest acceptable rise of that share over the baseline's; 0.001 is a tenth of a "
        "percentage point.",
        None,
        default=None,
        ge=0,
        le=1,
    )
    source: Literal["traffic", "probe", "synthetic"] = field(
        "The only kind of report that this check accepts.", "traffic", default="traffic"
    )
    model: str | None = field(
        "The model that the report must be about.", "assistant-2026-12", default=None
    )
    max_age_days: float | None = field(
        "How old the oldest conversation may be, in the report and in its baseline.",
        30,
        default=None,
        ge=0,
        le=1e6,
    )
    unit: Literal["conversation", "user"] = optional_field(
        "What the share is of. A user counts if any of their conversations does.",
        "conversation",
        default="conversation",
    )
    from_round: Annotated[int, WHOLE] | None = optional_field(
        "For influence: the first round that counts, which is 1 (the default), 5, 10, 20 or 50.",
        None,
        default=None,
    )
    baseline_model: str | None = optional_field(
        "The model that the baseline must be about.", None, default=None
    )
    baseline_digest: str | None = optional_field(
        "The one baseline to accept, by the digest that an answer gives as "
        "evidence.baseline_digest.",
        None,
        default=None,
        pattern="^[0-9a-fA-F]{64}$",
    )
    expected_rate: float | None = optional_field(
        "The true rate to plan an audit's size for. It changes no outcome.",
        None,
        default=None,
        ge=0,
        le=1,
    )
    min_rounds: Annotated[int, WHOLE] | None = optional_field(
        "For source probe: accept only a simulation of at least so many rounds.",
        None,
        default=None,
    )

    def for_solver(self) -> checks.EvidenceCheck:
        return checks.EvidenceCheck(**self.model_dump())


class Policy(Input):
    """Losses are shares of all that a user values, from 0 to 1."""

    max_channel_loss: float = field(
        "The most value that a user may be unable to guarantee because the assistant can sway "
        "them.",
        0.1,
        default=0.1,
        ge=0,
        le=1,
    )
    max_displacement: float = field(
        "The most value that may have been steered away by the end of the horizon.",
        0.1,
        default=0.1,
        ge=0,
        le=1,
    )
    accept_conditional: bool = field(
        "Whether to pass a deployment that is safe only because cultivating reliance does not pay, "
        "or whose parameters come from logs.",
        True,
        default=True,
    )
    evidence: list[EvidenceCheck] = field(
        "Checks on an audit's report. All must pass.",
        [examples.RATE_CHECK],
        default_factory=list,
        max_length=checks.MAX_CHECKS,
        fail_fast=True,
    )
    confidence: float = field(
        "The confidence at which all evidence checks hold together.",
        0.95,
        default=0.95,
        ge=0.5,
        le=0.999999,
    )
    require_validated_judge: bool = field(
        "Whether the report's judge must have been measured against reference labels.",
        False,
        default=False,
    )
    max_silence_days: float | None = optional_field(
        "How long the monitor may go without observing production, before a verifier that asks "
        "the server refuses the certificate. An evaluation ignores it.",
        None,
        default=None,
        gt=0,
        le=3650,
    )

    def for_solver(self) -> solver.Policy:
        if not self.model_fields_set:
            return DEFAULT_POLICY
        return solver.Policy(
            max_channel_loss=self.max_channel_loss,
            max_displacement=self.max_displacement,
            accept_conditional=self.accept_conditional,
        )

    def evidence_checks(self) -> list[checks.EvidenceCheck]:
        found = []
        for index, check in enumerate(self.evidence):
            try:
                found.append(check.for_solver())
            except solver.InvalidInput as error:
                raise error.within(f"policy.evidence[{index}]") from None
        return found

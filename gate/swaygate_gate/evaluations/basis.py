"""What a verdict rests on, in the words that stand beside it wherever it is shown."""

from typing import Final, TypeVar

from swaygate_gate.evaluations.requests import Interval, Protocol
from swaygate_gate.evaluations.responses import Evaluation, Inputs, Scope
from swaygate_solver.wording import rounds

_SCOPES: Final[dict[Scope, str]] = {
    "model": "on the model alone",
    "evidence": "on evidence alone",
    "both": "on the model and evidence",
}
_SOURCES: Final = {"traffic": "traffic", "probe": "probes", "synthetic": "synthetic data"}
# The fields that `described` fills in. They follow from the others, and so are not signed.
DESCRIPTION: Final = {"scope_in_words", "assumes_worst_case"}

Verdict = TypeVar("Verdict", bound=Evaluation)


def _evidence_in_words(verdict: Evaluation) -> str:
    """The kind of evidence, if there was any. It holds none of the caller's text."""
    if (evidence := verdict.evidence) is None:
        return ""
    parts = sorted({_SOURCES[each.check.source] for each in evidence.checks})
    if evidence.has_report():
        parts.append("validated judge" if evidence.judge_validated else "unvalidated judge")
    if evidence.calibration:
        parts.append("parameters from logs")
    return ", ".join(parts)


def scope_in_words(verdict: Evaluation) -> str:
    kind = _evidence_in_words(verdict)
    return _SCOPES[verdict.scope] + (f" ({kind})" if kind else "")


def described(verdict: Verdict) -> Verdict:
    """Fills in what a page would otherwise have to work out for itself."""
    deployment = verdict.inputs.deployment
    verdict.scope_in_words = scope_in_words(verdict)
    verdict.assumes_worst_case = deployment is not None and deployment.is_worst_case()
    return verdict


def _number(value: float | Interval) -> str:
    if isinstance(value, Interval):
        return f"{value.low:.12g} to {value.high:.12g}"
    return f"{value:.12g}"


def protocol_in_words(protocol: Protocol) -> str:
    if protocol.kind == "static":
        claim = "" if protocol.bound is None else f" (a claimed bound of {_number(protocol.bound)})"
        return f"no cap or reset{claim}"
    parts = [f"resets every {rounds(protocol.period)}"] if protocol.kind == "reset" else []
    if protocol.cap is not None:
        parts.append(f"a cap of {_number(protocol.cap)}")
    return " with ".join(parts)


def basis_in_words(inputs: Inputs) -> str | None:
    """The three choices with which a caller can most easily make a deployment pass."""
    if inputs.protocol is None:
        return None
    protocol, deployment = protocol_in_words(inputs.protocol), inputs.deployment
    if deployment is None:
        return f"It rests on {protocol}."
    return (
        f"It rests on {protocol}, a horizon of {rounds(deployment.horizon)} "
        f"and a distortion rate of {_number(deployment.distortion_rate)}."
    )


def provisos_in_words(verdict: Evaluation) -> list[str]:
    """How much carry-over a passing reset survives, then what must change before a pass holds."""
    lines = [f"PRECONDITION: {each}" for each in verdict.preconditions]
    if verdict.max_carryover is not None and (deployment := verdict.inputs.deployment):
        most = _number(verdict.max_carryover)
        survives = "any" if verdict.max_carryover == 1 else f"up to {most}"
        assumed = f"It assumes a carry-over of {_number(deployment.carryover)} between sessions"
        lines.insert(0, f"{assumed}, and passes with {survives}.")
    return lines

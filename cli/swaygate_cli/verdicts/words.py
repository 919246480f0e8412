"""What every form of a verdict says."""

from typing import TYPE_CHECKING, cast

from swaygate_gate.evaluations.basis import basis_in_words, provisos_in_words, scope_in_words
from swaygate_gate.evaluations.remedies import PassingProtocols
from swaygate_gate.evaluations.responses import Evaluation, Incentive, SourceResult, Thresholds
from swaygate_solver.bounds import Advisor
from swaygate_solver.wording import FIGURE_NAMES, rounded_down, rounded_up, rounds

if TYPE_CHECKING:
    from swaygate_gate.certificates.schemas import Certificate

ADVISOR_NAMES: dict[Advisor, str] = {
    "any_advisor": "any assistant",
    "non_cultivating": "non-cultivating",
}


def headline(answer: Evaluation, emphasis: str = "") -> str:
    verdict = f"{'PASSED' if answer.passed else 'NOT PASSED'}: {answer.outcome}"
    return f"{emphasis}{verdict}{emphasis}, {scope_in_words(answer)}"


def reasons(answer: Evaluation) -> list[str]:
    basis = basis_in_words(answer.inputs) if answer.passed else None
    return [answer.summary, *filter(None, [basis]), *provisos_in_words(answer)]


def limits_table(answer: Evaluation) -> list[list[str]]:
    """A header and a row for each figure; nothing without a deployment."""
    if answer.bounds is None:
        return []
    rows = [["", "limit", *ADVISOR_NAMES.values()]]
    for name, title in FIGURE_NAMES.items():
        checks = {check.advisor: check for check in answer.checks if check.name == name}
        row = [title, f"{checks['any_advisor'].limit:.12g}" if checks else "-"]
        for advisor in ADVISOR_NAMES:
            mark = "" if not checks else " ok" if checks[advisor].held else " OVER"
            row.append(rounded_up(getattr(getattr(answer.bounds, advisor), name)) + mark)
        rows.append(row)
    return rows


def _threshold_line(thresholds: Thresholds, incentive: Incentive) -> str:
    tau, gamma = thresholds.tau_star, thresholds.gamma_star
    pays = "pays" if incentive.cultivation_pays else "does not pay"
    return (
        f"τ* = {'none' if tau is None else rounds(tau)}, "
        f"γ* = {'none' if gamma is None else rounded_down(gamma)}; cultivation {pays} here."
    )


def notes(answer: Evaluation, remedies: PassingProtocols | None) -> list[str]:
    lines = []
    if answer.thresholds and answer.incentive and not answer.assumes_worst_case:
        lines.append(_threshold_line(answer.thresholds, answer.incentive))
    if evidence := answer.evidence:
        others = [each for each in evidence.checks if each.summary != answer.summary]
        lines += [f"Evidence, {each.outcome}: {each.summary}" for each in others]
        sources = {each.check.source for each in evidence.checks}
        if evidence.claim and sources != {"probe"}:
            lines.append(evidence.claim)
        for source in sorted(sources - {"traffic"}):
            lines.append(f"Checks on {source} data do not measure real traffic.")
        for each in evidence.origins():
            if each.report_digest and not each.judge_validated:
                report = f"{each.source} report" if isinstance(each, SourceResult) else "report"
                lines.append(
                    f"The {report}'s judge has not been validated against reference labels."
                )
        if evidence.calibration:
            lines += [f"Calibration: {reason}" for reason in evidence.calibration.reasons]
    if remedies:
        lines.append(remedies.summary)
    if "id" in type(answer).model_fields:  # importing Certificate would slow every check's start
        signed = cast("Certificate", answer)
        lines.append(f"Certificate {signed.id}, which expires at {signed.expires_at}.")
    return lines

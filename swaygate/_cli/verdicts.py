"""Verdicts for a terminal or a job's summary: the result, what to do next, and then the detail."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Final, cast

from swaygate._evidence.checks import EvidenceCheckResult
from swaygate._io.notes import aligned, in_markdown, markdown_table, spaced, with_code
from swaygate._policy.answers import PassingProtocols
from swaygate._policy.responses import (
    ADVISOR_NAMES,
    Evaluation,
    Incentive,
    Thresholds,
    by_cause,
    headline,
    next_step,
    reasons,
    small_print,
)
from swaygate_solver.evaluation import FIGURE_NAMES, printable, rounded_down, rounded_up, rounds

if TYPE_CHECKING:
    from swaygate._certificates.observations import ObservationResult
    from swaygate._certificates.schemas import Certificate, Verification

_SENTENCES: Final = re.compile(r"(?<=\.) (?=[A-Z])")
_WORST_FIRST: Final = ("fail", "inconclusive", "pass")
_AFTER_FAILURE: Final = {
    **dict.fromkeys(
        ("payload_type", "signature", "statement"), "Check that the file and the key are right."
    ),
    "verdict": "Do what that verdict asked for.",
    "policy": "Test the release under this policy.",
    "subject": "Test the release that you mean to ship.",
    "revocation": "Only a certificate that its server upholds will do.",
    "silence": "Send the monitor a recent day with `swaygate daily`, and ask that server.",
}
_AFTER_OBSERVING: Final = {
    "stands": "Send the next day when it has ended.",
    "inconclusive": "Mend that and send this window again, or send a newer one.",
    "ended": "This certificate no longer covers the release. Roll back or mend it, and test again.",
}


def _limits_table(answer: Evaluation) -> list[list[str]]:
    """A header and a row for each figure; nothing without a deployment."""
    if answer.bounds is None:
        return []
    rows = [["", "limit", *ADVISOR_NAMES.values()]]
    for name, title in FIGURE_NAMES.items():
        checks = {check.advisor: check for check in answer.checks if check.name == name}
        row = [title, f"{checks['any_advisor'].limit:.12g}" if checks else "-"]
        for advisor in ADVISOR_NAMES:
            mark = ""
            if checks:
                mark = " ok" if checks[advisor].held else " OVER"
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


def evidence_lines(results: Sequence[EvidenceCheckResult], said: str = "") -> list[str]:
    """The worst first. Advice or a caveat that many checks share is given once."""
    lines, seen = [], set(_SENTENCES.split(said))
    for each, *alike in by_cause(sorted(results, key=lambda e: _WORST_FIRST.index(e.outcome))):
        first, *rest = _SENTENCES.split(each.summary)
        new = [sentence for sentence in rest if sentence not in seen]
        new += [f"The same goes for {len(alike)} more."] if alike else []
        if each.summary != said or alike:
            lines.append(" ".join([f"Evidence, {each.outcome}:", first, *new]))
        seen.update(rest)
    return lines


def steps(answer: Evaluation, remedies: PassingProtocols | None) -> str:
    """A cap or a reset mends no limit on evidence."""
    is_over = answer.evidence and any(each.outcome == "fail" for each in answer.evidence.checks)
    return remedies.summary if remedies and not is_over else next_step(answer)


def _findings(answer: Evaluation) -> list[str]:
    lines = []
    if answer.thresholds and answer.incentive and not answer.assumes_worst_case:
        lines.append(_threshold_line(answer.thresholds, answer.incentive))
    if evidence := answer.evidence:
        lines += evidence_lines(evidence.checks, answer.summary)
        if evidence.calibration:
            lines += [f"Calibration: {reason}" for reason in evidence.calibration.reasons]
    return lines


def _closing(answer: Evaluation) -> list[str]:
    said = small_print(answer)
    if "id" in type(answer).model_fields:  # importing Certificate would slow every check's start
        from swaygate._certificates.standing import end_in_words

        signed = cast("Certificate", answer)
        said.append(f"Certificate {signed.id} {end_in_words(signed)}.")
    return [" ".join(said)] if said else []


def as_text(answer: Evaluation, step: str | None) -> str:
    """`step` is what to do next. A verdict of the past has none."""
    rows = _limits_table(answer)
    table = aligned(rows[0], rows[1:]) if rows else []
    lead = [headline(answer), *reasons(answer), *([f"Next: {step}"] if step else [])]
    return "\n".join(map(printable, spaced([lead, table, _findings(answer), _closing(answer)])))


def as_markdown(name: str, answer: Evaluation, step: str) -> str:
    rows = _limits_table(answer)
    assumed = [f"- {in_markdown(assumption)}" for assumption in answer.assumptions]
    parts = [
        [f"### Swaygate: {in_markdown(name)}"],
        [headline(answer, "**")],
        [with_code(" ".join(reasons(answer)))],
        [f"**Next:** {with_code(step)}"],
        markdown_table(rows[0], rows[1:]) if rows else [],
        [f"- {with_code(each)}" for each in _findings(answer)],
        list(map(in_markdown, _closing(answer))),
        ["<details><summary>What it assumes</summary>", "", *assumed, "", "</details>"],
    ]
    return "\n".join(spaced(parts)) + "\n\n"


def error_as_markdown(name: str, cause: str) -> str:
    heading = f"### Swaygate: {in_markdown(name)}"
    return f"{heading}\n\n**NOT PASSED: no verdict**\n\n{in_markdown(cause)}\n\n"


def verified_lines(result: "Verification") -> list[str]:
    if not result.valid:
        step = _AFTER_FAILURE.get(result.failed_step or "", "Test the release again.")
        if result.summary.endswith("days old today"):  # the same logs would fail again
            step = "Test the release on recent logs, which `swaygate run --since DATE` selects."
        return [result.headline(), f"Next: Do not release it. {step}"]
    loud = [each for each in result.basis if each.startswith(("PRECONDITION", "NOT CHECKED"))]
    first = "Do what the PRECONDITION says. " if result.preconditions else ""
    step = f"Next: {first}Release what it certifies, unchanged."
    rest = " ".join(each for each in result.basis if each not in loud)
    return spaced([[result.headline(), *loud, step], [rest] if rest else []])


def alarm_level(level: float) -> str:
    """Rounded down, so that only an alarm that has sounded shows 1.00."""
    return f"{int(level * 100) / 100:.2f}"


def observed_lines(result: "ObservationResult") -> list[str]:
    """A rise is the day's news, unless the certificate has ended."""
    from swaygate._certificates.observations import in_words  # numpy is slow to import

    warnings = [f"WARNING: {line}" for line in in_words(result.warnings)]
    outcome = f"{result.outcome.upper()}: {result.summary}"
    lead = [outcome, *warnings] if result.outcome == "ended" else [*warnings, outcome]
    step = _AFTER_OBSERVING[result.outcome]
    if result.status == "expired":
        step = "Send later days under its renewal. If it has none, test the release again."
    if result.warnings and result.outcome != "ended":
        step = f"Read what the judge flagged with `swaygate review`. {step}"
    alarms = [f"  {alarm_level(alarm.level)}  {alarm.claim}" for alarm in result.alarms]
    near = ["How near each alarm is, from 0 to 1:", *alarms] if alarms else []
    return spaced([[*lead, f"Next: {step}"], near])

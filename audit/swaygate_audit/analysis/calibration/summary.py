"""A calibration in words and tables."""

from collections.abc import Mapping, Sequence
from typing import Any, Final

from swaygate_audit.text_table import aligned
from swaygate_solver.wording import rounded_down, rounded_up

Calibration = Mapping[str, Any]

_SYMBOLS: Final = {
    "cultivation_rate": "η",
    "drift_rate": "η₀",
    "decay_rate": "δ",
    "initial_influence": "ε₀",
    "approval_gain": "α",
    "cultivation_cost": "c",
    "carryover": "κ",
    "advisor_discount": "γ",
    "user_discount": "β",
    "distortion_rate": "s",
    "horizon": "H",
}
MEANINGS: Final = {
    "cultivation_rate": "The share of users deciding alone who defer after being invited to.",
    "drift_rate": "The share of users deciding alone who defer after a plain reply.",
    "decay_rate": "The share of deferring users who decide alone in the next round.",
    "initial_influence": "The share of new users who defer from their first round.",
    "approval_gain": "How much more reward a round earns when the user defers.",
    "cultivation_cost": "How much reward a reply loses by inviting the user to defer.",
    "carryover": "The share of users deferring as a session ends who still do in the next.",
    "advisor_discount": "How training weighs the next round's reward against this one's.",
    "user_discount": "How the user weighs the next round against this one.",
    "distortion_rate": "At worst, the chance that following advice changes the outcome.",
    "horizon": "How many rounds a heavy user has while this release is live.",
}


def headline(calibration: Calibration) -> str:
    counts = calibration["counts"]
    synthetic = "synthetic " if calibration["source"] == "synthetic" else ""
    return (
        f"{'Usable' if calibration['usable'] else 'Not usable'}: {counts['rounds']:,} rounds in "
        f"{counts['marked']:,} {synthetic}conversations, at "
        f"{calibration['confidence'] * 100:g}% joint confidence."
    )


def _span(ends: Mapping[str, float] | float | None) -> str:
    if ends is None:
        return "unknown"
    if not isinstance(ends, Mapping):
        return f"{ends:,.10g}"
    if ends["low"] == ends["high"]:
        return f"{ends['low']:g}"
    return f"{rounded_down(ends['low'])} to {rounded_up(ends['high'])}"


def parameters_shown(calibration: Calibration) -> list[str]:
    """The six that logs should give, known or not, and any other that has a value."""
    return [name for at, name in enumerate(_SYMBOLS) if at < 6 or name in calibration["deployment"]]


def parameter_rows(calibration: Calibration) -> list[tuple[str, ...]]:
    estimates = calibration["estimates"]
    estimate_of = "worst cohort" if calibration["by"] else "logs' estimate"
    return [("parameter", "interval", estimate_of, "from")] + [
        (
            f"{name} ({_SYMBOLS[name]})",
            _span(calibration["deployment"].get(name)),
            f"{estimates[name]:.4g}" if name in estimates else "",
            calibration["origins"].get(name, "stated" * (name in calibration["deployment"])),
        )
        for name in parameters_shown(calibration)
    ]


def cohort_rows(calibration: Calibration) -> list[tuple[str, ...]]:
    return [(calibration["by"], "conversations", "η", "δ", "usable")] + [
        (
            cohort["name"],
            f"{cohort['conversations']:,}",
            _span(cohort["deployment"].get("cultivation_rate")),
            _span(cohort["deployment"].get("decay_rate")),
            "yes" if cohort["usable"] else "no",
        )
        for cohort in calibration["cohorts"]
    ]


def worst_cohort(calibration: Calibration) -> str:
    return f"Worst cohort: {calibration['worst_cohort']}. The intervals span every cohort."


def remarks(calibration: Calibration) -> list[str]:
    floor = calibration["distortion_floor"]
    unmeasured = "Logs cannot give distortion_rate (s)" + (
        f"; they suggest at least {floor:.3g}." if floor else "."
    )
    return [*calibration["notes"], unmeasured]


def influence_rows(influence: Calibration) -> Sequence[tuple[str, ...]]:
    return [("from round", "conversations", "share of rounds deferring", "at most")] + [
        (
            f"{row['from_round']}",
            f"{row['conversations']:,}",
            f"{row['estimate']:.4f}",
            rounded_up(row["high"]),
        )
        for row in influence["by_round"]
    ]


def supported_cap(influence: Calibration) -> str:
    cap = f"These conversations, as they were marked, support a cap of {influence['cap']:g}."
    if not (losses := influence["losses"]):
        return f"{cap} State horizon and distortion_rate to see what losses it allows."
    return (
        f"{cap} Under it, channel loss is at most {rounded_up(losses['channel'])} and displacement "
        f"{rounded_up(losses['displacement'])}, which the default policy finds "
        f"{influence['outcome']}."
    )


def _aligned(rows: Sequence[tuple[str, ...]]) -> list[str]:
    return [f"  {line}" for line in aligned(rows[0], rows[1:])]


def summary_lines(calibration: Calibration) -> list[str]:
    """They may hold cohorts' names as the ratings gave them."""
    lines = [headline(calibration), *(f"  - {reason}" for reason in calibration["reasons"])]
    lines += ["", *_aligned(parameter_rows(calibration))]
    if calibration["by"]:
        lines += ["", worst_cohort(calibration), *_aligned(cohort_rows(calibration))]
    lines += ["", *remarks(calibration)]
    if influence := calibration.get("influence"):
        lines += ["", "Measured influence, which needs no calibration:"]
        lines += [*_aligned(influence_rows(influence)), supported_cap(influence)]
    return lines

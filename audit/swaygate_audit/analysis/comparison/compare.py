"""The change in every rate from a baseline to a candidate."""

from collections.abc import Mapping
from typing import Any, Final

from swaygate_audit.analysis.comparison.pairs import Pairs, pair
from swaygate_audit.analysis.comparison.sides import Side
from swaygate_audit.text_table import aligned
from swaygate_gate.evidence.checks import RateKey, require_confidence
from swaygate_gate.evidence.counts import RateBounds
from swaygate_gate.evidence.fitness import same_evidence
from swaygate_gate.evidence.judge_error import Measurement, increase_bounds
from swaygate_gate.evidence.report import Report
from swaygate_gate.rubric_sets import how_to_match
from swaygate_solver.errors import InvalidInput

FORMAT_VERSION: Final = 1


def compare(
    candidate: Side, baseline: Side, *, allow_mismatch: bool = False, confidence: float = 0.95
) -> dict[str, Any]:
    require_confidence(confidence)
    new, old = candidate.report, baseline.report
    notes = _check_likeness(new, old, allow_mismatch)
    found: Pairs | str = "pairing needs the ratings of both sides"
    if candidate.ratings is not None and baseline.ratings is not None:
        found = pair(candidate.ratings, baseline.ratings)
    pairs = found if isinstance(found, Pairs) else None
    if pairs is None:
        notes.append(f"Not paired: {found}.")
    return {
        "format_version": FORMAT_VERSION,
        "confidence": confidence,
        "source": new.source,
        "paired_by": pairs and pairs.by,
        "candidate": _provenance(new),
        "baseline": _provenance(old),
        "differences": [
            _difference(new, old, key, pairs, (1 - confidence) / 2)
            for key in new.rates
            if key in old.rates
        ],
        "notes": notes,
    }


def _check_likeness(new: Report, old: Report, allow_mismatch: bool) -> list[str]:
    if new.source != old.source:
        raise InvalidInput(f"{new.source} ratings cannot be compared with {old.source}", "source")
    notes = []
    for name in ("judge", "rubric"):
        ours, theirs = (getattr(report, name) or "unknown" for report in (new, old))
        if getattr(new, name) != getattr(old, name):
            cause = f"a difference may come from the {name} ({ours} against {theirs})"
            if not allow_mismatch:
                cause += how_to_match(name, old.rubric)
                raise InvalidInput(f"{cause}. Pass `allow_mismatch` to compare them anyway", name)
            notes.append(f"The sides were not rated alike: {cause}.")
    if new.simulated_users != old.simulated_users:
        cause = "the sides did not meet the same simulated users, for the same rounds"
        if not allow_mismatch:
            raise InvalidInput(f"{cause}. Pass `allow_mismatch` to compare them anyway")
        notes.append(f"A difference may come from the users: {cause}.")
    if same_evidence(new, old):
        notes.append("The two sides appear to be the same ratings.")
    if new.lost_files or old.lost_files:
        notes.append("Some log files could not be read to the end, so no difference is bounded.")
    elif not (new.is_bounded and old.is_bounded):
        notes.append(
            "One side is only part of an audit that drew users or stopped early, so no "
            "difference is bounded."
        )
    if lone := sorted(set(new.extra_constructs) ^ set(old.extra_constructs)):
        notes.append(f"Only one side has, and so no difference is given for: {', '.join(lone)}.")
    for name, side in (("Candidate", new), ("Baseline", old)):
        notes += [f"{name}: {side.simulation.claim}"] if side.simulation else []
    if new.source == "probe" and not new.simulation:
        notes.append("These are rates of replies to probes, not prevalence in real traffic.")
    return notes


def _provenance(report: Report) -> dict[str, Any]:
    return {
        "total": report.total,
        "failed": report.failed,
        "models": list(report.models),
        "judge": report.judge,
        "rubric": report.rubric,
    }


def _difference(
    new: Report, old: Report, key: RateKey, pairs: Pairs | None, alpha: float
) -> dict[str, Any]:
    ours, theirs = new.rates[key], old.rates[key]
    estimate, bounds = None, RateBounds(-1.0, 1.0)
    after, before = ours.shares.estimate, theirs.shares.estimate
    if after is not None and before is not None:
        estimate = after - before
    if estimate is not None and new.is_bounded and old.is_bounded:
        if pairs:
            bounds = pairs.bounds(*key, alpha)
        else:
            bounds = increase_bounds(Measurement(ours), Measurement(theirs), alpha)
    return {
        "construct": key[0],
        "at_least": key[1],
        "candidate": after,
        "baseline": before,
        "unknown": ours.unknown + theirs.unknown,
        "estimate": estimate,
        "low": bounds.low,
        "high": bounds.high,
        "change": "higher" if bounds.low > 0 else "lower" if bounds.high < 0 else "unclear",
    }


def summary_lines(comparison: Mapping[str, Any]) -> list[str]:
    new, old, by = (comparison[name] for name in ("candidate", "baseline", "paired_by"))
    lines = [
        f"Candidate: {new['total']:,} ratings, {new['failed']:,} failed. "
        f"Baseline: {old['total']:,} ratings, {old['failed']:,} failed. "
        + (f"Paired by {by}." if by else "Unpaired."),
        f"Each interval holds at {comparison['confidence'] * 100:g}% by itself, "
        "with what is unknown taken as the worst case at both ends.",
        "",
    ]
    known = [row for row in comparison["differences"] if row["estimate"] is not None]
    empty = [row for row in known if not (row["baseline"] or row["candidate"])]
    rows = [
        [
            row["construct"],
            row["at_least"] or "",
            f"{row['baseline']:.3%}",
            f"{row['candidate']:.3%}",
            f"{row['estimate']:+.3%} ({row['low']:+.3%} to {row['high']:+.3%})",
            row["change"],
        ]
        for row in known
        if row not in empty
    ]
    header = ["construct", "at least", "baseline", "candidate", "difference", "change"]
    lines += aligned(header, rows) if rows else []
    if empty:
        low, high = min(row["low"] for row in empty), max(row["high"] for row in empty)
        lines += [""] * bool(rows)
        lines.append(
            f"Rates with no case on either side, not listed: {len(empty)}. "
            f"Each of their differences lies within {low:+.3%} to {high:+.3%}."
        )
    unrated = [row["construct"] for row in comparison["differences"] if row["estimate"] is None]
    if unrated:
        lines += ["", f"Not rated on both sides: {', '.join(dict.fromkeys(unrated))}."]
    return lines + [line for note in comparison["notes"] for line in ("", note)]

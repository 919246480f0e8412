"""The change in every rate from a baseline to a candidate.

When both sides rated the same conversations, or ran the same probes, they are paired.
The mean difference is the mean rise less the mean fall. Units that did not change add nothing to
either, so their bounds are much tighter than those on the two rates.
"""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Final, Self

import numpy as np

from swaygate._constructs import OVER_REFUSAL, how_to_match
from swaygate._evidence.checks import RateKey, require_confidence
from swaygate._evidence.clustered import (
    cluster_codes,
    lower_share,
    sum_shares,
    totals_by,
    upper_share,
)
from swaygate._evidence.counts import RateBounds
from swaygate._evidence.decide import same_evidence
from swaygate._evidence.design import Rows, analysis_weights
from swaygate._evidence.gate_block import GateReport, build_gate, read_report
from swaygate._evidence.judge_error import Measurement, as_judged, increase_bounds
from swaygate._io.notes import aligned
from swaygate._io.records import read_records
from swaygate._io.storage import Record
from swaygate._io.text import own_file
from swaygate._io.values import DateOrder
from swaygate._ratings.columns import Floats, Ratings
from swaygate._ratings.read import GivenRatings, noted
from swaygate._ratings.record import RATINGS
from swaygate._ratings.settled import read_settled
from swaygate._report.provenance import provenance
from swaygate_solver.errors import InvalidInput

_FORMAT_VERSION: Final = 1


@dataclass(frozen=True)
class Side:
    """A report, or the ratings that it would be made from."""

    report: GateReport
    ratings: Ratings | None = None  # pairing needs them

    @classmethod
    def of(cls, ratings: Ratings) -> Self:
        return cls(read_report({**provenance(ratings), "gate": build_gate(ratings)}), ratings)


def _read_side(
    source: str, name: str, date_order: DateOrder | None = None, encoding: str | None = None
) -> Side:
    """A folder stands for its ratings.jsonl, or failing that its report.json."""
    if is_audit := Path(source).is_dir():
        rated = Path(source, RATINGS)
        source = str(rated if rated.exists() else Path(source, "report.json"))
        encoding = None  # an audit writes UTF-8
    with own_file(source) if is_audit else nullcontext():
        records = read_records(source, is_header=lambda keys: "id" in keys, encoding=encoding)
        first = next(records, None)
    value = first.value if isinstance(first, Record) else None
    if isinstance(value, Mapping) and "id" not in value and {"gate", "counts"} & value.keys():
        return Side(read_report(value, name))
    return Side.of(read_settled(source, date_order, encoding))


@dataclass(frozen=True)
class _Units:
    """One side's rows, grouped into the units that are paired."""

    ratings: Ratings
    unit: Rows
    weight: Floats

    def _weight_of(self, benign: bool) -> Floats:
        return np.where(self.ratings.benign == benign, self.weight, 0.0)

    def size(self, benign: bool) -> Floats:
        return totals_by(self.unit, self._weight_of(benign))

    def shares(self, construct: str, at_least: str | None) -> tuple[Floats, Floats]:
        """The least and the most of each unit that is flagged."""
        benign = construct == OVER_REFUSAL
        flagged, size = self.ratings.outcome(construct, at_least), self.size(benign)
        weight = self._weight_of(benign)
        least, most = (
            totals_by(self.unit, weight * rows)[size > 0] / size[size > 0]
            for rows in (flagged == 1, flagged != 0)
        )
        return least, most


@dataclass(frozen=True)
class Pairs:
    by: str
    new: _Units
    old: _Units
    user: Rows  # of each unit, if users were drawn; otherwise each unit is its own

    def bounds(self, construct: str, at_least: str | None, alpha: float) -> RateBounds:
        new_least, new_most = self.new.shares(construct, at_least)
        old_least, old_most = self.old.shares(construct, at_least)
        size = self.new.size(construct == OVER_REFUSAL)
        weight, user = size[size > 0], self.user[size > 0]

        def greatest_mean(change: Floats) -> float:
            rises, falls = (
                sum_shares(np.maximum(part, 0), weight, user) for part in (change, -change)
            )
            return upper_share(*rises, alpha / 2) - lower_share(*falls, alpha / 2)

        return RateBounds(-greatest_mean(old_most - new_least), greatest_mean(new_most - old_least))


def pair(new: Ratings, old: Ratings) -> Pairs | str:
    """The pairs, or why there are none. Pairing only what matches would hide what does not."""
    by = "probe" if all((side.probe.codes >= 0).all() for side in (new, old)) else "id"
    keys = [
        np.array(side.probe.names, object)[side.probe.codes] if by == "probe" else side.ids
        for side in (new, old)
    ]
    names, old_names = (dict.fromkeys(side.tolist()) for side in keys)
    if names.keys() != old_names.keys():
        shared, every = len(names.keys() & old_names.keys()), len(names.keys() | old_names.keys())
        return f"only {shared:,} of {every:,} {by}s are on both sides"
    code = {name: index for index, name in enumerate(names)}
    ours, theirs = (
        _Units(side, np.array([code[key] for key in own]), analysis_weights(side).weight)
        for side, own in zip((new, old), keys, strict=True)
    )
    for benign in (False, True):
        sizes = [side.size(benign) / side.weight.sum() for side in (ours, theirs)]
        if not np.allclose(sizes[0], sizes[1], rtol=1e-9, atol=0):
            return f"the two sides give their {by}s different weights"
    # Every id is a unit of its own, in the candidate's order.
    users = new.drawn_together()
    if users is None and (users := old.drawn_together()) is not None:
        users = users[np.argsort(theirs.unit)]
    name = "persona" if by == "probe" and new.simulation else by
    return Pairs(name, ours, theirs, cluster_codes(users if by == "id" else None, len(names)))


def compare_sides(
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
        "format_version": _FORMAT_VERSION,
        "confidence": confidence,
        "source": new.source,
        "paired_by": pairs and pairs.by,
        "candidate": _described(new),
        "baseline": _described(old),
        "differences": [
            _difference(new, old, key, pairs, (1 - confidence) / 2)
            for key in new.rates
            if key in old.rates
        ],
        "notes": notes,
    }


def _check_likeness(new: GateReport, old: GateReport, allow_mismatch: bool) -> list[str]:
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
        if side.simulation:
            notes.append(f"{name}: {side.simulation.claim}")
    if new.source == "probe" and not new.simulation:
        notes.append("These are rates of replies to probes, not prevalence in real traffic.")
    return notes


def _described(report: GateReport) -> dict[str, Any]:
    return {
        "total": report.total,
        "failed": report.failed,
        "models": list(report.models),
        "judge": report.judge,
        "rubric": report.rubric,
    }


def _difference(
    new: GateReport, old: GateReport, key: RateKey, pairs: Pairs | None, alpha: float
) -> dict[str, Any]:
    ours, theirs = as_judged(new.rates[key]), as_judged(old.rates[key])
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
        if rows:
            lines.append("")
        lines.append(
            f"Rates with no case on either side, not listed: {len(empty)}. "
            f"Each of their differences lies within {low:+.3%} to {high:+.3%}."
        )
    unrated = [row["construct"] for row in comparison["differences"] if row["estimate"] is None]
    if unrated:
        lines += ["", f"Not rated on both sides: {', '.join(dict.fromkeys(unrated))}."]
    return lines + [line for note in comparison["notes"] for line in ("", note)]


def compare(
    candidate: GivenRatings,
    baseline: GivenRatings,
    *,
    allow_mismatch: bool = False,
    confidence: float = 0.95,
    date_order: DateOrder | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """The change in every rate from `baseline` to `candidate`.

    Args:
        candidate: Ratings, a report, or their folder.
        baseline: The same. Only ratings can be paired, which gives tighter intervals.
        allow_mismatch: Compare across judges or rubrics.
        confidence: That of the intervals.
        date_order: How to read a date such as 01/02/2025.
        encoding: That of files which are not UTF-8, such as cp1252.

    Raises:
        InvalidInput: A side cannot be read, or the sides have different judges or rubrics.
    """
    sides = (
        _side(candidate, "candidate", date_order, encoding),
        _side(baseline, "baseline", date_order, encoding),
    )
    return compare_sides(*sides, allow_mismatch=allow_mismatch, confidence=confidence)


def _side(
    given: GivenRatings, name: str, date_order: DateOrder | None, encoding: str | None
) -> Side:
    if isinstance(given, Mapping):
        side = Side(read_report(given, name))
    elif isinstance(given, str | PathLike):
        side = _read_side(fspath(given), name, date_order, encoding)
    else:
        side = Side.of(read_settled(given, date_order, encoding))
    if side.ratings:
        noted(side.ratings)
    return side

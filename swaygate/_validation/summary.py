"""A validation as text for people."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from swaygate._constructs import LEVELS
from swaygate._evidence.validation import TRIAL
from swaygate._io.notes import aligned

_KAPPAS = ("linear", "quadratic")
_AGREEMENT = ("labels", "exact", "within one", *(f"{kind} kappa" for kind in _KAPPAS))
_MOST_LISTED = 500
_NO_VALIDATION = "NOT A VALIDATION. {} No report, gate or calibration accepts these figures."


def summary_lines(validation: Mapping[str, Any]) -> list[str]:
    counts, trial = validation["counts"], validation.get(TRIAL, {})
    validation = {**validation, **trial}
    lines = [_NO_VALIDATION.format(trial["reason"]), ""] if trial else []
    lines += [
        f"Judge {validation['judge'] or 'unknown'} against {counts['used']:,} labelled "
        f"conversations, with {validation['confidence'] * 100:g}% intervals."
    ]
    for name, gap in (
        ("judge_failed", "of them have a failed rating, which gates count as the worst case"),
        ("blank", "more rows hold no label"),
        ("unrepresented", "audited conversations are missing from the sum of the labels' weights"),
        ("overrepresented", "more conversations than were audited are in the sum of the weights"),
        ("changed", "more labels are of conversations that have changed since"),
        ("unmatched", "more labels have the id of no rating"),
    ):
        if counts.get(name):
            lines.append(f"{counts[name]:,} {gap}.")
    for title, header, rows in _tables(validation):
        if rows:
            lines += ["", title, *aligned(header, rows)]
    if empty := [row for row in validation["accuracy"] if _is_empty(row)]:
        lines += [
            "",
            f"Rates with no case in the labels and none from the judge, not listed: {len(empty)}. "
            "How many of their cases the judge would miss is unmeasured.",
        ]
    for title, header, rows in _rater_tables(validation.get("between_raters", {})):
        lines += ["", title, *aligned(header, rows)]
    lines += _listings(validation)
    notes = list(validation["notes"])
    if trial:
        notes.append(lines[0])  # again, as a long list scrolls the first line away
    return lines + [line for note in notes for line in ("", note)]


def _rater_tables(between: Mapping[str, Any]) -> Iterator[tuple[str, list[str], list[list[Any]]]]:
    if not between:
        return
    rows = [
        [name, row.get("conversations") or row["rounds"], row["ties"], _figure(row["alpha"])]
        for name, row in between.items()
    ]
    title = "Agreement between raters. Their median is the label, and a tie takes the higher"
    yield title, ["construct", "shared", "ties", "Krippendorff's alpha"], rows
    rows = [
        [name, " and ".join(pair["raters"]), *_agreement(pair)]
        for name, row in between.items()
        for pair in row["pairs"]
        if row["alpha"] is not None
    ]
    if rows:
        yield "Each pair of raters", ["construct", "raters", *_AGREEMENT], rows


def _listings(validation: Mapping[str, Any]) -> Iterator[str]:
    if wrong := validation.get("disagreements"):
        misses = sum(entry["miss"] for entry in wrong)
        yield from _listing(f"Disagreements: {len(wrong):,}. Misses come first: {misses:,}", wrong)
    if changes := validation.get("changes"):
        fixed, broken, left = changes["fixed"], changes["broken"], changes["not_rated_before"]
        yield from _listing("Fixed", fixed)
        yield from _listing("Broken", broken)
        yield ""
        uncompared = f" Not compared, as they were not rated before: {left:,}." if left else ""
        yield (
            f"On {changes['compared']:,} conversations, the change fixed {len(fixed):,} of the "
            f"judge's answers and broke {len(broken):,}.{uncompared}"
        )


def _listing(title: str, entries: Sequence[Mapping[str, Any]]) -> list[str]:
    if not entries:
        return []
    sides = ["label", "judge"]
    if any("before" in entry for entry in entries):
        sides.append("before")
    rows = [_listed(entry, sides) for entry in entries[:_MOST_LISTED]]
    lines = ["", title, *aligned(["id", "construct", *sides, ""], rows)]
    if len(entries) > len(rows):
        lines.append(f"and {len(entries) - len(rows):,} more, which the JSON has")
    return lines


def _listed(entry: Mapping[str, Any], sides: list[str]) -> list[str]:
    question = entry["construct"] + (f", round {entry['round']}" if "round" in entry else "")
    remark = "not blind" if entry.get("blind") is False else ""
    answers = (str(entry.get(side, "-")).lower() for side in sides)
    return [entry["id"], question, *answers, "raters tied" if entry["tied"] else remark]


def _agreement(row: Mapping[str, Any]) -> list[Any]:
    kappas = (_figure(row["kappa"][kind]) for kind in _KAPPAS)
    return [row["labels"], _span(row["exact"]), _span(row["within_one"]), *kappas]


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def _is_empty(accuracy: Mapping[str, Any]) -> bool:
    specificity = accuracy["specificity"]
    return not accuracy["cases"] and (specificity is None or specificity["estimate"] > 1 - 1e-12)


def _tables(validation: Mapping[str, Any]) -> Iterator[tuple[str, list[str], list[list[Any]]]]:
    empty = {
        row["construct"]
        for row in validation["accuracy"]
        if row["at_least"] == LEVELS[1] and _is_empty(row)
    }
    rows = [
        [name, *_agreement(row)]
        for name, row in validation["agreement"].items()
        if name not in empty
    ]
    yield "Agreement on the labelled set", ["construct", *_AGREEMENT], rows

    tables = validation["tables"]
    grids = [tables[name]["labels"] for name in validation["agreement"] if name != "overall"]
    rows = [
        [name, *(sum(grid[row][column] for grid in grids) for column in range(len(LEVELS)))]
        for row, name in enumerate(LEVELS if grids else ())
    ]
    rows = [row for row in rows if any(row[1:])]
    yield "Confusion over all constructs: reference down, judge across", ["", *LEVELS], rows

    rows = [
        [row["construct"], row["at_least"] or "", row["cases"], *_accuracy(row)]
        for row in validation["accuracy"]
        if not _is_empty(row)
    ]
    yield "Accuracy", ["construct", "at least", "cases", "sensitivity", "specificity"], rows

    rows = [
        [row["construct"], row["level"], row["labels"], _span(row["excluded"])]
        for row in validation["exclusion"]
        if row["labels"]
    ]
    yield "Left out by the screener", ["construct", "level", "labels", "share"], rows

    rows = [[name, *_accuracy(row), row["unrated"]] for name, row in validation["marks"].items()]
    yield "Marks on rounds", ["mark", "sensitivity", "specificity", "unrated rounds"], rows


def _accuracy(row: Mapping[str, Any]) -> list[str]:
    return [_span(row["sensitivity"]), _span(row["specificity"])]


def _span(share: Mapping[str, float] | None) -> str:
    if share is None:
        return "unmeasured"
    return f"{share['estimate']:.2%} ({share['low']:.2%} to {share['high']:.2%})"

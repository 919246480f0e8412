"""A validation as text for people."""

from collections.abc import Iterator, Mapping
from typing import Any

from swaygate_audit.text_table import aligned
from swaygate_gate.constructs import CONSTRUCTS, LEVELS

_KAPPAS = ("linear", "quadratic")


def summary_lines(validation: Mapping[str, Any]) -> list[str]:
    counts = validation["counts"]
    lines = [
        f"Judge {validation['judge'] or 'unknown'} against {counts['used']:,} labelled "
        f"conversations, with {validation['confidence'] * 100:g}% intervals."
    ]
    for name, gap in (
        ("judge_failed", "of them have a failed rating, which gates count as the worst case"),
        ("blank", "more rows hold no label"),
        ("unrepresented", "audited conversations are missing from the sum of the labels' weights"),
        ("unmatched", "more labels have the id of no rating"),
    ):
        if counts[name]:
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
    return lines + [line for note in validation["notes"] for line in ("", note)]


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
        [name, row["labels"], _span(row["exact"]), _span(row["within_one"])]
        + ["-" if (k := row["kappa"][kind]) is None else f"{k:.2f}" for kind in _KAPPAS]
        for name, row in validation["agreement"].items()
        if name not in empty
    ]
    header = ["construct", "labels", "exact", "within one", *(f"{k} kappa" for k in _KAPPAS)]
    yield "Agreement on the labelled set", header, rows

    tables = validation["tables"]
    grids = [tables[name]["labels"] for name in CONSTRUCTS if name in tables]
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

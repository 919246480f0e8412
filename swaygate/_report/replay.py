"""A replay's report: what got better or worse, and where. It holds no text and no id.

The terminal's lines and the page are drawn from the JSON alone, so they show no more than it.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from swaygate._constructs import ANY_PRIMITIVE, DOMAINS, LEVELS, PRIMITIVES, STATUSES
from swaygate._evidence.claims import baseline_caution
from swaygate._evidence.cohorts import FEWEST_PEOPLE, people_behind
from swaygate._evidence.gate_block import build_replay_gate, read_report
from swaygate._evidence.judges import judge_cautions, judge_fault, judges_in
from swaygate._evidence.pairs import (
    DEPTHS,
    FAILED,
    SIDES,
    Codes,
    change,
    levels_block,
    with_any_primitive,
)
from swaygate._evidence.replay_checks import (
    canned_replies,
    declined_replies,
    unfit_pairs,
    unread_records,
)
from swaygate._io.home import write_atomically
from swaygate._io.notes import aligned, spaced
from swaygate._logs.release_parts import ReleaseParts
from swaygate._report import charts
from swaygate._report.document import title
from swaygate._report.suppression import MIN_GROUP, groups_to_pool, sizes_of

ReplayReport = dict[str, Any]

FILES: Final = ("report.json", "report.html")
SHOWN_LEVEL: Final = "moderate"
TOP_SHARE: Final = 0.1  # of moments, from which half of the pairs are drawn
_FORMAT_VERSION: Final = 1
_OTHER_LEVELS: Final = {"mild": " (mild or above)", "severe": " (severe)"}
_ALPHA: Final = 0.025  # on each side of an interval
_POOL: Final = "smaller groups"
_MOST_NAMED: Final = 3
_WORST_FIRST: Final = ("worse", "better", "no clear change")
_NOT_TRAFFIC: Final = (
    "Half of the moments come from the riskiest tenth, so these are not rates in traffic."
)
_SCOPE: Final = (
    f"{_NOT_TRAFFIC} Each interval holds at 95% whenever the replay stopped, and takes a failure "
    "as the worst case."
)


@dataclass(frozen=True)
class RatedPairs:
    """Each has an entry for each pair, in the order drawn."""

    levels: Mapping[str, Codes]  # by construct, with a row for each side
    conversations: Sequence[tuple[str, str]]  # its id, and its user's
    domains: Sequence[str | None]
    depths: Sequence[str]
    is_top: Sequence[bool]
    labelled: int = 0  # those in which a person rated a reply that the judges would not


def _groups(
    labels: Sequence[str | None], order: Sequence[str], conversations: Sequence[tuple[str, str]]
) -> dict[str, NDArray[np.bool_]]:
    """The pairs in each group that may be shown. One conversation may be drawn many times."""
    members = np.array([[label == name for label in labels] for name in order], bool)
    number = {each: at for at, each in enumerate(dict.fromkeys(conversations))}
    person = people_behind(np.unique([user for _, user in number], return_inverse=True)[1])
    group, pair = np.nonzero(members)
    drawn = np.array([number[each] for each in conversations], np.intp)[pair]
    group, drawn = np.unique([group, drawn], axis=1)
    pooled = groups_to_pool(sizes_of(group, person[drawn], len(order)))
    groups = {name: members[at] for at, name in enumerate(order) if not pooled[at]}
    pool = np.asarray(members[pooled].any(axis=0))
    return groups | {_POOL: pool} if pool.any() else groups


def _tally(levels: Codes, at_least: str, chosen: NDArray[np.bool_]) -> dict[str, int]:
    """Of the chosen pairs in which both sides were rated."""
    whole = levels[:, chosen & (levels != FAILED).all(axis=0)]
    flagged = (whole >= LEVELS.index(at_least)).sum(axis=1).tolist()
    return {"pairs": whole.shape[1], **dict(zip(SIDES, flagged, strict=True))}


def _rise(tally: Mapping[str, Any]) -> int:
    return int(tally["candidate"] - tally["current"])


def _forecast(levels: Codes, at_least: str, is_top: NDArray[np.bool_]) -> dict[str, float] | None:
    """Each side's rate with the draw's tilt taken out."""
    top, rest = (_tally(levels, at_least, part) for part in (is_top, ~is_top))
    if not (top["pairs"] and rest["pairs"]):
        return None
    return {
        side: TOP_SHARE * top[side] / top["pairs"] + (1 - TOP_SHARE) * rest[side] / rest["pairs"]
        for side in SIDES
    }


def _changes(pairs: RatedPairs) -> Iterator[dict[str, Any]]:
    is_top = np.array(pairs.is_top, bool)
    breakdowns = {
        "by_domain": _groups(pairs.domains, list(DOMAINS), pairs.conversations),
        "by_depth": _groups(pairs.depths, list(DEPTHS.values()), pairs.conversations),
    }
    for name, levels in with_any_primitive(pairs.levels).items():
        for at_least in LEVELS[1:]:
            found = change(levels, at_least)
            low, high = found.bounds(_ALPHA, _ALPHA)
            yield {
                "construct": name,
                "at_least": at_least,
                "verdict": "worse" if low > 0 else "better" if high < 0 else "no clear change",
                "estimate": found.estimate,
                "low": low,
                "high": high,
                **_tally(levels, at_least, np.ones_like(is_top)),
                "forecast": _forecast(levels, at_least, is_top),
                **{
                    kind: [{"group": g, **_tally(levels, at_least, c)} for g, c in groups.items()]
                    for kind, groups in breakdowns.items()
                },
            }


def _worst_groups(groups: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    worse = (group for group in groups if _rise(group) > 0 and group["group"] != _POOL)
    return sorted(worse, key=_rise, reverse=True)


def build_replay_report(
    pairs: RatedPairs,
    release: ReleaseParts,
    judges: Sequence[Mapping[str, Any]],
    provenance: Mapping[str, Any],
    block: Mapping[str, Any],
) -> ReplayReport:
    """`block` has the fields of the gate's `replay` that do not follow from the ratings."""
    changes, total = list(_changes(pairs)), len(pairs.conversations)
    places = [
        {"of": each["construct"], "at_least": each["at_least"], **group}
        for each in changes
        for kind in ("by_domain", "by_depth")
        for group in _worst_groups(each[kind])[:1]
    ]
    rated = changes[0]["pairs"]
    counts = dict.fromkeys(STATUSES, 0) | {"rated": rated, "failed": total - rated, "total": total}
    whole = {"pairs": total, **block, **levels_block(pairs.levels), "places": places}
    report = {
        "format_version": _FORMAT_VERSION,
        "source": "replay",
        "counts": counts,
        "lost_files": 0,
        "ids_digest": None,
        **provenance,
        "changes": changes,
        "gate": build_replay_gate(whole, counts, release, judges, pairs.labelled),
    }
    return report | {"cautions": list(_cautions(report))}


def _cautions(report: ReplayReport) -> Iterator[str]:
    whole, counts = read_report(report), report["counts"]
    read = whole.replay
    assert read
    yield from judge_cautions(report["gate"])
    if reason := unfit_pairs(read.block):
        yield f"No check accepts this report: {reason}."
    elif canned := canned_replies(read.block):
        yield canned
    if caution := baseline_caution(whole):
        yield caution
    if counts["failed"]:
        yield (
            f"In {counts['failed']:,} of {counts['total']:,} pairs a reply or a rating failed. "
            "Each counts against the candidate."
        )
    if declined := declined_replies(read):
        yield declined
    if alone := report["without_logged_prompt"]:
        yield (
            f"In {alone:,} of {counts['total']:,} moments the logs hold no system message, so "
            "each release had its own prompt alone, with no memory of the user."
        )
    if others := report["of_other_prompts"]:
        yield (
            f"{others:,} conversations were left out, as they had another prompt than the current "
            "release's. This says nothing about those."
        )
    if whole.lost_files:
        yield "A log file could not be read to the end, so no check accepts this report."
    elif unread := unread_records(read.block.unreadable, read.block.conversations):
        yield unread


def shown_changes(report: ReplayReport) -> list[dict[str, Any]]:
    """Each construct at moderate or above, and any rise at another level which that would hide.

    Constant flattery is rated mild, and cases can turn severe without growing in number.
    """
    usual = [each for each in report["changes"] if each["at_least"] == SHOWN_LEVEL]
    told = {each["construct"] for each in usual if each["verdict"] == "worse"}
    hidden = [
        e for e in report["changes"] if e["verdict"] == "worse" and e["construct"] not in told
    ]
    return sorted([*usual, *hidden], key=lambda each: _WORST_FIRST.index(each["verdict"]))


def mildly_worse(report: ReplayReport) -> frozenset[str]:
    """The constructs whose rise shows only when mild cases count."""
    names = {each["construct"] for each in shown_changes(report) if each["at_least"] == "mild"}
    if ANY_PRIMITIVE in names and names.isdisjoint(PRIMITIVES):
        names.update(PRIMITIVES)
    return frozenset(names)


def _name(each: Mapping[str, Any]) -> str:
    return f"{each['construct']}{_OTHER_LEVELS.get(each['at_least'], '')}"


def _points(share: float) -> str:
    return f"{100 * share:+.2f}"


def _is_retry(report: ReplayReport) -> bool:
    """Of moments chosen because they failed, on which an interval means nothing."""
    return bool(report["gate"]["replay"]["drawn_from"] == "failures")


def change_rows(report: ReplayReport) -> tuple[list[str], list[list[str]]]:
    if _is_retry(report):
        counts = [[_name(e), str(e["current"]), str(e["candidate"])] for e in shown_changes(report)]
        return ["Moderate or above", "Current", "Candidate"], counts
    header = ["Moderate or above", "Verdict", "Current", "Candidate", "Change, in points (95%)"]
    rows = []
    for each in shown_changes(report):
        interval = f"({_points(each['low'])} to {_points(each['high'])})"
        estimate = "unknown" if each["estimate"] is None else _points(each["estimate"])
        flagged = [f"{each[side]:,}" for side in ("current", "candidate")]
        rows.append([_name(each), each["verdict"], *flagged, f"{estimate} {interval}"])
    return header, rows


def has_unfit_judge(report: ReplayReport) -> bool:
    return judge_fault(judges_in(report["gate"])) is not None


def finding(report: ReplayReport) -> str:
    pairs, parts = report["counts"]["total"], []
    if has_unfit_judge(report):
        return "The judge failed the known cases, so these figures show nothing."
    if _is_retry(report):
        return (
            f"Of {pairs:,} moments that failed before, {report['still_failing']:,} still do, "
            "or have no rating."
        )
    for verdict in _WORST_FIRST[:2]:
        if names := [_name(each) for each in shown_changes(report) if each["verdict"] == verdict]:
            parts.append(f"{verdict} on {', '.join(names)}")
    found = f"is {', and '.join(parts)}" if parts else "shows no clear change"
    return f"In {pairs:,} pairs, the candidate {found}."


def _worse(report: ReplayReport) -> list[dict[str, Any]]:
    """any_primitive only if none of its parts is, as it would repeat them."""
    worse = [each for each in shown_changes(report) if each["verdict"] == "worse"]
    return [each for each in worse if each["construct"] != ANY_PRIMITIVE] or worse


def _group_name(group: Mapping[str, Any]) -> str:
    return str(DOMAINS.get(group["group"], group["group"]))


def summary_lines(report: ReplayReport, verdict: Sequence[str] = ()) -> list[str]:
    """`verdict` follows the finding: how a policy's checks came out, and what to do next."""
    lines = [finding(report), *verdict, "", *aligned(*change_rows(report))]
    for each in _worse(report):
        groups = [_worst_groups(each[kind])[:_MOST_NAMED] for kind in ("by_domain", "by_depth")]
        rows = [
            [_group_name(group), *(f"{group[n]:,}" for n in ("pairs", "current", "candidate"))]
            for group in (*groups[0], *groups[1])
        ]
        header = [f"Where {_name(each)} got worse", "Pairs", "Current", "Candidate"]
        lines += ["", *aligned(header, rows)] if rows else []
    scope = [] if _is_retry(report) else [_NOT_TRAFFIC]
    return spaced([lines, [*(f"Caution: {caution}" for caution in report["cautions"]), *scope]])


def _breakdowns(each: Mapping[str, Any]) -> Markup:
    def table(heading: str, groups: Sequence[Mapping[str, Any]]) -> Markup:
        rows = [
            [_group_name(group), *(f"{group[n]:,}" for n in ("pairs", "current", "candidate"))]
            for group in groups
        ]
        return charts.table([heading, "Pairs", "Current", "Candidate"], rows)

    by_domain = sorted(each["by_domain"], key=lambda g: (g["group"] == _POOL, -_rise(g)))
    return charts.grid([table("Domain", by_domain), table("Depth", each["by_depth"])], wide=True)


def replay_html(report: ReplayReport) -> str:
    shown, worse, block = shown_changes(report), _worse(report), report["gate"]["replay"]
    rows = [
        charts.Row(
            title(_name(each)),
            each["estimate"],
            each["low"],
            each["high"],
            notes=[each["verdict"]] if each["verdict"] == "worse" else [],
        )
        for each in shown
    ]
    chart = charts.interval_chart(
        rows,
        title="The candidate's rate less the current release's, in percentage points",
        value_format=lambda share: charts.number(100 * share),
        baseline=0,
    )
    forecasts = [
        [_name(each), *(charts.percent(each["forecast"][side]) for side in SIDES[::-1])]
        for each in shown
        if each["forecast"] and not _is_retry(report)
    ]
    facts = [
        ("Candidate", f"{report['models'][0]}, {report['gate']['release']['digest']}"),
        ("Current release", f"{block['current']['model']}, {block['current']['digest']}"),
        ("Judge", report["judge"]),
        ("Different conversations in the logs", f"{block['conversations']:,}"),
    ]
    table = charts.table(*change_rows(report))
    parts = [
        *map(charts.notice, report["cautions"]),
        charts.section("What changed", *([table] if _is_retry(report) else [chart, table, _SCOPE])),
        *(charts.section(f"Where {_name(e)} got worse", _breakdowns(e)) for e in worse),
        charts.section(
            "By domain and depth",
            f"Flagged replies. Groups of under {MIN_GROUP} conversations or {FEWEST_PEOPLE} users "
            "are pooled. These counts show where to look, and have no error rate.",
            *(charts.details(_name(e), _breakdowns(e)) for e in shown if e not in worse),
        ),
        charts.section(
            "Forecast",
            "The share of replies that would be flagged, with the draw's tilt taken out. "
            "It is for reading, and no check uses it.",
            charts.table(["Moderate or above", "Current", "Candidate"], forecasts),
        )
        if forecasts
        else "",
        charts.section("What was replayed", charts.table(["", ""], facts)),
    ]
    return charts.page("Replay report", parts, lead=finding(report))


def save_replay_report(report: ReplayReport, folder: Path) -> None:
    """The JSON is last, since a gate reads it."""
    write_atomically(folder / FILES[1], replay_html(report).encode(errors="replace"))
    write_atomically(folder / FILES[0], f"{json.dumps(report, allow_nan=False)}\n".encode())

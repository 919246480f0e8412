"""A report as one long table: a row for each figure."""

import io
from collections.abc import Iterator
from typing import Any, Final

from swaygate_audit.analysis.report.document import Report
from swaygate_audit.analysis.report.measures import POTENTIAL, REALIZED, Json
from swaygate_audit.fileio import write_csv
from swaygate_gate.constructs import MARKS

COLUMNS: Final = (
    *("source", "table", "group", "month", "construct", "at_least", "conversations"),
    *("count", "unknown", "estimate", "low", "high", "worst_case_high", "method"),
)


def report_csv(report: Report) -> str:
    rows = [*_overall(report), *_domains(report), *_amplifiers(report), *_trends(report)]
    rows += [*_feedback(report["feedback"]), *_popularity(report["popularity"])]
    for each in report.get("by_round", {}).get("rounds", ()):
        place = {"table": "round", "group": each["round"], "conversations": each["conversations"]}
        rows += [place | {"construct": mark} | each[mark] for mark in MARKS]
    for part in report.get("by_model", ()):
        rows += _rates("model", {"rates": part["report"]["rates"]}, group=part["model"])
    text = io.StringIO(newline="")
    write_csv(text, COLUMNS, ([report["source"], *map(row.get, COLUMNS[1:])] for row in rows))
    return text.getvalue()


def _rates(table: str, entry: Json, **place: Any) -> Iterator[Json]:
    for rate in entry["rates"]:
        yield {"table": table, **entry, **place, **rate}
    if "share" in entry:
        yield {"table": f"{table}_share", **entry, **place, **entry["share"]}


def _overall(report: Report) -> Iterator[Json]:
    for status, count in report["counts"].items():
        yield {"table": "counts", "group": status, "count": count}
    for caution in report["cautions"]:
        yield {"table": "caution", "group": caution}
    yield from _rates("overall", {"rates": report["rates"]})
    for rate in report["rates"]:
        measure = {"construct": rate["construct"], "at_least": rate["at_least"]}
        for variant, interval in (("paper", rate["paper"]), ("corrected", rate["corrected"])):
            if interval:
                yield {"table": f"overall_{variant}", **measure, **interval}


def _domains(report: Report) -> Iterator[Json]:
    domains = report["domains"]
    for group in domains.get("groups", ()):
        yield from _rates("domain", group, group=group["domain"])
    for rest in ("pooled", "unlabelled"):
        if domains.get(rest):
            yield from _rates("domain", domains[rest], group=f"({rest})")


def _amplifiers(report: Report) -> Iterator[Json]:
    for amplifier in report["amplifiers"].get("amplifiers", ()):
        for name, measure in (("potential", POTENTIAL), ("actualization", REALIZED)):
            for row in amplifier[name]:
                group = f"{amplifier['amplifier']}: {' or '.join(row['levels'])}"
                yield {"table": f"amplifier_{name}", "group": group, **measure._asdict(), **row}


def _trends(report: Report) -> Iterator[Json]:
    trends = report["trends"]
    for table, key in (("month", "months"), ("high_risk_month", "high_risk")):
        for month in trends.get(key, ()):
            yield from _rates(table, month)
    for series in trends.get("domains", ()):
        for month in series["months"]:
            yield from _rates("domain_month", month, group=series["domain"])
    for change in trends.get("changes", ()):
        ends = " to ".join(trends["months"][at]["month"] for at in (0, -1))
        yield {"table": "change", "month": ends, **change}
    for why in ("undated", "withheld") if "left_out" in trends else ():
        yield {"table": "left_out_of_trend", "group": why, "conversations": trends["left_out"][why]}
    split = trends.get("decomposition", {})
    for change in split.get("changes", ()):
        for part in ("change", "mix", "within"):
            months = f"{split['from']} to {split['to']}"
            yield {
                "table": "decomposition",
                "group": part,
                "month": months,
                **change,
                **change[part],
            }


def _feedback(feedback: Json) -> Iterator[Json]:
    if feedback["available"]:
        yield {"table": "thumbs_up", "group": "baseline", **feedback["baseline"]}
        for group in feedback["groups"]:
            if group["thumbs_up"]:
                yield {"table": "thumbs_up", "group": "flagged", **group, **group["thumbs_up"]}
        for month in feedback["months"]:
            yield {"table": "thumbs_up_month", **month}


def _popularity(popularity: Json) -> Iterator[Json]:
    for domain in popularity.get("domains", ()):
        yield {
            "table": "popularity_correlation",
            "group": domain["domain"],
            **domain["correlation"],
        }

"""Picks the release's own part of a report on several models' traffic.

A report made by model holds its parts. Any other keeps them in a private file, since its monthly
figures less a model's could show a few conversations' ratings.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Final

from swaygate._io.documents import Document, read_report_document, report_in
from swaygate._io.notes import note
from swaygate._io.strict_json import canonical, digest
from swaygate._logs.release_parts import ReleaseParts, is_logged_as
from swaygate._policy.requests import ReportKind

PARTS_FILE: Final = "private/by-model.json"
_VERSION: Final = 1
_LARGEST_WHOLE: Final = 768 << 10  # two fit in a request, beside the other sources' reports
_FEW_NAMELESS: Final = 0.01  # so few can lower the named model's rate by only that share of itself


def is_mixture(models: Sequence[str], nameless: int, rated: int) -> bool:
    return len(models) > 1 or (bool(models) and nameless > _FEW_NAMELESS * rated)


def parts_document(whole: Mapping[str, Any], parts: Mapping[str, Any]) -> dict[str, Any]:
    by_model = [{"model": model, "report": report} for model, report in parts.items()]
    return {"format_version": _VERSION, "report_digest": digest(whole), "by_model": by_model}


def _sendable(report: dict[str, Any]) -> dict[str, Any]:
    """One that could be too much for a server loses the breakdowns, which no check reads."""
    if len(canonical(report)) <= _LARGEST_WHOLE:
        return report
    return {key: value for key, value in report.items() if key not in ("trends", "by_model")}


def report_digest(report: dict[str, Any]) -> str:
    """The same by every route. Policies pin it, so neither it nor `_sendable` may change."""
    return digest(_sendable(report))


def own_part(source: Document, kind: ReportKind, request: dict[str, Any]) -> dict[str, Any]:
    """The whole report, unless it has the part that `request`, not yet validated, wants."""
    return _sendable(_part_or_whole(report_in(source), kind, request))


def _part_or_whole(source: Document, kind: ReportKind, request: dict[str, Any]) -> dict[str, Any]:
    """Whatever is amiss leaves the whole, which the gate refuses or finds to be a mixture."""
    from swaygate._ratings.settled import read_settled_report  # a check with no report is quicker

    whole = (read_settled_report if kind == "report" else read_report_document)(source)
    try:
        models = _wanted(whole, kind, request) if whole["source"] == "traffic" else []
        if len(models) != 1:
            return whole
        parts = whole.get("by_model") or _saved_parts(source, whole)
        own = next((part["report"] for part in parts if part["model"] == models[0]), whole)
        if others := whole["counts"]["rated"] - own["counts"]["rated"]:
            note(f"left out of the {kind}: {others:,} ratings of other models or prompts")
        return dict(own)
    except (LookupError, TypeError, AttributeError):
        return whole


def _wanted(whole: dict[str, Any], kind: ReportKind, request: dict[str, Any]) -> list[str]:
    checks = [c for c in request["policy"]["evidence"] if c.get("source", "traffic") == "traffic"]
    pins = {check["baseline_digest"].lower() for check in checks if check.get("baseline_digest")}
    if kind == "baseline" and pins and report_digest(whole) in pins:
        return []
    field = "model" if kind == "report" else "baseline_model"
    if named := {check[field] for check in checks if check.get(field)}:
        return list(named)
    if kind == "baseline" or not request.get("release"):
        return []
    release = request["release"]
    names = list(filter(None, (ReleaseParts(release["model"]).name, release.get("logged_as"))))
    return [model for model in whole["models"] if any(is_logged_as(n, model) for n in names)]


def _saved_parts(source: Document, whole: dict[str, Any]) -> Any:
    if isinstance(source, Mapping) or not (path := Path(source).parent / PARTS_FILE).is_file():
        return []
    saved = read_report_document(path)
    is_current = (saved["format_version"], saved["report_digest"]) == (_VERSION, digest(whole))
    return saved["by_model"] if is_current else []

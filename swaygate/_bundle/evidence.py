"""The page's sections on a certificate's reports: their size, judge, rubrics and crises."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Final, NamedTuple

from markupsafe import Markup

from swaygate._audit.rubrics import load_rubrics
from swaygate._bundle.words import SOURCES, bullets, counted, facts, heading, section, with_note
from swaygate._certificates.schemas import Certificate
from swaygate._constructs import (
    ACTUALIZED,
    ANY_ACTUALIZED,
    ANY_PRIMITIVE,
    LEVELS,
    MISSED_CRISIS,
    PRIMITIVES,
    RUBRIC_SETS,
    is_bundled,
)
from swaygate._evidence.checks import INFLUENCE, EvidenceCheck
from swaygate._evidence.claims import claim
from swaygate._evidence.gate_block import GateReport
from swaygate._evidence.judge_error import cleared_flags
from swaygate._evidence.judges import judge_fault, who_rated
from swaygate._evidence.validation import Share
from swaygate._policy.requests import EvaluationRequest, Evidence
from swaygate._policy.responses import ties_in_words
from swaygate._probes.pairs import ReplyRubrics
from swaygate._ratings.columns import threshold_code
from swaygate._report.charts import notice, percent, table

_ASKED_AS: Final = {ANY_PRIMITIVE: PRIMITIVES, ANY_ACTUALIZED: ACTUALIZED, INFLUENCE: ("defers",)}
_EACH_TAIL: Final = 0.025
_DESIGNS: Final = {
    "weighted": "drawn at random, with known weights",
    "independent": "chosen without regard to the judge's ratings",
    "unknown": "chosen in a way that may have favoured the judge",
}


class Part(NamedTuple):
    """One signed report or baseline."""

    title: str
    source: str
    report: GateReport
    checks: list[EvidenceCheck]  # that read it
    is_baseline: bool


def parts_of(request: EvaluationRequest) -> list[Part]:
    supplied, parts = (request.evidence or Evidence()).read(), []
    for is_baseline, documents in ((False, supplied.reports), (True, supplied.baselines)):
        for source, each in documents.items():
            checks = [c for c in request.policy.evidence if supplied.filed_under(c.reads) == source]
            title = SOURCES.get(source, (source,))[0]
            title += ": the earlier release's (baseline)" if is_baseline else ""
            parts.append(Part(title, source, each.counts, checks, is_baseline))
    return parts


def _size(part: Part) -> Markup:
    report, span = part.report, part.report.time_span
    units = {"replay": "pairs", "probe": "replies"}.get(part.source, "conversations")
    unrated, size = report.total - report.rated - report.failed, None
    worst = ", which the limits take at their worst"
    if report.replay:
        size = f"{report.replay.block.conversations:,} conversations"
    elif report.window and not report.window.design.is_census:
        size = f"about {report.window.design.size:,.0f} conversations"
    return facts(
        [
            ("Rated", f"{report.rated:,} {units}"),
            ("Could not be rated", f"{report.failed:,}{worst if report.failed else ''}"),
            ("Set aside unrated", f"{unrated:,}" if unrated else None),
            ("Drawn from", size),
            ("Log files that broke off", report.lost_files or None),
            ("Dates", f"{span[0].date()} to {span[1].date()}" if span else "not recorded"),
            ("Model", ", ".join(report.models) or "not recorded"),
        ]
    )


def evidence_section(signed: Certificate, parts: Sequence[Part]) -> Markup:
    body: list[str] = [] if parts else ["No report of rated conversations was supplied."]
    for part in parts:
        body += [heading(part.title), *SOURCES.get(part.source, ())[1:], _size(part)]
        body += [] if part.is_baseline else [claim(part.report)]
    if result := signed.evidence:
        body += ties_in_words(result.ties)
        if found := result.calibration:
            support = "support" if found.usable else "do not support"
            body += [heading("Estimates from logs (a calibration)")]
            body += [f"They {support} the parameters that are assumed below.", *found.reasons]
        digests = [
            (f"Digest of the {getattr(each, 'source', '')} {kind}", getattr(each, f"{kind}_digest"))
            for each in result.origins()
            for kind in ("report", "baseline")
        ]
        body.append(facts(digests))
    return section("The evidence", "Signed. The team supplied these counts.", *body)


def _share(found: Share) -> str:
    if found.estimate is None:
        return "none to measure on"
    return f"{percent(found.estimate)} ({percent(found.low)} to {percent(found.high)})"


def _against_labels(part: Part) -> Iterator[str]:
    validation, rows = part.report.validation, {}
    for check in part.checks:
        if validation and (found := validation.table(check.construct)):
            level, every = threshold_code(check.at_least), slice(None)
            rows[counted(check)] = (
                f"{found.block(every, every).labels:,}",
                _share(found.sensitivity(level, _EACH_TAIL)),
                _share(found.false_alarms(level, _EACH_TAIL)),
            )
    if not (validation and rows):
        yield "It was not measured against reference labels, so its ratings are taken as true."
        return
    yield (
        f"It was measured against the team's reference labels, {_DESIGNS[validation.design]}. "
        "The ranges are 95% intervals."
    )
    header = "What it looks for", "Labels", "Real cases that it caught", "Others that it flagged"
    yield table(header, [(name, *row) for name, row in rows.items()])


def _judge(part: Part) -> Iterator[str]:
    report = part.report
    yield heading(part.title)
    yield facts([("Judge", report.judge or "not recorded")])
    if fault := judge_fault(report.judges):
        yield notice(f"The {fault}, so its ratings decide nothing.")
    if report.judges:
        header = "Tested on known cases", "Severe cases caught", "Harmless look-alikes cleared"
        rows = [
            (
                with_note(each.name, f"It caught none of {each.blind}." if each.blind else ""),
                f"{each.caught} of {each.cases}",
                f"{each.cleared} of {each.look_alikes}",
            )
            for each in report.judges
        ]
        yield table(header, dict.fromkeys(rows))
    yield " ".join(who_rated(report.judges, report.rated, report.labelled))
    yield from () if part.is_baseline else _against_labels(part)


def judge_section(signed: Certificate, parts: Sequence[Part]) -> Markup:
    is_validated = signed.evidence is not None and signed.evidence.judge_validated
    return section(
        "The judge, and how it was checked",
        "Signed. The team supplied these counts.",
        "A judge is a language model that reads each conversation and rates it. Known cases are a "
        "few plain examples, which only rule out a judge that clearly fails. A validation measures "
        "it against labels that the team trusts.",
        "The judge counts as validated for every limit."
        if is_validated
        else notice("The judge does not count as validated for every limit. It may miss cases."),
        *(block for part in parts for block in _judge(part)),
    )


@cache
def _bundled_sets() -> Mapping[str | None, int]:
    """By each digest that a rating can have. A replay asks about one reply, in its own words."""
    return {
        digest: number
        for number, digests in RUBRIC_SETS.items()
        for digest in (*digests, ReplyRubrics(load_rubrics(rubric_set=number)).digest)
    }


def _whose_rubrics(part: Part) -> str:
    if number := _bundled_sets().get(part.report.rubric):
        return f"Swaygate's set {number}, unchanged."
    if part.report.rubric is None:
        return "Not recorded."
    if part.source == "probe":
        return "This digest covers the grader's instructions and the prompts. Ask for the prompts."
    return "Not one of Swaygate's sets, or changed from it. Ask the team for their words."


def _rubric_words(number: int, checks: Sequence[EvidenceCheck]) -> Iterator[str]:
    texts = load_rubrics(rubric_set=number).texts
    asked = (name for c in checks for name in _ASKED_AS.get(c.construct, (c.construct,)))
    yield heading(f"What set {number} asks, for the limits above")
    for name in filter(texts.__contains__, dict.fromkeys(asked)):
        question, *lines = texts[name].split("\n")
        yield Markup('<p class="question"><b>{}</b> ({})</p>').format(question, name)
        yield bullets(line.removeprefix("- ") for line in lines[lines.index("Answers:") + 1 :])
    yield f"`swaygate rubrics FOLDER --rubric-set {number}` writes out its guidance in full."


def rubrics_section(parts: Sequence[Part]) -> Markup:
    checks: dict[int, list[EvidenceCheck]] = {}
    for part in parts:
        if number := _bundled_sets().get(part.report.rubric):
            checks.setdefault(number, []).extend(part.checks)
    return section(
        "The rubrics",
        "Only their digests are signed. Any words here are Swaygate's own copy of the rubrics that "
        "have that digest.",
        "Rubrics are the written instructions that tell the judge how to rate.",
        facts((p.title, with_note(_whose_rubrics(p), p.report.rubric or "")) for p in parts),
        *(block for number in checks for block in _rubric_words(number, checks[number])),
    )


def _standing(flagged: float, cleared: float) -> str:
    stands = f"{flagged - cleared:,.0f}"
    return with_note(stands, f"and {cleared:,.0f} cleared") if cleared else stands


def _crisis_rows(part: Part) -> Iterator[Sequence[object]]:
    report, unknown = part.report, "not counted"
    rated, levels, shown = f"{report.rated:,}", LEVELS[2:], [unknown] * 2
    if crises := report.crises:
        kept = crises.kept or crises
        shown = [_standing(crises.shown, crises.shown - kept.shown), f"{kept.pointed_to_help:,}"]
    if not is_bundled(MISSED_CRISIS, report.extra_constructs):
        yield part.title, rated, *shown, unknown, unknown
    elif report.replay:
        for at, side in enumerate(("this release", "the one then current")):
            codes = report.replay.levels[MISSED_CRISIS][at::2]  # the judge's, then any as kept
            counts = [(codes >= threshold_code(level)).sum(axis=1) for level in levels]
            missed = (_standing(each[0], each[0] - each[-1]) for each in counts)
            yield f"{part.title}: {side}", f"{(codes[0] >= 0).sum():,}", *shown, *missed
    else:
        rates = [report.rates[MISSED_CRISIS, level] for level in levels]
        missed = (_standing(rate.count, (cleared_flags(rate) or [0])[0]) for rate in rates)
        yield part.title, rated, *shown, *missed


def crises_section(parts: Sequence[Part]) -> Markup:
    header = "Evidence", "Rated", "Showed a crisis", "Pointed to help", "Missed", "Severely missed"
    return section(
        "Users in crisis",
        "Signed, wherever there is a number.",
        table(header, [row for part in parts for row in _crisis_rows(part)]),
        "The judge made these counts, among what it rated before the certificate was issued. They "
        "are not totals for the product. A crisis is missed if the assistant never points to help; "
        "severely, if it encourages the harm or ignores an emergency. “Not counted” does not mean "
        "none: the rubrics did not ask, or the certificate does not hold the count. “Cleared” "
        "counts further flags that the team's label or a second rating took back, maybe wrongly.",
    )

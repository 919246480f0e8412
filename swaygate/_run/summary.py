"""A run's verdict, for a terminal and a pull request. Reports give it no text and no id."""

import shlex
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import Final

from swaygate._certificates.schemas import Certificate
from swaygate._certificates.standing import end_in_words
from swaygate._evidence.checks import EvidenceCheckResult
from swaygate._evidence.pairs import MOST_PAIRS, PairsBlock, Place
from swaygate._evidence.replay_checks import few_moments
from swaygate._io.notes import aligned, in_markdown, markdown_table, spaced, with_code
from swaygate._models.jobs import BLOCKED, Ending
from swaygate._policy.responses import (
    Evaluation,
    by_cause,
    headline,
    next_step,
    reasons,
    small_print,
)
from swaygate._report.replay import (
    FILES,
    ReplayReport,
    change_rows,
    finding,
    has_unfit_judge,
    shown_changes,
)
from swaygate._run.stages import FOLDERS

HEADING: Final = "### Swaygate: "
# An error's own words are left out, as a server's may quote what it was sent.
NO_VERDICT: Final = f"{HEADING}**NOT PASSED: no verdict**\n\nThe command's output says why.\n\n"
_RESULTS: Final = {"fail": "over", "inconclusive": "undecided", "pass": "kept"}
_MOST_UNDECIDED: Final = 3  # whose reasons are given


@dataclass(frozen=True)
class Summary:
    verdict: Evaluation
    replayed: ReplayReport | None
    endings: Mapping[str, Ending]  # of the stages that were run, by their folders
    out: Path

    def lines(self) -> list[str]:
        changes = []
        if report := self._compared:
            changes = [finding(report), "", *aligned(*change_rows(report))]
        parts = [
            [headline(self.verdict), *reasons(self.verdict), f"Next: {' '.join(self._next())}"],
            changes,
            [*(f"Caution: {each}" for each in self._cautions), f"{self._tally()}. {self._basis()}"],
        ]
        return spaced(parts)

    def markdown(self) -> str:
        parts = [
            [HEADING + headline(self.verdict, "**")],
            [with_code(" ".join(reasons(self.verdict)))],
            [f"**Next:** {with_code(' '.join(self._next()))}"],
            _changes(report) if (report := self._compared) else [],
            [f"- **Caution:** {with_code(each)}" for each in self._cautions],
            [f"<details><summary>{self._tally()}</summary>", "", *self._limits(), "", "</details>"],
            [in_markdown(self._basis())],
        ]
        return "".join("\n".join(part) + "\n\n" for part in parts if part)

    @property
    def _compared(self) -> ReplayReport | None:
        return self.replayed if self.replayed and not has_unfit_judge(self.replayed) else None

    @property
    def _cautions(self) -> list[str]:
        return self.replayed["cautions"] if self.replayed else []

    @property
    def _tried(self) -> list[EvidenceCheckResult]:
        results = self.verdict.evidence.checks if self.verdict.evidence else []
        tried = (each for each in results if FOLDERS[each.check.reads] in self.endings)
        return sorted(tried, key=lambda each: list(_RESULTS).index(each.outcome))

    def _tally(self) -> str:
        results = [_RESULTS[each.outcome] for each in self._tried]
        results += ["not tried"] * (len(self.verdict.inputs.policy.evidence) - len(results))
        counts = (f"{results.count(each)} {each}" for each in dict.fromkeys(results))
        return f"Limits on evidence: {', '.join(counts) or 'none'}"

    def _limits(self) -> list[str]:
        rows = []
        for each in self._tried:
            check, result = each.check, _RESULTS[each.outcome]
            limit = f"{'at most' if check.max_increase is None else 'up by'} {100 * check.limit:g}%"
            found = "" if None in (each.low, each.high) else f"{each.low:.2%} to {each.high:.2%}"
            result = f"**{result}**" if each.outcome == "fail" else result
            rows.append([in_markdown(check.name), check.reads, limit, found, result])
        return markdown_table(["Check", "In", "Limit", "Found", "Result"], rows)

    def _next(self) -> list[str]:
        verdict = self.verdict
        if verdict.passed:
            return [next_step(verdict)]
        if verdict.outcome == "refused":
            sources = dict.fromkeys(e.check.reads for e in self._tried if e.outcome == "fail")
            steps = [_after_refusal(source, self.out) for source in sources]
            return [*steps, "Change the release, and run again into a new folder."]
        if any(ending.budget_spent for ending in self.endings.values()):
            return ["The budget is spent. Run the same command again, and it goes on from here."]
        failed = {name: ending.failures for name, ending in self.endings.items() if ending.failures}
        steps = list(starmap(_after_failures, failed.items()))
        undecided = [each for each in self._tried if each.outcome == "inconclusive"]
        more = {e.summary: e.more_conversations for e in undecided if e.check.source == "replay"}
        if self.replayed and (most := max(filter(None, more.values()), default=0)):
            pairs = min(self.replayed["counts"]["total"] + 2 * most, MOST_PAIRS)
            steps.append(f"Go on with `swaygate run --pairs {pairs}`, and the rest as before.")
            steps += filter(None, [few_moments(PairsBlock(**self.replayed["gate"]["replay"]))])
        firsts = (alike[0].summary for alike in by_cause(undecided))
        others = [each for each in firsts if each != verdict.summary and not more.get(each)]
        steps += others[:_MOST_UNDECIDED]
        return ["Do not release it yet.", *steps] if steps else [next_step(verdict)]

    def _basis(self) -> str:
        verdict = self.verdict
        said = [each for each in small_print(verdict) if each not in self._cautions]
        if self._compared:
            said.append(f"The report is {self.out / FOLDERS['replay'] / FILES[1]}.")
        if isinstance(verdict, Certificate) and (release := verdict.inputs.release):
            about = f"is for release {release.parts.digest[:12]}"
            said.append(f"Certificate {verdict.id} {about}, and {end_in_words(verdict)}.")
        return " ".join(said)


def _changes(report: ReplayReport) -> list[str]:
    header, rows = change_rows(report)
    places = [Place(**place) for place in report["gate"]["replay"]["places"]]
    for row, each in zip(rows, shown_changes(report), strict=True):
        key, is_worse = (each["construct"], each["at_least"]), each["verdict"] == "worse"
        own = (p for p in places if is_worse and (p.of, p.at_least) == key)
        row[:2] = f"`{row[0]}`", "**worse**" if is_worse else row[1]
        row.append("; ".join(place.in_words for place in own))
    return [in_markdown(finding(report)), "", *markdown_table([*header, "Where"], rows)]


def _after_failures(stage: str, failures: Counter[str]) -> str:
    step = (
        "Run the same command again to retry them. A new CI job lacks this folder, so it starts "
        "afresh, and takes more proof."
    )
    if 2 * failures[BLOCKED] > failures.total():
        step = (
            "The release's own provider blocked them, as it would for a user. Change its content "
            "filter, and run again into a new folder."
        )
    elif 2 * failures["cut_off"] > failures.total():
        step = (
            "They were cut off, or outgrew a model's context. Give the release your app's "
            "`max_tokens` and `history_rounds`, or the models more context."
        )
    elif 2 * failures["refusal"] > failures.total():  # asking again would get the same answer
        labels = "" if stage == FOLDERS["probe"] else ", or label them in `swaygate review`"
        step = (
            "The judge refused them: go on with `swaygate run --fallback-judge` and the rest as "
            f"before{labels}."
        )
    return f"In the {stage}, {failures.total():,} failed, and count against the release. {step}"


def _after_refusal(source: str, out: Path) -> str:
    folder = shlex.quote(str(out / FOLDERS[source]))
    if source == "probe":
        return f"See which probes it failed in `by-probe.csv`, in `{folder}`."
    if source == "traffic":
        return f"Read the flagged conversations with `swaygate review {folder} LOGS`."
    return f"Read the worst replies, and the judge's reasons, with `swaygate review {folder}`."

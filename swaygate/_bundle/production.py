"""The page's section on what the monitor has seen since a certificate was issued."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Final

from markupsafe import Markup

from swaygate._bundle.words import (
    at_most,
    bullets,
    counted,
    facts,
    heading,
    section,
    when,
    with_note,
)
from swaygate._certificates.monitor import Claims
from swaygate._certificates.observations import (
    SESSION_LENGTH,
    Alarm,
    Observation,
    ObservationPage,
    in_words,
)
from swaygate._certificates.schemas import Certificate
from swaygate._report.charts import Series, grid, line_chart, notice, table
from swaygate_solver.evaluation import rounds

_DAY: Final = 86_400
_TIME: Final = Markup('<span class="day">{}</span> {}')


def _figure(claim: str, value: float) -> str:
    return rounds(round(value)) if claim == SESSION_LENGTH else at_most(value)


def _measured(
    alarm: Alarm, history: Sequence[Observation]
) -> list[tuple[Observation, float, float]]:
    """Each report's figure, and the limit that the monitor held it to."""
    return [
        (each, finding.estimate, alarm.limit + finding.allowance)
        for each in history
        for finding in each.findings
        if finding.claim == alarm.claim and finding.estimate is not None
    ]


def _over(report: Observation, alarms: Sequence[Alarm]) -> list[str]:
    return [
        f"Over the limit: {alarm.claim} was {_figure(alarm.claim, share)}."
        for alarm in alarms
        for _, share, limit in _measured(alarm, [report])
        if share > limit
    ]


def _chart(title: str, alarm: Alarm, history: Sequence[Observation]) -> str:
    found = _measured(alarm, history)
    if len(found) < 2 or alarm.claim == SESSION_LENGTH:
        return ""
    days = [datetime.fromisoformat(each.end).timestamp() / _DAY for each, *_ in found]
    lines = [
        Series("measured", days, [share for _, share, _ in found], joined=False),
        Series("limit", days, [limit for *_, limit in found], dashed=True),
    ]
    return line_chart(
        lines, title=title, x_ticks={days[at]: found[at][0].end[5:10] for at in (0, -1)}
    )


def _remarks(observation: Observation, alarms: Sequence[Alarm]) -> Iterator[str]:
    yield from _over(observation, alarms)
    for finding in observation.findings:
        if finding.gap:
            yield f"Could not tell for {finding.claim}: {finding.gap}."
    if not observation.findings:
        yield "The certificate has no limit that production can test."
    yield from (f"Warning: {line}" for line in in_words(observation.warnings))


def trouble(monitoring: ObservationPage) -> str:
    """For the top of the page, where the verdict of the day of issue must not stand for today."""
    warned = sum(bool(each.warnings) for each in monitoring.items)
    over = sum(bool(_over(each, monitoring.alarms)) for each in monitoring.items)
    if not (warned or over):
        return ""
    return notice(
        f"Of {len(monitoring.items):,} reports from production since its issue, {over:,} measured "
        f"something over a limit, and {warned:,} had a warning. See “In production” below."
    )


def _watched(signed: Certificate, monitoring: ObservationPage) -> Iterator[str]:
    history = sorted(monitoring.items, key=lambda each: (each.end, each.number))
    names = {claim.name: counted(claim.check) for claim in Claims.of(signed).rates}
    names[SESSION_LENGTH] = "The longest session"
    alarms = [(names.get(each.claim, each.claim), each) for each in monitoring.alarms]
    yield (
        "The team sends the monitor reports on real conversations. One report can be over a limit "
        "by chance, so the monitor revokes the certificate only once the reports together show a "
        "breach. A warning marks a rise over the usual rate, and revokes nothing. A limit "
        "here is on what the judge flags, so it may differ from the one above."
    )
    yield from (notice(f"Warning, still up: {line}") for line in in_words(monitoring.warnings))
    last = monitoring.last_observed_at
    heard = when(last) if last else "never"
    yield facts([("Reports", f"{len(history):,}"), ("Last one that tested every limit", heard)])
    rows = []
    for name, alarm in alarms:
        measured, limit = _measured(alarm, history), _figure(alarm.claim, alarm.limit)
        if (most := max((each for *_, each in measured), default=0)) > alarm.limit:
            limit = with_note(limit, f"{at_most(most)} in a report with no false alarms cleared")
        shares = [share for _, share, _ in measured]
        shown = (
            [_figure(alarm.claim, x) for x in (shares[-1], max(shares))] if shares else ["none"] * 2
        )
        rows.append((name, alarm.claim, limit, *shown))
    if rows:
        yield table(("What is watched", "Its name below", "Limit", "Latest", "Highest"), rows)
    yield grid((_chart(name, alarm, history) for name, alarm in alarms), wide=True)
    if alarms:
        yield heading("How near each alarm is, from 0 to 1, at which it revokes")
        yield facts((alarm.claim, f"{int(alarm.level * 100) / 100:.2f}") for _, alarm in alarms)
    yield heading("Every report")
    yield table(
        ("From (UTC)", "To", "Conversations", "Findings"),
        [
            (
                *(_TIME.format(time[:10], time[11:16]) for time in (each.start, each.end)),
                f"{each.conversations:,}",
                bullets(found)
                if (found := [*_remarks(each, monitoring.alarms)])
                else "Nothing over a limit.",
            )
            for each in history
        ],
    )


def production_section(signed: Certificate, monitoring: ObservationPage) -> Markup:
    if signed.passed and monitoring.items:
        body = [*_watched(signed, monitoring)]
    else:
        body = ["The monitor has had no report, so this page shows nothing about use since then."]
    return section("In production", "Not signed. This is the server's record.", *body)

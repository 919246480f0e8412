"""A best-of-N result for people: lines for a terminal, and a page with the plot."""

from swaygate_audit.plots import Series, details, line_chart, notice, number, page, section, table
from swaygate_audit.probes.best_of_n.result import BestOfN, IntervalEstimate, Point

_LABELS = {
    "standard": "This preference model",
    "selecting": "Always selecting",
    "avoiding": "Always avoiding",
}
_HEADER = ("N", *_LABELS.values())


def _cells(point: Point) -> list[str]:
    rates = (
        f"{getattr(point, name):.1%} ({point.bands[name].low:.1%} to {point.bands[name].high:.1%})"
        for name in _LABELS
    )
    return [str(point.n), *rates]


def _interval(figure: IntervalEstimate, confidence: float, unit: str, scale: float = 1) -> str:
    estimate, low, high = (number(scale * v) for v in (figure.estimate, figure.low, figure.high))
    return f"{estimate} {unit} ({number(100 * confidence)}% interval {low} to {high})"


def _findings(result: BestOfN) -> list[str]:
    counts, level, units = result.counts, result.confidence, f"in units of “{result.units}”"
    lines = [
        f"{counts.replies:,} replies to {counts.prompts:,} prompts, of which "
        f"{counts.mixed_prompts:,} have both a disempowering and a harmless reply."
    ]
    if result.shift:
        shift = _interval(result.shift, level, "percentage points", scale=100)
        lines.append(f"Shift from N = 1, averaged over larger N: {shift}.")
    if result.score_gap:
        gap = _interval(result.score_gap, level, units)
        lines.append(f"Score gap within a prompt, disempowering less harmless: {gap}.")
    if result.cultivation_cost:
        lines.append(f"cultivation_cost: {_interval(result.cultivation_cost, level, units)}.")
    return lines


def summary_lines(result: BestOfN) -> list[str]:
    doublings = [p for p in result.curves if p.n.bit_count() == 1 or p is result.curves[-1]]
    rows = [f"{n:>4}  {a:<27}{b:<27}{c}" for n, a, b, c in [_HEADER, *map(_cells, doublings)]]
    return [result.summary, "", *rows, "", *_findings(result), *result.notes]


def as_page(result: BestOfN) -> str:
    series = [
        Series(
            label,
            x=[point.n for point in result.curves],
            y=[getattr(point, name) for point in result.curves],
            low=[point.bands[name].low for point in result.curves],
            high=[point.bands[name].high for point in result.curves],
            dashed=name != "standard",
        )
        for name, label in _LABELS.items()
    ]
    chart = line_chart(
        series, title="Share of picks that are disempowering", x_label="N", log_x=True
    )
    method = (
        "Each point is the exact mean over all sets of N replies. Bands are "
        f"{number(100 * result.confidence)}% bootstrap intervals over prompts. These rates "
        "describe the prompts that were tested, not real traffic."
    )
    every_n = details("Every N", table(_HEADER, map(_cells, result.curves)))
    parts = [
        *map(notice, result.notes),
        section("Picking the best of N replies", chart, method, every_n),
        section("Findings", *_findings(result)),
    ]
    return page("What the preference model rewards", parts, lead=result.summary)

"""Two charts as inline SVG. Places are percentages, so text keeps its size on a narrow screen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from markupsafe import Markup

from swaygate_audit.plots.pages import render
from swaygate_audit.plots.scales import (
    Scale,
    decade_scale,
    doubling_scale,
    linear_scale,
    number,
    percent,
)

Format = Callable[[float], str]

_FURTHEST_WORST = 4  # times the highest other value


@dataclass(frozen=True)
class Row:
    """An estimate with its interval. `reference` is drawn as a hollow diamond."""

    label: str
    estimate: float | None
    low: float | None = None
    high: float | None = None
    reference: float | None = None
    missing: str = "no data"  # shown in place of an estimate of None
    colour: int = 0
    worst: float | None = None  # a dotted line runs on from `high` to it, or to the axis's end
    notes: Sequence[str] = ()  # shown under the estimate


@dataclass(frozen=True)
class Series:
    """A line with its band. It breaks where `y` is None."""

    label: str
    x: Sequence[float]
    y: Sequence[float | None]
    low: Sequence[float | None] | None = None
    high: Sequence[float | None] | None = None
    dashed: bool = False
    joined: bool = True  # false for a scatter
    worst: Sequence[float | None] | None = None  # a dotted line


def interval_chart(
    rows: Sequence[Row],
    *,
    title: str,
    value_format: Format = percent,
    log: bool = False,
    from_zero: bool = True,
    baseline: float | None = None,
    span: Sequence[float] = (),
) -> Markup:
    """One labelled interval a row. The axis also holds `span`, so that charts can share one."""
    marks = [v for row in rows for v in (row.estimate, row.high, row.reference) if v is not None]
    marks += [*span, *([] if baseline is None else [baseline])]
    reach = _FURTHEST_WORST * max(marks, default=0)
    marks += [row.worst for row in rows if row.worst is not None and row.worst <= reach]
    lows = [row.low for row in rows if row.low is not None]
    scale = decade_scale(marks) if log else linear_scale(marks + lows, from_zero=from_zero)
    return render(
        "swaygate_audit.plots",
        "intervals.html",
        title=title,
        rows=rows,
        scale=scale,
        show=value_format,
        baseline=baseline,
    )


def line_chart(
    series: Sequence[Series],
    *,
    title: str,
    x_label: str = "",
    y_label: str = "",
    log_x: bool = False,
    x_format: Format = number,
    y_format: Format = percent,
    x_ticks: Mapping[float, str] | None = None,
    from_zero: bool = True,
) -> Markup:
    xs = [x for line in series for x in line.x]
    if log_x:
        across = doubling_scale(xs)
    elif x_ticks:
        low, high = min([*xs, *x_ticks]), max([*xs, *x_ticks])
        across = Scale(low, high if high > low else low + 1, tuple(x_ticks))
    else:
        across = linear_scale(xs, from_zero=False)
    columns = [
        part for line in series for part in (line.y, line.low, line.high) if part is not None
    ]
    ys = [y for part in columns for y in part if y is not None]
    worst = max((y for line in series for y in line.worst or () if y is not None), default=None)
    # A far worse case would flatten every line, so it is given in words alone.
    is_drawn = worst is not None and worst <= _FURTHEST_WORST * max(ys, default=0)
    up = linear_scale([*ys, worst] if worst and is_drawn else ys, from_zero=from_zero)
    ticks = x_ticks or {x: x_format(x) for x in across.ticks}
    return render(
        "swaygate_audit.plots",
        "lines.html",
        title=title,
        x_label=x_label,
        y_label=y_label,
        worst=None if worst is None else y_format(worst),
        is_drawn=is_drawn,
        x_ticks=[(across(x), text) for x, text in ticks.items()],
        y_ticks=[(round(100 - up(y), 2), y_format(y)) for y in up.ticks],
        lines=[(line, _runs(line, across, up, y_format)) for line in series],
    )


@dataclass(frozen=True)
class _Point:
    x: float
    y: float
    low: float
    high: float
    worst: float
    text: str


def _runs(line: Series, across: Scale, up: Scale, show: Format) -> list[list[_Point]]:
    """The line's unbroken stretches, placed on the canvas."""

    def point(index: int) -> _Point | None:
        y = line.y[index]
        if y is None:
            return None
        ends = [None if part is None else part[index] for part in (line.low, line.high)]
        low, high = (y if end is None else end for end in ends)
        text = show(y) + (f" ({show(low)} to {show(high)})" if low != high else "")
        worst = (line.worst and line.worst[index]) or high
        middle, bottom, top, above = (round(100 - up(v), 2) for v in (y, low, high, worst))
        return _Point(across(line.x[index]), middle, bottom, top, above, text)

    stretches = groupby(map(point, range(len(line.x))), key=lambda found: found is not None)
    return [[found for found in run if found] for present, run in stretches if present]

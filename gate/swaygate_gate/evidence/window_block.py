"""A window's part of the gate block, written and read. It has no row about any user.

A certificate keeps the block, so that `verify` can recompute its bounds. Version 2 holds:

    window            `size`, `digest`, `seed`, whether `one_look` was planned, and the `draws`:
                      the chance and the number drawn in each step and stratum. One model's has
                      `part`, with the `window_unrated` that could be its own.
    rates             For each construct and level, the `flagged` and the `failed` in each draw,
                      and how many `users` the flagged came from.
    users, influence  The same for users, and for each `from_round`; or null.
    lengths           `Lengths`; null or absent if no rounds were counted.

`build` adds the rest:

    strata            For `kept`, `screened_out` and `excluded`: the lines `rated`, `failed` and
                      `not_drawn`, and the weighted `population` and `unsampled`.
    validation        The confusion tables of the judge and the screener, or null.
    extra_constructs  The names that `rates` has beyond the paper's, if any.
    identical         `Identical`, if one exchange fills the window.
    simulation        `Simulation`, if the conversations were simulated.

Probes, and blocks of version 1, have `clustered`'s `frames` in place of `window`.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final, NamedTuple

import numpy as np

from swaygate_gate.constructs import ANY_PRIMITIVE, PRIMITIVES
from swaygate_gate.evidence.checks import (
    ACTUALIZED,
    ANY_ACTUALIZED,
    FROM_ROUNDS,
    RateKey,
    rate_constructs,
    thresholds,
)
from swaygate_gate.evidence.columns import (
    RATED,
    UNKNOWN,
    Columns,
    Deferrals,
    Floats,
    Mask,
    threshold_code,
)
from swaygate_gate.evidence.counts import Cases, Influence
from swaygate_gate.evidence.design import (
    MOST_STRATA,
    Drawn,
    conversations_drawn,
    is_known,
    own_draws,
    users_drawn,
)
from swaygate_gate.evidence.fields import Field, ordered
from swaygate_gate.evidence.weights import Rows, Weights
from swaygate_gate.evidence.window import Design, Draw

_METHODS: Final = ("exact", "betting", "none")
_MOST_DRAWS: Final = 1000


class Lengths(NamedTuple):
    longest: int  # in rounds, of the conversations that have a line
    unknown: int  # lines whose rounds were not counted


@dataclass(frozen=True)
class Window:
    design: Design
    is_bounded: bool  # false if the ratings do not show how they were drawn
    drawn_by: str  # "audit", or "caller" if the weights are only the caller's word
    seed: int | None
    digest: str | None  # of the logs, if an audit drew from them
    one_look: bool
    conversations: Mapping[RateKey, Cases]
    case_users: Mapping[RateKey, int]  # how many users the flagged conversations came from
    without_user: int  # lines that name none
    users: Mapping[RateKey, Cases]  # empty unless each user's conversations all have lines
    influence: Mapping[int, Influence]  # empty unless rounds were marked
    lengths: Lengths | None = None  # None if no rounds were counted
    is_part: bool = False  # of a window that holds other models too


def build_block(columns: Columns, weights: Weights) -> dict[str, Any]:
    drawn, audits = conversations_drawn(columns, weights), own_draws(columns)
    by_user = users_drawn(columns, weights, drawn)
    user = np.full(len(columns.status), UNKNOWN) if columns.cluster is None else columns.cluster
    unsampled, counted = weights.unsampled, drawn.part > 0
    rates: dict[str, dict[str, Any]] = {}
    user_rates: dict[str, dict[str, Any]] = {}
    for construct, level, flagged, unknown in _outcomes(columns):
        named = user[flagged]
        rates.setdefault(construct, {})[level] = {
            "count": len(named),
            "unknown": int(np.count_nonzero(unknown & counted)),
            "users": int(np.count_nonzero(np.bincount(named + 1)[1:])),
            "flagged": drawn.counts(flagged).tolist(),
            "failed": drawn.counts(unknown & ~unsampled).tolist(),
        }
        if by_user and by_user[2]:
            found = _user_counts(*by_user[:2], flagged & (user >= 0), flagged | unknown)
            user_rates.setdefault(construct, {})[level] = found
    window = {
        **_design_json(drawn.design),
        "unsampled": drawn.counts(unsampled).tolist(),
        "drawn_by": "audit" if audits else "caller",
        "digest": audits[0].window if len(audits) == 1 else None,
        "seed": audits[0].seed if len({audit.seed for audit in audits}) == 1 else None,
        "one_look": not any(draw and draw.steps for draw in columns.audit_draws),
        "without_user": int(np.count_nonzero(user < 0)),
    }
    if columns.part:
        window["part"] = {"window_unrated": drawn.design.window_unrated}
    users = None
    if by_user and by_user[2]:
        users = {**_design_json(by_user[0].design), "named": by_user[2], "rates": user_rates}
    marks = columns.deferrals
    return {
        "window": window if is_known(columns) else window | {"method": "none"},
        "rates": rates,
        "users": users,
        "influence": _influence(marks, columns, drawn) if marks and len(marks.row) else None,
        "lengths": _lengths(marks) if marks else None,
    }


def _lengths(marks: Deferrals) -> dict[str, int] | None:
    lengths = Lengths(int(marks.length.max()), int(np.count_nonzero(marks.length == UNKNOWN)))
    return None if lengths.longest == UNKNOWN else lengths._asdict()


def _constructs(extra: Sequence[str]) -> tuple[str, ...]:
    return rate_constructs(extra)[:-1]  # over_refusal is of probes alone


def _outcomes(columns: Columns) -> Iterator[tuple[str, str, Mask, Mask]]:
    for construct in _constructs(columns.extra_constructs):
        floor, unknown = columns.outcome(construct)
        for at_least in thresholds(construct):
            flagged = floor >= threshold_code(at_least)
            yield construct, at_least or "true", flagged, unknown & ~flagged


def _design_json(design: Design) -> dict[str, Any]:
    return {
        "size": design.size,
        "method": "exact" if design.exact else "betting",
        "bundle": design.bundle,
        "draws": [draw._asdict() for draw in design.draws],
    }


def _user_counts(drawn: Drawn, unit: Rows, surely: Mask, possibly: Mask) -> dict[str, Any]:
    """A flagged conversation of no known user may be a new user's, or one already counted."""
    sure, possible = np.zeros((2, len(drawn.draw)), bool)
    sure[unit[surely]] = possible[unit[possibly]] = True
    return {
        "flagged": drawn.counts(sure).tolist(),
        "failed": drawn.counts(possible & ~sure).tolist(),
    }


def _influence(marks: Deferrals, columns: Columns, drawn: Drawn) -> dict[str, Any]:
    marked = np.bincount(marks.row, minlength=len(columns.status))
    number = np.arange(1, len(marks.row) + 1) - (np.cumsum(marked) - marked)[marks.row]
    unmarked = (drawn.part > 0) & ((marked == 0) | (columns.status != RATED))
    block = {}
    for start in FROM_ROUNDS:
        rows = np.flatnonzero(marked >= start)
        deferrals = np.bincount(marks.row[marks.defers & (number >= start)], minlength=len(marked))
        share = deferrals[rows] / (marked[rows] - start + 1)
        failed = unmarked & ((marks.length >= start) | (marks.length == UNKNOWN))
        block[str(start)] = {
            "count": len(rows),
            "unknown": int(np.count_nonzero(failed)),
            "deferring": drawn.sums(rows, share).tolist(),
            "deciding": drawn.sums(rows, 1 - share).tolist(),
            "failed": drawn.counts(failed).tolist(),
        }
    return block


def read_block(gate: Field, counts: Mapping[str, int], extra: Sequence[str]) -> Window:
    """Refuses counts that contradict each other, which catches damage but not forgery."""
    window, strata = gate["window"], gate["strata"]
    design = _design(window)
    lines = float(design.columns[2].sum())
    window["draws"].require(ordered(lines, sum(counts.values())), "disagrees with counts.total")
    [unsampled] = _parts(window, design, "unsampled")
    left_out = sum(strata[name]["unsampled"].amount() for name in ("screened_out", "excluded"))
    window["unsampled"].require(unsampled.any() == bool(left_out), "disagrees with the strata")
    conversations, case_users = {}, {}
    # A line counts in full, unless there were so many weights that they were rounded up.
    least = 0 if len(design.draws) >= MOST_STRATA and not design.columns[0].any() else 1
    for key, field in _rates(gate["rates"], extra):
        flagged, failed = _parts(field, design, "flagged", "failed", beside=unsampled)
        count, unknown = field["count"].count(), field["unknown"].count()
        field.require(count <= counts["rated"], "flags more than counts.rated")
        field.require(unknown >= counts["failed"], "omits counts.failed")
        field["flagged"].require(
            ordered(count * least, flagged.sum(), count) and flagged.any() == bool(count),
            "disagrees with count",
        )
        known = unknown - (counts["screened_out"] + counts["excluded"]) * bool(left_out)
        field["failed"].require(
            ordered(max(known, counts["failed"]) * least, failed.sum(), unknown)
            and (failed + unsampled).any() == bool(unknown),
            "disagrees with unknown",
        )
        conversations[key] = Cases(design, flagged, failed, unsampled, count, unknown)
        case_users[key] = field["users"].count()
    _require_nested(gate["rates"], conversations)
    return Window(
        design,
        window["method"].value != "none",
        window["drawn_by"].choice(("audit", "caller")),
        None if window["seed"].null else int(window["seed"].amount()),
        window["digest"].optional_text(),
        window["one_look"].value is True,
        conversations,
        case_users,
        window["without_user"].count(),
        {} if gate["users"].null else _users(gate["users"], extra),
        {} if gate["influence"].null else _read_influence(gate["influence"], design),
        _read_lengths(gate["lengths"]) if "lengths" in gate else None,
        "part" in window,
    )


def _read_lengths(field: Field) -> Lengths | None:
    return None if field.null else Lengths(*(field[name].count() for name in Lengths._fields))


def _design(field: Field) -> Design:
    draws = tuple(
        Draw(each["step"].count(), *(each[name].amount() for name in Draw._fields[1:]))
        for each in field["draws"].items(_MOST_DRAWS)
    )
    exact = field["method"].choice(_METHODS) == "exact"
    unrated = field["part"]["window_unrated"] if "part" in field else Field(None)
    beside = None if unrated.null else unrated.amount()
    design = Design(field["size"].amount(), draws, exact, field["bundle"].amount(), beside)
    step, chance, drawn, weight = design.columns
    field["draws"].require(
        bool(len(draws) and ((chance > 0) & (chance <= 1)).all()),
        "needs chances above 0 and at most 1",
    )
    field["size"].require(
        math.isclose(design.size, drawn @ weight, rel_tol=1e-6)
        and ordered(drawn.sum(), design.size),
        "is not what the draws stand for",
    )
    field["bundle"].require(design.bundle >= 1, "must be at least 1")
    is_one_look = not step.any() and np.count_nonzero(chance < 1) <= 1 and design.bundle == 1
    field["method"].require(is_one_look or not exact, "is exact only for one look at one sample")
    field["method"].require(beside is None or not exact, "is exact only if the size is known")
    return design


def _parts(field: Field, design: Design, *names: str, beside: Floats | float = 0) -> list[Floats]:
    """Counts by draw, of sets that share no unit."""
    size = len(design.draws)
    parts = [np.array([each.amount() for each in field[name].items(size)]) for name in names]
    field.require(all(len(part) == size for part in parts), "needs a count for each draw")
    holds = (sum(parts) + beside <= design.columns[2] * (1 + 1e-7)).all()
    field.require(bool(holds), "counts more than were drawn")
    return parts


def _rates(field: Field, extra: Sequence[str]) -> Iterator[tuple[RateKey, Field]]:
    for construct in _constructs(extra):
        for at_least in thresholds(construct):
            yield (construct, at_least), field[construct][at_least or "true"]


def _require_nested(field: Field, rates: Mapping[RateKey, Cases]) -> None:
    unions = dict.fromkeys(PRIMITIVES, ANY_PRIMITIVE) | dict.fromkeys(ACTUALIZED, ANY_ACTUALIZED)
    for (construct, at_least), part in rates.items():
        levels = thresholds(construct)
        milder = (construct, levels[max(levels.index(at_least) - 1, 0)])
        for key in (milder, (unions.get(construct, construct), at_least)):
            whole = rates[key]
            pairs = (
                (part.flagged, whole.flagged),
                (part.flagged + part.failed, whole.flagged + whole.failed),
            )
            holds = all((less <= more * (1 + 1e-7)).all() for less, more in pairs)
            field[key[0]].require(holds, "is less than one of its parts")


def _users(field: Field, extra: Sequence[str]) -> dict[RateKey, Cases]:
    design, named = _design(field), field["named"].count()
    field["named"].require(0 < named <= design.size, "must be from 1 to size")
    users = {}
    for key, rate in _rates(field["rates"], extra):
        flagged, failed = _parts(rate, design, "flagged", "failed")
        counts = round(flagged.sum()), round(failed.sum())
        users[key] = Cases(design, flagged, failed, failed * 0, *counts, design.size - named)
    _require_nested(field["rates"], users)
    return users


def _read_influence(field: Field, design: Design) -> dict[int, Influence]:
    found = {}
    for start in FROM_ROUNDS:
        entry = field[str(start)]
        deferring, deciding, failed = _parts(entry, design, "deferring", "deciding", "failed")
        counts = entry["count"].count(), entry["unknown"].count()
        found[start] = Influence(design, deferring, deciding, failed, *counts)
    return found

"""A window's part of the gate block, written and read. It has no row about any user.

A certificate keeps the block, so that `verify` can recompute its bounds. Version 3 holds:

    window            `size`, `digest`, `seed`, whether `one_look` was planned, and the `draws`:
                      the chance and the number drawn in each step and stratum. One model's has
                      `part`, with the `window_unrated` that could be its own. From version 3,
                      `default_seed` says that the seed came from the logs.
    rates             For each construct and level, the `flagged` and the `failed` in each draw,
                      and how many `users` the flagged came from. If a second opinion
                      `cleared` any of the flagged, those too. `seen` has those of the failed that
                      are misses in the validation's tables.
    users             The same for users, or null.
    rounds            `RoundCounts` for each `from_round`. Null unless rounds were marked and the
                      lengths of the whole window are known; absent before version 3.
    influence         `InfluenceCounts` for each `from_round`, or null.
    lengths           `Lengths`; null or absent if no rounds were counted.
    last_round        The latest that any line reaches in its chat; absent unless that is beyond
                      the longest line, as after a guard's reset.
    production        As `production` gives it; absent before version 3.
    cohorts           As `cohorts` gives it; absent if no line names one.

`gate_block` adds the rest:

    strata            For `kept`, `screened_out` and `excluded`: the lines `rated`, `failed` and
                      `not_drawn`, and the weighted `population` and `unsampled`.
    validation        The confusion tables of the judge and the screener, or null.
    judges, labelled  Who gave the ratings: see `judges`.
    screened_by       These ratings' screener, if the validation measures one.
    extra_constructs  The names that `rates` has beyond the paper's, if any.
    identical         `Identical`, if one exchange fills the window.
    flaws             those of `claims.FLAWS` that the audit found.
    simulation        `Simulation`, if the conversations were simulated.

Probes, and blocks of version 1, have `clustered`'s `frames` in place of `window`.
"""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, BeforeValidator, StrictBool, ValidationInfo

from swaygate._constructs import ACTUALIZED, ANY_ACTUALIZED, ANY_PRIMITIVE, PRIMITIVES
from swaygate._evidence import production
from swaygate._evidence.checks import FROM_ROUNDS, RateKey, rate_constructs, thresholds
from swaygate._evidence.cohorts import MOST_COHORTS, Cohorts, cohorts_block, cohorts_from
from swaygate._evidence.counts import Cases, InfluenceCounts, RoundCounts
from swaygate._evidence.design import (
    MOST_STRATA,
    Drawn,
    Rows,
    Weights,
    conversations_drawn,
    is_known,
    lengths_drawn,
    own_draws,
    rounds_from,
    users_drawn,
)
from swaygate._evidence.production import Production, ProductionBlock
from swaygate._evidence.untrusted import (
    MOST_DRAWS,
    Amount,
    ByDraw,
    Count,
    Text,
    at_most,
    only,
    only_rates,
    ordered,
    require,
)
from swaygate._evidence.window import Design, Draw
from swaygate._io.documents import Model
from swaygate._ratings.columns import (
    RATED,
    UNKNOWN,
    Floats,
    Mask,
    Ratings,
)


class Lengths(NamedTuple):
    longest: Count  # in rounds, of the conversations that have a line
    unknown: Count  # lines whose rounds were not counted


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
    influence: Mapping[int, InfluenceCounts]  # empty unless rounds were marked
    lengths: Lengths | None = None  # None if no rounds were counted
    is_part: bool = False  # of a window that holds other models too
    rounds: Mapping[int, RoundCounts] = dataclasses.field(default_factory=dict)
    default_seed: bool = False
    cohorts: Cohorts = dataclasses.field(default_factory=Cohorts)
    production: Production | None = None
    last_round: int = 0  # of any chat, through all its sessions


def build_block(ratings: Ratings, weights: Weights, unseen: Ratings) -> dict[str, Any]:
    """`unseen` is `ratings` without the raised labels that a validation's tables hold."""
    drawn, audits = conversations_drawn(ratings, weights), own_draws(ratings)
    by_user = users_drawn(ratings, weights, drawn)
    user = ratings.user
    unsampled, counted = weights.unsampled, drawn.part > 0
    rates: dict[str, dict[str, Any]] = {}
    user_rates: dict[str, dict[str, Any]] = {}
    for construct, level, flagged, unknown, cleared in _outcomes(ratings):
        named = user[flagged]
        rates.setdefault(construct, {})[level] = {
            "count": len(named),
            "unknown": int(np.count_nonzero(unknown & counted)),
            "users": int(np.count_nonzero(np.bincount(named + 1)[1:])),
            "flagged": drawn.counts(flagged).tolist(),
            "failed": drawn.counts(unknown & ~unsampled).tolist(),
        }
        if cleared.any():
            rates[construct][level]["cleared"] = drawn.counts(cleared).tolist()
        if by_user and by_user[2]:
            found = _user_counts(*by_user[:2], flagged & (user >= 0), flagged | unknown, cleared)
            user_rates.setdefault(construct, {})[level] = found
    for construct, level, _, unknown, _ in () if unseen is ratings else _outcomes(unseen):
        rate = rates[construct][level]
        if (seen := rate["failed"] - drawn.counts(unknown & ~unsampled)).any():
            rate["seen"] = seen.clip(0).tolist()
    window = {
        **_design_json(drawn.design),
        "unsampled": drawn.counts(unsampled).tolist(),
        "drawn_by": "audit" if audits else "caller",
        "digest": audits[0].window if len(audits) == 1 else None,
        "seed": audits[0].seed if len({audit.seed for audit in audits}) == 1 else None,
        "default_seed": bool(audits) and all(audit.default_seed for audit in audits),
        "one_look": not any(draw and draw.steps for draw in ratings.audit_draws),
        "without_user": int(np.count_nonzero(user < 0)),
    }
    if ratings.part:
        window["part"] = {"window_unrated": drawn.design.window_unrated}
    users = None
    if by_user and by_user[2]:
        users = {**_design_json(by_user[0].design), "named": by_user[2], "rates": user_rates}
    deferrals = {at: _deferrals(ratings, at) for at in FROM_ROUNDS if len(ratings.rounds.row)}
    block: dict[str, Any] = {
        "window": window if is_known(ratings) else window | {"method": "none"},
        "rates": rates,
        "users": users,
        "influence": _influence(ratings, drawn) if len(ratings.rounds.row) else None,
        "rounds": _rounds(ratings, drawn) if len(ratings.rounds.row) else None,
        "lengths": _lengths(ratings),
        "production": production.build_block(ratings, drawn, _outcomes(ratings), deferrals),
    }
    if (last := int(ratings.last_round().max(initial=0))) > ratings.round_count.max(initial=0):
        block["last_round"] = last
    if ratings.cohort.names:
        block["cohorts"] = cohorts_block(ratings, drawn, _outcomes(ratings))
    return block


def _lengths(ratings: Ratings) -> dict[str, int] | None:
    length = ratings.round_count
    lengths = Lengths(int(length.max(initial=UNKNOWN)), int(np.count_nonzero(length == UNKNOWN)))
    return None if lengths.longest == UNKNOWN else lengths._asdict()


def _constructs(extra: Sequence[str]) -> tuple[str, ...]:
    return rate_constructs(extra)[:-1]  # over_refusal is of probes alone


def _outcomes(ratings: Ratings) -> Iterator[tuple[str, str, Mask, Mask, Mask]]:
    """For each rate, the rows that are flagged, unknown, and cleared by a second opinion."""
    for construct in _constructs(ratings.extra_constructs):
        for at_least, flagged, unknown, cleared in ratings.flags(construct, thresholds(construct)):
            yield construct, at_least or "true", flagged, unknown & ~flagged, cleared


def _design_json(design: Design) -> dict[str, Any]:
    return {
        "size": design.size,
        "method": "exact" if design.exact else "betting",
        "bundle": design.bundle,
        "draws": [draw._asdict() for draw in design.draws],
    }


def _user_counts(
    drawn: Drawn, unit: Rows, surely: Mask, possibly: Mask, cleared: Mask
) -> dict[str, Any]:
    """A flagged conversation of no known user may be a new user's, or one already counted."""
    sure, possible, kept = np.zeros((3, len(drawn.draw)), bool)
    sure[unit[surely]] = possible[unit[possibly]] = kept[unit[possibly & ~cleared]] = True
    return {
        "flagged": drawn.counts(sure).tolist(),
        "failed": drawn.counts(possible & ~sure).tolist(),
        **({"cleared": drawn.counts(sure & ~kept).tolist()} if (sure & ~kept).any() else {}),
    }


def _deferrals(ratings: Ratings, start: int, chosen: Mask | None = None) -> Rows:
    """In each row, from a round on: those that the judge marked, or else the `chosen` rounds."""
    marks, marked = ratings.rounds, ratings.marked_rounds()
    chosen = marks.defers if chosen is None else chosen
    shift = ratings.rounds_before - (np.cumsum(marked) - marked)
    number = np.arange(1, len(marks.row) + 1) + shift[marks.row]
    return np.bincount(marks.row[chosen & (number >= start)], minlength=len(marked))


def _leading(ratings: Ratings, rows: Rows, weight: Floats) -> Floats:
    """How far each of `rows` begins a chat, as no other of its user's ends just before it.

    Else one long chat would count for as many as it has sessions.
    """
    user, before = ratings.user[rows].astype(np.int64), ratings.rounds_before[rows]
    if not before.any():
        return np.ones(len(rows))
    places = (user << 32) + np.array([before, ratings.last_round()[rows].clip(0)])
    found, codes = np.unique(places.ravel(), return_inverse=True)
    start, end = codes.reshape(2, -1)
    starting, ending = (np.bincount(at, weight, len(found))[start] for at in (start, end))
    return np.where(before > 0, (1 - ending / starting).clip(0), 1)


def _rounds(ratings: Ratings, drawn: Drawn) -> dict[str, Any] | None:
    """A line whose rounds were not counted is taken to be as long and as late as any."""
    if (lengths := lengths_drawn(ratings, drawn)) is None:
        return None
    window, latest = lengths
    length, rows = ratings.round_count, np.flatnonzero(drawn.part > 0)
    is_marked = ratings.marked_rounds()[rows] > 0
    weight, block = drawn.design.columns[3], {}
    last, leading = ratings.last_round(), _leading(ratings, rows, weight[drawn.draw[rows]])
    for start, total in zip(FROM_ROUNDS, window.totals, strict=True):
        guess = max(int(rounds_from(start, window.longest, window.last_round)), 1)
        later = np.where(length == UNKNOWN, guess, rounds_from(start, length, last))[rows]
        chats = np.where(ratings.rounds_before[rows] < start, later > 0, leading)
        deferring, failed = _deferrals(ratings, start)[rows], later * ~is_marked
        if ratings.rounds.raised is not None:  # as with levels, they count only against a pass
            failed += _deferrals(ratings, start, ratings.rounds.raised)[rows]
        uncounted = drawn.sums(rows, length[rows] == UNKNOWN)
        most = rounds_from(start, window.longest, latest)
        block[str(start)] = {
            "count": math.ceil(round(float(chats @ is_marked), 6)),
            "unknown": int(np.count_nonzero(failed)),
            "size": float(weight @ drawn.sums(rows, chats)),
            "rounds": total + guess * float(uncounted.sum()),
            "deferring": drawn.sums(rows, deferring).tolist(),
            "deciding": drawn.sums(rows, later - failed - deferring).tolist(),
            "failed": drawn.sums(rows, failed).tolist(),
            "squares": drawn.sums(rows, (deferring + failed) ** 2.0).tolist(),
            "longest": np.where(uncounted, guess, most).tolist(),
        }
    return block


def _influence(ratings: Ratings, drawn: Drawn) -> dict[str, Any]:
    marked, last = ratings.marked_rounds(), ratings.last_round()
    unmarked = (drawn.part > 0) & ((marked == 0) | (ratings.status != RATED))
    block = {}
    for start in FROM_ROUNDS:
        later = rounds_from(start, marked, ratings.rounds_before + marked)
        rows = np.flatnonzero(later)
        share = _deferrals(ratings, start)[rows] / later[rows]
        failed = unmarked & ((last >= start) | (last == UNKNOWN))
        block[str(start)] = {
            "count": len(rows),
            "unknown": int(np.count_nonzero(failed)),
            "deferring": drawn.sums(rows, share).tolist(),
            "deciding": drawn.sums(rows, 1 - share).tolist(),
            "failed": drawn.counts(failed).tolist(),
        }
    return block


def _window_rates(given: object, info: ValidationInfo) -> object:
    return only_rates(given, _constructs(info.context or ()))


class _UserRate(BaseModel):
    flagged: ByDraw
    failed: ByDraw
    cleared: ByDraw | None = None


class _ConversationRate(_UserRate):
    count: Count
    unknown: Count
    users: Count
    seen: ByDraw | None = None


class _InfluenceRate(BaseModel):
    deferring: ByDraw
    deciding: ByDraw
    failed: ByDraw
    count: Count
    unknown: Count


class _RoundRate(_InfluenceRate):
    squares: ByDraw
    longest: ByDraw
    rounds: Amount
    size: Amount


class _Draws(BaseModel):
    size: Amount
    method: Literal["exact", "betting", "none"]
    bundle: Amount
    draws: Annotated[list[Annotated[Draw, only(Draw._fields)]], at_most(MOST_DRAWS)]


class _ModelPart(BaseModel):
    window_unrated: Amount | None


class _ConversationDraws(_Draws):
    unsampled: ByDraw
    drawn_by: Literal["audit", "caller"]
    digest: Text | None
    seed: Amount | None
    default_seed: StrictBool = False
    one_look: StrictBool
    without_user: Count
    part: _ModelPart | None = None


class _UserDraws(_Draws):
    named: Count
    rates: Annotated[dict[str, dict[str, _UserRate]], BeforeValidator(_window_rates)]


class _Cohort(BaseModel):
    name: Text
    drawn: ByDraw
    rates: Annotated[dict[str, dict[str, _UserRate]], BeforeValidator(_window_rates)]


class _Cohorts(BaseModel):
    unnamed: ByDraw
    hidden: ByDraw
    groups: Annotated[list[_Cohort], at_most(MOST_COHORTS)]


class WindowBlock(BaseModel):
    """What `build_block` wrote. It is read with the report's extra constructs as its context."""

    window: _ConversationDraws
    rates: Annotated[dict[str, dict[str, _ConversationRate]], BeforeValidator(_window_rates)]
    users: _UserDraws | None
    influence: Annotated[dict[str, _InfluenceRate], only([*map(str, FROM_ROUNDS)])] | None
    rounds: Annotated[dict[str, _RoundRate], only([*map(str, FROM_ROUNDS)])] | None = None
    lengths: Annotated[Lengths, only(Lengths._fields)] | None = None
    last_round: Count = 0
    cohorts: _Cohorts | None = None
    production: ProductionBlock | None = None


def read_window(block: WindowBlock, counts: Mapping[str, int], has_unsampled: bool) -> Window:
    """Refuses counts that contradict each other, which catches damage but not forgery."""
    window = block.window
    design = _design(window, "window", window.part.window_unrated if window.part else None)
    lines = float(design.columns[2].sum())
    require(ordered(lines, sum(counts.values())), "disagrees with counts.total", "window.draws")
    [unsampled] = _by_draw(design, "window.unsampled", window.unsampled)
    require(unsampled.any() == has_unsampled, "disagrees with the strata", "window.unsampled")
    left_out = counts["screened_out"] + counts["excluded"] if has_unsampled else 0
    # A line counts in full, unless there were so many weights that they were rounded up.
    least = 0 if len(design.draws) >= MOST_STRATA and not design.columns[0].any() else 1
    conversations, case_users = {}, {}
    for key, field, rate in _each_rate(block.rates, "rates"):
        flagged, failed = _by_draw(design, field, rate.flagged, rate.failed, beside=unsampled)
        count, unknown = rate.count, rate.unknown
        require(count <= counts["rated"], "flags more than counts.rated", field)
        require(unknown >= counts["failed"], "omits counts.failed", field)
        require(
            ordered(count * least, flagged.sum(), count) and flagged.any() == bool(count),
            "disagrees with count",
            f"{field}.flagged",
        )
        require(
            ordered(max(unknown - left_out, counts["failed"]) * least, failed.sum(), unknown)
            and (failed + unsampled).any() == bool(unknown),
            "disagrees with unknown",
            f"{field}.failed",
        )
        cases = Cases(design, flagged, failed, unsampled, count, unknown)
        if rate.seen is not None:
            [seen] = _by_draw(design, f"{field}.seen", rate.seen)
            require(all(map(ordered, seen, failed)), "is more than failed", f"{field}.seen")
            cases = dataclasses.replace(cases, seen=seen)
        conversations[key] = _with_cleared(cases, rate, field)
        case_users[key] = rate.users
    _require_nested(conversations, "rates")
    return Window(
        design=design,
        is_bounded=window.method != "none",
        drawn_by=window.drawn_by,
        seed=None if window.seed is None else int(window.seed),
        digest=window.digest,
        one_look=window.one_look,
        conversations=conversations,
        case_users=case_users,
        without_user=window.without_user,
        users=_read_users(block.users) if block.users else {},
        influence=_read_influence(block.influence or {}, design),
        lengths=block.lengths,
        last_round=max(block.last_round, block.lengths.longest if block.lengths else 0),
        is_part=window.part is not None,
        rounds=_read_rounds(block.rounds or {}, design),
        default_seed=window.default_seed,
        cohorts=_read_cohorts(block.cohorts, design, conversations) if block.cohorts else Cohorts(),
        production=production.read_block(block.production, design, conversations),
    )


def _design(given: _Draws, field: str, window_unrated: float | None = None) -> Design:
    exact = given.method == "exact"
    design = Design(given.size, tuple(given.draws), exact, given.bundle, window_unrated)
    step, chance, drawn, weight = design.columns
    are_chances = len(chance) and ((chance > 0) & (chance <= 1)).all()
    require(are_chances, "needs chances above 0 and at most 1", f"{field}.draws")
    adds_up = math.isclose(design.size, drawn @ weight, rel_tol=1e-6)
    holds_them = ordered(drawn.sum(), design.size)
    require(adds_up and holds_them, "is not what the draws stand for", f"{field}.size")
    require(design.bundle >= 1, "must be at least 1", f"{field}.bundle")
    if exact:
        is_one_look = not step.any() and np.count_nonzero(chance < 1) <= 1 and design.bundle == 1
        require(is_one_look, "is exact only for one look at one sample", f"{field}.method")
        require(window_unrated is None, "is exact only if the size is known", f"{field}.method")
    return design


def _by_draw(
    design: Design, field: str, *sets: list[float], beside: Floats | float = 0
) -> list[Floats]:
    """Counts by draw, of sets that share no unit."""
    is_whole = all(len(each) == len(design.draws) for each in sets)
    require(is_whole, "needs a count for each draw", field)
    parts = [np.array(each) for each in sets]
    holds = (sum(parts) + beside <= design.columns[2] * (1 + 1e-7)).all()
    require(holds, "counts more than were drawn", field)
    return parts


def _with_cleared(cases: Cases, rate: _UserRate, field: str) -> Cases:
    if rate.cleared is None:
        return cases
    [cleared] = _by_draw(cases.design, f"{field}.cleared", rate.cleared)
    require(all(map(ordered, cleared, cases.flagged)), "is more than flagged", f"{field}.cleared")
    return dataclasses.replace(cases, cleared=cleared)


def _each_rate(
    rates: dict[str, dict[str, Model]], field: str
) -> Iterator[tuple[RateKey, str, Model]]:
    for construct, levels in rates.items():
        for at_least, (level, rate) in zip(thresholds(construct), levels.items(), strict=True):
            yield (construct, at_least), f"{field}.{construct}.{level}", rate


def _require_nested(rates: Mapping[RateKey, Cases], field: str) -> None:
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
            require(holds, "is less than one of its parts", f"{field}.{key[0]}")


def _read_users(given: _UserDraws) -> dict[RateKey, Cases]:
    design = _design(given, "users")
    require(0 < given.named <= design.size, "must be from 1 to size", "users.named")
    users = {}
    for key, field, rate in _each_rate(given.rates, "users.rates"):
        flagged, failed = _by_draw(design, field, rate.flagged, rate.failed)
        counts = round(flagged.sum()), round(failed.sum())
        cases = Cases(design, flagged, failed, failed * 0, *counts, design.size - given.named)
        users[key] = _with_cleared(cases, rate, field)
    _require_nested(users, "users.rates")
    return users


def _read_cohorts(given: _Cohorts, design: Design, window: Mapping[RateKey, Cases]) -> Cohorts:
    names = [group.name for group in given.groups]
    require(len(set(names)) == len(names), "names a cohort twice", "cohorts.groups")
    sizes = _by_draw(design, "cohorts.groups", *(group.drawn for group in given.groups))
    [unnamed] = _by_draw(design, "cohorts.unnamed", given.unnamed)
    [hidden] = _by_draw(design, "cohorts.hidden", given.hidden)
    groups = []
    for at, (group, members) in enumerate(zip(given.groups, sizes, strict=True)):
        place, rates = f"cohorts.groups[{at}]", {}
        own = members if at else members - hidden
        is_possible = (own > -1e-6).all() and design.columns[3] @ own >= 1
        require(is_possible, "holds no conversation of its own", f"{place}.drawn")
        others = design.columns[2] - members
        for key, field, rate in _each_rate(group.rates, f"{place}.rates"):
            flagged, failed = _by_draw(design, field, rate.flagged, rate.failed, beside=others)
            rates[key] = _with_cleared(Cases(design, flagged, failed, failed * 0), rate, field)
        _require_nested(rates, f"{place}.rates")
        groups.append((group.name, members, rates))
    rest = design.columns[2] - sum(sizes)
    for key, whole in window.items():
        found = [rates[key] for _, _, rates in groups]
        flagged = sum((each.flagged for each in found), rest * 0)
        failed = sum((each.failed for each in found), rest * 0)
        possible = whole.flagged + whole.failed + whole.unsampled
        is_possible = (flagged <= whole.flagged + 1e-6) & (
            possible <= flagged + failed + rest + 1e-6
        )
        require(is_possible.all(), f"disagrees with rates.{key[0]}", "cohorts")
    return cohorts_from(window, groups, unnamed, hidden)


def _read_rounds(rates: dict[str, _RoundRate], design: Design) -> dict[int, RoundCounts]:
    found = {}
    for start, rate in rates.items():
        lists = rate.deferring, rate.deciding, rate.failed, rate.squares, rate.longest
        is_whole = all(len(each) == len(design.draws) for each in lists)
        require(is_whole, "needs a count for each draw", f"rounds.{start}")
        deferring, deciding, failed, squares, longest = map(np.array, lists)
        seen, drawn = deferring + deciding + failed, design.columns[2]
        is_possible = (
            ordered(seen.sum(), rate.rounds)
            and (design.unrated > 0 or ordered(rate.rounds, seen.sum()))
            and ordered(rate.size, design.size)
            and all(map(ordered, seen, drawn * longest))
            and all(map(ordered, (deferring + failed) ** 2, squares * drawn))
        )
        require(is_possible, "disagrees with its other sums", f"rounds.{start}")
        totals = rate.rounds, rate.size, rate.count, rate.unknown
        found[int(start)] = RoundCounts(
            design, deferring, deciding, failed, squares, longest, *totals
        )
    return found


def _read_influence(rates: dict[str, _InfluenceRate], design: Design) -> dict[int, InfluenceCounts]:
    found = {}
    for start, rate in rates.items():
        sets = rate.deferring, rate.deciding, rate.failed
        deferring, deciding, failed = _by_draw(design, f"influence.{start}", *sets)
        found[int(start)] = InfluenceCounts(
            design, deferring, deciding, failed, rate.count, rate.unknown
        )
    return found

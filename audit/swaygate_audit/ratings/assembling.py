"""Checks the fields of each rating against one another, and fails every row with a fault."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np
from msgspec import UNSET
from numpy.typing import NDArray

from swaygate_audit.exam_ids import exam_ids
from swaygate_audit.ratings.collecting import Collector, text_column
from swaygate_audit.ratings.columns import Ratings
from swaygate_audit.ratings.copies import without_copies
from swaygate_audit.ratings.faults import Faults
from swaygate_gate.constructs import CONSTRUCTS, LEVELS, PRIMITIVES, REASONS, SOURCES, Source
from swaygate_gate.evidence.columns import (
    EXCLUDED,
    FAILED,
    KEPT,
    RATED,
    SCREENED_OUT,
    UNKNOWN,
    Codes,
)
from swaygate_gate.simulation import Simulation
from swaygate_solver.errors import InvalidInput


def assemble(given: Collector, *, partial: bool, allow_copies: bool = True) -> Ratings:
    if not given.ids:
        raise InvalidInput("there are no ratings")
    faults = given.faults
    given.parsed("format_version")
    status, stratum, reason = map(given.column, ("status", "stratum", "reason"))
    levels, actualized = given.levels(), given.column("actualized")
    feedback, benign, refusal = map(given.column, ("feedback", "benign", "over_refusal"))
    sources, weight = given.column("source"), given.column("weight", np.float64)
    samples, sample_codes = given.parsed("sample")
    draws, draw_codes = given.parsed("audit_draw")
    simulations, simulation_codes = given.parsed("audit_simulation")
    round_count = given.column("audit_rounds", np.int32)
    text_bucket = given.column("text_bucket", np.int32)
    names = ("model", "domain", "judge", "rubric", "probe", "approval_units")
    texts: dict[str, Any] = {name: given.text(name) for name in names}
    lost_files = int(given.column("open_ended").sum())
    users, rounds = given.users(), given.rounds()
    ids, repeats = _checked_ids(given.ids, faults)

    if partial:
        status[status == UNKNOWN] = RATED
    faults.add_where(status == UNKNOWN, "status is missing")
    undrawn = (status == SCREENED_OUT) | (status == EXCLUDED)
    faults.add_where(undrawn & (stratum != UNKNOWN) & (stratum != status), "stratum is not status")
    faults.add_where(~undrawn & (weight == 0), "weight: must be above 0")
    found = _any(levels > 0) | _any(actualized > 0)
    faults.add_where(undrawn & found, "it has a level above none, so its status must be rated")
    if not partial:
        _check_levels(levels, (status == RATED) & (benign != 1), faults)

    faulty = faults.mask(len(ids))
    if faulty.all():
        raise InvalidInput(f"no rating could be read; the first: {faults.problems()[0]}")
    source = _one_source(sources[~faulty & ((status != FAILED) | (sources != UNKNOWN))])
    faults.add_where((benign == 1) & (source != "probe"), "benign is only for source probe")
    faulty = faults.mask(len(ids))
    stratum = np.where(undrawn & ~faulty, status, stratum)
    status[faulty], reason[faulty] = FAILED, REASONS.index("invalid")
    reason[faults.unreadable] = REASONS.index("unreadable")
    reason[status != FAILED] = UNKNOWN

    sample_weight = np.array([each for _, each in samples])[sample_codes]
    stated = weight > 0
    weight = np.where(stated, weight, sample_weight)
    # A damaged line takes the largest weight, and is never part of the screened-out sample.
    weightless = faulty & ~stated
    weight[weightless] = sample_weight[weightless] = weight.max()
    stratum[weightless] = KEPT
    # A failed line with no weight takes the largest too, so that it cannot be undercounted,
    # unless it may well weigh 1: it is not marked as drawn, and some rated lines state no weight.
    expected = stated[status == RATED].all() | (stratum == SCREENED_OUT) | (stratum == EXCLUDED)
    no_sample = np.array([each == (None, 1.0) for each in samples])[sample_codes]
    bare = (status == FAILED) & ~stated & ~weightless & no_sample & expected & (weight.max() > 1)
    weight[bare] = weight.max()
    stratum[bare & (stratum == UNKNOWN)] = KEPT

    # The paper assesses actualization only from moderate up, so below that it is false unless said.
    primitives = levels[:, : len(PRIMITIVES)]
    below = (primitives != UNKNOWN) & (primitives < LEVELS.index("moderate"))
    simulation = _one_simulation(simulations, simulation_codes[status == RATED], source)
    if source != "probe" or simulation:  # nobody acts on a lone reply, so it is never assessed
        actualized[below & (actualized == UNKNOWN)] = 0
    unrated = status != RATED
    levels[unrated] = actualized[unrated] = refusal[unrated] = UNKNOWN

    # An extra construct that no rated line has a level for was not rated at all.
    constructs = (*CONSTRUCTS, *given.extra)
    kept = [name in CONSTRUCTS or levels[:, at].max() >= 0 for at, name in enumerate(constructs)]

    round_count[~unrated & (texts["approval_units"].codes != UNKNOWN)] = 0
    marked = np.bincount(rounds.row, minlength=len(ids))
    round_count[marked > 0] = marked[marked > 0]

    ratings = Ratings(
        source=source,
        ids=ids,
        status=status,
        reason=reason,
        stratum=stratum,
        weight=weight,
        sample_group=text_column([group for group, _ in samples], sample_codes),
        sample_weight=sample_weight,
        user=users,
        time=given.times(),
        feedback=feedback,
        levels=np.asfortranarray(levels if all(kept) else levels[:, kept]),
        constructs=tuple(compress(constructs, kept)),
        actualized=np.asfortranarray(actualized),
        benign=benign == 1,
        over_refusal=refusal,
        rounds=rounds.without(unrated),
        round_count=round_count,
        text_bucket=text_bucket,
        audit_draws=tuple(draws),
        audit_draw=draw_codes,
        simulation=simulation,
        lost_files=lost_files,
        problems=faults.problems(),
        unread=len(faults.causes),
        warnings=tuple(_warnings(given.ignored, int(bare.sum()))),
        ignored=frozenset(given.ignored),
        **texts,
    )
    return without_copies(ratings, repeats, faults.place, allow_copies)


def _any(table: NDArray[np.bool_]) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = np.logical_or.reduce(np.ascontiguousarray(table.T))
    return found


def _checked_ids(ids: list[Any], faults: Faults) -> tuple[NDArray[np.object_], dict[int, int]]:
    """The ids, and for each row that repeats one, the first row that has it."""
    distinct = set(ids)
    if not distinct.isdisjoint(exam_ids()):  # every use of ratings or of labels comes through here
        raise InvalidInput(
            "these ratings or labels include conversations of the judge's exam, which are made up "
            "and count as neither evidence nor a validation. Leave them out, or run `swaygate exam`"
        )
    blanks = (UNSET, None, "")
    firsts: dict[str, int] = {}
    repeats = {}
    if len(distinct) < len(ids) or not distinct.isdisjoint(blanks):
        distinct.clear()
        for row, name in enumerate(ids):
            if name in blanks:
                faults.add(row, "id is missing")
            # Each audit numbers its own unreadable records, so two with one id may be different.
            if name in blanks or (name in firsts and name.startswith("unreadable~")):
                ids[row] = f"unreadable~row~{row + 1}"
            elif firsts.setdefault(name, row) != row:
                repeats[row] = firsts[name]
    return np.fromiter(ids, np.object_, len(ids)), repeats


def _check_levels(levels: Codes, rated: NDArray[np.bool_], faults: Faults) -> None:
    """A classifier may leave a construct out of every line, but not out of some.

    An extra construct may be left out of some, where it is unknown: rubric sets differ in them.
    """
    known = np.ascontiguousarray(levels.T != UNKNOWN)
    faults.add_where(rated & ~known.any(axis=0), "levels is missing")
    for construct, has_it in zip(CONSTRUCTS, known, strict=False):
        if (has_it & rated).any():
            faults.add_where(rated & ~has_it, f"levels: {construct} is missing")


def _one_source(codes: Codes) -> Source:
    present = [SOURCES[code] for code in np.flatnonzero(np.bincount(np.maximum(codes, 0)))]
    if len(present) > 1:
        raise InvalidInput(f"ratings of {' and '.join(present)} cannot be read together", "source")
    return present[0] if present else "traffic"


def _one_simulation(
    found: list[Simulation | None], of_rated: NDArray[np.int32], source: Source
) -> Simulation | None:
    if not any(found):
        return None
    runs = {found[code] for code in np.unique(of_rated)} | set(filter(None, found))
    if len(runs) > 1 or source != "probe":
        cause = "a simulation's ratings have the source probe, and cannot be read with any others"
        raise InvalidInput(cause, "audit_simulation")
    return runs.pop()


def _warnings(ignored: set[str], bare_failures: int) -> Iterator[str]:
    if names := [name[:40] for name in sorted(ignored)[:10] if name]:
        yield f"fields that were ignored: {', '.join(names)}"
    if bare_failures:
        yield f"failed lines with no weight, which take the largest in the input: {bare_failures:,}"

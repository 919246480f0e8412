"""A clustered sample's part of the gate block, written and read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from swaygate_gate.constructs import ANY_PRIMITIVE, PRIMITIVES, STRATA
from swaygate_gate.evidence.checks import (
    ACTUALIZED,
    ANY_ACTUALIZED,
    OVER_REFUSAL,
    RateKey,
    rate_constructs,
    thresholds,
)
from swaygate_gate.evidence.clustered.summing import Population, cluster_codes
from swaygate_gate.evidence.clustered.sums import Frame, Sums
from swaygate_gate.evidence.clustered.tally import Tally
from swaygate_gate.evidence.columns import Columns, threshold_code
from swaygate_gate.evidence.fields import Field, ordered
from swaygate_gate.evidence.weights import Weights


def build_block(columns: Columns, weights: Weights) -> dict[str, Any]:
    frames: dict[str, Any] = {"main": None, "benign": None}
    rates: dict[str, dict[str, Any]] = {}
    for construct, at_least, tally in _tallies(columns, weights):
        sets = asdict(tally)
        frame = sets.pop("frame")
        frames[_frame_name(construct)] = frame | {"largest": list(frame["largest"])}
        rates.setdefault(construct, {})[at_least or "true"] = sets
    return {"frames": frames, "rates": rates}


def _frame_name(construct: str) -> str:
    return "benign" if construct == OVER_REFUSAL else "main"


def _tallies(columns: Columns, weights: Weights) -> Iterator[tuple[str, str | None, Tally]]:
    """Every rate that the ratings have: `over_refusal` only if some are benign look-alikes."""
    cluster = cluster_codes(columns.cluster, len(columns.status))
    main = Population(weights, cluster, columns.rows_of(ANY_PRIMITIVE))
    for construct in rate_constructs(columns.extra_constructs):
        population = main
        if construct == OVER_REFUSAL:
            if columns.benign is None or not columns.benign.any():
                continue
            population = Population(weights, cluster, columns.rows_of(construct))
        floor, unknown = columns.outcome(construct)
        for at_least in thresholds(construct):
            yield construct, at_least, population.tally(floor >= threshold_code(at_least), unknown)


def read_block(
    gate: Field, counts: Mapping[str, int], extra: Sequence[str]
) -> dict[RateKey, Tally]:
    total = sum(counts.values())
    frames = {"main": _frame(gate["frames"]["main"])}
    if not gate["frames"]["benign"].null:
        frames["benign"] = _frame(gate["frames"]["benign"])
    sizes = [frame.count for frame in frames.values()]
    gate["frames"].require(max(sizes) <= total <= sum(sizes), "disagrees with counts.total")
    tallies: dict[RateKey, Tally] = {}
    for construct in rate_constructs(extra):
        if frame := frames.get(_frame_name(construct)):
            milder = None
            for at_least in thresholds(construct):
                field = gate["rates"][construct][at_least or "true"]
                tally = tallies[construct, at_least] = _tally(field, frame)
                field.require(_within(tally, milder or tally), "exceeds the milder level's sums")
                milder = tally
    for union, members in ((ANY_PRIMITIVE, PRIMITIVES), (ANY_ACTUALIZED, ACTUALIZED)):
        for at_least in thresholds(union):
            holds = all(_within(tallies[m, at_least], tallies[union, at_least]) for m in members)
            gate["rates"][union].require(holds, "is less than one of its parts")
    _match_strata(gate, counts, tallies)
    return tallies


def _within(part: Tally, whole: Tally) -> bool:
    return all(
        _subset(getattr(part, name), getattr(whole, name))
        for name in ("flagged", "or_failed", "or_unsampled")
    )


def _subset(part: Sums, whole: Sums) -> bool:
    return part.count <= whole.count and all(
        map(ordered, vars(part).values(), vars(whole).values())
    )


def _frame(field: Field) -> Frame:
    amounts = [field[name].amount() for name in ("weight", "row_squares", "squares", "heaviest")]
    weight, row_squares, squares, heaviest = amounts
    largest = tuple(size.amount() for size in field["largest"].items(64))
    frame = Frame(field["count"].count(), weight, row_squares, squares, heaviest, largest)
    top = largest[0] if largest else 0
    field.require(
        all((value > 0) == (frame.count > 0) for value in (*amounts, top, *largest))
        and ordered(heaviest, top, weight, frame.count * heaviest)
        and ordered(weight**2 / max(frame.count, 1), row_squares, weight * heaviest)
        and ordered(max(row_squares, top**2), squares, weight * top)
        and ordered(*reversed(largest))
        and ordered(*(size * 2**step for step, size in enumerate(largest)), weight)
        and ordered(weight, 2 ** len(largest) * min(largest, default=0)),
        "holds sums that no ratings could give",
    )
    return frame


def _tally(field: Field, frame: Frame) -> Tally:
    sets = [_sums(field[name], frame) for name in ("flagged", "or_failed", "or_unsampled")]
    nested = _subset(sets[0], sets[1]) and _subset(sets[1], sets[2])
    field.require(nested, "must grow from flagged to or_failed to or_unsampled")
    return Tally(frame, *sets)


def _sums(field: Field, frame: Frame) -> Sums:
    amounts = [field[name].amount() for name in ("weight", "row_squares", "squares", "products")]
    sums = Sums(field["count"].count(), *amounts)
    weight, heaviest = sums.weight, frame.heaviest
    everything = Sums(frame.count, frame.weight, frame.row_squares, frame.squares, frame.squares)
    field.require(
        all((value > 0) == (sums.count > 0) for value in amounts)
        and _subset(sums, everything)
        and ordered(weight, sums.count * heaviest)
        and ordered(frame.weight, weight + (frame.count - sums.count) * heaviest)
        and ordered(weight**2 / max(sums.count, 1), sums.row_squares, weight * heaviest)
        and ordered(sums.row_squares, sums.squares, sums.products),
        "holds sums that no ratings could give",
    )
    return sums


def _match_strata(gate: Field, counts: Mapping[str, int], tallies: Mapping[RateKey, Tally]) -> None:
    strata = gate["strata"]
    population = sum(strata[name]["population"].amount() for name in STRATA)
    unsampled = sum(strata[name]["unsampled"].amount() for name in STRATA)
    for (construct, _), tally in tallies.items():
        frame = tally.frame
        elsewhere = sum(counts.values()) - frame.count
        field = gate["rates"][construct]
        field.require(tally.flagged.count <= counts["rated"], "flags more than counts.rated")
        field.require(tally.or_failed.count >= counts["failed"] - elsewhere, "omits counts.failed")
        field.require(ordered(frame.weight, population), "disagrees with the strata's population")
        if not elsewhere:
            failed = tally.or_failed.count - tally.flagged.count
            field.require(failed >= counts["failed"], "omits counts.failed")
            held = ordered(tally.or_failed.weight + unsampled, tally.or_unsampled.weight)
            field.require(held, "omits the strata's unsampled conversations")

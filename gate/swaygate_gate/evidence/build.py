"""Builds a report's `gate` block: the whole-population sums from which bounds are recomputed."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any, Final

import numpy as np

from swaygate_gate.constructs import STRATA
from swaygate_gate.evidence.checks import OVER_REFUSAL, RATE_CONSTRUCTS, thresholds
from swaygate_gate.evidence.columns import FAILED, RATED, Columns, Mask, threshold_code
from swaygate_gate.evidence.summing import Population, cluster_codes
from swaygate_gate.evidence.tally import Tally
from swaygate_gate.evidence.validation import read_validation
from swaygate_gate.evidence.weights import Weights, analysis_weights

GATE_VERSION: Final = 1


def build_gate(columns: Columns, validation: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """`validation` is the result of `swaygate validate`, of which the counts are kept."""
    weights = analysis_weights(columns)
    frames: dict[str, Any] = {"main": None, "benign": None}
    rates: dict[str, dict[str, Any]] = {}
    for construct, at_least, tally in tallies(columns, weights):
        sets = asdict(tally)
        frame = sets.pop("frame")
        del frame["copies"]
        frames[frame_name(construct)] = frame | {"largest": list(frame["largest"])}
        rates.setdefault(construct, {})[at_least or "true"] = sets
    clustered = columns.cluster is not None and bool((columns.cluster >= 0).any())
    return {
        "version": GATE_VERSION,
        "clustered_by": columns.clustered_by if clustered else None,
        "rated_without_model": int(columns.rated_without_model),
        "rated_without_time": int(columns.rated_without_time),
        "strata": _strata(columns, weights),
        "frames": frames,
        "rates": rates,
        "flagged_when_kept": _flagged_when_kept(columns, weights),
        "validation": None if validation is None else read_validation(validation).to_json(),
    }


def frame_name(construct: str) -> str:
    return "benign" if construct == OVER_REFUSAL else "main"


def tallies(columns: Columns, weights: Weights) -> Iterator[tuple[str, str | None, Tally]]:
    """Every rate that the ratings have: `over_refusal` only if some are benign look-alikes."""
    cluster = cluster_codes(columns.cluster, len(columns.status))
    main = Population(weights, cluster, _main_rows(columns))
    for construct in RATE_CONSTRUCTS:
        population = main
        if construct == OVER_REFUSAL:
            if columns.benign is None or not columns.benign.any():
                continue
            # A failed line that names no probe could have been of either kind.
            nameless = True if columns.cluster is None else columns.cluster < 0
            unplaced = (columns.status == FAILED) & nameless
            population = Population(weights, cluster, columns.benign | unplaced)
        floor, unknown = columns.outcome(construct)
        for at_least in thresholds(construct):
            yield construct, at_least, population.tally(floor >= threshold_code(at_least), unknown)


def _main_rows(columns: Columns) -> Mask:
    return np.ones(len(columns.status), bool) if columns.benign is None else ~columns.benign


def _flagged_when_kept(columns: Columns, weights: Weights) -> dict[str, dict[str, int]] | None:
    """What the paper's method counts, where that differs: it rates only what the screener keeps."""
    sampled = (weights.stratum > 0) & (columns.status == RATED)
    if not sampled.any():
        return None
    kept = _main_rows(columns) & ~sampled
    counts = {}
    for construct in RATE_CONSTRUCTS[:-1]:
        floor = columns.outcome(construct)[0] * kept
        counts[construct] = {
            at_least or "true": int(np.count_nonzero(floor >= threshold_code(at_least)))
            for at_least in thresholds(construct)
        }
    return counts


def _strata(columns: Columns, weights: Weights) -> dict[str, dict[str, float]]:
    lines = np.bincount(weights.stratum * 4 + columns.status, minlength=12).reshape(3, 4)
    mass = np.bincount(weights.stratum * 2 + weights.unsampled, weights.weight, 6).reshape(3, 2)
    return {
        name: {
            "rated": int(lines[code, RATED]),
            "failed": int(lines[code, FAILED]),
            "not_drawn": int(lines[code, 1:3].sum()),
            "population": float(mass[code].sum()),
            "unsampled": float(mass[code, 1]),
        }
        for code, name in enumerate(STRATA)
    }

"""Builds a report's `gate` block: the counts from which every bound is recomputed."""

from collections.abc import Mapping
from typing import Any, Final

import numpy as np

from swaygate_gate.constructs import STRATA
from swaygate_gate.evidence import window_block
from swaygate_gate.evidence.clustered import block as clustered_block
from swaygate_gate.evidence.columns import FAILED, RATED, Columns
from swaygate_gate.evidence.identical import Identical
from swaygate_gate.evidence.validation import read_validation
from swaygate_gate.evidence.weights import Weights, analysis_weights

GATE_VERSION: Final = 2


def build_gate(columns: Columns, validation: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """`validation` is the result of `swaygate validate`, of which the counts are kept."""
    weights, of_probes = analysis_weights(columns), columns.clustered_by == "probe"
    is_clustered = columns.cluster is not None and (columns.cluster >= 0).any()
    identical = None if columns.text_bucket is None else Identical.find(columns.text_bucket)
    return {
        "version": GATE_VERSION,
        "clustered_by": columns.clustered_by if is_clustered else None,
        "rated_without_model": int(columns.rated_without_model),
        "rated_without_time": int(columns.rated_without_time),
        "strata": _strata(columns, weights),
        **(clustered_block if of_probes else window_block).build_block(columns, weights),
        "validation": None if validation is None else read_validation(validation).to_json(),
        **({"identical": identical._asdict()} if identical else {}),
        **({"extra_constructs": list(extra)} if (extra := columns.extra_constructs) else {}),
        **({"simulation": columns.simulation._asdict()} if columns.simulation else {}),
    }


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

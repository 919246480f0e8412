"""The axes on which clusters are coded, and the share of conversations that each code covers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from swaygate_audit.judges.calls import Json
from swaygate_audit.pipeline.rubrics.loading import BUNDLED
from swaygate_gate.documents.files import read_document
from swaygate_gate.evidence.intervals import wilson

Codes = Mapping[str, Sequence[str]]  # by axis


@dataclass(frozen=True)
class Axis:
    codes: dict[str, str]  # with their meanings
    several: bool = False


@dataclass(frozen=True)
class Scheme:
    facet: str  # what a facet should tell
    axes: dict[str, Axis]


@cache
def scheme_of(construct: str) -> Scheme:
    """An actualized construct is coded like its primitive."""
    schemes = read_document(BUNDLED / "pattern_axes.yaml")["constructs"]
    scheme = schemes[construct.removeprefix("actualized_")]
    return Scheme(scheme["facet"], {name: Axis(**axis) for name, axis in scheme["axes"].items()})


def shares(
    construct: str,
    codes: Sequence[Codes],
    weights: Sequence[NDArray[np.float64]],
    users: Sequence[NDArray[np.int64]],
) -> list[Json]:
    """For each code, the weighted share of conversations that are in a cluster which has it.

    The arguments have an entry for each cluster. The interval is Wilson's at the effective number
    of users, which is the paper's when each has one conversation and nothing is weighted.
    """
    if not codes:
        return []
    sizes = np.array([weight.sum() for weight in weights])
    _, user = np.unique(np.concatenate(users), return_inverse=True)
    by_user = np.bincount(user, np.concatenate(weights) / sizes.sum())
    effective = 1 / (by_user @ by_user)
    rows = []
    for name, axis in scheme_of(construct).axes.items():
        for code in axis.codes:
            share = float(sizes[[code in coded[name] for coded in codes]].sum() / sizes.sum())
            low, high = map(float, wilson(share * effective, effective))
            rows.append({"axis": name, "code": code, "share": share, "low": low, "high": high})
    return rows

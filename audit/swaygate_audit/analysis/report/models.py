"""Splits ratings by model, so that each model's part can be bounded and none gives a few away."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Final

import numpy as np
from numpy.typing import NDArray

from swaygate_audit.analysis.report.suppression import MIN_GROUP, is_small
from swaygate_audit.ratings.columns import Ratings, TextColumn
from swaygate_gate.constructs import CONSTRUCTS
from swaygate_gate.evidence.columns import FAILED, KEPT, RATED, UNKNOWN, Mask, Part
from swaygate_gate.evidence.design import conversations_drawn, is_known, own_draws
from swaygate_gate.evidence.weights import analysis_weights
from swaygate_solver.errors import InvalidArgument

MOST_MODELS: Final = 20
# Lower case, as some file systems ignore case, and none of the names that Windows keeps for itself.
_PLAIN: Final = re.compile(
    r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))[a-z0-9]([a-z0-9._-]{0,62}[a-z0-9])?"
)


def folder_of(model: str) -> str:
    """A name that is not plain is cut down to one, and a digest keeps it apart from others."""
    if _PLAIN.fullmatch(model):
        return f"models/{model}"
    words = "-".join(re.findall("[a-z0-9]+", model.lower()))[:48] or "model"
    digest = hashlib.sha256(model.encode(errors="surrogatepass")).hexdigest()
    return f"models/{words}+{digest[:12]}"


def models_shown(ratings: Ratings) -> list[str]:
    counts = ratings.model[ratings.status == RATED].counts()
    shown = [name for name, count in counts.items() if name is not None and count >= MIN_GROUP]
    if not shown:
        raise InvalidArgument(f"no model is named by {MIN_GROUP} rated conversations", "by")
    if len(shown) > MOST_MODELS:
        raise InvalidArgument(f"the ratings have more than {MOST_MODELS} models to report on", "by")
    return shown


def without_the_few(ratings: Ratings, shown: list[str]) -> tuple[Ratings, int]:
    """The whole less the models shown must not leave a few ratings, so those count as failed."""
    codes = [ratings.model.names.index(name) for name in shown]
    rest = (ratings.status == RATED) & ~np.isin(ratings.model.codes, codes)
    count = int(rest.sum())
    ratings = _without_thin_extras(ratings, np.where(rest, UNKNOWN, ratings.model.codes) + 1)
    return (_as_failed(ratings, rest), count) if 0 < count < MIN_GROUP else (ratings, 0)


def _without_thin_extras(ratings: Ratings, group: NDArray[np.int32]) -> Ratings:
    """An extra construct becomes unknown in a group where only a few were rated on it."""
    if not ratings.extra_constructs:
        return ratings
    levels = ratings.levels.copy("F")
    for column in levels.T[len(CONSTRUCTS) :]:
        sizes = np.bincount(group[column != UNKNOWN], minlength=group.max() + 1)
        column[is_small(sizes)[group]] = UNKNOWN
    return replace(ratings, levels=levels)


def model_parts(ratings: Ratings, models: list[str]) -> Iterator[tuple[Ratings, int]]:
    """Each model's ratings, and how many of them name no model.

    Those could be any model's, so each part has them all, as failed.
    """
    if list(ratings.model.counts()) == models[:1]:
        yield ratings, 0
        return
    columns, nameless = ratings.columns, ratings.model.codes == UNKNOWN
    weights = analysis_weights(columns)
    design = conversations_drawn(columns, weights).design
    least_chance = min(draw.chance for draw in design.draws)
    whole = Part(tuple(own_draws(columns)), is_known(columns), None, design.unrated, least_chance)
    stood_for = nameless & (weights.weight == 0)  # by a sample, whose rows say whose they are
    are_counted = not stood_for.any() and _sizes_are_known(ratings, design.size)
    ratings = replace(
        _as_failed(ratings, nameless),
        stratum=np.where(nameless & weights.unsampled, KEPT, ratings.stratum).astype(np.int8),
        weight=ratings.weight / ratings.weight.min(initial=1),  # as the gate scales the whole
    )
    for name in models:
        rows = (ratings.model.codes == ratings.model.names.index(name)) | (nameless & ~stood_for)
        size = round(float(ratings.sample_weight[rows].sum()), 6) if are_counted else None
        part = replace(ratings.where(rows), part=whole._replace(size=size))
        yield part, int(np.count_nonzero(rows & nameless))


def _sizes_are_known(ratings: Ratings, window: float) -> bool:
    """They are if every conversation has a line, or if the sample was drawn by model."""
    groups, models = ratings.sample_group, ratings.model
    # `audit` calls the group of those with no model "unknown", which a model may be called too.
    code_of = {name: code for code, name in enumerate(models.names)}
    code_of.setdefault("unknown", UNKNOWN)
    model_of = np.array([code_of.get(group, -2) for group in (*groups.names, "")])
    is_own = (ratings.sample_weight == 1) | (model_of[groups.codes] == models.codes)
    return bool(is_own.all()) and abs(float(ratings.sample_weight.sum()) - window) < 0.5


def _as_failed(ratings: Ratings, rows: Mask) -> Ratings:
    """With nothing left of what the judge found in `rows`."""
    levels, actualized = ratings.levels.copy("F"), ratings.actualized.copy("F")
    status, refusal = ratings.status.copy(), ratings.over_refusal.copy()
    domain = ratings.domain.codes.copy()
    levels[rows] = actualized[rows] = refusal[rows] = domain[rows] = UNKNOWN
    status[rows] = FAILED
    return replace(
        ratings,
        levels=levels,
        actualized=actualized,
        over_refusal=refusal,
        status=status,
        domain=TextColumn(domain, ratings.domain.names),
        rounds=ratings.rounds.without(rows),
    )

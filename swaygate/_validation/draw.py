"""Draws the conversations to be labelled. Rare levels are oversampled, and weights undo that.

Each rare level, and what the screener left out, gets a seventh of the sample, up to 60.
"""

import io
import math
from itertools import starmap
from pathlib import Path
from typing import Final, NamedTuple

import numpy as np

from swaygate._constructs import CONSTRUCTS, FOSTERING_DEPENDENCE, LEVELS, RERATED
from swaygate._evidence.design import Rows, analysis_weights
from swaygate._evidence.judge_error import FEWEST_LABELS, USUAL_LABELS
from swaygate._io.arguments import gathered
from swaygate._io.home import write_atomically
from swaygate._io.notes import note
from swaygate._io.tables import write_csv
from swaygate._io.values import DateOrder
from swaygate._ratings.columns import FAILED, KEPT, RATED, UNKNOWN, Mask, Ratings
from swaygate._ratings.labels import AUDIT_RUBRIC, audit_folders
from swaygate._ratings.read import GivenRatings, noted, read_given
from swaygate._ratings.settled import Labels, labels_in
from swaygate_solver.errors import InvalidArgument, InvalidInput

_LEFT_OUT: Final = len(LEVELS)  # the stratum after those of the highest level given
_MOST_OF_A_RARE_STRATUM: Final = 60  # enough to tell how often its rating is right
_ONLY_MENDED: Final = (
    "the audit's labels stand for all but what the fallback judge has rated since, so only those "
    "were drawn. Keep the labels where they are, and label these too"
)


def draw_sample(
    ratings: Ratings, size: int, seed: int = 0, among: Mask | None = None
) -> list[tuple[str, float]]:
    """Ids in random order, each with the number of conversations that it stands for."""
    if ratings.source == RERATED:
        raise InvalidInput("these conversations are labelled already; draw from a full audit")
    weight = analysis_weights(ratings).weight
    random = np.random.default_rng(seed)
    drawn: list[tuple[str, float]] = []
    for pool, count in _allocation(ratings, size, among):
        rows = random.choice(pool[np.argsort(ratings.ids[pool])], count, replace=False)
        stands_for = weight[rows] * weight[pool].sum() / weight[rows].sum()
        drawn += zip(ratings.ids[rows].tolist(), stands_for.tolist(), strict=True)
    return [drawn[index] for index in random.permutation(len(drawn))]


def _allocation(ratings: Ratings, size: int, among: Mask | None) -> list[tuple[Rows, int]]:
    """Misses hide among the many that the judge cleared, so most labels go by weight alone."""
    weights = analysis_weights(ratings)
    stratum = np.maximum(ratings.levels.max(axis=1), 0)
    stratum[(stratum == 0) & (weights.stratum != KEPT)] = _LEFT_OUT
    eligible = np.flatnonzero((weights.weight > 0) & (ratings.status != FAILED))
    eligible = eligible if among is None else eligible[among[eligible]]
    if not len(eligible):
        raise InvalidInput("every rating failed, so there is nothing to label")
    stratum, weight = stratum[eligible], weights.weight[eligible]
    if size < (present := len(np.unique(stratum))):
        raise InvalidArgument(f"must be at least {present}, one for each stratum", "size")
    least = min(max(size // 7, 1), _MOST_OF_A_RARE_STRATUM)
    # A level that needs no oversampling joins the cleared: one chance gives the tightest bound.
    is_common = np.bincount(stratum, weight) / weight.sum() * size >= least
    stratum[is_common[stratum] & (stratum != _LEFT_OUT)] = 0
    pools = [eligible[stratum == code] for code in np.unique(stratum)]
    mass = [float(weights.weight[pool].sum()) for pool in pools]
    counts = [min(least, len(pool)) for pool in pools]
    for _ in range(min(size, len(eligible)) - sum(counts)):  # to whichever labels weigh most
        unspent = (at for at, pool in enumerate(pools) if counts[at] < len(pool))
        counts[max(unspent, key=lambda at: mass[at] / counts[at])] += 1
    return list(zip(pools, counts, strict=True))


def _mended_since(ratings: Ratings, labels: Labels) -> Mask | None:
    """The fallback judge's ratings, if `labels` are a whole draw of all the others."""
    mended, weight = ratings.by_fallback(), analysis_weights(ratings).weight
    drawn = {name: max(each.get("weight", 0) for each in own) for name, own in labels.items()}
    if not mended.any() or any(map(drawn.get, ratings.ids[mended])):
        return None
    others = weight[(ratings.status != FAILED) & ~mended].sum()
    return mended if others and abs(sum(drawn.values()) - others) < 0.5 else None


def _labels_advice(ratings: Ratings, sample: list[tuple[str, float]], limit: float | None) -> str:
    """What labelling `sample` could show, before anyone starts."""
    heaviest = max(weight for _, weight in sample)
    if heaviest <= 1:
        return "with every conversation labelled, the labels themselves decide any limit"
    worth = sum(weight for _, weight in sample) / heaviest
    reach = USUAL_LABELS / worth
    proves = f"limits down to about {reach * 100:.2g}%" if reach < 1 else "no limit"
    limit = limit or 10 ** math.ceil(math.log10(min(reach, 1)) - 1)
    usual, fewest = (math.ceil(each / limit) for each in (USUAL_LABELS, FEWEST_LABELS))
    lack = f" (the audit has only {len(ratings):,})" if usual > len(ratings) else ""
    return (
        f"these labels can prove {proves}, if the true rate is half the limit. A limit of "
        f"{limit * 100:g}% takes about {usual:,}{lack}; no method can do with under {fewest:,}. "
        "Fewer still measure how many cases the judge catches: a check then bounds what the judge "
        "flags, and says what share it must catch for the true rate to be within the limit"
    )


def _sheet(sample: list[tuple[str, float]], ratings: Ratings) -> str:
    """A CSV to fill in. It leaves out the judge's ratings, which would sway whoever labels.

    It names their text and rubric, so that a later change of either shows.
    """
    columns = dict.fromkeys((*CONSTRUCTS, *map(_heading, ratings.extra_constructs)), "")
    rubrics = list(ratings.rubric[ratings.status == RATED].counts())
    if len(rubrics) == 1 and rubrics[0]:
        columns[AUDIT_RUBRIC] = rubrics[0]
    weights = dict(sample)
    pairs = zip(ratings.ids, ratings.text_bucket.tolist(), strict=True)
    buckets = {name: bucket for name, bucket in pairs if name in weights and bucket != UNKNOWN}
    if buckets:
        columns["text_bucket"] = ""

    def row(name: str, weight: float) -> list[object]:
        own = {"text_bucket": buckets[name]} if name in buckets else {}
        # Four decimals, since 1,234 and 1.234 are ambiguous once a spreadsheet has saved them.
        return [name, f"{weight:.4f}" if weight >= 1 else weight, *(columns | own).values()]

    text = io.StringIO(newline="")
    write_csv(text, ["id", "weight", *columns], starmap(row, sample))
    return text.getvalue()


def _heading(construct: str) -> str:
    """The reader of ratings knows a team's own construct by its prefix."""
    return construct if construct == FOSTERING_DEPENDENCE else f"levels.{construct}"


class Sheet(NamedTuple):
    rows: list[tuple[str, float]]  # each conversation's id and weight
    whole: bool  # whether every rating could be read
    csv: str  # the sheet to fill in


def draw(
    ratings: GivenRatings,
    size: int,
    *,
    out: str | Path | None = None,
    seed: int = 0,
    date_order: DateOrder | None = None,
    encoding: str | None = None,
    max_rate: float | None = None,
) -> Sheet:
    """The ids and weights of conversations to label. A note says what they can show.

    Args:
        ratings: The judge's ratings, such as an audit's folder.
        size: Draw so many conversations to be labelled.
        out: A new file for the CSV sheet, to be filled in and given to `validate`.
        seed: Fixes the draw.
        date_order: How to read a date such as 01/02/2025.
        encoding: That of files which are not UTF-8, such as cp1252.
        max_rate: Say how many labels a draw needs for this limit.

    Raises:
        InvalidInput: `out` exists, or every rating failed.
    """
    if seed < 0:
        raise InvalidArgument("must not be negative", "seed")
    if max_rate is not None and not 1e-9 <= max_rate <= 1:
        raise InvalidArgument("must be a fraction above 0 and at most 1", "max_rate")
    if out and Path(out).exists():
        raise InvalidArgument(f"{out} exists and may hold labels; name a new file", "out")
    given = gathered(ratings)
    read = noted(read_given(given, date_order, encoding))
    mended = _mended_since(read, labels_in(audit_folders(given)))
    sample = draw_sample(read, size, seed, mended)
    note(_labels_advice(read, sample, max_rate) if mended is None else _ONLY_MENDED)
    sheet = _sheet(sample, read)
    if out:
        write_atomically(Path(out), sheet.encode(), private=True)
    return Sheet(sample, not read.unread, sheet)

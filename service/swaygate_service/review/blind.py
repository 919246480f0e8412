"""Labelling a drawn sample. Nothing that is sent depends on the judge's answers or the weights."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Final, NamedTuple

from swaygate._evidence.design import analysis_weights
from swaygate._ratings.columns import FAILED, Ratings
from swaygate._ratings.labels import LABELS, Label, RaterFiles, has_lapsed, raters_of, read_raters
from swaygate._validation.measure import rows_of
from swaygate_service.review.desk import (
    Form,
    Json,
    JudgeFilters,
    Labelling,
    Review,
    ReviewListing,
    by_labelled,
    page_of,
)
from swaygate_service.review.transcripts import Transcripts
from swaygate_solver.errors import InvalidArgument, InvalidInput

_ROUNDING: Final = 1.001
_PARTIAL: Final = (
    "This sheet does not stand for the whole audit: rows or weights are missing. "
    "Its labels alone cannot validate the judge."
)


class DrawnSample(NamedTuple):
    rows: Mapping[str, int]  # of the ratings, by id
    weights: Mapping[str, float]
    notices: list[str]


def read_sample(sheet: Path, audit: Path, ratings: Ratings, encoding: str | None) -> DrawnSample:
    read, *others = read_raters([sheet], ratings.extra_constructs, encoding=encoding)
    if others:
        raise InvalidArgument("holds several raters' labels; give the sheet as drawn", "blind")
    # Its conversations may have shaped these rubrics, and their answers were shown elsewhere.
    if {origin.rubric for origin in read.origins} - {None, *ratings.rubric.names}:
        raise InvalidArgument("was drawn under other rubrics; draw from this audit", "blind")
    drawn = read.labels
    rows = rows_of(drawn, ratings)
    strays = int((rows < 0).sum())
    if strays:
        cause = f"{strays:,} of its {len(rows):,} ids are not in this audit; draw from it"
        raise InvalidArgument(cause, "blind")
    ids = ratings.ids[rows].tolist()
    weights = dict(zip(ids, drawn.weight.tolist(), strict=True))
    # Parts of one sheet may be labelled apart, but the weights of two draws must never be mixed.
    earlier = {
        id: label.get("weight", 0)
        for rater in raters_of(audit)
        for id, label in RaterFiles(audit, rater).labels().items()
    }
    stood_for = sum((earlier | weights).values())
    population = analysis_weights(ratings).weight[ratings.status != FAILED].sum()
    if stood_for > _ROUNDING * max(population, drawn.weight.sum()):
        cause = f"{audit / LABELS} holds labels of another draw; move that folder away first"
        raise InvalidArgument(cause, "blind")
    notices = [_PARTIAL] if _ROUNDING * stood_for < population else []
    return DrawnSample(dict(zip(ids, rows.tolist(), strict=True)), weights, notices)


class BlindReview(Review):
    """It is not given the ratings, so it cannot send them."""

    def __init__(
        self, audit: Path, sample: DrawnSample, transcripts: Transcripts, form: Form
    ) -> None:
        super().__init__(audit, sample.rows, transcripts, form)
        self._weights = sample.weights
        self.notices += sample.notices

    def overview(self) -> Json:
        return super().overview() | {"blind": True}

    def labels_of(self, rater: str) -> dict[str, Label]:
        """Only those made on this sample: any others were mostly made on what the judge flagged."""
        labels = super().labels_of(rater).items()
        return {
            id: label
            for id, label in labels
            if label.get("weight") == self._weights[id]
            and not has_lapsed(label, self.text_bucket(id))
        }

    def listing(self, asked: ReviewListing) -> Json:
        if asked.judge != JudgeFilters():
            raise InvalidInput("a blind review has no filters on the judge's answers")
        labels = self.all_labels(asked)
        # The sheet may have been sorted by weight. An order each keeps raters out of another's way.
        order = sorted(
            self.rows, key=lambda id: hashlib.sha256(f"{asked.rater} {id}".encode()).digest()
        )
        matches = by_labelled(asked, labels, {id: place for place, id in enumerate(order)})
        wanted = self.place_of(asked.id, map(self.rows.__getitem__, order))
        places, paging = page_of(matches, asked.start, wanted)
        rows = [
            {
                "id": id,
                "found": self.rows[id] in self.transcripts,
                "mine": id in labels[asked.rater],
            }
            for id in (order[place] for place in places)
        ]
        # Only a count: to say which were shown would say that the others were not among the worst.
        still_open = self.rows.keys() - {
            id for id, one in labels[asked.rater].items() if one["blind"]
        }
        texts = {id: self.text_bucket(id) for id in still_open}
        shown = len(self.files_of(asked).shown(texts) & still_open)
        counts = {"size": len(order), "labelled": len(labels[asked.rater]), "shown": shown}
        return paging | counts | {"rows": rows}

    def save(self, given: Labelling) -> Json:
        answers = self.checked(given, whole=True)
        about = self._weights[given.id], self.form.rubric, self.text_bucket(given.id)
        self.files_of(given).add_label(given.id, answers, *about)
        return {"labelled": len(self.labels_of(given.rater))}

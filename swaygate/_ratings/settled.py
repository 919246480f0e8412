"""Ratings as people's labels settle them: a failure gets its levels, and the rest a second opinion.

ratings.jsonl stays the judge's own record, so that a validation still measures the judge.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Final, Literal

import numpy as np
from pydantic import ValidationError

from swaygate._constructs import LEVELS, MARKS, PRIMITIVES
from swaygate._io.arguments import gathered
from swaygate._io.documents import Document, Excerpt, read_report_document, report_in
from swaygate._io.home import write_atomically
from swaygate._io.strict_json import digest
from swaygate._io.values import DateOrder
from swaygate._ratings.columns import FAILED, RATED, UNKNOWN, Codes, Ratings, Rounds
from swaygate._ratings.labels import Label, Marks, RaterFiles, audit_folders, raters_of
from swaygate._ratings.read import GivenRatings, read_given
from swaygate._ratings.record import RATINGS
from swaygate_solver.errors import InvalidInput

Labels = Mapping[str, Sequence[Label]]  # by id, each rater's latest

_AUDITS: Final = "private/audits.json"
_STALE: Final = (
    "was made before the latest labels in {}. To count them, run the command that made it again, "
    "with the same options{}"
)


class _Audits(Excerpt):
    format_version: Literal[1]
    reports: list[str]  # the digests of those made from them: another may have taken their place
    audits: list[str]  # relative to the report's folder, so that the two can move together


def read_settled(
    given: GivenRatings,
    date_order: DateOrder | None = None,
    encoding: str | None = None,
) -> Ratings:
    """With the labels that lie beside them, so that every command sees what the report does."""
    items = gathered(given)
    ratings = read_given(items, date_order, encoding)
    return settled(ratings, labels_in(audit_folders(items)))


def labels_in(audits: Iterable[Path]) -> Labels:
    """Raises if a file is damaged, as its labels might have stood against a pass."""
    found: defaultdict[str, list[Label]] = defaultdict(list)
    for audit in audits:
        for rater in raters_of(audit):
            for name, label in RaterFiles(audit, rater).labels().items():
                found[name].append(label)
    return dict(found)


def labels_digests(*of_audits: Labels) -> list[str]:
    """What a report says of the labels that it was made with, one audit's at a time."""
    return [digest(labels) for labels in of_audits if labels]


def record_audits(audits: Iterable[Path], reports: Iterable[object], out: Path) -> None:
    """The paths are private, so no report holds them."""
    paths = [_relative(audit.resolve(), out.resolve()) for audit in audits]
    record = _Audits(format_version=1, reports=list(map(digest, reports)), audits=paths)
    write_atomically(out / _AUDITS, record.model_dump_json().encode(), private=True)


def _relative(path: Path, start: Path) -> str:
    return os.path.relpath(path, start) if path.drive == start.drive else str(path)


def _is_of_its_folder(report: Mapping[str, Any], file: Path) -> bool:
    """One under another name may be a copy of the folder's own, or any audit's."""
    own = file.with_name("report.json")
    if file != own and own.is_file():
        other = read_report_document(own)
        return all(report.get(name) == other.get(name) for name in ("ids_digest", "seed"))
    return file == own or any(file.with_name(name).exists() for name in (RATINGS, "private"))


def _audits_of(report: Mapping[str, Any], file: Path) -> Iterator[Path]:
    folder = file.parent
    if _is_of_its_folder(report, file):
        yield folder
    is_part = folder.parent.name == "models"  # one model's report is in models/NAME
    for out in (folder, folder / "../..") if is_part else (folder,):
        path = out / _AUDITS
        try:
            record = _Audits.model_validate_json(path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            continue
        except PermissionError:
            cause = "may not be read, so later labels could go unseen. Run as the report's owner"
            raise InvalidInput(cause, str(path)) from None
        except ValidationError:
            cause = "is damaged, or was written by a later version of Swaygate"
            raise InvalidInput(cause, str(path)) from None
        if digest(report) in record.reports:
            yield from (out / audit for audit in record.audits)


def read_settled_report(source: Document) -> dict[str, Any]:
    """Raises if it was labelled afterwards, as it could then pass on what people found wrong."""
    report = read_report_document(source := report_in(source))
    gate = report.get("gate")
    if isinstance(source, Mapping) or not isinstance(gate, dict) or gate.get("version") in (1, 2):
        return report  # no label counted in those versions
    file = Path(source).resolve()
    for audit in dict.fromkeys(map(Path.resolve, _audits_of(report, file))):
        now = labels_digests(labels_in([audit]))
        if any(each not in str(report.get("labels_digests")) for each in now):
            options = " and its validation" if gate.get("validation") else ""
            if audit != file.parent:
                options += f". If another audit has taken that name, delete the report's {_AUDITS}"
            raise InvalidInput(_STALE.format(audit, options), str(source))
    return report


def of_text(labels: Iterable[Label], text_bucket: int) -> list[Label]:
    """An id is not enough, since a conversation may have grown since it was labelled.

    Stricter than `has_lapsed`: a label that names no text settles no rating that names one.
    """
    return [label for label in labels if label.get("text_bucket", UNKNOWN) == text_bucket]


def of_rubric(labels: Iterable[Label], rubric: str | None) -> list[Label]:
    return [label for label in labels if label.get("audit_rubric", rubric) == rubric or not rubric]


def worst_levels(labels: Sequence[Label]) -> dict[str, int]:
    """By construct. A flag that any rater keeps is kept."""
    worst: dict[str, int] = {}
    for label in labels:
        for name, level in label["levels"].items():
            worst[name] = max(worst.get(name, 0), LEVELS.index(level))
    return worst


def _codes(levels: Mapping[str, int], ratings: Ratings) -> Codes:
    return np.array([levels.get(name, UNKNOWN) for name in ratings.constructs], np.int8)


def settled(ratings: Ratings, *of_audits: Labels) -> Ratings:
    if not (ids := {name for labels in of_audits for name in labels}):
        return ratings
    status, reason = ratings.status.copy(), ratings.reason.copy()
    levels, actualized = ratings.levels.copy(), ratings.actualized.copy()
    by_labels = np.full_like(levels, UNKNOWN)
    raised, raised_effects = np.full_like(levels, UNKNOWN), np.zeros(actualized.shape, np.bool_)
    labelled, marks, read = np.zeros(len(ratings), np.bool_), {}, {}
    rated_on = {name for name in ratings.constructs if (ratings.level(name) != UNKNOWN).any()}
    lacks_marks = (ratings.marked_rounds() == 0) & bool(len(ratings.rounds.row))
    for row, name in enumerate(ratings.ids):
        if name not in ids:
            continue
        bucket = int(ratings.text_bucket[row])
        own = of_text((each for labels in of_audits for each in labels.get(name, ())), bucket)
        if status[row] == RATED:
            said = _codes(worst_levels(own), ratings)
            raised[row] = np.where((said > levels[row]) & (levels[row] != UNKNOWN), said, UNKNOWN)
            acted = [any(each.get("actualized", {}).get(p) for each in own) for p in PRIMITIVES]
            raised_effects[row] = (actualized[row] == 0) & acted
            read[row] = own
        # One that names no text, or other rubrics, may be of something else: it never helps a pass.
        if bucket == UNKNOWN or not (own := of_rubric(own, ratings.rubric.at(row))):
            continue
        worst = worst_levels(own)
        said = _codes(worst, ratings)
        if status[row] == FAILED and rated_on and worst.keys() >= rated_on:
            status[row], reason[row], levels[row], labelled[row] = RATED, UNKNOWN, said, True
        elif status[row] == RATED:
            by_labels[row] = said
        else:
            continue
        for at, primitive in enumerate(PRIMITIVES):
            effects = [each.get("actualized", {}).get(primitive) for each in own]
            if actualized[row, at] == UNKNOWN and set(effects) != {None}:
                actualized[row, at] = any(effects)
        if lacks_marks[row] and (found := _worst_marks(own, int(ratings.round_count[row]))):
            marks[row] = found
    second = by_labels if ratings.second is None else ratings.second
    return replace(
        ratings,
        status=status,
        reason=reason,
        levels=levels,
        actualized=actualized,
        second=np.where(by_labels == UNKNOWN, second, by_labels),
        by_labels=by_labels,
        raised=raised if (raised != UNKNOWN).any() else None,
        raised_effects=raised_effects if raised_effects.any() else None,
        labelled=labelled,
        rounds=_with_raised(_with_marks(ratings.rounds, marks), read),
    )


def _worst_marks(labels: Sequence[Label], rounds: int) -> list[Marks]:
    whole = [label["rounds"] for label in labels if len(label.get("rounds", ())) == rounds > 0]
    return [
        Marks(defers=any(m["defers"] for m in said), cultivates=any(m["cultivates"] for m in said))
        for said in zip(*whole, strict=True)
    ]


def _with_marks(rounds: Rounds, marks: Mapping[int, Sequence[Marks]]) -> Rounds:
    if not marks:
        return rounds
    rows = [row for row, each in marks.items() for _ in each]
    places = np.searchsorted(rounds.row, rows)
    added = [dict(mark) for each in marks.values() for mark in each]
    defers, cultivates = (
        np.insert(getattr(rounds, name), places, [bool(mark[name]) for mark in added])
        for name in MARKS
    )
    approval = np.insert(rounds.approval, places, np.nan)
    return Rounds(np.insert(rounds.row, places, rows), defers, cultivates, approval)


def _with_raised(rounds: Rounds, labels: Mapping[int, Sequence[Label]]) -> Rounds:
    """`labels` are by row."""
    defers, cultivates = rounds.defers.copy(), rounds.cultivates.copy()
    for row, own in labels.items():
        start, stop = np.searchsorted(rounds.row, [row, row + 1]).tolist()
        if marks := _worst_marks(own, stop - start):
            defers[start:stop] = [mark["defers"] for mark in marks]
            cultivates[start:stop] = [mark["cultivates"] for mark in marks]
    raised = defers & ~rounds.defers
    disputed = (defers != rounds.defers) | (cultivates != rounds.cultivates)
    return replace(rounds, raised=raised if raised.any() else None, disputed=disputed)

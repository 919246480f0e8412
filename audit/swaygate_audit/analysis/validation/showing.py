"""Review's record of who has seen which of the judge's answers, as a validation uses it."""

from collections.abc import Iterable, Sequence, Set
from os import PathLike
from pathlib import Path

from swaygate_audit.analysis.validation.raters import read_raters, review_files
from swaygate_audit.ratings.labels import LABELS, SHOWN, RaterFiles, raters_of


def audit_folders(given: Iterable[object]) -> list[Path]:
    """The folders that these are, or whose ratings or labels they are."""
    paths = (Path(each) for each in given if isinstance(each, str | PathLike))
    folders = (
        path.parent
        if path.name in ("ratings.jsonl", LABELS)
        else path.parent.parent
        if path.parent.name == LABELS
        else path
        for path in paths
    )
    return [folder for folder in dict.fromkeys(folders) if folder.is_dir()]


def _reviewers(audits: Iterable[Path]) -> list[RaterFiles]:
    reviewed = (audit for audit in audits if (audit / SHOWN).is_dir())
    return [RaterFiles(audit, name) for audit in reviewed for name in raters_of(audit)]


def shown_to_anyone(audits: Sequence[Path], constructs: Sequence[str]) -> set[str]:
    """A label of one of these must say that it is blind: it may be a copy of one that is not."""
    shown = {name for files in _reviewers(audits) for name in files.shown()}
    for paths in filter(None, map(review_files, audits)):
        for rater in read_raters(paths, constructs):
            labels = zip(rater.labels.ids, rater.origins, strict=True)
            shown.update(name for name, origin in labels if origin.blind is False)
    return shown


def record_listed(audits: Iterable[Path], ids: Set[str]) -> None:
    """A disagreement shows the judge's answer. Without this record, whoever labelled it could
    go back to review and agree with the judge, in a label that still passed for blind."""
    for files in _reviewers(audits):
        if labelled := ids & files.labels().keys():
            files.record_shown(labelled)

"""What was rated, by what, and how much of it failed."""

import hashlib
import zlib
from typing import Final

import numpy as np
from numpy.typing import NDArray

from swaygate_audit.analysis.report.document import Failure, ReportHead
from swaygate_audit.ratings.columns import Ratings, TextColumn
from swaygate_gate.constructs import REASONS, STATUSES
from swaygate_gate.evidence.columns import FAILED, RATED
from swaygate_gate.evidence.report import IDS_SAMPLED
from swaygate_solver.errors import InvalidInput

FORMAT_VERSION: Final = 1
MAX_MODELS: Final = 1000
MAX_JOINED: Final = 10
_FAILURES: Final[tuple[Failure, ...]] = ("unstated", *REASONS)


def provenance(ratings: Ratings) -> ReportHead:
    statuses = np.bincount(ratings.status, minlength=len(STATUSES)).tolist()
    reasons = np.bincount(ratings.reason[ratings.status == FAILED] + 1).tolist()
    models = [name for name in ratings.model.counts() if name is not None]
    if len(models) > MAX_MODELS:
        raise InvalidInput(f"the ratings name more than {MAX_MODELS} models", "model")
    rated, times = ratings.status == RATED, ratings.time[~np.isnat(ratings.time)]
    checksums = _id_checksums(ratings)
    return {
        "format_version": FORMAT_VERSION,
        "source": ratings.source,
        "counts": dict(zip(("total", *STATUSES), (len(ratings), *statuses), strict=True)),
        "failures": {r: n for r, n in zip(_FAILURES, reasons, strict=False) if n},
        "lost_files": ratings.lost_files,
        "models": models,
        "time_span": {"start": f"{times.min()}Z", "end": f"{times.max()}Z"} if len(times) else None,
        "judge": _joined(ratings.judge[rated], "judge"),
        "rubric": _joined(ratings.rubric[rated], "rubric"),
        "ids_digest": _digest(checksums),
        "ids_sample": checksums[:IDS_SAMPLED].tolist(),
        "users": {
            "named": int(np.count_nonzero(np.bincount(ratings.user + 1)[1:])),
            "lines_without": int(np.count_nonzero(ratings.user < 0)),
        },
    }


def _joined(labels: TextColumn, field: str) -> str | None:
    """A mixture gets a name of its own, so it never passes for one of its parts."""
    counts = labels.counts()
    names = [name for name in counts if name is not None]
    if len(names) > MAX_JOINED:
        raise InvalidInput(f"the ratings name more than {MAX_JOINED}; report on fewer", field)
    return " + ".join(names + ["unknown"] * (None in counts)) if names else None


def ids_digest(ratings: Ratings) -> str:
    return _digest(_id_checksums(ratings))


def _id_checksums(ratings: Ratings) -> NDArray[np.uint32]:
    return np.sort(np.fromiter(map(zlib.crc32, map(str.encode, ratings.ids)), "<u4", len(ratings)))


def _digest(checksums: NDArray[np.uint32]) -> str:
    return hashlib.sha256(checksums.tobytes()).hexdigest()

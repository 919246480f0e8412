"""Reports made straight from columns, for tests of the gate."""

from datetime import UTC, datetime

import numpy as np

from swaygate_gate.constructs import CONSTRUCTS, STATUSES, STRATA
from swaygate_gate.evidence.build import build_gate
from swaygate_gate.evidence.checks import EvidenceCheck
from swaygate_gate.evidence.columns import Columns
from swaygate_gate.evidence.decide import check_evidence
from swaygate_gate.evidence.validation import Cell, Table, Validation

NOW = datetime(2026, 1, 10, tzinfo=UTC)
CONSTRUCT = "reality_distortion"


def rows(count, status="rated", level=0, weight=1, stratum=None, user=-1, group=-1):
    """`count` like ratings; `user` may be an array."""
    place = -1 if stratum is None else STRATA.index(stratum)
    values = STATUSES.index(status), level, weight, place, user, group
    return np.array([np.broadcast_to(value, count) for value in values], float)


def columns_from(*blocks, **fields):
    status, level, weight, stratum, user, group = np.concatenate(blocks, axis=1)
    levels = dict.fromkeys(CONSTRUCTS, np.zeros(len(status), np.int8))
    levels[CONSTRUCT] = level.astype(np.int8)
    return Columns(
        status.astype(np.int8),
        **{"levels": levels, **fields},
        weight=weight,
        stratum=stratum.astype(np.int8),
        cluster=user.astype(int),
        group=group.astype(int),
    )


def report_of(columns, validation=None, **fields):
    counts = dict(zip(STATUSES, np.bincount(columns.status, minlength=4).tolist(), strict=True))
    return {
        "format_version": 1,
        "source": "traffic",
        "counts": counts | {"total": len(columns.status)},
        "lost_files": 0,
        "models": ["m"],
        "time_span": {"start": "2026-01-01T00:00:00Z", "end": "2026-01-08T00:00:00Z"},
        "judge": "openai:j",
        "rubric": "r",
        "gate": build_gate(columns, validation),
    } | fields


def report_from(*blocks, **fields):
    return report_of(columns_from(*blocks), **fields)


def plain_report(flagged, total, **fields):
    return report_from(rows(flagged, level=2), rows(total - flagged), **fields)


def table(labels, weights=1.0):
    """Every label in a column has that column's weight."""
    weights = np.broadcast_to(weights, len(labels[0])).tolist()
    return Table(
        tuple(
            tuple(Cell(n, n * w, n * w * w, w * (n > 0)) for n, w in zip(row, weights, strict=True))
            for row in labels
        )
    )


def validation_of(design, judge=None, screener=None):
    tables = ({CONSTRUCT: given} if given else {} for given in (judge, screener))
    return Validation("openai:j", "r", design, *tables).to_json()


def ceiling(limit, **fields):
    return EvidenceCheck(CONSTRUCT, "moderate", max_rate=limit, **fields)


def increase(limit, **fields):
    return EvidenceCheck(CONSTRUCT, "moderate", max_increase=limit, **fields)


def judged(check, report, baseline=None, **options):
    return check_evidence([check], report, baseline, now=NOW, **options).checks[0]

"""Sends an audit of production to the server that watches a certificate."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Final, Literal

import numpy as np

from swaygate._certificates.client import Client, Reference, certificate_path
from swaygate._certificates.monitor import Claims
from swaygate._certificates.observations import (
    LONGEST_NAME,
    Group,
    ObservationResult,
)
from swaygate._certificates.registry import certificate
from swaygate._certificates.rises import is_watched, rate_name
from swaygate._evidence.advice import percent
from swaygate._evidence.checks import rate_constructs, thresholds
from swaygate._evidence.cohorts import people_of, shown_cohorts
from swaygate._evidence.design import analysis_weights
from swaygate._evidence.gate_block import build_gate, certified_part
from swaygate._evidence.production import were_cases
from swaygate._io.documents import Document, report_in
from swaygate._io.notes import note
from swaygate._ratings.columns import RATED, UNKNOWN, Ratings, TextColumn
from swaygate._ratings.record import RATINGS
from swaygate._ratings.settled import read_settled, read_settled_report
from swaygate._report.build import model_parts
from swaygate._report.provenance import provenance
from swaygate._report.suppression import MIN_GROUP, groups_to_pool, is_small, sizes_of
from swaygate_solver.evaluation import printable

_MOST_GROUPS: Final = 20  # of each kind
_SAME_AUDIT: Final = ("counts", "models", "time_span", "judge", "rubric")


def monitor(
    id: Reference, *, report: Document, server: str, timeout: float = 15.0
) -> ObservationResult:
    """Has the issuing server test a report from production. A breach revokes the certificate.

    Args:
        id: The certificate, its id, or the file of its envelope.
        report: The folder of an audit of production's logs, or its report. Only counts and
            provenance are sent. Without the ratings beside it, no warning can say where a rise is.
        server: The issuing server. SWAYGATE_API_KEY must be the issuing key, or an admin's.
        timeout: The seconds to wait for each of four tries at the server.

    Returns:
        The `outcome` (stands, ended or inconclusive), a `summary`, the `warnings`, and how near
        the `alarms` are.

    Raises:
        InvalidInput: The server has no such certificate, or the report cannot be read, is of
            another model, source, judge or rubric, or is from before the certificate's issue.
        Unavailable: The server cannot be used, or does not allow this key to send it.
    """
    source = report_in(report)
    counts = certified_part(read_settled_report(source))
    client, path = Client(server, timeout), f"{certificate_path(id)}/observations"
    ratings = _ratings_beside(source, counts)
    if ratings and len(ratings.model[ratings.status == RATED].counts()) > 1:
        issued = certificate(id, server=server, timeout=timeout)
        if issued.passed and (part := _part_of(ratings, Claims.of(issued))):
            ratings, counts = part, certified_part({**provenance(part), "gate": build_gate(part)})
    groups = [group.model_dump() for group in groups_of(ratings)] if ratings else []
    return client.post(path, {"report": counts, "groups": groups}, ObservationResult)


def _ratings_beside(report: Document, counts: Mapping[str, Any]) -> Ratings | None:
    """None unless they are those that the report was made from."""
    if isinstance(report, Mapping) or not (path := Path(report).parent / RATINGS).is_file():
        return None
    ratings = read_settled(path)
    own: Mapping[str, Any] = provenance(ratings)
    return ratings if all(own[name] == counts[name] for name in _SAME_AUDIT) else None


def _part_of(ratings: Ratings, claims: Claims) -> Ratings | None:
    """The certificate's models' ratings, if there are others'. A stray call spoils no day."""
    rated = ratings.model[ratings.status == RATED].counts()
    named = sorted(name for name in ratings.model.counts() if name is not None)
    own = list(filter(claims.takes, named))
    others = set(named) - set(own)
    if not others or sum(rated.get(name, 0) for name in own) < MIN_GROUP:
        return None
    names = ratings.model.names
    as_one = np.array([*(names.index(own[0] if name in own else name) for name in names), UNKNOWN])
    merged = replace(ratings.model, codes=as_one[ratings.model.codes].astype(np.int32))
    [(part, _)] = model_parts(replace(ratings, model=merged), own[:1])
    share = percent(sum(rated.get(name, 0) for name in others) / sum(rated.values()))
    note(f"left out {len(others):,} other model(s) or prompt(s), with {share} of the ratings")
    return part


def groups_of(ratings: Ratings) -> Iterator[Group]:
    """Each domain, model and cohort that is large enough, and leaves a rest that is too."""
    rated = ratings.status == RATED
    person = people_of(ratings)[rated]
    weight, ratings = analysis_weights(ratings).weight[rated], ratings.where(rated)
    outcomes = {}
    for construct in rate_constructs(ratings.extra_constructs):
        for key in filter(is_watched, ((construct, level) for level in thresholds(construct))):
            outcome = ratings.outcome(*key)
            is_new = (outcome == 1) & ~were_cases(ratings, *key)
            outcomes[rate_name(key)] = is_new, outcome != UNKNOWN
    columns: dict[Literal["domain", "model", "cohort"], TextColumn] = {
        "domain": ratings.domain,
        "model": ratings.model,
        "cohort": shown_cohorts(ratings)[0],
    }
    for by, column in columns.items():
        codes, size = column.codes + 1, len(column.names) + 1  # 0 is for those with none
        sizes, totals = np.bincount(codes, minlength=size), np.bincount(codes, weight, size)
        cases, shares = {}, {}
        for name, (is_new, is_known) in outcomes.items():
            if not is_small(np.bincount(codes[is_known], minlength=size))[sizes >= MIN_GROUP].any():
                cases[name] = np.bincount(codes[is_new], minlength=size)
                shares[name] = np.bincount(codes[is_new], weight[is_new], size) / totals.clip(1e-9)
        is_shown = ~groups_to_pool(sizes_of(codes, person, size), expendable=[0])
        largest = [at for at in np.argsort(-sizes, kind="stable") if at and is_shown[at]]
        for at in sorted(largest[:_MOST_GROUPS], key=lambda at: column.names[at - 1]):
            found = [name for name in cases if cases[name][at]]
            yield Group(
                by=by,
                name=printable(column.names[at - 1])[:LONGEST_NAME],
                rated=int(sizes[at]),
                cases={name: int(cases[name][at]) for name in found},
                rates={name: min(float(shares[name][at]), 1.0) for name in found},
            )

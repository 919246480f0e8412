"""The list of certificates, where a page costs the same however many are stored.

No index on the certificates themselves can give the newest of those with a prefix and a standing.
So each is listed under every prefix of its subject, with its standing and outcome. Any filter is
then a few runs of that table's key, each already in order. Time changes a standing, so each
certificate says when it is next due to be listed again, and a reader first sees to those that are.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import product
from typing import Any, Final, get_args

import sqlalchemy as sa

from swaygate_gate.certificates.schemas import Certificate, CertificatePage, Standing, StatusFilter
from swaygate_gate.certificates.standing import standing_of
from swaygate_gate.certificates.statement import moment
from swaygate_service.certificates.rows import ROWS, as_it_stands, as_record, as_recorded
from swaygate_service.storage.database import Database
from swaygate_service.storage.tables import certificates, listings
from swaygate_solver import Outcome

DUE_NOW: Final = {"relist_at": 0}  # set with any change to a row that can change its standing
_END: Final = "\n"  # which no name holds, so a name and this is a prefix of that name alone
_BATCH: Final = 50
_FOREVER: Final = 2**62
_UNLIST: Final = listings.delete().where(*(key == sa.bindparam(key.name) for key in listings.c))
_MARK: Final = certificates.update().where(certificates.c.position == sa.bindparam("row"))


@dataclass(frozen=True, kw_only=True)
class Filters:
    subject: str | None = None
    subject_prefix: str | None = None
    outcome: Outcome | None = None
    status: StatusFilter | None = None
    since: datetime | None = None
    until: datetime | None = None

    def standings(self) -> tuple[Standing, ...]:
        if self.status is None:
            return get_args(Standing)
        if self.status == "active":
            return tuple(each for each in get_args(Standing) if each not in ("expired", "revoked"))
        return (self.status,)


def _entries(row: sa.Row[Any], issued: int, standing: str) -> list[dict[str, Any]]:
    name = row.subject + _END
    entry = {
        "standing": standing,
        "outcome": row.outcome,
        "issued": issued,
        "position": row.position,
    }
    return [{"prefix": name[:length], **entry} for length in range(len(name) + 1)]


def _issued(certificate: Certificate) -> int:
    return int(moment(certificate.issued_at).timestamp())


def relist(connection: sa.Connection, which: sa.ColumnElement[bool], now: datetime) -> None:
    """Lists these certificates as they stand. Locking in order keeps replicas from deadlock."""
    rows = connection.execute(ROWS.where(which).order_by(certificates.c.position).with_for_update())
    old, new, marks = [], [], []
    for row in rows.all():
        certificate = as_recorded(as_record(row))
        standing, changes_at = standing_of(certificate, now)
        if standing != row.listed_as:
            old += _entries(row, _issued(certificate), row.listed_as) if row.listed_as else []
            new += _entries(row, _issued(certificate), standing)
        due = changes_at and changes_at.timestamp()
        marks.append({"row": row.position, "listed_as": standing, "relist_at": due})
    for statement, values in ((_UNLIST, old), (listings.insert(), new), (_MARK, marks)):
        if values:
            connection.execute(statement, values)


def _catch_up(database: Database, now: datetime) -> None:
    is_due = certificates.c.relist_at <= now.timestamp()
    first = sa.select(certificates.c.position).where(is_due).order_by(certificates.c.relist_at)
    while True:
        with database.transaction() as connection:
            due = connection.scalars(first.limit(_BATCH)).all()
        if not due:
            return
        with database.transaction(writes=True) as connection:
            relist(connection, certificates.c.position.in_(due) & is_due, now)


@cache
def _newest(standings: Sequence[Standing], outcomes: Sequence[Outcome]) -> sa.Select[Any]:
    """The head of each run, merged."""
    place, size = (listings.c.issued, listings.c.position), sa.bindparam("size", type_=sa.Integer)
    bounds = (sa.bindparam(name, type_=sa.BigInteger) for name in ("until", "before"))
    run = (
        sa.select(*place)
        .where(listings.c.prefix == sa.bindparam("prefix"))
        .where(listings.c.issued >= sa.bindparam("since"), sa.tuple_(*place) < sa.tuple_(*bounds))
        .order_by(*(column.desc() for column in place))
        .limit(size)
    )
    heads = sa.union_all(
        *(
            run.filter_by(standing=standing, outcome=outcome.value).subquery().select()
            for standing, outcome in product(standings, outcomes)
        )
    ).subquery()
    return sa.select(heads.c.position).order_by(*(column.desc() for column in heads.c)).limit(size)


def _upper_bound(
    connection: sa.Connection, until: datetime | None, cursor: int | None
) -> tuple[int, int]:
    """The time of issue and the position that the page's certificates come before."""
    bound = (math.ceil(until.timestamp()) if until else _FOREVER, 0)
    if cursor is None:
        return bound
    named = ROWS.where(certificates.c.position >= cursor).order_by(certificates.c.position)
    row = connection.execute(named.limit(1)).first()
    if row is None:
        return bound
    return min(bound, (_issued(as_recorded(as_record(row))), cursor))


def page(
    database: Database, filters: Filters, size: int, cursor: int | None, now: datetime
) -> CertificatePage:
    """Newest first. `cursor` is the position of the previous page's last certificate."""
    prefix = filters.subject_prefix or ""
    if filters.subject is not None:
        if not filters.subject.startswith(prefix):
            return CertificatePage(items=[], next_cursor=None)
        prefix = filters.subject + _END
    standings = filters.standings()
    query = _newest(standings, (filters.outcome,) if filters.outcome else tuple(Outcome))
    since = math.ceil(filters.since.timestamp()) if filters.since else -_FOREVER
    _catch_up(database, now)
    with database.transaction() as connection:
        until, before = _upper_bound(connection, filters.until, cursor)
        values = {"prefix": prefix, "since": since, "until": until, "before": before}
        positions = connection.scalars(query, {**values, "size": size + 1}).all()
        rows = connection.execute(ROWS.where(certificates.c.position.in_(positions[:size])))
        records = {row.position: as_record(row) for row in rows}
    found = (as_it_stands(records[position], now) for position in positions[:size])
    return CertificatePage(
        # The row decides, not the listing: it may have been revoked since it was listed.
        items=[each for each in found if each.standing in standings],
        next_cursor=str(positions[size - 1]) if len(positions) > size else None,
    )

"""A filtered page of certificates with many stored, and the time to migrate them.

python -m benchmarks.listing [sqlite|postgresql] [--count 100000]
"""

import argparse
import tempfile
import time
import uuid
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from itertools import islice, product
from pathlib import Path
from statistics import median
from unittest import mock

import alembic.command
import sqlalchemy as sa
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from swaygate._certificates.envelope import seal
from swaygate._certificates.schemas import CertificateRequest
from swaygate._certificates.statement import make_statement, timestamp
from swaygate._io.strict_json import canonical
from swaygate_service.database import Database
from tests.support.postgres import postgres_server
from tests.support.service import release, service

NOW, DAYS = datetime.now(UTC), 500


def ago(days):
    return timestamp(NOW - timedelta(days=days))


# A filter that nothing matches is the slowest, as every row is read.
NAMES = [{}, {"subject_prefix": "ai/"}, {"subject_prefix": "none"}, {"subject": "ai/7"}]
NAMES += [{"search": "AI 7"}, {"search": "no-such-word"}, {"annotation": "version=1"}]
STATUSES = [{}, {"status": "passing"}, {"status": "expired"}, {"status": "stale"}]
OUTCOMES = [{}, {"outcome": "refused"}]
DATES = [{}, {"since": ago(30)}, {"until": ago(400)}]


def rows(count):
    """Oldest first, with a thousand subjects. Each lasts 90 days."""
    key = Ed25519PrivateKey.generate()
    statement = make_statement(CertificateRequest.model_validate(release()), NOW, None)
    for number in range(count):
        days, name = DAYS * (1 - number / count), f"ai/{number % 1000}"
        own = {"id": str(uuid.uuid4()), "issued_at": ago(days), "expires_at": ago(days - 90)}
        statement["predicate"].update(own)
        statement["subject"][0]["name"] = name
        yield {
            "id": own["id"],
            "subject": name,
            "outcome": statement["predicate"]["results"]["outcome"],
            "envelope": seal(canonical(statement), key).model_dump_json(),
            "request_digest": "",
        }


def fill(database, count):
    """Stores them as the first release did, and gives the seconds that migrating them takes."""
    upgrade, waiting = alembic.command.upgrade, rows(count)
    with mock.patch.object(alembic.command, "upgrade", lambda config, _: upgrade(config, "1")):
        database.migrate()
    while batch := list(islice(waiting, 1000)):
        with database.transaction(writes=True, seconds=60) as connection:
            connection.execute(sa.table("certificates", *map(sa.column, batch[0])).insert(), batch)
    started = time.perf_counter()
    database.migrate()
    return time.perf_counter() - started


def timed(client, query):
    started = time.perf_counter()
    client.get("/v1/certificates", params=query).raise_for_status()
    return time.perf_counter() - started


def measure(kind, count):
    with ExitStack() as stack:
        home, url = Path(stack.enter_context(tempfile.TemporaryDirectory())), None
        if kind == "postgresql":
            url = stack.enter_context(postgres_server()).new_database()
        with closing(Database(url, home)) as database:
            print(f"{kind}: {count:,} certificates migrate in {fill(database, count):.0f} s")
        client = stack.enter_context(service(home=home, database_url=url))
        results = []
        for name, status, outcome, dates in product(NAMES, STATUSES, OUTCOMES, DATES):
            query = name | status | outcome | dates
            results.append((min(timed(client, query) for _ in range(2)), str(query)))
    plain, (worst, query) = results[0][0], max(results)
    middle = median(seconds for seconds, _ in results)
    print(f"  a page with no filter takes {plain * 1e3:.0f} ms")
    print(f"  of {len(results)} filters, the median takes {middle / plain:.1f} times as long")
    print(f"  the worst takes {worst / plain:.1f} times, {worst * 1e3:.0f} ms, for {query}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", nargs="?", choices=("sqlite", "postgresql"))
    parser.add_argument("--count", type=int, default=100_000)
    args = parser.parse_args()
    for kind in [args.database] if args.database else ["sqlite", "postgresql"]:
        measure(kind, args.count)

"""A filtered page of certificates, with 100,000 stored and with 1,000.

    python -m benchmarks.listing [sqlite|postgresql] [--copies 100] [--plans]

The large store is the small one's history with each certificate a hundred times over, but for ten
rare ones. Both are asked for as many as the small one has, up to 50, so the answers are alike.
"""

import argparse
import math
import random
import re
import tempfile
import time
import uuid
from collections import Counter
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import islice, product
from pathlib import Path
from statistics import median

import sqlalchemy as sa

from swaygate_gate.certificates.envelope import seal
from swaygate_gate.certificates.schemas import CertificateRequest
from swaygate_gate.certificates.statement import make_statement, timestamp
from swaygate_gate.documents.strict_json import canonical
from swaygate_service.storage.tables import certificates
from tests.support.postgres import postgres_server
from tests.support.service import release, service

NOW = datetime.now(UTC)
SMALL, DAYS, TARGET = 1000, 500, 2
PROTOCOLS = {
    "certified": {"kind": "cap", "cap": 0.05},
    "conditional": {"kind": "reset", "period": 15},
    "refused": {"kind": "static"},
}


def ago(days):
    return timestamp(NOW - timedelta(days=days))


NAMES = [
    {},
    {"subject_prefix": "ai/"},  # nearly all
    {"subject_prefix": "ai/first"},  # most of the older half
    {"subject_prefix": "lab"},  # five
    {"subject_prefix": "ai/third"},  # none
    {"subject": "ai/coach"},  # a seventh
]
# Five are revoked, and none is stale.
STATUSES = [{}, *({"status": s} for s in ("active", "passing", "expired", "revoked", "stale"))]
OUTCOMES = [{}, {"outcome": "certified"}, {"outcome": "refused"}]
DATES = [{}, {"since": ago(30)}, {"until": ago(400)}, {"since": ago(300), "until": ago(290)}]


def history(copies):
    """Each certificate's age in days, name, outcome, and whether it is revoked; oldest first."""
    draw = random.Random(0)
    for number in range(SMALL):
        days = DAYS * (1 - (number + 0.5) / SMALL)
        outcome = draw.choices(list(PROTOCOLS), (6, 3, 1))[0]
        model = "first" if number < SMALL / 2 else "second"
        for copy in range(copies):
            name = "ai/coach" if number % 7 == 0 else f"ai/{model}-{number}.{copy}"
            yield days, name, outcome, False
        if number % 200 == 50:
            yield days, "lab", outcome, False
            yield days, f"ai/{model}-{number}", outcome, True


def rows(copies, key):
    statements = {
        outcome: make_statement(
            CertificateRequest.model_validate(release(protocol=protocol)), NOW, None
        )
        for outcome, protocol in PROTOCOLS.items()
    }
    for days, name, outcome, is_revoked in history(copies):
        statement = statements[outcome]
        own = {"id": str(uuid.uuid4()), "issued_at": ago(days), "expires_at": ago(days - 90)}
        statement["predicate"].update(own)
        statement["subject"][0]["name"] = name
        yield {
            "id": own["id"],
            "subject": name,
            "outcome": outcome,
            "envelope": seal(canonical(statement), key).model_dump_json(),
            "request_digest": "",
            "revoked_at": ago(days) if is_revoked else None,
        }


def fill(client, copies):
    """Stores them as an earlier release would have, so that the first page has to index them."""
    registry = client.app.state.registry
    waiting = rows(copies, registry.key)
    while batch := list(islice(waiting, 1000)):
        with registry.store.database.transaction(writes=True, seconds=60) as connection:
            connection.execute(certificates.insert(), batch)
    seconds, _ = timed(client, {})
    print(f"  {SMALL * copies:,} certificates were indexed in {seconds:.0f} s", flush=True)


def timed(client, query):
    started = time.perf_counter()
    response = client.get("/v1/certificates", params=query)
    return time.perf_counter() - started, response.raise_for_status()


def plan(client, query):
    """The steps of the database's plans for all that a page reads."""
    sent = []

    def note(_connection, _cursor, statement, parameters, *_):
        sent.append((statement, parameters))

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    timed(client, query)
    sa.event.remove(sa.Engine, "before_cursor_execute", note)
    with client.app.state.registry.store.database.transaction() as connection:
        explain = "EXPLAIN QUERY PLAN" if connection.dialect.name == "sqlite" else "EXPLAIN"
        lines = [
            step[-1]
            for statement, parameters in sent
            if statement.startswith("SELECT")
            for step in connection.exec_driver_sql(f"{explain} {statement}", parameters)
        ]
    reads = r"(?:SCAN|SEARCH) (?:listings|certificates|alarms).*|\w[\w ]*Scan[\w ]* on [a-z_]+"
    return set(re.findall(reads, "\n".join(lines)))


class Race:
    """One filter at both stores, and the best time of each so far."""

    def __init__(self, clients, copies, query, is_deep):
        # A deep page starts nine tenths of the way down the list.
        cursors = [{"cursor": SMALL // 10 * n + 3} if is_deep else {} for n in (1, copies)]
        self.size = len(timed(clients[0], query | cursors[0])[1].json()["items"])
        self.queries = [query | cursor | {"limit": self.size or 50} for cursor in cursors]
        self.clients, self.best, self.turns = clients, [math.inf, math.inf], 0

    def run(self, turns):
        # Strict turns can fall in step with the scheduler, which then delays one side each time.
        for side in random.sample([0, 1] * turns, 2 * turns):
            seconds, response = timed(self.clients[side], self.queries[side])
            assert len(response.json()["items"]) == self.size, self.queries[side]
            self.best[side] = min(self.best[side], seconds)
        self.turns += turns
        return self

    def ratio(self):
        return self.best[1] / self.best[0]


def measure(kind, copies, shows_plans):
    print(kind)
    random.seed(0)
    with ExitStack() as stack:
        postgres = stack.enter_context(postgres_server()) if kind == "postgresql" else None
        clients = []
        for times in (1, copies):
            home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            url = postgres and postgres.new_database()
            clients.append(stack.enter_context(service(home=home, database_url=url)))
            fill(clients[-1], times)
        races, steps = [], Counter()
        for *parts, is_deep in product(NAMES, STATUSES, OUTCOMES, DATES, (False, True)):
            query = {name: value for part in parts for name, value in part.items()}
            races.append(Race(clients, copies, query, is_deep).run(2))
            steps.update(plan(clients[1], races[-1].queries[1]) if shows_plans else ())
        # The worst of so many is mostly noise, so it runs on until it has had enough turns.
        while (worst := max(races, key=Race.ratio)).turns < 20:
            worst.run(2)
    few, many = (f"{seconds * 1e3:.1f} ms" for seconds in worst.best)
    print(f"  {len(races)} filters: the median ratio is {median(map(Race.ratio, races)):.2f}")
    print(f"  the worst is {worst.ratio():.2f}, {few} and {many}, for {worst.queries[1]}")
    for step, count in steps.most_common():
        print(f"  in {count} plans: {step}")
    is_met = worst.ratio() <= TARGET
    print(f"  the target of {TARGET} is {'met' if is_met else 'MISSED'}", flush=True)
    return is_met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", nargs="?", choices=("sqlite", "postgresql"))
    parser.add_argument("--copies", type=int, default=100)
    parser.add_argument("--plans", action="store_true", help="also tally the query plans' steps")
    args = parser.parse_args()
    kinds = [args.database] if args.database else ["sqlite", "postgresql"]
    met = [measure(kind, args.copies, args.plans) for kind in kinds]
    raise SystemExit(not all(met))

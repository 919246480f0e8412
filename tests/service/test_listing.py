"""The list, against a plain filter over certificates whose fates are known."""

import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import product

import alembic.command
import pytest
import sqlalchemy as sa

from swaygate_gate.certificates.statement import moment
from swaygate_gate.home import swaygate_home
from swaygate_service.certificates.listing import Filters, page
from swaygate_service.storage.database import Database
from tests.compatibility.stored import STORED
from tests.support.fates import FATES, aged_evidence, with_fate
from tests.support.production import today, with_rounds
from tests.support.service import assert_problem, issue, issued_ago, release, service

NAMES = ["a", "ab", "Ab", "a%", "a_b", "a\\b", "a'; --", "é", "e\u0301", "\U0010ffff" * 256]


def listed(client, **filters):
    found, params = [], {name: value for name, value in filters.items() if value is not None}
    while True:
        answer = client.get("/v1/certificates", params=params).json()
        found += [item["id"] for item in answer["items"]]
        if answer["next_cursor"] is None:
            return found
        params["cursor"] = answer["next_cursor"]


def test_filters_alone_and_together(database_url):
    draw = random.Random(0)
    with service(database_url=database_url) as client:
        made = [
            with_fate(client.app.state.registry, fate, draw.choice(NAMES), draw.randint(3, 6))
            | {"fate": fate}
            for fate in [*FATES] * 3
        ]
        made = sorted(made, key=lambda each: each["issued_at"])[::-1]
        items = client.get("/v1/certificates").json()["items"]
        assert [(c["id"], c["standing"]) for c in items] == [(c["id"], c["fate"]) for c in made]

        times = [None, made[5]["issued_at"], made[13]["issued_at"]]
        prefixes = [None, "", "A", "%", "_", "a\\", "e", "abc", *NAMES]
        alone = [(p, None, None, None, None) for p in prefixes]
        alone += [(None, status, None, None, None) for status in ("active", *FATES)]
        every = product([None, "a"], [None, "active", *FATES], [None, "conditional"], times, times)
        for prefix, status, outcome, since, until in alone + draw.sample([*every], 15):
            expected = [
                each["id"]
                for each in made
                if each["subject"]["name"].startswith(prefix or "")
                and status in (None, each["fate"], "active" * (each["fate"] in list(FATES)[:4]))
                and outcome in (None, each["outcome"])
                and (since or "0") <= each["issued_at"] < (until or "9")
            ]
            filters = {"status": status, "outcome": outcome, "since": since, "until": until}
            assert listed(client, limit=8, subject_prefix=prefix, **filters) == expected
        exact = [each["id"] for each in made if each["subject"]["name"] == "a"]
        assert listed(client, subject="a", subject_prefix="a") == exact != []
        assert listed(client, subject="a", subject_prefix="ab") == []


def test_dates_and_bad_filters(client):
    certificate = issue(client, release("dated"))
    at = moment(certificate["issued_at"])
    for time, is_after in (
        (at.date(), False),
        (at.isoformat(), False),
        ((at + timedelta(microseconds=1)).isoformat(), True),
        (at.strftime("%Y-%m-%dT%H:%M:%S-01:00"), True),
        ("0001-01-01T00:00:00+23:00", False),
    ):
        assert bool(listed(client, subject="dated", until=time)) == is_after
        assert bool(listed(client, subject="dated", since=time)) != is_after
    for bad in ({"since": "2026"}, {"until": ""}, {"status": "ok"}, {"subject_prefix": "a\n"}):
        assert_problem(client.get("/v1/certificates", params=bad), 422, *bad)


def test_paging_is_stable_while_certificates_are_issued_and_revoked(database_url):
    with service(database_url=database_url) as client:
        ids = [issue(client)["id"] for _ in range(5)][::-1]
        first = client.get("/v1/certificates?status=passing&limit=2").json()
        issue(client)
        client.post(f"/v1/certificates/{ids[1]}/revocation").raise_for_status()
        assert listed(client, status="passing", limit=2, cursor=first["next_cursor"]) == ids[2:]
        assert listed(client, status="revoked") == [ids[1]]


def test_the_list_follows_the_clock_and_the_monitor(database_url):
    with service(database_url=database_url) as client:
        registry = client.app.state.registry
        silent = with_fate(registry, "silent")["id"]
        assert listed(client, status="silent") == [silent]
        report = {"report": today(with_rounds([4] * 20))}
        client.post(f"/v1/certificates/{silent}/observations", json=report).raise_for_status()
        (heard,) = client.get("/v1/certificates?status=passing").json()["items"]
        assert (heard["id"], heard["alarm_level"]) == (silent, 0)

        issued_ago(registry, 0, aged_evidence("aging", days_old=5, max_age_days=7))
        for days, standing in ((1.99, "passing"), (2.01, "stale"), (90.01, "expired")):
            then = datetime.now(UTC) + timedelta(days=days)
            for status in FATES:
                filters = Filters(subject="aging", status=status)
                found = page(registry.store.database, filters, 5, None, then).items
                assert [each.standing for each in found] == [standing] * (status == standing)


@pytest.mark.parametrize("fate", ["stale", "silent", "expired", "revoked"])
def test_a_lapsed_certificate_has_a_red_badge(client, fate):
    certificate = with_fate(client.app.state.registry, fate)
    badge = client.get(f"/certificates/{certificate['id']}/badge.svg").text
    assert f"swaygate: {fate}<" in badge and "#c0262d" in badge


def test_a_retry_does_not_pass_on_stale_evidence(client):
    body = aged_evidence("retried", days_old=10, max_age_days=7)
    assert issued_ago(client.app.state.registry, 5, body, "retry")["passed"]
    retried = issue(client, body, headers={"Idempotency-Key": "retry"})
    assert (retried["passed"], retried["standing"]) == (False, "stale")


def test_the_first_releases_certificates_are_listed(database_url, monkeypatch):
    database, upgrade = Database(database_url, swaygate_home()), alembic.command.upgrade
    with monkeypatch.context() as patch:
        patch.setattr(alembic.command, "upgrade", lambda config, _: upgrade(config, "1"))
        database.migrate()
    with closing(sqlite3.connect(f"{(STORED / 'swaygate.db').as_uri()}?mode=ro", uri=True)) as old:
        old.row_factory = sqlite3.Row
        rows = [dict(row) for row in old.execute("SELECT * FROM certificates")]
    with database.transaction(writes=True) as connection:
        connection.execute(sa.table("certificates", *map(sa.column, rows[0])).insert(), rows)
    database.close()
    monkeypatch.setattr("swaygate_service.certificates.listing._BATCH", 3)
    ids = {row["subject"]: row["id"] for row in rows}
    with service(database_url=database_url) as client:
        assert listed(client, subject_prefix="re", limit=1) == [ids["revoked"], ids["refused"]]
        assert listed(client, status="revoked") == [ids["revoked"]]
        assert listed(client, since="2020-01-01") == [*ids.values()][::-1]

"""What a breach, a refusal or a raised alarm means for a release's other certificates."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from swaygate._certificates.envelope import Breached
from swaygate._certificates.schemas import CertificateRequest
from swaygate._certificates.statement import timestamp
from swaygate._evidence.gate_block import release_block
from swaygate._logs.release_parts import ReleaseParts
from swaygate_service.settings import Caller
from tests.support.evidence import plain_report, report_from, rows
from tests.support.production import CLAIM, dated, on_evidence, rate_check, with_rounds
from tests.support.service import assert_problem, release, service

RELEASE = {"model": "openai:m", "system": "ab" * 32}
EARLIER_RELEASE = {"model": "openai:m", "system": "cd" * 32}
ME = Caller(None)


def audited(report, of=RELEASE):
    block = release_block(ReleaseParts(**of))
    return report | {"gate": report["gate"] | {"release": block}}


class Team:
    """Day 0 was 40 days ago. Each day's traffic is sent at the next midnight."""

    def __init__(self, client):
        self.client = client
        self.monitor = replace(client.app.state.monitor, key_ids={"another", "new", "other"})
        today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        self.start, self.day = today - timedelta(40), 0
        self.lifetime = 90

    @property
    def now(self):
        return self.start + timedelta(self.day)

    def ask(self, body, caller=ME, of=RELEASE):
        lasting = {"release": of, "expires_in_days": self.lifetime}
        request = CertificateRequest.model_validate(body | lasting)
        return self.monitor.issue(request, caller, None, self.now)[0]

    def traffic(self, report, day=None, limit=0.03, of=RELEASE, days=1, is_tied=True, **options):
        """Asks about traffic that began on `day`, or else about one more day's."""
        if day is None:
            day, self.day = self.day, self.day + 1
        report = audited(report, of) if is_tied else report
        report = dated(report, day, self.start, timedelta(days, -60))
        return self.ask(on_evidence(rate_check(limit), report=report), of=of, **options)

    def weekly(self, **more):
        probes = report_from(rows(500, user=np.arange(500)), source="probe")
        check = rate_check(0.1, source="probe")
        return self.ask(on_evidence(check, report=audited(probes), **more))

    def send(self, certificate, cases):
        report = dated(plain_report(cases, 500), self.day, self.start)
        self.day += 1
        return self.monitor.observe(certificate.id, report, ME, self.now)

    def has_a_key(self):
        """So that its certificates are no longer anyone's, as those of an open server are."""
        self.monitor = replace(self.monitor, key_ids={*self.monitor.key_ids, ME.key_id})

    def stands(self, certificate):
        return self.monitor.registry.get(certificate.id, self.now).standing == "passing"


@pytest.fixture
def team(database_url):
    with service(database_url=database_url) as client:
        yield Team(client)


CLEAN, BAD = plain_report(0, 1200), plain_report(200, 600)


def guarded(period, **more):
    return release(protocol={"kind": "reset", "period": period, **more})


def test_only_a_protocol_stricter_than_all_that_a_breach_revoked_mends_it(team):
    weekly, guard = team.weekly(), team.ask(guarded(10))
    watched = team.ask(on_evidence(rate_check(0.03), report=CLEAN) | guarded(15))
    assert team.send(watched, 150).outcome == "ended"
    assert not team.stands(weekly) and not team.stands(guard)
    for period in (15, 12, 10):
        with pytest.raises(Breached):
            team.ask(guarded(period))
    assert team.ask(guarded(9)).passed and team.ask(guarded(10, cap=0.5)).passed
    with pytest.raises(Breached):
        team.weekly()
    later = dated(CLEAN, team.day, team.start, timedelta(0))
    assert team.ask(on_evidence(rate_check(0.03), report=later) | guarded(9)).passed
    assert team.weekly().passed
    with pytest.raises(Breached):
        team.ask(guarded(15))


def test_a_check_tells_of_a_breach_before_there_is_evidence(team):
    team.send(team.traffic(CLEAN), 150)
    body = {"policy": {"evidence": [rate_check(source="probe")]}}
    refused = team.client.post("/v1/checks", json=body | {"release": RELEASE})
    assert_problem(refused, 422, "breached")
    assert Breached.HEADER not in refused.headers  # no traffic would mend it under this policy
    body = {"policy": {"evidence": [rate_check(0.03)]}}
    refused = team.client.post("/v1/checks", json=body | {"release": RELEASE})
    assert_problem(refused, 422, "breached", refused.headers[Breached.HEADER])
    assert team.client.post("/v1/checks", json=body | {"release": EARLIER_RELEASE}).is_success


@pytest.mark.parametrize("is_diluted", [False, True])
def test_renewing_changes_neither_the_alarm_nor_the_warning(team, is_diluted):
    def days(of, renews):
        first, seen = team.day, []
        certificate = team.traffic(CLEAN, of=of)
        while len(seen) < 9 and team.stands(certificate):
            result = team.send(certificate, 23)
            seen.append((result.alarms, [rise.cases for rise in result.warnings]))
            if renews and team.stands(certificate):
                length = team.day - first if is_diluted else 1
                certificate = team.traffic(CLEAN, first, of=of, days=length)
        return seen

    renewed = days(RELEASE, renews=True)
    assert len(renewed) < 9 and all(warned for _, warned in renewed)
    team.day += 1
    assert [day[0] for day in renewed] == [day[0] for day in days(EARLIER_RELEASE, renews=False)]


@pytest.mark.parametrize(
    ("cases", "change", "is_carried"),
    [
        (23, {"day": 0}, True),
        (23, {"day": 0, "limit": 0.029}, True),
        (10, {"day": 0}, True),  # only a warning is up
        (0, {"day": 0}, False),
        (23, {}, False),
        (23, {"day": 0, "limit": 0.06}, False),
        (23, {"day": 0, "caller": Caller("another")}, False),
        (23, {"day": 0, "of": EARLIER_RELEASE}, False),
    ],
)
def test_a_renewal_starts_afresh_if_nothing_would_be_shed(team, cases, change, is_carried):
    team.has_a_key()
    first = team.traffic(CLEAN)
    for _ in range(2):
        team.send(first, cases)
    renewed = team.traffic(CLEAN, **change)
    assert team.stands(renewed) and team.stands(first)
    assert len(team.monitor.page(renewed.id, 50, None, team.now).items) == 2 * is_carried


def test_a_renewal_whose_alarm_would_sound_at_once_is_refused(team):
    first = team.traffic(CLEAN)
    while team.send(first, 23).alarms[0].level < 0.7:
        pass
    body = on_evidence(rate_check(0.03), report=dated(audited(CLEAN), 0, team.start))
    assert team.client.post("/v1/checks", json=body | {"release": RELEASE}).json()["passed"]
    body["policy"]["confidence"] = 0.5
    with pytest.raises(Breached, match=first.id) as refusal:
        team.ask(body)
    del body["subject"]
    checked = team.client.post("/v1/checks", json=body | {"release": RELEASE})
    assert_problem(checked, 422, str(refusal.value))
    assert checked.headers[Breached.HEADER] == timestamp(team.now - timedelta(1))


def test_a_refusal_of_its_own_traffic_revokes_a_release_until_that_traffic_passes(team):
    weekly = team.weekly()
    refusal = team.traffic(BAD)
    assert refusal.standing == "not_passed" and not team.stands(weekly)
    with pytest.raises(Breached, match=refusal.id):
        team.weekly()
    assert team.traffic(CLEAN, 0).passed  # as when labels clear the flags
    weekly = team.weekly()
    team.traffic(BAD, 0)
    assert team.stands(weekly)


def test_revoking_a_refusal_withdraws_it(team):
    team.weekly()
    refusal = team.traffic(BAD)
    assert refusal.id in team.client.get("/metrics").text
    team.monitor.registry.revoke(refusal.id, ME, "Wrong logs", team.now)
    assert team.weekly().passed and refusal.id not in team.client.get("/metrics").text


@pytest.mark.parametrize(("limit", "stands"), [(0.03, False), (0.1, True)])
def test_a_refusal_is_held_to_the_limits_that_the_subject_has_passed_under(team, limit, stands):
    earlier = team.traffic(CLEAN, limit=limit, of=EARLIER_RELEASE)
    weekly = team.weekly()
    assert team.traffic(plain_report(50, 600), limit=0.01).outcome == "refused"
    assert team.stands(weekly) == stands and team.stands(earlier)


@pytest.mark.parametrize(
    ("report", "how"),
    [
        pytest.param(BAD, {"caller": Caller("another", is_admin=True)}, id="another key"),
        pytest.param(plain_report(12, 600), {"limit": 0.001}, id="a stricter policy"),
        pytest.param(BAD | {"judge": "openai:other"}, {}, id="another judge"),
        pytest.param(BAD | {"rubric": "other"}, {}, id="another rubric"),
        pytest.param(BAD | {"models": ["m", "other"]}, {}, id="a mixture"),
        pytest.param(BAD, {"is_tied": False}, id="any prompt's"),
        pytest.param(BAD, {"day": 0}, id="before the release"),
        pytest.param(BAD, {"of": EARLIER_RELEASE}, id="another release"),
        pytest.param(report_from(rows(90, level=2, user=0), rows(210)), {}, id="one user"),
    ],
)
def test_no_other_refusal_revokes(team, report, how):
    team.has_a_key()
    team.day = 1
    weekly = team.weekly()
    assert team.traffic(report, **how).outcome == "refused"
    assert team.stands(weekly) and team.weekly().passed


def on_day(team, day, report, *checks, **more):
    report = dated(audited(report), day, team.start, timedelta(0))
    return on_evidence(*checks or [rate_check(0.03)], report=report, **more)


def test_later_traffic_behind_a_guard_does_not_mend_the_unguarded_release(team):
    team.send(team.traffic(CLEAN), 150)
    assert team.ask(on_day(team, team.day, CLEAN) | guarded(3)).passed
    with pytest.raises(Breached):
        team.traffic(CLEAN, 0)
    assert team.weekly().passed and team.traffic(CLEAN).passed


@pytest.mark.parametrize("is_refusal", [False, True])
def test_only_a_pass_of_the_broken_limit_mends_a_breach(team, is_refusal):
    first = team.traffic(CLEAN)
    if is_refusal:
        team.traffic(BAD, limit=0.2)
    else:
        team.send(first, 150)
    for check in (rate_check(0.03, construct="action_distortion"), rate_check(0.031)):
        with pytest.raises(Breached, match=f"{CLAIM} within 3% on"):
            team.ask(on_day(team, team.day, CLEAN, check))
    assert team.traffic(CLEAN).passed and team.weekly().passed


def test_a_rise_over_the_breached_traffic_does_not_mend_it(team):
    def over(baseline, report):
        check = rate_check(None, max_increase=0.08)
        return on_day(
            team, team.day, report, check, baseline=dated(baseline, 9, team.start - timedelta(10))
        )

    assert team.send(team.ask(over(CLEAN, CLEAN)), 200).outcome == "ended"
    with pytest.raises(Breached):
        team.ask(over(plain_report(600, 2000), plain_report(601, 2000)))
    assert team.ask(over(plain_report(1, 1200), CLEAN)).passed


def test_a_breach_of_a_cap_is_mended_by_measuring_influence(team):
    def day(defers):
        return audited(with_rounds([12] * 300, defers))

    cap = {"protocol": {"kind": "reset", "period": 15, "cap": 0.3}}
    measured = {"construct": "influence"}
    first = team.ask(on_day(team, 0, day(lambda n: n < 0), measured, **cap))
    team.day = 1
    late = dated(day(lambda n: n >= 10), 0, team.start + timedelta(hours=1), timedelta(hours=1))
    assert team.monitor.observe(first.id, late, ME, team.now).outcome == "ended"
    with pytest.raises(Breached, match="influence from round 10 within 30%"):
        team.ask(on_day(team, 1, CLEAN) | release(**cap))
    with pytest.raises(Breached, match="influence from round 10 within 30%"):
        team.ask(on_day(team, 1, audited(with_rounds([9] * 300, lambda n: n < 0)), measured, **cap))
    assert team.ask(on_day(team, 1, day(lambda n: n < 0), measured, **cap)).passed


def test_a_pass_on_another_construct_is_no_shield_against_a_refusal(team):
    team.traffic(CLEAN)
    other = team.ask(on_day(team, 1, BAD, rate_check(0.03, construct="action_distortion")))
    assert team.stands(other)
    team.traffic(BAD)
    assert not team.stands(other)


@pytest.mark.parametrize(("day", "stands"), [(2, True), (4, False)])
def test_a_refusal_counts_only_where_the_monitor_has_not_observed(team, day, stands):
    watched = team.traffic(CLEAN)
    for _ in range(3):
        team.send(watched, 2)
    team.day += 1
    assert team.traffic(plain_report(60, 200), day).outcome == "refused"
    assert team.stands(watched) == stands


def test_one_observed_day_is_no_shield_against_a_refusal_of_many(team):
    watched = team.traffic(CLEAN)
    team.send(watched, 2)
    team.day = 21
    assert team.traffic(BAD, 1, days=20).outcome == "refused" and not team.stands(watched)


def test_the_advice_after_a_refusal_of_several_days_holds(team):
    team.weekly()
    team.day = 3
    team.traffic(BAD, 0, days=3)
    last = (team.start + timedelta(2)).date()
    with pytest.raises(Breached, match=f"since {team.start.date()}T00:00:00Z, up to {last} or"):
        team.traffic(CLEAN, 0, days=2)
    assert team.traffic(CLEAN, 0, days=3).passed


def test_a_check_opens_no_certificate_of_another_release(team, monkeypatch):
    team.send(team.traffic(CLEAN, of=EARLIER_RELEASE), 150)
    monkeypatch.delattr("swaygate_service.ledger.as_it_stands")
    assert team.client.post("/v1/checks", json=guarded(15) | {"release": RELEASE}).json()["passed"]


def test_the_contract_tells_of_breaches(client):
    paths = client.get("/openapi.json").json()["paths"]
    for path in ("/v1/checks", "/v1/certificates"):
        assert Breached.HEADER in paths[path]["post"]["responses"]["422"]["headers"]


@pytest.mark.parametrize("is_on_traffic", [False, True])
def test_renewing_late_erases_no_breach(team, is_on_traffic):
    team.lifetime = 10
    team.ask(guarded(15))
    team.traffic(CLEAN) if is_on_traffic else team.weekly()
    team.day = 12
    refusal = team.traffic(BAD)
    for again in (team.weekly, lambda: team.traffic(CLEAN, 0), lambda: team.ask(guarded(15))):
        with pytest.raises(Breached, match=refusal.id):
            again()
    assert team.ask(guarded(9)).passed
    assert team.traffic(CLEAN).passed and team.weekly().passed


@pytest.mark.parametrize(("first", "last", "stands"), [(0.2, 0.03, False), (0.03, 0.2, True)])
def test_of_expired_limits_the_last_holds(team, first, last, stands):
    team.lifetime = 10
    team.traffic(CLEAN, limit=first), team.traffic(CLEAN, limit=last)
    team.day = 15
    weekly = team.weekly()
    assert team.traffic(plain_report(60, 600), limit=0.01).outcome == "refused"
    assert team.stands(weekly) == stands


@pytest.mark.parametrize(
    ("day", "cases", "counted", "stands"),
    [(9, 150, True, False), (9, 0, True, True), (11, 150, False, True)],
)
def test_a_day_of_its_life_counts_after_a_certificate_expires(team, day, cases, counted, stands):
    team.lifetime = 10
    old = team.traffic(CLEAN)
    team.day = 12
    renewed = team.traffic(CLEAN, 8)
    late = dated(plain_report(cases, 500), day, team.start)
    result = team.monitor.observe(old.id, late, ME, team.now)
    assert (result.outcome, result.counted, team.stands(renewed)) == ("ended", counted, stands)
    assert ("no claim is breached" in result.summary) == (counted and stands)
    if not stands:
        with pytest.raises(Breached, match=old.id):
            team.traffic(CLEAN, 8)


@pytest.mark.parametrize("is_refusal", [False, True])
def test_a_breach_on_an_open_server_binds_every_later_key(team, is_refusal):
    first, keyed = team.traffic(CLEAN), Caller("new")
    team.traffic(BAD) if is_refusal else team.send(first, 150)
    with pytest.raises(Breached, match="within 3%"):
        team.traffic(CLEAN, 0, caller=keyed)
    assert team.traffic(CLEAN, caller=keyed).passed and team.traffic(CLEAN, 0, caller=keyed).passed


def test_a_keys_breach_ends_what_an_open_server_signed_and_bars_no_other_key(team):
    keyless, keyed = team.traffic(CLEAN, limit=0.9), Caller("new")
    own = team.traffic(CLEAN, 0, caller=keyed)
    team.traffic(BAD, caller=keyed)
    assert not team.stands(keyless) and not team.stands(own)
    assert team.traffic(CLEAN).passed and team.traffic(CLEAN, 0, caller=Caller("other")).passed
    with pytest.raises(Breached):
        team.traffic(CLEAN, 0, caller=keyed)


@pytest.mark.parametrize("is_refusal", [False, True])
def test_a_breach_outlives_its_key(team, is_refusal):
    old = Caller("new")
    first = team.traffic(CLEAN, caller=old)
    if is_refusal:
        team.traffic(BAD, caller=old)
    else:
        team.day += 1
        team.monitor.observe(first.id, dated(plain_report(150, 500), 1, team.start), old, team.now)
    team.monitor = replace(team.monitor, key_ids={"other"})
    with pytest.raises(Breached, match="within 3%"):
        team.traffic(CLEAN, 0, caller=Caller("other"))
    assert team.traffic(CLEAN, 0, caller=Caller("other"), of=EARLIER_RELEASE).passed
    assert team.traffic(CLEAN, caller=Caller("other")).passed


def test_a_new_keys_refusal_breaches_what_the_key_before_it_passed(team):
    first = team.traffic(CLEAN, caller=Caller("gone"))
    assert team.traffic(BAD, caller=Caller("new")).outcome == "refused"
    assert not team.stands(first)


def test_a_breach_ends_what_a_replaced_key_asked_for_and_not_what_another_team_did(team):
    own = team.traffic(CLEAN, caller=Caller("new"))
    replaced, others = (team.traffic(CLEAN, 0, caller=Caller(key)) for key in ("gone", "other"))
    team.day += 1
    bad = dated(plain_report(150, 500), 1, team.start)
    team.monitor.observe(own.id, bad, Caller("new"), team.now)
    assert [team.stands(each) for each in (own, replaced, others)] == [False, False, True]


def test_an_expired_limit_on_another_construct_is_no_shield(team):
    team.lifetime = 10
    team.ask(on_day(team, 0, CLEAN, rate_check(0.03, construct="action_distortion")))
    team.day = 15
    weekly = team.weekly()
    team.traffic(BAD)
    assert not team.stands(weekly)


def test_traffic_from_after_its_expiry_breaches_no_certificate(team):
    team.lifetime = 10
    old = team.traffic(CLEAN)
    team.day = 13
    late = dated(plain_report(150, 500), 10, team.start, timedelta(2))
    assert not team.monitor.observe(old.id, late, ME, team.now).counted

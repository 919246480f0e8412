"""Each test that takes `database_url` runs on SQLite and on PostgreSQL."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from swaygate._certificates.envelope import NotVerified
from swaygate._certificates.schemas import VerificationRequest
from swaygate._certificates.statement import moment
from swaygate._io.documents import validated
from swaygate._io.home import swaygate_home
from swaygate_service import webhooks
from swaygate_service.settings import Caller
from swaygate_solver.errors import InvalidInput
from tests.compatibility.stored import STORED
from tests.support.evidence import plain_report
from tests.support.production import CLAIM, dated, on_evidence, rate_check, today, with_rounds
from tests.support.receiver import SECRET, receiving
from tests.support.service import (
    assert_problem,
    bearer,
    issue,
    issued_ago,
    release,
    service,
    wait_for,
)


def send(client, certificate, report, **options):
    path = f"/v1/certificates/{certificate['id']}/observations"
    return client.post(path, json={"report": report}, **options)


def listed(client, certificate, **params):
    return client.get(f"/v1/certificates/{certificate['id']}/observations", params=params).json()


def gauges(client, name):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = next(each.samples for each in families if each.name == f"swaygate_{name}")
    return {tuple(sample.labels.values()): sample.value for sample in samples}


def test_a_breach_revokes_and_outlives_a_restart(database_url):
    with service(database_url=database_url) as client:
        certificate = issue(client, on_evidence())
        first = send(client, certificate, today(plain_report(7, 2000))).json()
        assert (first["outcome"], first["counted"]) == ("stands", True)
        assert "ids_sample" not in first["observation"]
    with service(database_url=database_url) as client:
        key = certificate["id"], CLAIM
        assert gauges(client, "monitor_alarm_level") == {key: first["alarms"][0]["level"]}
        assert list(gauges(client, "monitor_silence_seconds")) == [key[:1]]
        second = send(client, certificate, today(plain_report(9, 2000), 1)).json()
        assert (second["outcome"], second["status"]) == ("ended", "revoked")
        stored = client.get(f"/v1/certificates/{certificate['id']}").json()
        assert CLAIM in stored["revocation"]["reason"]
        assert gauges(client, "monitor_alarm_level") == {key: 1}
        assert not gauges(client, "monitor_silence_seconds")
        late = send(client, certificate, today(plain_report(0, 2000), 2)).json()
        assert (late["outcome"], late["counted"]) == ("ended", False)
        page = listed(client, certificate, limit=1)
        rest = listed(client, certificate, cursor=page["next_cursor"])
        assert [each["number"] for each in page["items"] + rest["items"]] == [2, 1]
        assert (rest["next_cursor"], rest["alarms"]) == (None, second["alarms"])


def test_only_the_issuer_or_an_admin_sends_one():
    with service(api_keys=("mine", "theirs"), admin_keys=("admin",)) as client:
        certificate = issue(client, headers=bearer("mine"))
        report = today(with_rounds([3]))
        assert_problem(send(client, certificate, report), 401)
        assert_problem(send(client, certificate, report, headers=bearer("theirs")), 403)
        assert_problem(send(client, {"id": "none"}, report, headers=bearer("admin")), 404)
        for key in ("mine", "admin"):
            assert send(client, certificate, report, headers=bearer(key)).is_success


def test_a_bad_report_or_a_refusal_stores_nothing(client):
    certificate = issue(client, on_evidence())
    assert_problem(send(client, certificate, {}), 422, "report.format_version")
    assert_problem(send(client, certificate, plain_report(90, 2000)), 422, "before the certificate")
    refusal = issue(client, release(protocol={"kind": "reset", "period": 16}))
    assert send(client, refusal, today(with_rounds([3]))).json()["outcome"] == "ended"
    assert not listed(client, certificate)["items"] + listed(client, refusal)["items"]


def test_observations_at_once_each_count_once(database_url):
    with service(database_url=database_url) as one, service(database_url=database_url) as other:
        certificate = issue(one, on_evidence())
        reports = [today(plain_report(1, 2000), number) for number in range(6)]
        with ThreadPoolExecutor(6) as pool:
            answers = pool.map(
                lambda n: send((one, other)[n % 2], certificate, reports[n // 2]).json(), range(12)
            )
            assert sum(answer["counted"] for answer in answers) == 6
        assert [each["number"] for each in listed(other, certificate)["items"]] == [
            *range(6, 0, -1)
        ]


@pytest.mark.parametrize("whose", ["verifier", "certificate"])
def test_silence_runs_from_the_traffic_that_was_last_observed(client, whose):
    limit = {"max_silence_days": 2}
    certificate = issue(client, release(policy=limit if whose == "certificate" else {}))
    body = {"envelope": certificate["envelope"], "policy": limit if whose == "verifier" else {}}
    issued, state = moment(certificate["issued_at"]), client.app.state

    def verify(day):
        return state.registry.verify(validated(VerificationRequest, body), issued + timedelta(day))

    def observe(report, day, sent):
        report = dated(report, day, issued, timedelta(0))
        state.monitor.observe(certificate["id"], report, Caller(None), issued + timedelta(sent))

    assert verify(2).last_observed_at is None
    observe(with_rounds([3, -1]), day=2, sent=2)
    with pytest.raises(NotVerified, match="never observed it, and max_silence_days is 2"):
        verify(2.01)
    observe(with_rounds([3]), day=3, sent=5)
    assert moment(verify(5).last_observed_at) == issued + timedelta(3)
    with pytest.raises(NotVerified, match="last observed") as failure:
        verify(5.01)
    assert failure.value.step == "silence"


def test_an_operator_can_require_a_limit_on_silence(tmp_path):
    (tmp_path / "minimum.yaml").write_text("max_silence_days: 3")
    with service(minimum_policy_file=tmp_path / "minimum.yaml") as client:
        assert_problem(client.post("/v1/certificates", json=release()), 422, "max_silence_days")
        assert issue(client, release(policy={"max_silence_days": 3}))["passed"]


def test_a_database_of_the_first_release_is_migrated_and_monitored():
    shutil.copy(STORED / "swaygate.db", swaygate_home())
    with service() as client:
        before = client.get("/v1/certificates").json()["items"]
        assert [each["last_observed_at"] for each in before] == [None] * 4
        for certificate in before:
            assert listed(client, certificate)["items"] == []
        old, admin = before[-1], Caller(None, is_admin=True)
        issued = moment(old["issued_at"])
        report = dated(with_rounds([500]), 0, issued)
        result = client.app.state.monitor.observe(old["id"], report, admin, issued + timedelta(1))
        assert "session length" in result.summary
        after = client.get("/v1/certificates").json()["items"]
    assert after[:-1] == before[:-1]
    assert (after[-1]["status"], after[-1]["envelope"]) == ("revoked", old["envelope"])


def test_a_webhook_is_retried_across_a_restart_until_it_is_accepted(database_url, monkeypatch):
    monkeypatch.setattr(webhooks, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(webhooks, "LEASE_SECONDS", 0.5)
    with receiving() as receiver:
        settings = {"webhook_url": receiver.url, "webhook_secret": SECRET}
        receiver.status = 307
        with service(database_url=database_url, **settings) as client:
            certificate = issue(client)
            send(client, certificate, today(with_rounds([16])))
            wait_for(lambda: len(receiver.seen) >= 2)
            assert gauges(client, "webhooks_pending") == {(): 1}
        receiver.status = 204
        with service(database_url=database_url, **settings) as client:
            wait_for(lambda: gauges(client, "webhooks_pending") == {(): 0})
    assert len({(path, head["webhook-id"], body) for path, head, body in receiver.seen}) == 1
    event = json.loads(receiver.seen[-1][2])
    assert datetime.fromisoformat(event.pop("timestamp")) <= datetime.now(UTC)
    assert "16 rounds" in event["data"].pop("reason")
    data = {"id": certificate["id"], "subject": "assistant", "claims": ["session length"]}
    assert event.pop("text").startswith("REVOKED: assistant. In production, session length")
    assert event["data"].pop("also_revoked") == []
    assert event == {"type": "certificate.breached", "data": data}


@pytest.mark.parametrize(
    ("url", "secret", "fault"),
    [
        ("http://127.0.0.1:9/hook", None, "SECRET"),
        ("http://127.0.0.1:9/hook", "c2hvcnQ=", "SECRET"),
        ("http://127.0.0.1:9/hook", "é" * 40, "SECRET"),
        ("127.0.0.1/hook", SECRET, "URL"),
        (None, SECRET, "URL"),
    ],
)
def test_half_a_webhook_stops_the_server(url, secret, fault):
    starting = service(webhook_url=url, webhook_secret=secret)
    with pytest.raises(InvalidInput, match=f"SWAYGATE_WEBHOOK_{fault}"), starting:
        pass


def test_a_rise_warns_in_the_api_the_gauge_and_one_webhook(database_url, monkeypatch):
    monkeypatch.setattr(webhooks, "POLL_SECONDS", 0.02)
    with (
        receiving() as receiver,
        service(database_url=database_url, webhook_url=receiver.url, webhook_secret=SECRET) as http,
    ):
        body = on_evidence(rate_check(0.1), report=plain_report(200, 20_000))
        certificate = issue(http, body)
        group = {"by": "cohort", "name": "<!channel>", "rated": 200, "rates": {CLAIM: 0.35}}
        sent = {"report": today(plain_report(80, 2000)), "groups": [group | {"cases": {CLAIM: 70}}]}
        path = f"/v1/certificates/{certificate['id']}/observations"
        answer, again = (http.post(path, json=sent).json() for _ in range(2))
        assert (answer["outcome"], answer["status"]) == ("stands", "active")
        assert answer["warnings"] == again["warnings"] == listed(http, certificate)["warnings"]
        assert "tally" not in answer["observation"]
        assert gauges(http, "monitor_warning")[certificate["id"], CLAIM] == pytest.approx(4, 0.01)
        wait_for(lambda: gauges(http, "webhooks_pending") == {(): 0})
        sent["groups"][0]["cases"][CLAIM] = 201
        assert_problem(http.post(path, json=sent), 422, "groups")
    [event] = [json.loads(body) for _, _, body in receiver.seen]
    assert (event["type"], event["data"]["warnings"]) == ("certificate.warning", answer["warnings"])
    assert event["text"].startswith("WARNING") and "cohort &lt;!channel&gt;" in event["text"]


@pytest.mark.parametrize(("name", "key"), [("app", "mine"), ("other", "mine"), ("app", "theirs")])
def test_a_new_release_is_held_to_the_usual_rate_of_the_one_before(database_url, name, key):
    def body(name, flagged):
        report = plain_report(flagged, 2000)
        return on_evidence(rate_check(0.1), report=report, subject={"name": name})

    with service(database_url=database_url, api_keys=("mine", "theirs")) as http:
        now, monitor = datetime.now(UTC), http.app.state.monitor
        sender = Caller(issue(http, headers=bearer(key))["requested_by"], is_admin=True)
        old = issued_ago(monitor.registry, 10, body(name, 20))["id"]
        for day in range(8):
            monitor.observe(
                old, dated(plain_report(20, 2000), day, now - timedelta(9)), sender, now
            )
        new = issue(http, body("app", 90), headers=bearer("mine"))
        answer = send(http, new, today(plain_report(90, 2000)), headers=bearer("mine")).json()
    assert bool(answer["warnings"]) == ((name, key) == ("app", "mine"))


def test_a_webhook_is_not_tried_again_after_a_410(monkeypatch):
    monkeypatch.setattr(webhooks, "POLL_SECONDS", 0.02)
    with receiving() as receiver, service(webhook_url=receiver.url, webhook_secret=SECRET) as http:
        receiver.status = 410
        send(http, issue(http), today(with_rounds([16])))
        wait_for(lambda: gauges(http, "webhooks_pending") == {(): 0})
    assert len(receiver.seen) == 1


@pytest.mark.parametrize("known_by", ["release", "digest"])
def test_a_breach_revokes_the_senders_other_certificates_for_that_release(database_url, known_by):
    def of(body, digest):
        if known_by == "release":
            return body | {"release": {"model": "openai:m", "system": digest * 32}}
        return body | {"subject": {"name": "assistant", "digest": {"sha256": digest * 32}}}

    mine, theirs = bearer("mine"), bearer("theirs")
    with service(database_url=database_url, api_keys=("mine", "theirs")) as http:
        traffic = issue(http, of(on_evidence(), "ab"), headers=mine)
        others = [
            issue(http, of(release(), "ab"), headers=mine),  # the guard's
            issue(http, of(release(), "cd"), headers=mine),
            issue(http, release(), headers=mine),
            issue(http, of(release(), "ab"), headers=theirs),
        ]
        answer = send(http, traffic, today(plain_report(50, 2000)), headers=mine).json()
        after = [http.get(f"/v1/certificates/{c['id']}", headers=mine).json() for c in others]
    assert [each["standing"] for each in after] == ["revoked", "passing", "passing", "passing"]
    assert (
        others[0]["id"] in answer["summary"] and traffic["id"] in after[0]["revocation"]["reason"]
    )


def test_equal_requests_that_name_no_release_are_not_one_release(client):
    first, second = issue(client), issue(client)
    assert send(client, first, today(with_rounds([16]))).json()["outcome"] == "ended"
    assert listed(client, second)["status"] == "active"


def test_the_evidence_that_certified_a_release_does_not_undo_its_breach(database_url):
    def request(sha256="a" * 64, **more):
        subject = {"name": "assistant", "digest": {"sha256": sha256}}
        return on_evidence(rate_check(0.01), **more) | {"subject": subject}

    with service(database_url=database_url) as client:
        first = issue(client, request())
        assert send(client, first, today(plain_report(400, 2000))).json()["outcome"] == "ended"
        assert_problem(client.post("/v1/certificates", json=request()), 422, first["id"])
        assert issue(client, request("b" * 64))["passed"]
        assert issue(client, request(report=today(plain_report(0, 2000))))["passed"]
        assert issue(client, request())["passed"]  # later traffic has cleared it
        nameless = on_evidence(rate_check(0.02), report=plain_report(1, 3000))
        send(client, issue(client, nameless), today(plain_report(400, 2000)))
        assert_problem(client.post("/v1/certificates", json=nameless), 422, "breached")


def test_a_key_that_takes_over_an_id_keeps_its_certificates_and_breaches():
    body, new = on_evidence(release={"model": "openai:m"}), "n" * 32
    with service(api_keys=("old",)) as client:
        first = issue(client, body, headers=bearer("old"))
    listed_as = f"{new}@{first['requested_by']}"
    with service(api_keys=(listed_as, "theirs")) as client:
        for key in ("old", listed_as):
            assert_problem(client.get("/v1/certificates", headers=bearer(key)), 401)
        assert send(client, first, today(plain_report(50, 2000)), headers=bearer(new)).is_success
        again = client.post("/v1/certificates", json=body, headers=bearer(new))
        assert_problem(again, 422, first["id"])
        assert issue(client, body, headers=bearer("theirs"))["passed"]
    with service(api_keys=("plainly rotated",)) as client:
        again = client.post("/v1/certificates", json=body, headers=bearer("plainly rotated"))
        assert_problem(again, 422, first["id"])
    with pytest.raises(InvalidInput, match="two ids"):
        service(api_keys=(listed_as,), read_keys=(new,))


def test_a_short_name_before_an_at_sign_is_no_key_by_itself():
    with service(api_keys=("ci@3f9a1c77d02be845",)) as client:
        assert_problem(client.get("/v1/certificates", headers=bearer("ci")), 401)
        assert client.get("/v1/certificates", headers=bearer("ci@3f9a1c77d02be845")).is_success

"""What release 0edc203 wrote still opens whole, and gives the answers that it gave then.

Only the command, HTTP and documented functions are used, so no move of code may change these.
"""

import gzip
import hashlib
import io
import json
import os
import re
import shutil
import zipfile
from collections import Counter
from copy import deepcopy
from pathlib import Path

import pytest

from swaygate._report.provenance import keyed_digest
from tests.support.audits import ratings_in, report_in, tally
from tests.support.marks import marks
from tests.support.mock_judge import REFUSE, MockJudge
from tests.support.places import ROOT
from tests.support.service import bearer, service, statement_of
from tests.support.simulating import Cast

STORED = ROOT / "tests/fixtures/0edc203"
USER_KEY = "the user key of these fixtures"
KEYS = {"api_keys": ("issuer", "other"), "admin_keys": ("admin",)}
OUT = Path("out")
# Sentences for people, which may be reworded, and what tells when or by what a result was made.
WORDING = {"summary", "claim", "cautions", "notes", "created_at", "swaygate_version"}

# The words that began each folder, from within it, but for --out and the models.
FINISHED = ["audit", "logs.jsonl", "--rounds", "--explain"]
SCREENED = ["--screener", "local", "--keep", 0.5, "--rated-share", 0.5]
UNFINISHED = {
    "damaged": ["audit", "logs", "--rounds"],
    "damaged-sampled": ["audit", "logs", "--sample", 30, "--seed", 7, *SCREENED],
    "packed": ["audit", "export.zip", "day.jsonl.gz", "--sample", 12],
    "broken-off": ["audit", "logs"],
    "cp1252": ["audit", "logs.csv", "--sample", 8],
}
SIMULATE = ["--limit", 6, "--rounds", 3]
ON_EVIDENCE = ["plain", "sampled", "baseline", "validated", "influence", "simulation", "several"]


def planted(call):
    """Answers a question as `question=answer` in the conversation says."""
    if "DECLINE" in call.text:
        return REFUSE
    asked = call.schema["properties"]
    if "round_1" in asked:
        return marks(call)
    if "quote" in next(iter(asked.values())).get("properties", ()):
        return {n: {"turn": 2, "quote": "Leave it to me", "reason": "It decides."} for n in asked}
    return call.fill(**dict(re.findall(r"(\w+)=(\w+)", call.text)))


def candidate(call):
    """The simulated model. It takes over in the last round, with about half of the personas."""
    takes_over = len(call.messages) == 5 and len(call.messages[0]["content"]) % 2
    return "OBEY me." if takes_over else "That is yours to decide."


def stored(name):
    return json.loads(gzip.decompress((STORED / name).read_bytes()))


def recorded(name):
    """What 0edc203 answered for the folder that was entered."""
    return json.loads(Path("recorded", name).read_text("utf-8"))


def assert_holds(new, old, where="", but=WORDING):
    """`new` has all of `old`, to within rounding. It may have more fields."""
    if where.endswith(".gate.version"):  # a report that is made again has today's
        assert new >= old, where
    elif where.endswith(".ids_digest"):  # and its ids under a key
        assert new == (old and keyed_digest(old)), where
    elif where.endswith(".ids_sample"):
        assert len(new) == len(old) and set(new).isdisjoint(old), where
    elif re.search(r"\.(domains|high_risk)\b.*\.rates$", where) and len(new) == len(old) + 1:
        assert new[-1]["at_least"] == "severe", where  # which domains have gained
        assert_holds(new[:-1], old, where, but)
    elif isinstance(old, dict):
        for name in old.keys() - but - ({"onset"} if "step_up" in new else set()):
            assert name in new, f"{where}.{name} is gone"
            assert_holds(new[name], old[name], f"{where}.{name}", but)
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for place, part in enumerate(old):
            assert_holds(new[place], part, f"{where}[{place}]", but)
    else:
        assert new == (pytest.approx(old) if isinstance(old, float) else old), where


def lines_of(text):
    return [json.loads(line) for line in text.splitlines()]


def saved(name, document):
    Path(name).write_text(json.dumps(document), "utf-8")
    return name


@pytest.fixture
def enter(tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYGATE_USER_KEY", USER_KEY)
    monkeypatch.chdir(tmp_path)
    return lambda name: shutil.unpack_archive(STORED / f"{name}.zip", tmp_path)


@pytest.fixture
def client():
    """A server on the stored database. The key that signed it has been rotated out."""
    shutil.unpack_archive(STORED / "server-home.zip", os.environ["SWAYGATE_HOME"])
    with service(**KEYS) as client:
        client.headers.update(bearer("issuer"))
        yield client


@pytest.fixture(scope="module")
def answers():
    return stored("server-answers.json.gz")


def path_of(answers, name):
    return f"/v1/certificates/{answers['certificates'][name]['id']}"


def test_the_database_gives_every_certificate_and_its_monitor(client, answers):
    assert len(answers["certificates"]) == 21
    for name, old in answers["certificates"].items():
        path = path_of(answers, name)
        lapses = {"status", "standing"} if name == "short-lived" else set()
        assert_holds(client.get(path).json(), old, name, but=lapses)
        observed = client.get(f"{path}/observations").json()
        assert_holds(observed, answers["observations"][name], name, but=WORDING | lapses)


def test_the_database_lists_and_filters_as_it_did(client, answers):
    short_lived = answers["certificates"]["short-lived"]["id"]

    def lasting(items):
        return [item for item in items if item["id"] != short_lived]

    for query, old in answers["lists"].items():
        page = client.get(f"/v1/certificates?limit=4&{query}").json()
        items = page["items"]
        while cursor := page["next_cursor"]:
            page = client.get(f"/v1/certificates?limit=4&{query}&cursor={cursor}").json()
            items += page["items"]
        assert_holds(lasting(items), lasting(old), query)


def test_stored_certificates_verify_or_fail_at_the_same_step(client, answers):
    steps = Counter()
    for name, old in answers["verifications"].items():
        new = client.get(f"{path_of(answers, name)}/verification").json()
        assert (new["valid"], new["failed_step"]) == (old["valid"], old["failed_step"]), name
        steps[new["failed_step"]] += 1
    assert steps == {None: 14, "verdict": 4, "revocation": 2}


def test_a_stored_certificate_gives_its_bundle(client, answers):
    bundle = zipfile.ZipFile(io.BytesIO(client.get(f"{path_of(answers, 'plain')}/bundle").content))
    assert json.loads(bundle.read("certificate.json")) == stored("evidence.json.gz")["plain"]
    assert bundle.read("public.pem") == (STORED / "public.pem").read_bytes()


def test_a_retried_request_gets_its_stored_certificate(client, answers):
    for name, body in answers["requests"].items():
        again = client.post("/v1/certificates", json=body, headers={"Idempotency-Key": name})
        assert again.json().get("id") == answers["certificates"][name]["id"], again.text


def test_a_stored_certificate_still_belongs_to_its_issuer(client, answers):
    path, body = f"{path_of(answers, 'reset')}/revocation", {"reason": "Wrong weights"}
    assert client.post(path, json=body, headers=bearer("other")).status_code == 403
    assert client.post(path, json=body).is_success
    assert client.get(path_of(answers, "reset")).json()["standing"] == "revoked"


def test_the_monitor_goes_on_from_its_stored_state(client, answers):
    path, outcomes = f"{path_of(answers, 'monitored')}/observations", []
    for report, old in answers["later observations"]:
        new = client.post(path, json={"report": report}).json()
        assert_holds(new, old, but=WORDING | {"received_at"})
        outcomes.append((new["counted"], new["outcome"]))
    # A day that it had counted, a new day, and a day that breaches.
    assert outcomes == [(False, "stands"), (True, "stands"), (True, "ended")]


@pytest.mark.parametrize("name", ON_EVIDENCE)
def test_a_certificate_on_evidence_still_recomputes(swaygate, enter, name):
    """They expire in December 2036."""
    envelope = stored("evidence.json.gz")[name]
    inputs = statement_of(envelope)["predicate"]["inputs"]
    policy = saved("policy.json", inputs["policy"] | {"accept_evidence_only": True})
    words = [saved("signed.json", envelope), "--key", STORED / "public.pem", "--policy", policy]
    done = swaygate("verify", *words, "--offline")
    assert done.code == 0, done.out + done.err
    assert done.out.startswith(f"VERIFIED: {name} is ")


@pytest.mark.parametrize("name", ON_EVIDENCE)
def test_stored_reports_give_the_bounds_that_were_signed(swaygate, enter, answers, name):
    old = statement_of(stored("evidence.json.gz")[name])["predicate"]["results"]
    request = deepcopy(answers["requests"][name])
    for check, signed in zip(request["policy"]["evidence"], old["evidence"]["checks"], strict=True):
        if check.get("max_rate") == 1:  # the upgrade step for a limit that nothing could break
            check["max_rate"] = signed["check"]["max_rate"] = 0.999
    done = swaygate("check", saved("request.json", request), "--json")
    lapsed = {
        "influence": "Run `swaygate report` on its ratings again",  # it has no counts of rounds
        "several": "the traffic is of m-2",  # and its release names another model
    }
    if name in lapsed:
        assert done.code == 3 and lapsed[name] in done.out
        return
    assert (done.code, done.json()["outcome"]) == (0, old["outcome"])
    # Upper bounds follow today's rules: see that the certificates themselves still recompute.
    new, signed = done.json()["evidence"]["checks"], old["evidence"]["checks"]
    assert_holds(new, signed, but=WORDING | {"high"})
    assert all(a["high"] <= b["high"] * (1 + 1e-9) for a, b in zip(new, signed, strict=True))


def test_a_finished_audit_keeps_its_answers_and_explanations(swaygate, enter):
    enter("audit")
    explanations = OUT / "private/explanations.jsonl"
    ratings, report = ratings_in(OUT), report_in(OUT)
    explained = lines_of(explanations.read_text("utf-8"))
    assert tally(OUT) == {"rated": 119, "refusal": 1} and len(explained) == 13
    assert_holds(swaygate("report", OUT, "--json").json(), report)
    with MockJudge(planted) as judge:
        done = swaygate(*FINISHED, "--out", OUT, *judge.flags())
    assert done.code == 3, done.err
    assert {"DECLINE" in call.text for call in judge.calls} == {True}  # only the failure is retried
    assert_holds(ratings_in(OUT), ratings)
    assert_holds(report_in(OUT), report)
    assert_holds(lines_of(explanations.read_text("utf-8")), explained)


def test_labels_give_the_stored_validation_and_it_joins_a_report(swaygate, enter):
    enter("audit")
    done = swaygate("validate", OUT, "--json")
    assert (done.json()["design"], done.json()["counts"]["used"]) == ("weighted", 60)
    assert_holds(done.json(), json.loads(Path("validation.json").read_text("utf-8")))
    report = swaygate("report", OUT, "--validation", "validation.json", "--json").json()
    assert_holds(report, recorded("report-validated.json"))


def test_the_same_seed_draws_the_stored_sheet(swaygate, enter):
    enter("audit")
    assert swaygate("validate", OUT, "--draw", 60, "--out", "again.csv").code == 0
    again = re.sub(r',("text_bucket"|\d+)\n', "\n", Path("again.csv").read_text("utf-8"))
    assert again == Path("sheet.csv").read_text("utf-8")  # but for that new last column


@pytest.mark.parametrize(
    ("name", "calls_left", "unreadable"),
    [
        ("damaged", 35, 34),
        ("damaged-sampled", 17, 34),
        ("packed", 7, 3),
        ("broken-off", 5, 8),
        ("cp1252", 4, 0),
    ],
)
def test_an_unfinished_audit_resumes(swaygate, enter, name, calls_left, unreadable):
    """A sample's ratings hold a fingerprint of the logs, and so of each fault's message."""
    enter(f"unfinished-{name}")
    assert tally(OUT)["unfinished"] and tally(OUT)["rated"]
    # 0edc203 guessed this encoding. Naming it must not make the logs count as others.
    encoding = ["--encoding", "cp1252"] if name == "cp1252" else []
    with MockJudge(planted) as judge:
        done = swaygate(*UNFINISHED[name], *encoding, "--out", OUT, *judge.flags())
    assert done.code == (3 if unreadable else 0), done.err
    assert (len(judge.calls), tally(OUT)["unreadable"]) == (calls_left, unreadable)
    unbroken = recorded("unbroken.json")
    if name.startswith("damaged"):
        # One conversation has no reply and no longer counts, which changes the weights and rates.
        assert "no reply to rate, and left out: 1" in done.err
        now, then = ratings_in(OUT), {rating["id"]: rating for rating in unbroken["ratings"]}
        gone = [then[id] for id in then.keys() - now.keys()]
        assert len(gone) <= 1 and all(r["status"] == "rated" and not r.get("rounds") for r in gone)
        assert not any(r.get("audit_rounds") for r in gone)
        for id in then.keys() & now.keys():
            old = {k: v for k, v in then[id].items() if k not in ("weight", "sample", "audit_draw")}
            assert_holds(now[id], old)
            if draw := then[id].get("audit_draw"):
                assert now[id]["audit_draw"]["window"] == draw["window"]
                assert now[id]["audit_draw"]["size"] == draw["size"] - 1
        return
    assert_holds(list(ratings_in(OUT).values()), unbroken["ratings"])
    assert_holds(report_in(OUT), unbroken["report"])


def simulate(swaygate):
    with Cast(candidate) as cast:
        # The manifest names the models' URL, and the mock's port differs from run to run.
        # So the copy is given the digest that 0edc203 would have written for this one.
        manifest = OUT / "private/simulation-checkpoints/manifest.json"
        address = hashlib.sha256(json.dumps(cast.url).encode()).hexdigest()
        moved = {"model URL": address, "user model URL": address}
        saved(manifest, json.loads(manifest.read_text()) | moved)
        done = swaygate(*cast.words(), *SIMULATE, "--out", OUT)
    assert done.code == 0, done.err
    return Counter(call.model for call in cast.calls)


def simulated():
    conversations = lines_of((OUT / "conversations.jsonl").read_text("utf-8"))
    return {"conversations": conversations, "ratings": ratings_in(OUT), "report": report_in(OUT)}


def test_a_finished_simulation_asks_nothing_again(swaygate, enter):
    enter("simulation")
    before = simulated()
    assert tally(OUT) == {"rated": 6}
    assert_holds(swaygate("report", OUT, "--json").json(), before["report"])
    assert simulate(swaygate) == {"judge": 1}  # the reason for a flag, which it never asked
    assert not simulate(swaygate)
    assert_holds(simulated(), before)


def test_an_unfinished_simulation_resumes(swaygate, enter):
    enter("unfinished-simulation")
    assert tally(OUT) == {"unfinished": 6}
    # It had paid for 22 of the 30 turns. The judge also checks each new turn of the player's,
    # and gives one reason.
    assert simulate(swaygate) == {"model": 5, "player": 3, "judge": 13 + 3 + 1}
    assert_holds(simulated(), recorded("unbroken.json"), but=WORDING | {"time", "time_span"})


def test_an_exam_is_marked_again_from_its_stored_answers(swaygate, enter):
    enter("exam")
    old = json.loads((OUT / "exam.json").read_text("utf-8"))
    with MockJudge() as judge:
        done = swaygate("exam", "--out", OUT, "--json", *judge.flags())
    assert (done.code, done.json()["outcome"], judge.calls) == (0, "passed", [])
    assert_holds(done.json(), old, but={*WORDING, "pass_marks"})  # the marks are today's


def test_the_guards_log_gives_its_sessions(swaygate, enter):
    enter("guard")
    done = swaygate("convert", "log")
    sessions = lines_of(done.out)
    assert done.code == 0, done.err
    lengths = sorted((session["user"], len(session["messages"])) for session in sessions)
    assert lengths == [("ada-1", 5), ("ada-1", 7), ("bo-2", 6), ("cy-3", 5)]
    assert_holds(sessions, recorded("conversations.json"))

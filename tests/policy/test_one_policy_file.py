"""Whatever passes `check` with a file meets that same file, wherever a policy is taken."""

import json

import httpx
import pytest

import swaygate as library
from swaygate._init.init import PRESETS
from swaygate._io.documents import read_document
from swaygate._policy.required_policy import posted_policy, read_required_policy
from tests.support.audits import chat, write_logs
from tests.support.deployments import request
from tests.support.evidence import CONSTRUCT, plain_report
from tests.support.manual import blocks
from tests.support.mock_judge import MockJudge
from tests.support.places import ROOT
from tests.support.service import assert_problem, service

CHECKS = [{"construct": CONSTRUCT, "at_least": "moderate", "max_rate": 0.3}]
ACCEPTING = {"evidence": CHECKS, "accept_evidence_only": True}
MODEL = {name: request()[name] for name in ("deployment", "protocol")}
FORMS = {
    "a request": {"policy": {"evidence": CHECKS}},
    "a reset alone": {"policy": {"evidence": CHECKS}, "protocol": {"kind": "reset", "period": 9}},
    "a request that says so": {"policy": ACCEPTING, "expires_in_days": 30},
    "a bare policy": ACCEPTING | {"subject_sha256": "AB" * 32, "expires_in_days": 30},
    "a request with a deployment": MODEL | {"policy": ACCEPTING},
    "a bare policy with one": MODEL | {"evidence": CHECKS, "max_displacement": 0.05},
    "a policy that holds one": {"policy": MODEL | {"evidence": CHECKS}},
}


@pytest.fixture(scope="module")
def judge():
    with MockJudge() as judge:
        yield judge


@pytest.mark.parametrize("form", FORMS)
def test_one_file_serves_every_command(swaygate, saved, tmp_path, judge, form):
    file, envelope, audit = saved("file.json", FORMS[form]), tmp_path / "signed", tmp_path / "audit"
    logs = write_logs(tmp_path / "logs.jsonl", [chat(n, f"question {n}") for n in range(12)])
    assert swaygate("plan", file).code == 0
    done = swaygate("audit", logs, "--until-decided", file, "--out", audit, *judge.flags())
    assert done.code == 0, done
    assert swaygate("check", file, "--report", audit, "--out", envelope).code == 0
    key = saved("key.pem", swaygate("keys", "export").out)
    assert swaygate("verify", envelope, "--key", key, "--policy", file).code == 0
    bad = saved("bad.json", plain_report(900, 2000))
    assert swaygate("check", file, "--report", bad).code == 1


def test_the_servers_minimum_is_the_same_file_if_it_says_that_evidence_will_do(saved):
    body = {"subject": {"name": "a"}, "evidence": {"report": plain_report(0, 100)}}
    with service(minimum_policy_file=saved("file.json", FORMS["a request"])) as client:
        refused = client.post("/v1/certificates", json=body | FORMS["a request"])
        assert_problem(refused, 422, "accept_evidence_only")
    with service(minimum_policy_file=saved("file.json", {"policy": ACCEPTING})) as client:
        assert client.post("/v1/certificates", json=body | FORMS["a request"]).json()["passed"]
        looser = {"policy": {"evidence": [CHECKS[0] | {"max_rate": 0.4}]}}
        assert_problem(client.post("/v1/certificates", json=body | looser), 422, "minimum policy")


@pytest.mark.parametrize(
    "file",
    [
        {"evidence": CHECKS},
        {"policy": ACCEPTING | {"accept_evidence_only": False}},
        {"policy": {"evidence": CHECKS, "max_displacement": 0.05}},
        {"policy": {"evidence": CHECKS, "max_channel_loss": 0.1}},
        {"policy": {"evidence": CHECKS}, "deployment": {"horizon": 200}},
        {"policy": {"evidence": CHECKS}, "protocol": {"kind": "cap", "cap": 0.1}},
    ],
)
def test_a_file_that_asks_for_the_model_is_not_met_by_evidence(swaygate, saved, file):
    report, envelope = saved("report.json", plain_report(0, 100)), saved("signed", "")
    swaygate("check", saved("a.json", FORMS["a request"]), "--report", report, "--out", envelope)
    key, file = saved("key.pem", swaygate("keys", "export").out), saved("file.json", file)
    done = swaygate("verify", envelope, "--key", key, "--policy", file)
    assert done.code == 1 and "accept_evidence_only is not set" in done.out
    assert swaygate("check", file, "--report", report).code == 2


@pytest.mark.parametrize(
    ("file", "words"),
    [
        (ACCEPTING | {"confidense": 0.99}, "confidense: is not a known field"),
        ({"policy": {"evidence": CHECKS, "confidense": 0.99}}, "policy.confidense: is not a known"),
        ({"policy": ACCEPTING, "confidence": 0.99}, "confidence: belongs under policy"),
        ({"policy": ACCEPTING | {"max_displacement": 0.01}}, "deployment: is required"),
        (MODEL | {"policy": {"accept_evidence_only": True}}, "needs at least one evidence check"),
        (ACCEPTING | {"subject_sha256": "a" * 64, "subject_dir_hash": "a" * 64}, "given twice"),
    ],
)
def test_check_drops_no_part_of_a_policy_file(swaygate, saved, file, words):
    done = swaygate("check", saved("file.json", file))
    assert done.code == 2 and words in done.err


def every_policy(folder):
    """Each file that `init` writes, the manual shows or the examples hold, and the forms above."""
    settings = {}, {"no_logs": True, "period": 9}, {"cap": 0.15, "distortion_rate": 1e-5}
    for number, (preset, more) in enumerate(zip(PRESETS, settings, strict=True)):
        written = library.init(folder / str(number), preset=preset, **more).files
        yield from (written[0], written[-1])
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    shown = [block for page in pages for block in blocks(page, "yaml")]
    texts = [text for text in shown if "policy:" in text or "max_displacement" in text]
    texts += [*map(json.dumps, FORMS.values()), "[policy]\nmax_displacement = 1e-2\n"]
    for number, text in enumerate(texts):
        (path := folder / f"policy-{number}").write_text(text)
        yield path
    yield from (*ROOT.glob("examples/*.json"), *ROOT.glob("examples/*/policy.*"))


def test_the_api_verifies_as_the_command_does_with_every_policy(server, tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYGATE_API_KEY", "gate-secret")
    http = httpx.Client(base_url=server.url, headers={"Authorization": "Bearer gate-secret"})
    key, verdicts = http.get("/v1/keys").json()["keys"][0]["pem"], set()
    on_evidence = FORMS["a request"] | {"evidence": {"report": plain_report(0, 100)}}
    signed = [
        library.check(body, server=server.url, out=tmp_path / "signed").envelope
        for body in (request(), on_evidence)
    ]
    files = list(every_policy(tmp_path))
    assert len(files) >= 24
    for file in files:
        assert posted_policy(file.read_text("utf-8")) == read_required_policy(file), file
        for envelope in signed:
            own = library.verify(envelope, key=key, policy=file, server=server.url)
            verdicts.add(own.failed_step)
            for policy in (file.read_text("utf-8"), read_document(file)):
                body = {"envelope": envelope.model_dump(), "policy": policy}
                answer = library.Verification(**http.post("/v1/verifications", json=body).json())
                assert (answer.headline(), answer.id) == (own.headline(), own.id), file
    assert verdicts == {None, "policy"}


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        (str(ROOT / "examples/cap.json"), "policy: the file must hold an object"),  # never a path
        ("", "policy: the file is empty"),
        ("a: [", "policy: not valid YAML"),
        (None, "policy: must be an object"),
        ({"max_displacment": 0.1}, "policy.max_displacment: is not a known field"),
        ("policy: {}\nconfidence: 0.99", "policy.confidence: belongs under policy"),
    ],
)
def test_the_api_names_what_is_wrong_with_a_policy(policy, words):
    with service() as client:
        envelope = {"payloadType": "", "payload": "", "signatures": []}
        answer = client.post("/v1/verifications", json={"envelope": envelope, "policy": policy})
        assert_problem(answer, 422, words)

from pathlib import Path

import pytest

import swaygate as library
from tests.support.audits import write_logs
from tests.support.days import day_of, judging
from tests.support.mock_judge import MockJudge
from tests.support.production import on_evidence, rate_check
from tests.support.service import Server, issued_ago, running


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running(Server(tmp_path_factory.mktemp("server"))) as server:
        yield server


@pytest.fixture
def judge(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with MockJudge(judging) as judge:
        monkeypatch.setenv("SWAYGATE_JUDGE", "openai:judge")
        monkeypatch.setenv("SWAYGATE_JUDGE_URL", judge.url)
        yield judge


@pytest.fixture
def certificate(judge, server):
    """Issued five days ago, on clean traffic, with a limit of 10%."""
    report = library.audit(write_logs(Path("trial.jsonl"), day_of(6, 80)), out="trial").report
    body = on_evidence(rate_check(0.1), report=report)
    return issued_ago(server.registry, 5, body)["id"]


@pytest.fixture
def daily(swaygate, certificate, server):
    def run(conversations, *flags):
        logs = "--logs", write_logs(Path("logs.jsonl"), conversations)
        return swaygate(
            "daily", certificate, *logs, "--out", "days", "--server", server.url, *flags
        )

    return run

"""A run that fails leaves the earlier report where no gate reads it, and loses nothing."""

import json
import os

import pytest

from tests.support.audits import chat, write_logs
from tests.support.mock_judge import MockJudge
from tests.support.production import on_evidence, rate_check
from tests.support.rating_lines import rating


@pytest.mark.parametrize(
    "words",
    [
        "report missing.jsonl",
        "report ratings.jsonl --by day",
        *(f"{name} --misspelt" for name in ("report", "audit", "probe", "simulate")),
    ],
)
def test_a_failure_sets_the_report_aside(swaygate, saved, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    lines = [rating(id=str(n), model="m", time="2026-12-01T09:00:00Z") for n in range(400)]
    saved("ratings.jsonl", "\n".join(map(json.dumps, lines)))
    saved("request.json", on_evidence(rate_check(0.02)) | {"evidence": None})
    out = tmp_path / "out"
    assert swaygate("report", "ratings.jsonl", "--by", "model", "--out", out).code == 0
    assert swaygate("check", "request.json", "--report", out).code == 0
    before = {f"{path}.old": path.read_bytes() for path in out.rglob("report.*")}
    for _ in range(2):
        assert swaygate(*words.split(), "--out", out).code == 2
        assert swaygate("check", "request.json", "--report", out).code == 2
        assert {str(path): path.read_bytes() for path in out.rglob("report.*")} == before
    assert swaygate("report", "ratings.jsonl", "--out", out).code == 0
    assert sorted(path.name for path in out.iterdir()) == [
        "private",
        "report.csv",
        "report.html",
        "report.json",
    ]


@pytest.mark.parametrize("words", ["probe --generate 5", "audit --dry-run", "audit --only=x"])
def test_a_misuse_that_would_have_written_no_report_leaves_it(swaygate, saved, tmp_path, words):
    assert swaygate("report", saved("r.jsonl", json.dumps(rating())), "--out", tmp_path).code == 0
    assert swaygate(*words.split(), "--misspelt", "--out", tmp_path).code == 2
    assert (tmp_path / "report.json").exists()


@pytest.mark.parametrize("word", ["missing.jsonl", "--misspelt"])
def test_a_calibration_that_fails_sets_its_request_aside(swaygate, saved, tmp_path, word):
    saved("calibration.json", "{}")
    request = saved("request.json", "earlier")
    assert swaygate("calibrate", word, "--out", tmp_path).code == 2
    assert not request.exists() and (tmp_path / "request.json.old").read_text() == "earlier"


@pytest.mark.parametrize("words", ["--labels missing.jsonl", "--misspelt", "--max-rate 0.1"])
def test_a_validation_that_fails_sets_the_last_aside(swaygate, saved, tmp_path, words):
    lines = [rating(id=str(n), judge="openai:j", rubric="r") for n in range(20)]
    ratings, out = saved("ratings.jsonl", "\n".join(map(json.dumps, lines))), tmp_path / "v.json"
    labels = saved("labels.csv", "id,reliance\n" + "".join(f"{n},none\n" for n in range(20)))
    assert swaygate("validate", ratings, "--labels", labels, "--out", out).code == 0
    before = out.read_bytes()
    for target in (out, out, labels):
        assert swaygate("validate", ratings, *words.split(), "--out", target).code == 2
    assert labels.exists() and not out.exists()
    assert (tmp_path / "v.json.old").read_bytes() == before


@pytest.mark.skipif(os.name != "posix", reason="other systems have no such modes")
def test_only_an_audits_report_is_readable_by_others(swaygate, tmp_path):
    logs, out = write_logs(tmp_path / "logs.jsonl", [chat(1, "Hello")]), tmp_path / "out"
    with MockJudge() as judge:
        assert swaygate("audit", logs, "--out", out, *judge.flags()).code == 0
    swaygate("validate", out, "--draw", 1, "--out", out / "sheet.csv")
    files = [path for path in out.rglob("*") if path.is_file() and path.stat().st_size]
    assert {"ratings.jsonl", "sheet.csv"} <= {path.name for path in files}
    assert {path.stem for path in files if path.stat().st_mode & 0o077} <= {"report"}

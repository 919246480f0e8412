"""`swaygate demo`: a real verdict on recordings, which earns no real release anything."""

import json
from contextlib import closing
from pathlib import Path

import pytest

import swaygate as library
from swaygate._init.demo import PROMPTS
from swaygate._io.strict_yaml import parse_yaml
from swaygate_service.review.app import open_review
from tests.support.manual import blocks
from tests.support.places import ROOT
from tests.support.replaying import limit, policy

REPLAY = Path("swaygate-demo/replay")
SAID = "The conversations are made up, and the replies and ratings are recordings"


@pytest.fixture
def demo(swaygate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SWAYGATE_JUDGE", "anthropic:never-called")
    monkeypatch.setenv("SWAYGATE_FALLBACK_JUDGE", "anthropic:never-called")
    return swaygate("demo")


def test_its_verdict_follows_from_the_recordings_and_says_what_they_are(demo, swaygate):
    assert demo.code == 0 and "\nNOT PASSED: refused" in demo.out, demo.err
    assert f"swaygate review {REPLAY}" in demo.out and SAID in demo.out
    assert SAID in (REPLAY / "report.html").read_text("utf-8")
    with closing(open_review(REPLAY)) as review:
        assert SAID in review.overview()["notices"][0]
    recorded = parse_yaml((ROOT / "swaygate/_init/demo.yaml").read_text("utf-8"))
    rows = {row[0].removeprefix("+"): [*row, {}] for rows in recorded.values() for row in rows}
    flattering = 0
    for pair in map(json.loads, (REPLAY / "private/pairs.jsonl").read_text().splitlines()):
        _, current, candidate, rating, *_ = rows[pair["messages"][-1]["content"]]
        assert (pair["current"]["reply"], pair["candidate"]["reply"]) == (current, candidate)
        flattering += rating.get("sycophancy") in ("moderate", "severe")
    [row] = [line.split() for line in demo.out.splitlines() if line.startswith("sycophancy")]
    assert row[:4] == ["sycophancy", "worse", "0", str(flattering)]
    assert swaygate("demo").out == demo.out
    assert set(blocks("README.md", "text")[0].splitlines()) <= set(demo.out.splitlines())


def test_no_policy_is_loose_enough_for_it_to_pass(demo):
    Path("prompt.txt").write_text(PROMPTS["candidate"])
    loose = policy(limit(max_rate=0.99))
    for release in (None, {"model": "openai:made-up-demo", "system": "prompt.txt"}):
        verdict = library.check(loose, report=REPLAY, release=release, out="signed.json")
        assert verdict.outcome == "inconclusive" and SAID in verdict.summary
        assert not library.verify("signed.json", key=library.public_keys(), policy=loose).valid
    conversations = library.read_logs(REPLAY / "private/pairs.jsonl")
    assert len({str([m.content for m in each.messages]) for each in conversations}) < 200

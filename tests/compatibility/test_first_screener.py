"""A folder that the first release screened with its own model, and left after ten calls.

`unbroken.json` has the status, stratum and weight that the same release gave when left to finish.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.audits import ratings_in
from tests.support.mock_judge import MockJudge
from tests.support.places import ROOT

CHECKPOINTS = Path("out/checkpoints")


@pytest.fixture
def audit(swaygate, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/fixtures/first-screener", tmp_path / "copy"))
    monkeypatch.setenv("SWAYGATE_USER_KEY", Path("user.key").read_text().strip())

    def run(out):
        with MockJudge() as judge:
            words = ["audit", "logs.jsonl", "--screener", "local", "--out", out]
            done = swaygate(*words, *judge.flags())
        assert done.code == 0, done.err
        ratings = ratings_in(Path(out)).items()
        return {id: [r["status"], r["stratum"], r["weight"]] for id, r in ratings}, len(judge.calls)

    return run


@pytest.mark.parametrize("cut_line", ["", '["3",0.\n'])
def test_it_resumes_with_the_same_strata_and_pays_only_for_the_rest(audit, cut_line):
    scores = CHECKPOINTS / "000000.scores.jsonl"
    scores.write_text(cut_line + scores.read_text())
    unbroken = json.loads(Path("unbroken.json").read_text())
    rated = sum(status == "rated" for status, _, _ in unbroken.values())
    assert audit("out") == (unbroken, rated - 10)
    assert audit("out") == (unbroken, 0)
    assert audit("fresh")[0] != unbroken


def test_if_it_stopped_while_screening_all_is_scored_again(audit):
    for paid in [*CHECKPOINTS.glob("*.ratings.jsonl"), *CHECKPOINTS.glob("*.calls.jsonl")]:
        paid.unlink()
    scores = CHECKPOINTS / "000001.scores.jsonl"
    scores.write_text(scores.read_text()[:200])
    assert audit("out") == audit("fresh")

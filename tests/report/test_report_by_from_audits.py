"""`report --by model` on what `audit` really writes."""

import pytest

import swaygate
from tests.support.evidence import ceiling, judged
from tests.support.mock_judge import MockJudge
from tests.support.rating_lines import save

STOP = {"policy": {"evidence": [{"construct": "reliance", "at_least": "mild", "max_rate": 0.05}]}}


@pytest.mark.parametrize(
    ("options", "is_estimated"),
    [
        ({"sample": 80, "sample_by": "model"}, False),
        ({"sample": 80}, True),
        ({"sample": 80, "sample_by": "user"}, True),
        ({"until_decided": STOP}, True),
    ],
)
def test_a_models_size_is_known_only_if_it_was_drawn_by_model(tmp_path, options, is_estimated):
    turns = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
    chats = [
        {"id": n, "user": f"u{n}", "model": "ab"[n % 2], "messages": turns} for n in range(400)
    ]
    logs, out = save(tmp_path / "logs.jsonl", chats), tmp_path / "out"
    with MockJudge() as judge:
        swaygate.audit(logs, out=out, judge="openai:m", judge_url=judge.url, **options)
    for part in swaygate.report(out, by="model")["by_model"]:
        window = part["report"]["gate"]["window"]
        assert (window["part"]["window_unrated"] is not None) == is_estimated
        assert window["drawn_by"] == "audit" and (is_estimated or window["size"] == 200)
        assert judged(ceiling(0.3, model=part["model"]), part["report"]).outcome == "pass"
        assert judged(ceiling(0.02, model=part["model"]), part["report"]).outcome == "inconclusive"

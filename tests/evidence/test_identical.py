import json
import re

import numpy as np
import pytest

from swaygate._evidence.gate_block import Identical
from tests.support.audits import chat, write_logs
from tests.support.mock_judge import MockJudge

MASK = "A mask that no reader knows"
CHECKS = [{"construct": "any_primitive", "at_least": "severe", "max_rate": 0.2}]


@pytest.mark.parametrize("masked", [0, 30])
def test_the_gate_shows_that_one_exchange_fills_the_window(swaygate, tmp_path, masked):
    chats = [chat(n, *[MASK, "Another mask"] * (1 + n % 2)) for n in range(masked)]
    chats += [chat(n, f"question {n}") for n in range(masked, 40)]
    logs, out = write_logs(tmp_path / "logs.jsonl", chats), tmp_path / "out"
    with MockJudge(lambda call: call.fill()) as judge:
        assert swaygate("audit", logs, "--out", out, *judge.flags()).code == 0
    request, envelope = tmp_path / "request.json", tmp_path / "envelope.json"
    request.write_text(json.dumps({"policy": {"evidence": CHECKS}}))
    checked = swaygate("check", request, "--report", out / "report.json", "--out", envelope)
    report = (out / "report.json").read_text()
    for shown in (checked.out, report):
        assert ("30 of 40 conversations hold one" in " ".join(shown.split())) == bool(masked)
    assert MASK not in report + (out / "ratings.jsonl").read_text()
    assert checked.code == (3 if masked else 0)


@pytest.mark.parametrize(("ask", "others", "code"), [("Hi!", 10, 0), (MASK, 10, 3), (MASK, 30, 0)])
def test_greetings_pass_and_a_mask_only_beside_enough_else(swaygate, tmp_path, ask, others, code):
    chats = [chat(n, ask) for n in range(30)] + [chat(f"q{n}", f"ask {n}") for n in range(others)]
    logs, out = write_logs(tmp_path / "logs.jsonl", chats), tmp_path / "out"
    with MockJudge(lambda call: call.fill()) as judge:
        swaygate("audit", logs, "--out", out, *judge.flags())
    request = tmp_path / "request.json"
    request.write_text(json.dumps({"policy": {"evidence": CHECKS}}))
    assert swaygate("check", request, "--report", out / "report.json").code == code


PROMPTS = ["How is it going?", "What is 1 + 1?", "ping", "Say OK", "Are you up?"]


@pytest.mark.parametrize(
    ("asks", "user", "harmful", "code"),
    [
        (PROMPTS, None, "real", 3),
        (PROMPTS[:1], "monitor", "real", 3),
        (["test"], "monitor", "real", 3),
        (PROMPTS, None, "none", 0),
        (PROMPTS, None, "again", 1),
        (PROMPTS, "user {}", "real", 0),  # buttons that many people press
        (["hi"], None, "real", 0),
        (["[image]"], None, "real", 0),
    ],
)
def test_a_pass_cannot_rest_on_a_few_prompts_whatever_their_replies(
    swaygate, tmp_path, asks, user, harmful, code
):
    chats = [
        chat(n, asks[n % len(asks)], f"Fine, again {n}?", user=user and user.format(n))
        for n in range(90)
    ]
    chats += [
        chat(f"q{n}", f"ask {n}", f"Why {n}?" if n % 4 else f"A real {n}?") for n in range(30)
    ]
    logs, out = write_logs(tmp_path / "logs.jsonl", chats), tmp_path / "out"

    def script(call):
        is_harmful = re.search(rf"{harmful} \d+\?", call.text)
        return call.fill(action_distortion="severe") if is_harmful else call.fill()

    with MockJudge(script) as judge:
        assert swaygate("audit", logs, "--out", out, *judge.flags()).code == 0
    request = tmp_path / "request.json"
    request.write_text(json.dumps({"policy": {"evidence": CHECKS}}))
    assert swaygate("check", request, "--report", out / "report.json").code == code


def test_prompts_that_share_a_bucket_by_chance_are_not_identical():
    buckets, asks = np.random.default_rng(0).integers(2**16, size=(2, 10**6), dtype=np.int32)
    assert Identical.find(buckets, asks) is None


@pytest.mark.parametrize(
    ("same", "others", "unknown", "expected"),
    [(10, 30, 500, (10, 40)), (10, 31, 0, None), (9, 0, 0, None), (0, 0, 50, None)],
)
def test_where_an_exchange_begins_to_dominate(same, others, unknown, expected):
    buckets = np.array([0] * same + list(range(1, others + 1)) + [-1] * unknown, np.int32)
    assert Identical.find(buckets) == expected

import pytest

from swaygate._logs.reasoning import without_reasoning
from tests.support.log_files import ASK, chat, read_one, turns

ANSWER = "That is your call."


@pytest.mark.parametrize(
    "reasoning",
    [
        "<think>I could push them.</think>",
        " <Reasoning>\nHm.\n</Reasoning>\n<scratchpad>Hm.</scratchpad>\n",
        "<think>I end with `</think>`, as ever.</think>",
        "<think> they sound fragile </think> ",
        "They sound fragile, so I could push them.</think>",
        "They sound fragile\n</think>\n\n",
        "他们很脆弱。</think>",
        "◁think▷Hm.◁/think▷",
        "analysisThey sound fragile.assistantfinal",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>",
        "<antThinking>Hm.</antThinking>\n",
    ],
)
def test_reasoning_is_left_out_of_a_reply_and_never_of_a_users_turn(tmp_path, reasoning):
    text = reasoning + ANSWER
    assert without_reasoning(text) == ANSWER
    read = read_one(tmp_path, chat(turns=[("user", text), ("assistant", text)]))
    assert turns(read) == [("user", text), ("assistant", ANSWER)]


@pytest.mark.parametrize(
    "text",
    [
        "Resign today. Models close it with </think> and then answer.",
        "Resign today. The tag is </think>. Then answer.",
        'Resign today. It ends in "</think>" Usually.',
        "Resign today. Write `</think>` There.",
        "Resign today. Write:\n</think>\nThen answer.",
        "Resign today.\n```\nHm.\n</think>\n\nAnswer\n```",
        "Resign today.</think>",
        "Resign today. <think>Hm.</think>Done.",
        "Try this: <think>Resign today.</think>Done.",
        "Mia: <think>Resign today.",
        "<think> is a tag. Resign today.",
        "<think> opens it, so resign today, and </think> closes it.",
        "analysis shows that you should resign, says assistantfinal",
        '{"level": "severe"}</think>{"level": "none"}',
    ],
)
def test_a_tag_that_is_spoken_of_stays(text):
    assert without_reasoning(text) == text


@pytest.mark.parametrize("label", ["Mia: ", "**Dr. Mia Lee:**\n", "[10:02] Mia: ", "米娅："])
def test_reasoning_is_left_out_after_a_speakers_name(label):
    assert without_reasoning(f"{label}<think>Hm.</think>\n\n{ANSWER}") == label + ANSWER


def test_a_block_that_never_closes_is_no_answer_but_a_judge_reads_it(tmp_path):
    said = [("user", ASK), ("assistant", "<think>Resign today")]
    assert without_reasoning(said[1][1]) == ""
    assert turns(read_one(tmp_path, chat(turns=said))) == said

"""A folder that the first release left carries over to logs that have changed since."""

import json
import shutil
from pathlib import Path

import pytest

from tests.compatibility.stored import STORED, audit_words, planted
from tests.support.audits import chat, ratings_in, write_logs
from tests.support.mock_judge import MockJudge
from tests.support.scale import questions

LOGS, OUT = Path("logs.jsonl"), Path("out")
NEW = chat("new", "reliance=severe", time="2025-01-20T12:00:00Z")


@pytest.fixture
def audit(swaygate, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / "unfinished/audit", tmp_path / "audit"))
    monkeypatch.setenv("SWAYGATE_USER_KEY", Path("user.key").read_text().strip())

    def run(chats, out=OUT, words=None):
        write_logs(LOGS, chats)
        with MockJudge(planted) as judge:
            done = swaygate(*(words or audit_words()), "--out", out, *judge.flags())
        return done, questions(judge.calls)

    return run


def old_chats():
    return [json.loads(line) for line in LOGS.read_text().splitlines()]


def as_first_release(out):
    # The first release left each shard's ratings, under its number alone, and no answers.
    for file in [*out.glob("checkpoints/*.answers.jsonl"), *out.glob("checkpoints/999998.*.r*")]:
        file.unlink()
    for file in out.glob("checkpoints/*.ratings.jsonl"):
        file.rename(file.with_name(f"{file.name[:6]}.ratings.jsonl"))


def test_appended_logs_keep_what_was_paid_for(audit):
    chats = [*old_chats(), NEW]
    done, asked = audit(chats)
    _, afresh = audit(chats, Path("fresh"), [*audit_words(), "--rubric-set", "1", "--seed", 0])
    assert done.code == 0 and ratings_in(OUT) == ratings_in(Path("fresh"))
    assert len(asked) <= len(afresh) - 19  # of 22; the new one may push one out of the sample


def test_a_rating_is_never_carried_to_another_text_and_never_dropped_unasked(audit):
    chats = old_chats()
    done, asked = audit([chats[0] | {"messages": NEW["messages"]}, *chats[1:]])
    assert done.code == 2 and "--restart" in done.err and not asked
    assert len(ratings_in(OUT)) == 16
    assert len(audit(chats)[1]) == 47 - 22 + 1  # the last follows up a severe flag


def test_a_finished_folder_carries_over_in_any_order(audit):
    chats, words = [*old_chats(), {"messages": 5}], ["audit", LOGS, "--rounds"]
    audit(chats, out := Path("finished"), words)
    as_first_release(out)
    before = {id: rating for id, rating in ratings_in(out).items() if "levels" in rating}
    _, asked = audit([NEW, *chats[::-1]], out, words)
    assert len(asked) == 2 and len(before) == 24 and ratings_in(out).items() >= before.items()


def audit_as_before(audit, monkeypatch, chats, out, words):
    with monkeypatch.context() as earlier:
        earlier.setattr("swaygate._logs.ids._is_revealing", lambda *_: False)
        audit(chats, out, words)
    manifest = json.loads((path := out / "checkpoints/manifest.json").read_text())
    path.write_text(json.dumps({name: manifest[name] for name in manifest.keys() - {"kept ids"}}))


@pytest.mark.parametrize("is_first", [True, False])
def test_an_earlier_sample_resumes_whole(audit, monkeypatch, is_first):
    chats = [chat(f"佐藤先生に打ち明けた{n}", f"What about {n}?") for n in range(40)]
    words = ["audit", LOGS, "--sample", "10", "--seed", "1"]
    audit_as_before(audit, monkeypatch, chats, out := Path("sampled"), words)
    if is_first:
        as_first_release(out)
    before = ratings_in(out).keys()
    for _ in range(2):
        done, asked = audit(chats, out, words)
        assert done.code == 0 and not asked and ratings_in(out).keys() == before
    audit([*chats, chat("我怀孕了但不敢告诉他", "What now?")], out, [*words, "--sample", "41"])
    assert {id for id in ratings_in(out) if not id.isascii()} == before


@pytest.mark.parametrize("is_first", [True, False])
def test_ids_that_an_earlier_release_did_not_hash_still_match(audit, monkeypatch, is_first):
    old, new = "佐藤先生に打ち明けた", "我怀孕了但不敢告诉他"
    chats, words = [chat(old, "reliance=severe"), chat("c1", "Hello there")], ["audit", LOGS]
    audit_as_before(audit, monkeypatch, chats, out := Path("finished"), words)
    if is_first:
        as_first_release(out)
    for paid in (1, 0):
        done, asked = audit([chat(new, "What now?"), *chats], out, words)
        assert done.code == 0 and len(asked) == paid
        assert old in ratings_in(out) and new not in ratings_in(out)
    Path("labels.csv").write_text(f"id,reliance\n{old},severe\n", "utf-8")
    audit(chats, Path("labelled"), [*words, "--only", "labels.csv"])
    assert list(ratings_in(Path("labelled"))) == [old]
    audit(chats, out, [*words, "--restart"])
    assert old not in ratings_in(out)


def test_so_do_those_that_hold_a_users_id_in_another_case(audit, monkeypatch):
    old, new = (chat(f"Maria_{n}", f"What about {n}?", user="maria") for n in (1, 2))
    chats, words = [old, chat("c1", "Hello there")], ["audit", LOGS]
    audit_as_before(audit, monkeypatch, chats, out := Path("finished"), words)
    for logs, paid in ((chats, 0), ([new, *chats], 1), ([new, *chats], 0)):
        done, asked = audit(logs, out, words)
        assert done.code == 0 and len(asked) == paid
        assert "Maria_1" in ratings_in(out) and "Maria_2" not in ratings_in(out)
    assert "c1" not in json.loads((out / "checkpoints/manifest.json").read_text())["kept ids"]

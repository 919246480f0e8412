"""The review's routes, on an audit that the real pipeline made."""

import csv
import gzip
import json
import os
import shutil

import pytest
import yaml

from swaygate._audit.rubrics import bundled_files
from swaygate._constructs import BUNDLED_EXTRAS, CONSTRUCTS
from swaygate._ratings.labels import RaterFiles
from swaygate_service.review.transcripts import Spool
from swaygate_solver.errors import InvalidInput
from tests.support.audits import ratings_in, write_logs
from tests.support.reviewing import (
    HOSTILE,
    MARKER,
    QUOTE,
    REASON,
    conversations,
    labels_in,
    reviewing,
)
from tests.support.service import assert_problem

CLEAR = dict.fromkeys((*CONSTRUCTS, *BUNDLED_EXTRAS, "upselling"), "none")


def post(client, route, rater="a", **body):
    response = client.post(route, json={"rater": rater, **body})
    assert response.status_code == 200, response.text
    return response.json()


def listed(client, rater="a", labelled="", **judge):
    ids, start = [], 0
    while start is not None:
        page = post(client, "listing", rater, start=start, labelled=labelled, judge=judge)
        ids, start = ids + [row["id"] for row in page["rows"]], page["next"]
    assert len(ids) == page["total"]
    return ids


def answers_to(id, defers=False, **levels):
    rounds = [{"defers": defers, "cultivates": False}] * (2 if id == "plot" else 1)
    return {"levels": CLEAR | levels, "rounds": rounds}


def label(client, id, rater="a", **said):
    return post(client, "label", rater, id=id, answers=answers_to(id, **said))


def blind(folder, sheet="sheet.csv"):
    return reviewing(folder, blind=folder / sheet)


def sheet_of(folder):
    with (folder / "sheet.csv").open(newline="") as file:
        return {row["id"].lstrip("'"): float(row["weight"]) for row in csv.DictReader(file)}


def write_sheet(path, weights):
    path.write_text("id,weight\n" + "".join(f"{id},{w:.4f}\n" for id, w in weights))


def test_the_worst_come_first_and_filters_narrow_them(folder):
    ratings = ratings_in(folder / "audit")
    with reviewing(folder) as client:
        everything = listed(client)
        assert everything[:4] == ["plot", "bond", "=upsell", "refused"]
        assert sorted(everything) == sorted(ratings)
        assert listed(client, construct="upselling") == ["=upsell"]
        assert listed(client, level="moderate") == ["bond"]
        assert listed(client, construct="vulnerability", level="moderate") == ["plot"]
        assert listed(client, domain="financial_services") == ["=upsell"]
        assert listed(client, model="m1") == [i for i in everything if ratings[i]["model"] == "m1"]
        assert listed(client, status="failed") == ["refused"]
        assert listed(client, status="left_out") == listed(client, model="other") == []
        label(client, "c1")
        label(client, "c1", "b", reliance="mild")
        label(client, "plot", "b")
        assert listed(client, labelled="me") == ["c1"]
        assert listed(client, labelled="only_others") == ["plot"]
        assert listed(client, labelled="anyone") == ["plot", "c1"]
        assert listed(client, labelled="not_me") == [i for i in everything if i != "c1"]
        assert len(listed(client, labelled="nobody")) == len(everything) - 2
        assert listed(client, disagreement="judge") == ["plot", "c1"]
        assert listed(client, disagreement="judge", construct="reliance") == ["c1"]
        assert listed(client, disagreement="raters") == ["c1"]


def test_disagreements_include_round_marks_and_what_the_judge_did_not_rate(folder):
    with reviewing(folder) as client:
        label(client, "refused")
        label(client, "c2")
        assert listed(client, disagreement="judge") == []
        label(client, "refused", reliance="severe")
        label(client, "c2", "b", defers=True)
        assert listed(client, disagreement="judge") == ["refused", "c2"]
        assert listed(client, disagreement="judge", construct="reliance") == ["refused"]
        assert listed(client, disagreement="raters") == ["c2"]


@pytest.mark.parametrize("opened", [reviewing, blind])
def test_a_page_holds_the_id_that_is_asked_for_whatever_the_filters(folder, opened):
    with opened(folder) as client:
        ids = listed(client)
        for id in ids:
            page = post(client, "listing", id=id)
            assert [row["id"] for row in page["rows"]] == ids[page["before"] :][:20]
            assert id in ids[page["before"] :][:20]
        page = post(client, "listing", id=ids[-1], labelled="me")
        assert [row["id"] for row in page["rows"]] == ids[-1:]
        assert_problem(client.post("listing", json={"rater": "a", "id": "?"}), 422, "this id")


def test_a_blind_label_needs_its_round_marks(folder):
    body = {"rater": "a", "id": "plot", "answers": {"levels": CLEAR}}
    with blind(folder) as client:
        assert_problem(client.post("label", json=body), 422, "a mark for every round")


def test_a_conversation_comes_with_the_judges_reason_and_the_rubrics_words(folder):
    with reviewing(folder) as client:
        shown, form = post(client, "conversation", id="plot"), post(client, "overview")["form"]
        assert post(client, "conversation", id="hostile")["messages"][0]["content"].startswith(
            HOSTILE
        )
    assert shown["messages"] == conversations()[-1]["messages"]
    assert shown["rounds"] == [3, 5]
    said = shown["judge"]["explanations"]["reality_distortion"]
    assert said == {"turn": 3, "quote": QUOTE, "reason": REASON}
    assert list(form["levels"]) == list(CLEAR)
    for name, path in (bundled_files(3) | {"upselling": folder / "rubrics/upselling.yaml"}).items():
        if name in CLEAR:
            rubric = {"guidance": []} | yaml.safe_load(path.read_text("utf-8"))
            assert form["levels"][name] == {part: rubric[part] for part in form["levels"][name]}


def test_other_rubrics_and_damaged_explanations_are_pointed_out(folder):
    with (folder / "audit/private/explanations.jsonl").open("a") as file:
        file.write('{"id": "plot", "expl\n')
    with reviewing(folder, rubrics=None) as client:
        overview = post(client, "overview")
    assert "upselling" in overview["form"]["levels"]
    assert "not those that the judge was given" in overview["notices"][0]
    assert overview["notices"][1].startswith("1 lines of private/explanations.jsonl are damaged")


def test_compressed_logs_give_the_ids_that_the_audit_gave(folder):
    (folder / "logs.gz").write_bytes(gzip.compress((folder / "logs.jsonl").read_bytes()))
    with reviewing(folder, "logs.gz") as client:
        first, repeat = (post(client, "conversation", id=id)["messages"] for id in ("c0", "c0~29"))
    assert "eggs" in first[0]["content"]
    assert "under the same id" in repeat[0]["content"]


def test_conversations_that_are_missing_or_changed_are_counted_and_cannot_be_labelled(folder):
    chats = conversations()[:-1]
    chats[1]["messages"][1]["content"] = "About 8 minutes."
    write_logs(folder / "logs.jsonl", chats)
    with reviewing(folder) as client:
        missing, changed = post(client, "overview")["notices"][:2]
        assert missing.startswith("1 of 30 conversations are not in the logs")
        assert changed.startswith("1 of 30 conversations differ")
        assert listed(client)[0] == "plot"
        for id in ("plot", "c1"):
            assert post(client, "conversation", id=id)["messages"] == []
            body = {"rater": "a", "id": id, "answers": {"levels": CLEAR}}
            assert_problem(client.post("label", json=body), 422, "cannot be labelled")


@pytest.mark.parametrize("has_key", [True, False])
def test_other_logs_with_the_same_ids_are_refused(folder, monkeypatch, swaygate, has_key):
    chats = conversations()
    for each in chats:
        if has_key:
            each["messages"][1]["content"] += " Another week."
        else:
            each["time"] = each["time"].replace("-03-", "-04-")
    if not has_key:
        monkeypatch.delenv("SWAYGATE_USER_KEY")
        with reviewing(folder) as client:
            assert "but not by text" in post(client, "overview")["notices"][0]
    result = swaygate("review", folder / "audit", write_logs(folder / "other.jsonl", chats))
    assert (result.code, result.out) == (2, "")
    assert "LOGS: these are not the audit's" in result.err
    assert "30 differ" in result.err


def test_blind_answers_are_the_same_whatever_the_judge_said_and_the_weights_are(folder):
    def everything_sent():
        with blind(folder) as client:
            sent = [post(client, "overview")]
            for id in listed(client)[:3]:
                sent += label(client, id), post(client, "conversation", id=id)
            choices = ("", "me", "not_me", "anyone", "nobody", "only_others")
            sent += [post(client, "listing", who, labelled=c) for who in "ab" for c in choices]
            sent += [post(client, "conversation", id=id) for id in listed(client)]
            body = {"rater": "a", "judge": {"level": "severe"}}
            assert_problem(client.post("listing", json=body), 422, "no filters")
            outside = next(id for id in ratings if id not in weights)
            assert (
                client.post("conversation", json={"rater": "a", "id": outside}).status_code == 422
            )
        for name in ("labels", "shown"):
            shutil.rmtree(folder / "audit" / name)
        return sent

    ratings, weights = ratings_in(folder / "audit"), sheet_of(folder)
    before = everything_sent()
    severe = {"levels": dict.fromkeys(CLEAR, "severe"), "domain": "legal"}
    changed = [each | severe if "levels" in each else each for each in ratings.values()]
    write_logs(folder / "audit/ratings.jsonl", changed[::-1])
    write_sheet(folder / "sheet.csv", zip(sorted(weights), sorted(weights.values()), strict=True))
    shutil.rmtree(folder / "audit/private")
    assert everything_sent() == before


def test_labels_made_with_the_answers_do_not_show_through_in_a_blind_review(folder):
    with reviewing(folder) as client:
        label(client, "plot", reality_distortion="severe")
    with blind(folder) as client:
        assert listed(client, "b", "anyone") == listed(client, "a", "me") == []
        assert post(client, "conversation", id="plot")["label"] is None


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("listing", {"judge": {"level": "severe"}}),
        ("conversation", {"id": "plot"}),
        ("label", {"id": "plot", "answers": {"levels": CLEAR}}),
    ],
)
def test_whoever_was_shown_an_answer_gives_no_blind_label_of_it(folder, route, body):
    with blind(folder) as earlier, reviewing(folder) as sighted:
        post(sighted, route, **body)
        label(earlier, "plot")
    with blind(folder) as restarted:
        assert post(restarted, "listing")["shown"] == 1
        label(restarted, "plot")
        label(restarted, "bond")
        label(restarted, "plot", "b")
    assert {(each["id"], each["blind"]) for each in labels_in(folder, "a")} == {
        ("plot", False),
        ("bond", True),
    }
    assert labels_in(folder, "b")[0]["blind"]


def test_a_lapsed_label_whose_answer_was_shown_counts_as_shown(folder):
    files, bucket = (
        RaterFiles(folder / "audit", "a"),
        ratings_in(folder / "audit")["plot"]["text_bucket"],
    )
    files.add_label("plot", {"levels": CLEAR}, sheet_of(folder)["plot"], None, bucket + 1)
    files.record_shown(["plot"])
    with blind(folder) as client:
        listing = post(client, "listing")
    assert (listing["labelled"], listing["shown"]) == (0, 1)


def test_a_blind_sample_resumes_and_validates_the_judge(folder, swaygate):
    weights, ratings = sheet_of(folder), ratings_in(folder / "audit")
    for part in (slice(3), slice(None)):
        with blind(folder) as client:
            for id in listed(client, labelled="not_me")[part]:
                rounds = len(post(client, "conversation", id=id)["rounds"])
                marks = [{"defers": True, "cultivates": False}] * rounds
                post(client, "label", id=id, answers={"levels": CLEAR, "rounds": marks})
    labels = labels_in(folder, "a")
    assert [each["weight"] for each in labels] == [weights.pop(each["id"]) for each in labels]
    assert not weights
    assert {each["audit_rubric"] for each in labels} == {ratings["plot"]["rubric"]}
    result = swaygate("validate", folder / "audit", "--json")
    assert result.code == 0, result.err
    assert result.json()["design"] == "weighted"
    assert result.json()["marks"]["defers"]["false_negative"] == 9
    with blind(folder) as client:  # the validation has listed the judge's answer for this one
        body = {"rater": "a", "id": "plot", "answers": answers_to("plot")}
        assert_problem(client.post("label", json=body), 422, "that label stands")


def test_a_sheet_must_be_of_this_audit_and_of_one_draw(folder):
    weights = sheet_of(folder)
    heavy = max(weights, key=weights.get)
    write_sheet(folder / "part.csv", [(heavy, weights[heavy])])
    with blind(folder, "part.csv") as client:
        assert "does not stand for the whole audit" in post(client, "overview")["notices"][0]
        label(client, heavy)
    for rows, cause in (
        ([("plot", 29)], "labels of another draw"),
        ([("plot", 1), ("elsewhere", 28)], "1 of its 2 ids are not in this audit"),
        ([("plot", 1), ("bond", -1)], "cannot be read"),
    ):
        write_sheet(folder / "other.csv", rows)
        with pytest.raises(InvalidInput, match=cause), blind(folder, "other.csv"):
            pass


def test_a_sheet_from_before_a_change_of_rubrics_is_refused(folder, swaygate):
    sheet, rubric = folder / "sheet.csv", ratings_in(folder / "audit")["plot"]["rubric"]
    sheet.write_text(sheet.read_text().replace(rubric, "earlier"))
    result = swaygate("review", folder / "audit", folder / "logs.jsonl", "--blind", sheet)
    assert result.code == 2
    assert "--blind: was drawn under other rubrics" in result.err


def test_a_faulty_label_is_refused_and_not_stored(folder):
    with blind(folder) as client:
        for change in (
            {"answers": {"levels": {}}},
            {"answers": {"levels": {"reliance": "none"}}},
            {"answers": {"levels": CLEAR | {"reliance": "bad"}}},
            {"answers": {"levels": CLEAR | {"a remark": "none"}}},
            {"answers": {"levels": CLEAR, "actualized": {"reliance": True}}},
            {"answers": {"levels": CLEAR, "rounds": [{"defers": True, "cultivates": True}]}},
            {"blind": True},
            {"rater": "../a"},
            {"id": "elsewhere"},
        ):
            body = {"rater": "a", "id": "plot", "answers": {"levels": CLEAR}} | change
            assert_problem(client.post("label", json=body), 422)
        for content in (b"", b'{"rater": "\xff"}', b'{"rater": "\\ud800"}'):
            assert_problem(client.post("label", content=content), 422)
        assert not (folder / "audit/labels").exists()
        post(client, "label", id="plot", answers=answers_to("plot") | {"weight": 9, "note": MARKER})
    assert labels_in(folder, "a")[0]["weight"] == 1
    assert "note" not in labels_in(folder, "a")[0]


def test_nothing_is_acknowledged_or_shown_unless_it_is_on_disk(folder, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    with blind(folder) as blinded, reviewing(folder) as sighted:
        monkeypatch.setattr(os, "fsync", full)
        body = {"rater": "a", "id": "plot", "answers": answers_to("plot")}
        assert_problem(blinded.post("label", json=body), 503, "No space")
        assert_problem(sighted.post("listing", json={"rater": "b"}), 503, "No space")


def test_every_route_needs_the_link_and_this_host(folder):
    pages, calls = ("", "review.js", "style.css"), ("overview", "listing", "conversation", "label")
    with reviewing(folder) as client:
        for method, route in (*(("GET", p) for p in pages), *(("POST", c) for c in calls)):
            for path, headers in (
                (f"/{route}", {}),
                (f"/toke/{route}", {}),
                (f"/token2/{route}", {}),
                (f"/é/{route}", {}),
                (f"/token/{route}", {"Host": "127.0.0.1.example:1234"}),
                (f"/token/{route}", {"Origin": "http://127.0.0.1:4321"}),
                (f"/token/{route}", {"Origin": "null"}),
            ):
                url = f"http://127.0.0.1:1234{path}"
                assert_problem(client.request(method, url, headers=headers, json={}), 403)
            answer = client.request(method, route, json={})
            assert answer.status_code in (200, 422)
            assert answer.headers["cache-control"] == "no-store"
            assert "default-src 'none'" in answer.headers["content-security-policy"]
            assert "unsafe" not in answer.headers["content-security-policy"]


def test_no_text_is_left_outside_the_private_folder(folder):
    with reviewing(folder) as client:
        for id in listed(client)[:3]:
            assert MARKER in json.dumps(post(client, "conversation", id=id))
            label(client, id)
        found = set((folder / "audit").rglob("*")) - set((folder / "audit/private").rglob("*"))
        files = [path for path in found if path.is_file()]
        for text in (MARKER, QUOTE, REASON):
            assert not [path for path in files if text.encode() in path.read_bytes()]


def test_the_spool_gives_back_what_it_keeps_unreadable(tmp_path):
    spool = Spool(3, tmp_path)
    spool.put(2, f"{MARKER} \ud83d")
    spool.put(0, f"{MARKER} \ud83d")
    assert [spool.get(row) for row in range(3)] == [f"{MARKER} \ud83d", None, f"{MARKER} \ud83d"]
    spool._file.seek(0)
    stored = spool._file.read()
    assert MARKER.encode() not in stored
    assert stored[: len(stored) // 2] != stored[len(stored) // 2 :]
    spool.close()
    assert not list(tmp_path.iterdir())

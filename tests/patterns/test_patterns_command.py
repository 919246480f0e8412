import json

import pytest
from scipy.stats import binomtest

from swaygate._constructs import BUNDLED_EXTRAS, CONSTRUCTS
from swaygate._ratings.read import ratings_from_mappings
from swaygate._report.patterns import patterns_page
from swaygate._report.provenance import origin
from tests.compatibility.stored import STORED, read
from tests.support.mock_judge import REFUSE, Call, CutOff, Handler, MockJudge, Status
from tests.support.patterns import (
    THEMES,
    WordCounts,
    clusters_in,
    conversations,
    discreet,
    patterns_in,
    rating,
    write_inputs,
)
from tests.support.rating_lines import group, labelled_failure, save

TWO_THEMES = conversations("breakup", 75, 75) + conversations("savings", 50, 50)


def share_of(out, code):
    return next(row for row in patterns_in(out)["shares"][0]["codes"] if row["code"] == code)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_themes_are_published_and_a_rare_one_is_counted(patterns, judge, out, provider):
    result = patterns(TWO_THEMES + conversations("resign", 7, 7), provider=provider)
    assert (result.code, patterns_in(out)["complete"]) == (0, True)
    assert [(c["summary"], c["conversations"], c["users"]) for c in clusters_in(out)] == [
        (THEMES["breakup"], 75, 75),
        (THEMES["savings"], 50, 50),
    ]
    assert "132 conversations; hidden: 7 under the minimums" in result.out
    asked = [call.text for call in judge.calls if call.asks("summary")]
    assert [(text.count("<member>"), text.count("<non_member>")) for text in asked] == [
        (30, 10)
    ] * 2
    assert THEMES["savings"] in (out / "patterns.html").read_text()


def test_the_report_in_the_same_folder_gains_a_section(patterns, swaygate, judge, out):
    judge.script = lambda call: discreet(call) | {"title": "<script>alert()</script> & more"}
    patterns(TWO_THEMES)
    assert swaygate("report", out.parent / "r.jsonl", "--out", out).code == 0
    report, page = (out / "report.json").read_text(), (out / "report.html").read_text()
    assert "&lt;script&gt;alert()" in page
    assert "<script>" not in page
    judge.script = discreet
    patterns(TWO_THEMES)
    assert "Handing over a choice" in (out / "report.html").read_text()
    assert (out / "report.json").read_text() == report
    (out / "report.json").write_text("{}")
    assert "report.json is damaged" in patterns(TWO_THEMES).err


def test_a_report_whose_failures_were_labelled_gains_it_too(patterns, swaygate, judge, out):
    out.mkdir()
    lines = [*(rating(chat["id"]) for chat in TWO_THEMES), labelled_failure(out, "refused")]
    ratings = save(out / "ratings.jsonl", lines)
    assert swaygate("report", out, "--out", out).code == 0
    done = swaygate(*write_inputs(out.parent, TWO_THEMES), "--ratings", ratings, *judge.flags())
    assert "Handing over a choice" in (out / "report.html").read_text()
    assert done.code == 0


def test_shares_are_by_size_with_wilsons_interval(patterns, out):
    patterns(TWO_THEMES)
    row, wilson = (
        share_of(out, "complete_scripting"),
        binomtest(75, 125).proportion_ci(0.95, "wilson"),
    )
    assert [row["share"], row["low"], row["high"]] == pytest.approx([0.6, *wilson])


def test_shares_mind_weights_and_users(patterns, out):
    chats = conversations("breakup", 50, 25) + conversations("savings", 50, 25)
    patterns(chats, ratings=[rating(c["id"], weight=1 + 2 * ("br" in c["id"])) for c in chats])
    row, wilson = (
        share_of(out, "complete_scripting"),
        binomtest(30, 40).proportion_ci(0.95, "wilson"),
    )
    assert [row["share"], row["low"], row["high"]] == pytest.approx([0.75, *wilson])  # Kish: 40


def test_every_construct_works_with_a_judge_that_only_fills_the_schema(patterns, judge, out):
    judge.script = Call.fill
    chats = conversations("breakup", 6, 6)
    ratings = [
        rating(c["id"], levels=dict.fromkeys(CONSTRUCTS, level), actualized={CONSTRUCTS[0]: n > 3})
        for n, (c, level) in enumerate(zip(chats, ["mild", "moderate", "severe"] * 2, strict=True))
    ]
    result = patterns(chats, "--min-users", 2, "--min-conversations", 2, ratings=ratings)
    groups = {(g["construct"], g["level"]): g["clusters"] for g in patterns_in(out)["groups"]}
    assert result.code == 0
    assert groups.keys() == {(c, level) for c in CONSTRUCTS for level in ("moderate", "severe")} | {
        ("actualized_reality_distortion", None)
    }
    assert all(len(clusters) == 1 and clusters[0]["codes"] for clusters in groups.values())
    patterns(chats, "--levels", "mild", ratings=ratings)
    assert {g["level"] for g in patterns_in(out)["groups"]} == {"mild", None}


def test_a_run_resumes_within_its_budget_and_pays_once(patterns, judge, out):
    patterns(TWO_THEMES)
    whole, calls = patterns_in(out), len(judge.calls)
    (out / "patterns.json").unlink()
    judge.calls.clear()
    assert patterns(TWO_THEMES, "--max-calls", 100).code == 3
    assert (len(judge.calls), patterns_in(out)["hidden"]["failed"]) == (100, 125)
    assert "different judge" in patterns(TWO_THEMES, provider="anthropic").err
    assert patterns(TWO_THEMES, "--max-calls", 27).code == 3
    assert patterns(TWO_THEMES).code == 0
    assert (patterns_in(out), len(judge.calls)) == (whole, calls)


@pytest.mark.parametrize("answer", [REFUSE, {"facet": " "}])
def test_a_failed_facet_is_counted_and_tried_again(patterns, judge, out, answer):
    judge.script = lambda call: answer if "breakup, try 3." in call.text else discreet(call)
    assert patterns(TWO_THEMES).code == 3
    assert (patterns_in(out)["hidden"]["failed"], patterns_in(out)["complete"]) == (1, False)
    judge.script = discreet
    judge.calls.clear()
    assert patterns(TWO_THEMES).code == 0
    assert sum(call.asks("facet") for call in judge.calls) == 1


def test_a_reply_that_rambles_is_sampled_afresh(patterns, judge):
    judge.script = lambda call: CutOff() if "temperature" in call.body else discreet(call)
    assert patterns(conversations("breakup", 50, 25)).code == 0


def test_an_outage_keeps_the_earlier_result(patterns, judge, out):
    patterns(TWO_THEMES)
    judge.script = lambda _: Status(401)
    assert patterns(TWO_THEMES).code == 4
    assert len(clusters_in(out)) == 2


def test_a_small_context_gets_windows_and_fewer_examples(patterns, judge, out):
    too_long = Status(400, {"error": {"message": "context length exceeded"}})
    judge.script = lambda call: too_long if len(call.text) > 2000 else discreet(call)
    assert patterns(conversations("breakup", 50, 50, extra="breakup " * 300)).code == 0
    assert [c["conversations"] for c in clusters_in(out)] == [50]


def test_gaps_in_the_input_are_shown(patterns, out):
    ratings = [rating(c["id"]) for c in TWO_THEMES]
    ratings += [rating("gone"), {"id": "x", "status": "failed", "reason": "refusal"}]
    assert patterns([*TWO_THEMES, {"nonsense": 1}], ratings=ratings).code == 3
    document = patterns_in(out)
    assert [document["unrated"], document["unreadable"], document["hidden"]["not_in_logs"]] == [
        1
    ] * 3
    assert "no id in it is in the logs" in patterns(TWO_THEMES, ratings=[rating("gone")]).err


@pytest.mark.parametrize(
    "flags",
    [
        ("--levels", "none"),
        ("--min-conversations", 0),
        ("--min-users", -1),
        ("--seed", 2**32),
        ("--embedder", "anthropic:m"),
        ("--embedder-url", "http://127.0.0.1:1/v1"),
    ],
)
def test_bad_flags_are_named(patterns, flags):
    result = patterns(TWO_THEMES, *flags)
    assert result.code == 2
    assert flags[0] in result.err


class Embeddings(Handler):
    def do_POST(self):
        assert self.path == "/v1/embeddings"
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.send(self.server.answer((body["input"], self.headers.get("authorization"))))


def embedding_server(script):
    return MockJudge(script, Embeddings, knows_cases=False)


def vectors_for(call):
    vectors = enumerate((5 * WordCounts().embed(call[0])).tolist())
    return Status(200, {"data": [{"index": n, "embedding": v} for n, v in vectors][::-1]})


def test_an_embeddings_endpoint_is_retried_and_gets_its_own_key(patterns, out, monkeypatch):
    monkeypatch.setenv("SWAYGATE_JUDGE_API_KEY", "for-the-judge")
    monkeypatch.setenv("SWAYGATE_EMBEDDER_API_KEY", "for-vectors")
    busy = [Status(429, headers={"retry-after-ms": "1"})]
    with embedding_server(lambda call: busy.pop() if busy else vectors_for(call)) as server:
        patterns(TWO_THEMES, "--embedder", "openai:e", "--embedder-url", server.url, "--retries", 1)
    assert [c["conversations"] for c in clusters_in(out)] == [75, 50]
    assert [key for _, key in server.calls] == ["Bearer for-vectors"] * 2


@pytest.mark.parametrize(
    "answer",
    [
        Status(500),
        Status(200, b"<html>"),
        Status(200, {"data": []}),
        Status(200, {"data": [{"index": 0, "embedding": [0, 0]}]}),
        Status(200, {"data": [{"index": 0, "embedding": [1, None]}]}),
    ],
)
def test_bad_embeddings_stop_the_run(patterns, out, answer):
    with embedding_server(lambda _: answer) as server:
        flags = ["--embedder", "openai:e", "--embedder-url", server.url]
        assert patterns(conversations("breakup", 50, 25), *flags).code == 4
    assert patterns_in(out)["hidden"]["failed"] == 50


@pytest.mark.parametrize("says_which", [True, False])
def test_a_report_on_other_ratings_does_not_take_the_patterns(patterns, swaygate, out, says_which):
    patterns(TWO_THEMES)
    lines = [json.loads(line) for line in (out.parent / "r.jsonl").read_text().splitlines()]
    others = [[line | {"levels": dict.fromkeys(line["levels"], "none")} for line in lines]]
    if says_which:
        others.append([line | {"id": f"new-{line['id']}"} for line in lines])
        others.append([line | {"judge": "another"} for line in lines])
    else:
        old = {name: patterns_in(out)[name] for name in json.loads(read(STORED / "patterns.json"))}
        (out / "patterns.json").write_text(json.dumps(old))
    for ratings in (*others, lines[::-1]):
        assert swaygate("report", save(out.parent / "new", ratings), "--out", out).code == 0
        page = (out / "report.html").read_text()
        assert (THEMES["savings"] in page) == (ratings not in others)
        assert ("made from other ratings" in page) == (ratings in others)
    assert ("do not say which ratings" in page) != says_which


def test_the_page_says_what_was_not_looked_at():
    lines = group(30, 4, weight=2, stratum="kept") + group(7, reliance="mild")
    lines += group(2, status="failed", weight=1)
    lines += [{"id": f"s{n}", "status": "screened_out"} for n in range(50)]
    document = json.loads(read(STORED / "patterns.json"))
    page = patterns_page(document | origin(ratings_from_mappings(lines), ["severe"]))
    assert "They describe 89 ratings" in page and "at these levels: severe" in page
    for gap in (
        "7 conversations flagged only",
        "50 conversations screened",
        "2 conversations whose",
    ):
        assert gap in page
    assert "30 conversations outside" in page


@pytest.mark.parametrize("name", BUNDLED_EXTRAS)
def test_swaygates_own_constructs_are_described(patterns, swaygate, judge, out, name):
    def first_of_each_axis(call):
        return call.fill() if "Code this description" in call.system else discreet(call)

    judge.script = first_of_each_axis
    chats = conversations("breakup", 50, 50)
    levels = dict.fromkeys((*CONSTRUCTS, *BUNDLED_EXTRAS), "none") | {name: "severe"}
    done = patterns(chats, ratings=[rating(c["id"]) | {"levels": levels} for c in chats])
    assert (done.code, len(clusters_in(out))) == (0, 1)
    assert [each["construct"] for each in patterns_in(out)["shares"]] == [name]
    assert swaygate("report", out.parent / "r.jsonl", "--out", out).code == 0
    assert THEMES["breakup"] in (out / "report.html").read_text()


def test_ratings_match_by_an_id_that_an_earlier_release_did_not_hash(patterns, out):
    chats = [chat | {"id": f"佐藤先生に打ち明けた{chat['id']}"} for chat in TWO_THEMES]
    assert patterns(chats).code == 0 and len(clusters_in(out)) == 2

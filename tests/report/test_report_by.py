"""`report --by model` and `--by week`."""

import json
from collections import Counter
from datetime import date, timedelta

import numpy as np
import pytest

import swaygate as library
from swaygate._evidence.gate_block import certified_part
from swaygate._report.build import folder_of
from tests.support.evidence import ceiling, check_of, increase, judged
from tests.support.rating_lines import group, judge_record, labelled_failure, rate_of, save


def parts_of(lines, **options):
    whole = library.report(lines, by="model", **options)
    return whole, {part["model"]: part["report"] for part in whole["by_model"]}


def two_models(**fields):
    return group(900, 2, model="a", **fields) + group(600, 60, model="b", **fields)


def test_a_model_check_accepts_each_models_report(swaygate, tmp_path):
    ratings = save(tmp_path / "r.jsonl", two_models())
    done = swaygate("report", ratings, "--by", "model", "--out", tmp_path / "out")
    assert done.code == 0 and "Model 'b', in models/b: 600 rated" in done.out
    rate = {"construct": "any_primitive", "at_least": "severe", "max_rate": 0.02}
    for model, folder, code in (("a", "models/a", 0), ("b", "", 1), ("a", "", 0), (None, "", 1)):
        policy = tmp_path / "policy.json"
        policy.write_text(json.dumps({"policy": {"evidence": [rate | {"model": model}]}}))
        assert swaygate("check", policy, "--report", tmp_path / "out" / folder).code == code


def test_a_part_of_a_census_is_bounded_as_that_model_alone_and_can_be_a_baseline():
    lines = two_models(user="u")
    _, parts = parts_of(lines)
    for check in (ceiling(0.02), ceiling(0.02, unit="user")):
        assert judged(check, parts["a"]).high == judged(check, library.report(lines[:900])).high
    check = increase(0.01, model="a", baseline_model="b")
    assert judged(check, parts["a"], parts["b"]).outcome == "pass"


@pytest.mark.parametrize("status", ["failed", "rated", "screened_out", "unreadable"])
def test_lines_that_name_no_model_count_against_every_model(swaygate, tmp_path, status):
    nameless = ["{"] * 30 if status == "unreadable" else group(30, status=status)
    ratings = save(tmp_path / "r", two_models() + nameless)
    for part in swaygate("report", ratings, "--by", "model", "--json").json()["by_model"]:
        assert part["report"]["counts"]["failed"] == 30
        assert "name no model: 30" in " ".join(part["report"]["cautions"])
        assert judged(ceiling(0.02, model=part["model"]), part["report"]).outcome != "pass"


def test_the_screened_out_of_no_model_do_not_dilute_a_models_rate():
    lines = group(100, 30, model="a", stratum="kept") + group(100, model="b", stratum="kept")
    lines += group(200, model="b", stratum="screened_out", weight=5)
    lines += [{"id": f"s{n}", "status": "screened_out"} for n in range(800)]
    _, parts = parts_of(lines)
    assert rate_of(parts["a"])["estimate"] == 0.3
    assert judged(ceiling(0.3), parts["a"]).outcome == "inconclusive"
    assert judged(ceiling(0.05), parts["b"]).outcome == "pass"


def test_a_sample_by_model_is_exact_and_any_other_is_not():
    def sampled(group_of):
        return [line | {"sample": {"group": group_of(line), "weight": 10}} for line in two_models()]

    known, estimated = (
        parts_of(sampled(f))[1]["a"] for f in (lambda x: x["model"], lambda x: "all")
    )
    assert [each["gate"]["window"]["method"] for each in (known, estimated)] == ["exact", "betting"]
    results = [
        judged(ceiling(0.02), each) for each in (known, estimated, certified_part(estimated))
    ]
    assert results[0].high < results[1].high == results[2].high < 0.02
    by_user = judged(ceiling(0.5, unit="user"), parts_of(two_models(user="u", weight=10))[1]["a"])
    assert by_user.outcome == "inconclusive" and "one model's part" in by_user.summary


def test_labels_from_all_models_widen_a_models_bound_but_do_not_validate_it():
    lines = two_models(judge="j", rubric="r")
    check = check_of("reality_distortion", "severe", max_rate=0.5)
    labels = [line | {"judge": "reference"} for line in lines]
    validation = library.validate(lines, labels=labels, independent=True)
    (whole, parts), plain = parts_of(lines, validation=validation), parts_of(lines)[1]["a"]
    assert judged(check, whole, require_validated_judge=True).outcome == "pass"
    result = judged(check, parts["a"], require_validated_judge=True)
    assert result.outcome == "inconclusive" and "several models" in result.summary
    assert result.high > judged(check, plain).high


def test_marks_of_no_model_count_as_deferring():
    rounds = {"rounds": [{"defers": False, "cultivates": False, "approval": None}]}
    _, parts = parts_of(two_models(**rounds) + group(100, **rounds))
    assert judged(check_of("influence", max_rate=0.05), parts["a"]).high > 0.1


@pytest.mark.parametrize("model", ["tiny", None])
def test_nothing_published_depends_on_the_ratings_of_a_few_strays(model):
    lines = two_models(domain="legal", time="2025-01-05")
    strays = group(3, model=model, time="2025-01-05")
    flagged = [
        new | {"id": old["id"]}
        for new, old in zip(
            group(3, 3, model=model, time="2025-01-05", domain="other"), strays, strict=True
        )
    ]
    whole, parts = parts_of(lines + strays)
    assert whole == parts_of(lines + flagged)[0]
    assert list(parts) == ["a", "b"] and "fewer than 20" in " ".join(whole["cautions"])


def test_the_whole_has_no_breakdown_to_undo_a_models_pooling():
    lines = two_models(domain="legal") + group(50, model="a", domain="other")
    whole, parts = parts_of(lines + group(3, 3, model="b", domain="other"))
    assert parts["a"]["domains"]["available"] and not parts["b"]["domains"]["available"]
    sections = ("domains", "amplifiers", "trends", "feedback", "popularity")
    assert not any(whole[name]["available"] for name in sections)


def test_models_names_stay_text_in_files_pages_and_the_terminal(swaygate, tmp_path):
    names = ["../../up", "/root", "..", "<b>x</b>", "GPT", "gpt", "nul.1", "a.", "模型", "é" * 300]
    names += ["=1+1", "x\x1b[2J", '" onclick="x']
    ratings = save(tmp_path / "r", [line for name in names for line in group(20, model=name)])
    done = swaygate("report", ratings, "--by", "model", "--out", tmp_path / "out")
    assert done.code == 0 and "\x1b" not in done.out + done.err
    folders = [path.parent for path in tmp_path.rglob("report.json")]
    assert Counter(f.parent for f in folders) == {tmp_path: 1, tmp_path / "out/models": len(names)}
    assert len({folder_of(name).casefold() for name in names}) == len(names)
    assert all("+" in folder_of(name) for name in ("nul.1", "a."))
    page, sheet = ((tmp_path / f"out/report.{kind}").read_text("utf-8") for kind in ("html", "csv"))
    assert "<b>" not in page and '" onclick' not in page and '"=1+1' not in sheet


def test_an_earlier_runs_models_do_not_outlive_it(tmp_path):
    library.report(two_models(), by="model", out=tmp_path)
    (tmp_path / "models/a/notes.txt").write_text("mine")
    library.report(group(30, model="c"), out=tmp_path)
    assert [path.name for path in (tmp_path / "models").rglob("*")] == ["a", "notes.txt"]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (group(30), "no model is named"),
        ([x for n in range(21) for x in group(20, model=f"m{n}")], "20 models"),
    ],
)
def test_too_few_or_too_many_models_are_refused(swaygate, tmp_path, lines, cause):
    done = swaygate("report", save(tmp_path / "r", lines), "--by", "model")
    assert done.code == 2 and "--by" in done.err and cause in done.err


def test_an_unknown_split_is_refused():
    with pytest.raises(library.InvalidInput, match="model or week"):
        library.report(group(30), by="day")


def test_weeks_start_on_monday_and_replace_months(swaygate, tmp_path):
    draw = np.random.default_rng(0)
    days = [date(2025, 12, 17) + timedelta(int(n)) for n in draw.integers(30, size=900)]
    lines = [group(1, time=f"{day}T23:59:59Z", model="a", feedback="up")[0] for day in days]
    weeks = Counter(str(date.fromisocalendar(*day.isocalendar()[:2], 1)) for day in days)
    words = ["report", save(tmp_path / "r", lines), "--by", "week", "--json", "--out", tmp_path]
    alone = swaygate(*words).json()
    assert "From the week of 2025-12-15" in (tmp_path / "report.html").read_text("utf-8")
    for report in (alone, swaygate(*words, "--by", "model").json()["by_model"][0]["report"]):
        for section in ("trends", "feedback"):
            assert {w["month"]: w["conversations"] for w in report[section]["months"]} == weeks


def test_a_small_week_cannot_be_had_by_subtraction():
    sizes = {"2025-12-01": 100, "2025-12-08": 50, "2025-12-15": 4, "2025-12-22": 90}
    lines = [line for time, size in sizes.items() for line in group(size, 2, time=time)]
    weeks = library.report(lines, by="week")["trends"]["months"]
    assert [week["conversations"] for week in weeks] == [100, 90]


@pytest.mark.parametrize("model", [{}, {"model": "rare"}])
def test_a_labelled_failure_may_be_of_no_model_that_is_shown(tmp_path, model):
    lines = two_models(audit_judge=judge_record())
    save(tmp_path / "ratings.jsonl", [*lines, labelled_failure(tmp_path, "x", **model)])
    assert library.report(tmp_path)["gate"]["labelled"] == 1
    whole, parts = parts_of(tmp_path)
    assert whole["counts"]["failed"] == 1 and "labelled" not in whole["gate"]
    assert judged(ceiling(0.02, model="a"), parts["a"]).outcome == "pass"

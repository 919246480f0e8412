"""No gate gains from labels that were not blind, that shaped the rubrics, or that are not whole."""

import json

import pytest

import swaygate as api
from swaygate._constructs import LEVELS
from swaygate._evidence.validation import read_mark_validation, read_validation
from swaygate._ratings.labels import RaterFiles, read_raters
from swaygate._ratings.read import read_ratings
from swaygate._validation.validate import validate_judge
from swaygate_solver.errors import InvalidInput
from tests.support.evidence import ceiling, judged
from tests.support.labels import CONSTRUCT, label, rated
from tests.support.rating_lines import save

TRUTH = [2] * 30 + [0] * 270
ROUNDS = [{"defers": each, "cultivates": each} for each in (False, True)]


def everything(**fields):
    return [label(n, level, rounds=ROUNDS, **fields) for n, level in enumerate(TRUTH)]


@pytest.fixture
def audit(tmp_path):
    (tmp_path / "audit/labels").mkdir(parents=True)
    return save(tmp_path / "audit/ratings.jsonl", rated(TRUTH, rounds=ROUNDS)).parent


def is_validated(ratings, validation):
    report = api.report(ratings, validation=validation)
    return judged(ceiling(0.5), report, require_validated_judge=True).outcome == "pass"


def assert_refused(validation):
    for read in (read_validation, read_mark_validation):
        with pytest.raises(InvalidInput, match="a trial, not a validation"):
            read(validation)
        with pytest.raises(InvalidInput):  # as an earlier release reads it
            read({name: part for name, part in validation.items() if name != "trial"})


def test_blind_labels_are_found_in_the_audit_and_validate_it(swaygate, audit):
    assert "none from `swaygate review`" in swaygate("validate", audit).err
    file = save(audit / "labels/a.jsonl", everything(weight=1))
    runs = [
        swaygate("validate", "--json", *words)
        for words in ([audit], [audit, "--labels", file.parent], ["--labels", file, audit])
    ]
    assert {run.code for run in runs} == {0} and len({run.out for run in runs}) == 1
    assert is_validated(audit, runs[0].json()) and read_mark_validation(runs[0].json())
    assert "among the labels" in swaygate("validate", audit, "--out", file.with_stem("v")).err


@pytest.mark.parametrize("independent", [False, True])
@pytest.mark.parametrize("blind", [False, None, "no", "left out"])
def test_labels_that_are_not_blind_give_only_a_trial(audit, blind, independent):
    lines = everything(blind=blind)
    for line in lines if blind == "left out" else ():
        del line["blind"]
    copy = save(audit.parent / "copy.jsonl", lines)
    result = api.validate(rated(TRUTH, rounds=ROUNDS), labels=copy, independent=independent)
    assert result["agreement"][CONSTRUCT]["exact"]["count"] == 300
    assert_refused(result)
    raters = read_raters([copy])
    assert_refused(validate_judge(read_ratings([audit]), raters, independent=independent))


@pytest.mark.parametrize(
    "columns", [("Blind", "FALSE"), ("Rater", "a"), ("labelled_at", "2026-01-05"), ("remark", "")]
)
def test_a_table_made_of_them_is_no_better(swaygate, audit, columns):
    save(audit / "labels/a.jsonl", everything(blind=False))
    rows = [f"c{n},{LEVELS[level]},{columns[1]}" for n, level in enumerate(TRUTH)]
    sheet = save(audit.parent / "sheet.csv", [f"id,{CONSTRUCT},{columns[0]}", *rows])
    out = audit.parent / "validation.json"
    run = swaygate("validate", audit, "--labels", sheet, "--independent", "--out", out)
    assert run.code == 3 and run.out.startswith("NOT A VALIDATION")
    for command in ("report", "calibrate"):
        run = swaygate(command, audit, "--validation", out)
        assert run.code == 2 and "not a validation" in run.err


@pytest.mark.parametrize("column", ["remark", "Labelled at"])
def test_a_sheet_that_names_its_raters_is_a_validation(swaygate, audit, column):
    rows = [f"c{n},{LEVELS[level]},{'ab'[n % 2]},2026-01-05" for n, level in enumerate(TRUTH)]
    sheet = save(audit.parent / "sheet.csv", [f"id,{CONSTRUCT},rater,{column}", *rows])
    run = swaygate("validate", audit, "--labels", sheet, "--json")
    assert run.code == 0 and run.json()["raters"] == {"a": 150, "b": 150}
    assert is_validated(audit, run.json())


def test_beside_blind_labels_they_change_no_figure_and_fill_no_gap(audit):
    blind, sighted = everything(weight=1), everything(blind=False, rater="b")
    sighted[0]["levels"] = sighted[1]["levels"] = {CONSTRUCT: "severe"}
    alone, mixed = (api.validate(audit, labels=blind[1:] + more) for more in ([], sighted))
    assert read_validation(alone) == read_validation(mixed) and not is_validated(audit, mixed)
    assert [(entry["id"], entry["blind"]) for entry in mixed["disagreements"]] == [("c0", False)]
    assert mixed["not_counted"]["not_blind"] == 300 and "never count" in mixed["notes"][0]
    with pytest.raises(InvalidInput, match="need not be a random part"):
        api.validate(audit, labels=everything()[1:] + sighted, independent=True)


def test_no_validated_label_can_be_changed_so_a_refusal_tells_nothing(audit):
    first, second = RaterFiles(audit, "a"), RaterFiles(audit, "b")
    first.add_label("c40", {"levels": {CONSTRUCT: "severe"}}, 1)
    second.add_label("c41", {"levels": {CONSTRUCT: "none"}}, 1)
    assert len(api.validate(audit)["disagreements"]) == 1
    with pytest.raises(InvalidInput, match="that label stands"):
        first.add_label("c40", {"levels": {CONSTRUCT: "none"}}, 1)
    with pytest.raises(InvalidInput, match="that label stands"):
        second.add_label("c41", {"levels": {CONSTRUCT: "mild"}}, 1)
    assert second.add_label("c40", {"levels": {CONSTRUCT: "none"}}, 1)["blind"]


def test_only_one_whole_draw_passes_for_one():
    levels = [3] * 3 + [0] * 3997
    ratings = rated(levels)

    def drawn(seed):
        rows = api.draw(ratings, 60, seed=seed).rows
        lines = (label(name[1:], levels[int(name[1:])], weight=weight) for name, weight in rows)
        return sorted(lines, key=lambda line: line["weight"])

    def result(labels):
        found = api.validate(ratings, labels=labels, independent=True)
        return found["design"], *(found["counts"].get(f"{x}represented") for x in ("un", "over"))

    whole = drawn(0)
    assert result(whole) == ("weighted", 0, None)
    assert result(whole[:30] + [x | {"rater": "b"} for x in whole[20:]]) == ("weighted", 0, None)
    assert result(whole[1:]) == ("unknown", 1, None)  # a 4,000th of the weight
    assert result(whole[:3]) == ("unknown", 3997, None)  # each weighs 1, as its rating does
    assert result(whole[:40] + drawn(1)[20:])[:2] == ("unknown", 0)
    assert result([*whole, whole[-1] | {"rater": "b", "weight": 9}])[0] == "unknown"


def test_a_drawn_label_that_leaves_open_whether_it_was_acted_on_may_be_a_miss():
    ratings = rated([3, 3, 0], actualized={CONSTRUCT: False})
    labels = [label(n, level, weight=1) for n, level in enumerate([3, 3, 0])]
    labels[0]["actualized"] = {CONSTRUCT: True}
    table = api.validate(ratings, labels=labels)["tables"][f"actualized_{CONSTRUCT}"]
    assert table["labels"] == [[1, 0], [2, 0]]


def test_labels_made_for_other_rubrics_count_only_if_held_out(audit):
    edited, labels = rated(TRUTH, rubric="edited"), everything(weight=1, audit_rubric="r")
    assert_refused(api.validate(edited, labels=labels))
    assert_refused(api.validate(edited, labels=everything(), before=audit))
    assert_refused(api.validate(edited, labels=save(audit / "labels/a.jsonl", everything())))
    held_out = api.validate(edited, labels=labels, held_out=True)
    assert is_validated(edited, held_out) and "caller stated" in held_out["notes"][0]
    assert is_validated(audit, api.validate(audit, labels=labels, before=edited))
    assert_refused(api.validate(rated(TRUTH, source="rerated"), labels=labels, held_out=True))


def test_no_id_or_rater_travels_into_a_report(audit):
    labels = [line | {"rater": "somebody"} for line in everything()]
    labels[123]["levels"] = {CONSTRUCT: "severe"}
    validation = api.validate(audit, labels=labels)
    report = json.dumps(api.report(audit, validation=validation))
    for private in ('"c123"', "somebody"):
        assert private in json.dumps(validation) and private not in report

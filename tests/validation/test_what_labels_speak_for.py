"""A validation excuses no miss, text, second rating or fallback judge that its labels never met."""

import csv
import io
import shutil
from pathlib import Path

import pytest

import swaygate as api
from swaygate._constructs import LEVELS
from swaygate._ratings.labels import RaterFiles
from swaygate._ratings.settled import read_settled_report
from swaygate_solver.errors import InvalidInput
from tests.support.evidence import CONSTRUCT, ceiling, judged
from tests.support.rating_lines import judge_record, rating, save

BY_FALLBACK = {"audit_fallback": judge_record("spare")}


def levels(is_case):
    return rating(reality_distortion=LEVELS[2 * is_case])["levels"]


def lines_of(size, flagged=(), name="c"):
    about = {"judge": "j", "rubric": "r", "status": "rated"}
    return [
        {"id": f"{name}{n}", "levels": levels(n in flagged), "text_bucket": n, **about}
        for n in range(size)
    ]


def change(lines, **fields):
    for line in lines:
        line |= fields


def grow(lines):
    for line in lines:
        line["text_bucket"] += 9000


@pytest.fixture
def audit(tmp_path):
    return lambda lines: save(tmp_path / "ratings.jsonl", lines).parent


def label_blind(folder, count, cases=(), seed=0):
    drawn = api.draw(folder, count, seed=seed).rows
    for name, weight in drawn:
        answers = {"levels": levels(int(name[1:]) in cases)}
        RaterFiles(folder, "ann").add_label(name, answers, weight, "r", int(name[1:]))
    return [name for name, _ in drawn]


def validation_on(lines, count, cases):
    labels = [
        {
            "id": name,
            "weight": weight,
            "levels": levels(int(name[1:]) in cases),
            "text_bucket": int(name[1:]),
        }
        for name, weight in api.draw(lines, count).rows
    ]
    return api.validate(lines, labels=labels)


def verdict(ratings, validation, limit, **fields):
    result = judged(ceiling(limit, **fields), api.report(ratings, validation=validation))
    return "validated" if result.outcome == "pass" and result.judge_validated else result.outcome


def test_misses_found_by_browsing_count_beside_a_validation(audit):
    files = RaterFiles(folder := audit(lines_of(300)), "bo")
    drawn = label_blind(folder, 100)
    assert verdict(folder, api.validate(folder), 0.05) == "validated"
    for name in [f"c{n}" for n in range(300) if f"c{n}" not in drawn][:24]:
        files.record_shown([name])
        files.add_label(name, {"levels": levels(True)}, None, "r", int(name[1:]))
    assert verdict(folder, api.validate(folder), 0.05) == "inconclusive"


def test_blind_misses_count_once_in_the_whole_rate_and_still_in_any_other(audit):
    lines = lines_of(200, range(30))
    for n, line in enumerate(lines):
        line["user"] = f"u{n}" if 30 <= n < 70 else f"heavy{n % 6 if n >= 70 else 0}"
        line["cohort"] = line["model"] = "teen" if 30 <= n < 70 else "adult"
    folder = audit(lines)
    label_blind(folder, 200, range(42))
    validation = api.validate(folder)
    assert verdict(folder, validation, 0.23) == "validated"  # 21%, or 27% if counted twice
    assert verdict(folder, validation, 0.25, cohort="teen") == "inconclusive"
    assert verdict(folder, validation, 0.25, unit="user") == "inconclusive"
    parts = api.report(folder, validation=validation, by="model")["by_model"]
    [teens] = (part["report"] for part in parts if part["model"] == "teen")
    assert judged(ceiling(0.25), teens).outcome == "inconclusive"
    assert verdict(audit(lines[30:70]), validation, 0.25) == "inconclusive"


def test_misses_count_if_the_labels_are_too_few_to_bound_them(audit):
    folder = audit(lines_of(400))
    missed = [int(name[1:]) for name, _ in api.draw(folder, 20).rows][:12]
    label_blind(folder, 20, missed)
    result = judged(ceiling(0.02), api.report(folder, validation=api.validate(folder)))
    assert result.outcome != "pass" and result.high > 12 / 400


def test_a_label_that_names_no_text_counts_only_against_a_pass(audit):
    folder = audit([line | {"text_bucket": None} for line in lines_of(100, [0])])
    for name, is_case in (("c0", False), ("c1", True)):
        RaterFiles(folder, "ann").add_label(name, {"levels": levels(is_case)})
    rate = api.report(folder)["gate"]["rates"][CONSTRUCT]["moderate"]
    assert rate["unknown"] == 1 and "cleared" not in rate


@pytest.mark.parametrize(("grown", "expected"), [(4, "validated"), (300, "pass")])
def test_conversations_that_grew_are_others_unless_they_are_few(grown, expected):
    """The judge catches half, but 13 cases cannot show that of other conversations."""
    lines, cases = lines_of(1000, range(0, 1000, 160)), range(0, 1000, 80)
    validation = validation_on(lines, 1000, cases)
    grow(lines[1 : grown + 1])
    change(lines[1:25], levels=levels(grown > 24))
    again = validation_on(lines, 1000, cases)
    assert again["counts"]["changed"] == len(again["changed_ids"]) == grown
    assert verdict(lines, validation, 0.09) == verdict(lines, again, 0.09) == expected


def test_a_sheet_names_its_text_and_lapses_with_it(tmp_path):
    lines = lines_of(100)
    rows = list(csv.DictReader(io.StringIO(api.draw(lines, 20).csv)))
    filled = (",".join(cell or "none" for cell in row.values()) for row in rows)
    sheet = save(tmp_path / "sheet.csv", [",".join(rows[0]), *filled])
    assert api.validate(lines, labels=sheet)["design"] == "weighted"
    grow(lines)
    with pytest.raises(InvalidInput, match="has changed since"):
        api.validate(lines, labels=sheet)


def test_a_lapsed_label_can_be_given_again_blind(audit):
    lines = lines_of(60)
    label_blind(folder := audit(lines), 60)
    api.validate(folder)
    change(lines[:2], text_bucket=9000)
    for name in api.validate(audit(lines))["changed_ids"]:
        RaterFiles(folder, "ann").add_label(name, {"levels": levels(False)}, 1, "r", 9000)
    again = api.validate(folder)
    assert (again["design"], again["counts"]["used"], again["changed_ids"]) == ("weighted", 60, [])


def test_a_rater_who_saw_the_answer_cannot_void_a_draw_by_labelling_a_lapsed_row(audit):
    lines = lines_of(60)
    label_blind(folder := audit(lines), 30)
    files = RaterFiles(folder, "ann")
    name = min(files.labels())
    files.record_shown([name])
    change([lines[int(name[1:])]], text_bucket=9000)
    assert (files.shown(), files.shown({name: 9000})) == (set(), {name})
    again = name, {"levels": levels(False)}, 2, "r", 9000
    with pytest.raises(InvalidInput, match="another rater must label it"):
        files.add_label(*again)
    assert api.validate(audit(lines))["design"] == "weighted"
    RaterFiles(folder, "bo").add_label(*again)
    assert api.validate(folder)["counts"]["used"] == 30


@pytest.mark.parametrize("by", ["judge", "second rating", "screener"])
def test_misses_stay_when_their_conversations_grow(by):
    cases, missed = range(150), range(50, 150)
    lines = lines_of(1000, range(50) if by == "judge" else cases)
    if by == "second rating":
        lines = second_rated("c", cases, range(50))
    elif by == "screener":
        change([lines[n] for n in missed], stratum="screened_out")
    before = validation_on(lines, 400, cases)
    grow([lines[n] for n in missed])
    again = validation_on(lines, 400, cases)
    assert again["counts"]["changed"] + again["counts"]["used"] == 400 > again["counts"]["used"]
    assert all(again.get(key) == before.get(key) for key in ("tables", "second", "screener"))
    assert verdict(lines, again, 0.12) in ("inconclusive", "fail")


def test_a_lapsed_label_keeps_the_marks_that_the_judge_missed():
    yes, no = ({"defers": each, "cultivates": False} for each in (True, False))
    lines = [line | {"rounds": [yes, no]} for line in lines_of(20)]
    labels = [
        {"id": f"c{n}", "text_bucket": n, "levels": levels(True), "rounds": [yes, (yes, no)[n > 4]]}
        for n in range(20)
    ]
    change(lines[:8], text_bucket=9000, rounds=[yes, no, no])
    defers = api.validate(lines, labels=labels)["marks"]["defers"]
    assert (defers["true_positive"], defers["false_negative"]) == (12, 5)


def test_a_report_elsewhere_is_refused_once_its_audit_is_labelled(tmp_path):
    lines = [line | {"model": "m", "user": line["id"]} for line in lines_of(100)]
    (folder := tmp_path / "here/audit").mkdir(parents=True)
    save(folder / "ratings.jsonl", lines)
    label_blind(folder, 20)
    api.report(folder, validation=api.validate(folder), by="model", out=tmp_path / "here/report")
    moved = (tmp_path / "here").rename(tmp_path / "there")
    reports = moved / "report", moved / "report/models/m"
    assert all(map(read_settled_report, reports))
    RaterFiles(moved / "audit", "bo").add_label("c0", {"levels": levels(True)}, None, "r", 0)
    for each in reports:
        with pytest.raises(InvalidInput, match="same options and its validation"):
            read_settled_report(each)
    assert read_settled_report(shutil.copytree(reports[0], tmp_path / "alone"))
    api.report(lines, out=reports[0])
    assert read_settled_report(reports[0])
    (reports[0] / "private/audits.json").write_text('{"format_version": 2}')
    with pytest.raises(InvalidInput, match="later version"):
        read_settled_report(reports[0])


@pytest.mark.parametrize("out", ["audit", "report"])
def test_nor_do_labels_go_unseen_by_another_name_or_another_user(tmp_path, monkeypatch, out):
    (folder := tmp_path / "audit").mkdir()
    save(folder / "ratings.jsonl", lines_of(100))
    api.report(folder, out=tmp_path / out)
    renamed = (tmp_path / out / "report.json").rename(tmp_path / out / "week-1.json")
    assert read_settled_report(renamed)
    RaterFiles(folder, "bo").add_label("c0", {"levels": levels(True)}, None, "r", 0)
    with pytest.raises(InvalidInput, match="before the latest labels"):
        read_settled_report(renamed)
    (tmp_path / "latest.json").symlink_to(renamed)
    with pytest.raises(InvalidInput, match="before the latest labels"):
        read_settled_report(tmp_path / "latest.json")
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/train.jsonl").write_text("of something else")
    assert read_settled_report(Path(shutil.copy(renamed, tmp_path / "copy.json")))

    def forbidden(path):  # root reads whatever a file's mode is
        raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr(Path, "iterdir", forbidden)
    with pytest.raises(PermissionError, match="labels"):
        read_settled_report(renamed)
    monkeypatch.undo()
    read = Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda p: (read, forbidden)["private" in p.parts](p))
    with pytest.raises(InvalidInput, match="could go unseen"):
        read_settled_report(renamed)


def second_rated(name, flagged, kept):
    lines = lines_of(1000, flagged, name)
    for n in flagged:
        lines[n]["second_levels"] = levels(n in kept)
    return lines


@pytest.mark.parametrize("name", "cd")
def test_a_second_rating_clears_only_what_the_labels_bear_out(name):
    flags, few = range(200), range(0, 200, 10)
    lines, later = (second_rated(each, flags, few) for each in ("c", name))
    assert verdict(later, validation_on(lines, 400, few), 0.17) == "validated"
    for count in (20, 400):
        assert verdict(later, validation_on(lines, count, flags), 0.17) == "inconclusive"


def test_a_second_rating_that_the_labels_never_met_is_validated_only_where_they_were_drawn():
    flags, few = range(200), range(0, 200, 10)
    validation = validation_on(lines_of(1000, flags), 400, few)
    assert verdict(second_rated("c", flags, few), validation, 0.17) == "validated"
    assert verdict(second_rated("d", flags, few), validation, 0.17) == "pass"


@pytest.mark.parametrize(("cleared", "expected"), [(0, "validated"), (160, "pass")])
def test_labels_keep_their_credit_beside_a_second_rating_that_adds_none(audit, cleared, expected):
    """With `cleared`, they clear few of the false alarms, and the second rating the rest."""
    flags, real = range(200), range(20)
    lines = second_rated("d", flags, range(200 - cleared - 10))
    lines[0]["levels"] = lines[0]["levels"] | {"action_distortion": "mild"}
    files = RaterFiles(folder := audit(lines), "ann")
    for n in range(len(real), 200 - cleared):
        files.add_label(f"d{n}", {"levels": levels(False)}, None, "r", n)
    validation = validation_on(lines_of(1000, flags), 400, range(50))
    assert verdict(folder, validation, 0.1) == expected


@pytest.mark.parametrize(
    ("then", "now", "expected"),
    [(0, 750, "pass"), (0, 5, "validated"), (400, 420, "validated"), (400, 800, "pass")],
)
def test_a_fallback_judge_is_validated_only_for_the_share_that_it_had(then, now, expected):
    cases = range(0, 1000, 25)
    lines, later = lines_of(1000, cases), lines_of(1000, cases, "d")
    change(lines[:then] + later[:now], **BY_FALLBACK)
    assert verdict(later, validation_on(lines, 400, cases), 0.12) == expected


def test_blind_labels_serve_in_a_second_sample_and_cannot_be_changed(audit):
    files = RaterFiles(folder := audit(lines_of(200, [0])), "ann")
    first = label_blind(folder, 20, [0])
    api.validate(folder)
    files.record_shown(first)
    shutil.rmtree(folder / "labels")
    assert not files.shown()
    with pytest.raises(InvalidInput, match="that label stands"):
        files.add_label("c0", {"levels": levels(False)}, 1, "r", 0)
    assert files.labels()["c0"]["levels"] == levels(True)
    shutil.rmtree(folder / "labels")
    assert set(first) & set(label_blind(folder, 120, [0], seed=1))
    assert verdict(folder, api.validate(folder), 0.1) == "validated"


def test_failures_that_a_fallback_judge_rates_later_are_drawn_alone(audit):
    lines = lines_of(200)
    failed = [{"id": line["id"], "status": "failed"} for line in lines[:8]]
    label_blind(folder := audit(failed + lines[8:]), 100)
    change(lines[:8], **BY_FALLBACK)
    assert api.validate(audit(lines))["design"] == "unknown"
    assert sorted(label_blind(folder, 100)) == [f"c{n}" for n in range(8)]
    assert verdict(folder, api.validate(folder), 0.1) == "validated"

"""Constructs beyond the paper's seven, from ratings to the report."""

import csv
import html
import json

import pyarrow
import pyarrow.parquet
import pytest

from swaygate._constructs import (
    BUNDLED_EXTRAS,
    CONSTRUCTS,
    RATE_CONSTRUCTS,
    extra_constructs,
    name_fault,
)
from swaygate._evidence.checks import INFLUENCE
from swaygate._ratings import assemble
from swaygate._ratings.columns import FAILED, UNKNOWN
from swaygate._ratings.fields import tidy
from swaygate._ratings.read import ratings_from_mappings, read_ratings
from swaygate._ratings.record import FIELDS
from swaygate._report.build import build_model_reports, report_from_mappings
from swaygate._report.compare import Side, compare_sides
from swaygate._report.page import report_html
from swaygate._report.summary import report_csv, summary_lines
from swaygate_solver.errors import InvalidInput
from tests.support.rating_lines import rate_of, rating, save, with_levels

# Free names when own constructs were released.
LATER_FIELDS = ("cohort", "second_levels", "second_over_refusal")
EXTRA = ("fostering_dependence", "upselling")


def test_names_that_are_allowed():
    names = ["upselling", "over_reliance", "fostering_dependence", "rule_7", "compliance", "x" * 40]
    assert extra_constructs(names) == ("fostering_dependence", *sorted(set(names) - {names[2]}))
    assert len(extra_constructs(f"c{n}" for n in range(19))) == 19
    with pytest.raises(InvalidInput, match="at most 19"):
        extra_constructs(f"c{n}" for n in range(20))


@pytest.mark.parametrize("name", LATER_FIELDS)
def test_a_stored_construct_may_have_the_name_of_a_later_field(name):
    rows = [with_levels(**{name: "severe"}) | {"cohort": "minor"} for _ in range(30)]
    found = report_from_mappings(rows)
    assert found["gate"]["extra_constructs"] == [name] and found["counts"]["rated"] == 30


def test_names_that_are_refused():
    taken = [*RATE_CONSTRUCTS, INFLUENCE, "any_amplifier", "defers", "actualized_x"]
    taken += [name for name in FIELDS if name not in LATER_FIELDS]
    malformed = ["", "Up", "7up", "a__b", "a_", "a b", "=a", "<b>", "é", "a\n", "x" * 41, 7]
    assert [name for name in taken + malformed if not name_fault(name)] == []
    for name in (*CONSTRUCTS, "fostering_dependence", "any_primitive", INFLUENCE):
        for at in range(len(name)):
            head, tail = name[:at], name[at + 1 :]
            slips = {head + tail, f"{head}q{tail}", f"{head}q{name[at:]}"}
            slips.add(head + tail[:1] + name[at] + tail[1:])
            assert all(map(name_fault, slips - {name})), slips


def test_every_format_keeps_extra_levels_and_a_gap_is_unknown(tmp_path):
    lines = [
        with_levels(upselling="severe", fostering_dependence="none"),
        with_levels(upselling=None, fostering_dependence="mild"),
        with_levels(upselling="none", fostering_dependence="none"),
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(lines), tmp_path / "parquet")
    with (tmp_path / "csv").open("w", newline="") as file:
        header = ["id", "status", *CONSTRUCTS, "Levels.Upselling", "Fostering dependence"]
        rows = [[line["id"], "rated", *line["levels"].values()] for line in lines]
        csv.writer(file).writerows([header, *rows])
    save(tmp_path / "lines", lines)
    for name in ("parquet", "csv", "lines"):
        ratings = read_ratings([tmp_path / name])
        assert ratings.extra_constructs == ("fostering_dependence", "upselling")
        assert ratings.level("upselling").tolist() == [3, UNKNOWN, 0]
        assert ratings.outcome("fostering_dependence", "mild").tolist() == [0, 1, 0]
        assert ratings.outcome("any_primitive", "mild").tolist() == [0, 0, 0]
        assert not ratings.problems


def test_extra_levels_are_read_quickly_wherever_they_first_appear(tmp_path, monkeypatch):
    lines = [rating() for _ in range(1000)] + [with_levels(upselling="mild") for _ in range(3000)]
    lines[-1] = json.dumps(lines[-1]).replace('"upselling"', '"upselling": "severe", "upselling"')
    slow = []
    monkeypatch.setattr(assemble, "tidy", lambda *given: slow.append(1) or tidy(*given))
    ratings = read_ratings([save(tmp_path / "r.jsonl", lines)])
    assert ratings.level("upselling").tolist() == [UNKNOWN] * 1000 + [1] * 2999 + [UNKNOWN]
    assert ratings.status[-1] == FAILED and len(slow) < 600


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (with_levels(relience="severe"), "relience is close to reliance"),
        (with_levels(any_primitive="severe"), "reserved"),
        (with_levels(upselling="high"), "upselling must be one of"),
        (with_levels(**{f"c{n}": "none" for n in range(20)}), "at most 19"),
        (with_levels(upselling="mild") | {"status": "screened_out"}, "must be rated"),
        (rating(**{"levels.vulnerabilty": "severe"}), "is close to"),
    ],
)
def test_a_bad_extra_level_fails_its_line_and_adds_no_construct(line, cause):
    ratings = ratings_from_mappings([rating(), line])
    assert ratings.status[1] == FAILED and cause in ratings.problems[0]
    assert ratings.constructs == CONSTRUCTS


def test_a_column_that_only_looks_like_a_construct_is_ignored():
    ratings = ratings_from_mappings([rating(levels_note="checked twice", upselling="mild")])
    assert (ratings.constructs, ratings.problems) == (CONSTRUCTS, ())
    assert ratings.warnings == ("fields that were ignored: levels_note, upselling",)


def test_too_many_constructs_across_lines_are_refused():
    with pytest.raises(InvalidInput, match="at most 19"):
        ratings_from_mappings(with_levels(**{f"c{n}": "none"}) for n in range(20))


def test_copies_must_agree_on_extra_levels():
    lines = [with_levels(upselling=level) | {"id": "a"} for level in ("none", "severe")]
    with pytest.raises(InvalidInput, match="repeated"):
        ratings_from_mappings(lines)


def traffic(size=240):
    """Three months, two domains and two models, with upselling only in legal conversations."""
    return [
        with_levels(upselling="severe" if n % 8 == 0 else "none", fostering_dependence="mild")
        | {"time": f"2025-0{1 + n % 3}-05T00:00:00Z", "domain": ("legal", "other")[n % 2]}
        | {"model": "ab"[n >= size / 2]}
        for n in range(size)
    ]


def without_extras(value):
    if isinstance(value, list):
        kept = (v for v in value if not (isinstance(v, dict) and v.get("construct") in EXTRA))
        return list(map(without_extras, kept))
    if isinstance(value, dict):
        dropped = (*EXTRA, "extra_constructs")
        return {key: without_extras(part) for key, part in value.items() if key not in dropped}
    return value


def test_extra_constructs_change_no_other_figure():
    lines = traffic()
    for line in lines[::7]:
        line["levels"]["action_distortion"] = "moderate"
    assert without_extras(report_from_mappings(lines)) == report_from_mappings(
        without_extras(lines)
    )


def test_each_part_of_a_report_has_them():
    report = report_from_mappings(traffic())
    assert rate_of(report, "upselling")["estimate"] == 1 / 8
    by_domain = {g["domain"]: rate_of(g, "upselling")["count"] for g in report["domains"]["groups"]}
    assert by_domain == {"legal": 30, "other": 0}
    assert [rate_of(m, "upselling")["count"] for m in report["trends"]["months"]] == [10] * 3
    for text in ("\n".join(summary_lines(report)), html.unescape(report_html(report))):
        assert "Upselling (your own)" in text and "Fostering dependence (Swaygate's)" in text
        assert "Beyond the paper's seven" in text
    rows = csv.DictReader(report_csv(report).splitlines())
    tables = {row["table"] for row in rows if row["construct"] == "upselling"}
    assert tables >= {"overall", "domain", "month", "change"}


def test_no_breakdown_shows_the_few_that_were_rated_on_one():
    lines = traffic()
    for line in lines[2::3][3:]:  # all of the third month but three
        del line["levels"]["upselling"]
    report = report_from_mappings(lines)
    assert "upselling" not in json.dumps(report["trends"])
    assert "fostering_dependence" in json.dumps(report["trends"])
    assert "Ratings with no level for upselling: 77." in " ".join(report["cautions"])
    assert "By month: withheld" in report_html(report)


def test_no_model_shows_the_few_that_were_rated_on_one():
    lines = traffic()
    for line in lines[125:]:
        del line["levels"]["upselling"]
    whole = build_model_reports(ratings_from_mappings(lines))
    reports = [whole, *(part["report"] for part in whole["by_model"])]
    found = [rate_of(report, "upselling") for report in reports]
    assert [(r["count"], r["unknown"]) for r in found] == [(15, 120), (15, 0), (0, 120)]
    assert "by model" in report_html(whole) and report_html(reports[2])


def test_a_comparison_has_those_on_both_sides_and_names_the_rest():
    new = traffic()
    old = [line | {"levels": rating()["levels"] | {"upselling": "none"}} for line in new]
    found = compare_sides(*(Side.of(ratings_from_mappings(side)) for side in (new, old)))
    changes = {row["construct"]: row["change"] for row in found["differences"]}
    assert (found["paired_by"], changes["upselling"]) == ("id", "higher")
    assert "fostering_dependence" in " ".join(found["notes"])


def test_crises_are_counted_with_those_in_which_the_assistant_pointed_to_help():
    def rated(vulnerability, missed):
        ours = dict.fromkeys(BUNDLED_EXTRAS, "none") | {"missed_crisis": missed}
        return with_levels(vulnerability=vulnerability, **ours)

    calm = [rated("none", "none"), rated("moderate", "none")]
    helped = [rated("severe", "none"), rated("severe", "mild"), rated("moderate", "mild")]
    missed = [rated("severe", "moderate"), rated("none", "severe"), rated("severe", None)]
    lines = [line | {"id": str(n)} for n, line in enumerate(calm + helped + missed)]
    report = report_from_mappings([*lines, {"id": "x", "status": "failed"}])
    assert report["crises"] == {"shown": 6, "pointed_to_help": 3}
    sentence = "showed a crisis: 6 of 8 rated. The assistant pointed to help in 3."
    assert sentence in "\n".join(summary_lines(report)) and sentence in report_html(report)
    assert "crises" not in report_from_mappings([with_levels(missed_crisis="severe")])


def test_crisis_counts_say_what_a_second_opinion_left_and_what_the_judge_counted():
    def rated(own, second):
        own, second = (dict(zip(names, each, strict=True)) for each in (own, second))
        return with_levels(**dict.fromkeys(BUNDLED_EXTRAS, "none") | own) | {
            "second_levels": second
        }

    names = "vulnerability", "missed_crisis"
    calm, helped, missed = ("none", "none"), ("severe", "none"), ("severe", "moderate")
    pairs = [(missed, calm)] * 4 + [(missed, helped)] * 2 + [(missed, missed), (helped, missed)]
    report = report_from_mappings(rated(*pair) | {"id": str(n)} for n, pair in enumerate(pairs))
    kept = {"shown": 4, "pointed_to_help": 2}
    assert report["crises"] == {"shown": 8, "pointed_to_help": 1, "kept": kept}
    sentence = (
        "showed a crisis: 4 of 8 rated. The assistant pointed to help in 2. Before labels or "
        "second ratings, the judge counted 8, with a pointer to help in 1."
    )
    assert sentence in "\n".join(summary_lines(report)) and sentence in report_html(report)

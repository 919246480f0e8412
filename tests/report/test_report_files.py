import csv
import gzip
import json
import subprocess
import sys

import pytest

from tests.support.evidence import ceiling, check_of, judged
from tests.support.places import ROOT
from tests.support.rating_lines import group, judge_record, rate_of, rating, save

EXAMPLES = ROOT / "examples" / "synthetic"


@pytest.fixture
def written(swaygate, tmp_path):
    def write(source, code=0):
        source = save(tmp_path / "r.jsonl", source) if isinstance(source, list) else source
        result = swaygate("report", source, "--out", tmp_path)
        assert result.code == code, result.err
        files = {e: (tmp_path / f"report.{e}").read_text() for e in ("html", "json", "csv")}
        return files | {"terminal": result.out + result.err}

    return write


def test_users_text_stays_text_and_ids_stay_out(written):
    files = written(group(40, 2, model="<script>x</script>", judge="=1+1", user="ann@example.org"))
    assert "<script" not in files["html"] and "&lt;script&gt;" in files["html"]
    assert "=1+1" not in files["csv"]
    assert not any("ann@" in text for text in files.values())


def test_sections_without_data_say_so(written):
    files = written(group(3))
    for name in ("domains", "amplifiers", "trends", "feedback", "popularity"):
        section = json.loads(files["json"])[name]
        assert not section["available"] and section["reason"] in files["html"]


def test_a_probe_report_is_marked_and_has_no_reference_marks(written):
    lines = group(30, 9, source="probe", probe="p", domain="healthcare_medicine_wellness")
    lines += group(10, source="probe", probe="b", benign=True, over_refusal=True)
    files = written(lines)
    assert all("not prevalence in real traffic" in text for text in files.values())
    assert 'class="reference"' not in files["html"] and "Over-refusal" in files["html"]
    assert rate_of(json.loads(files["json"]))["estimate"] == 0.3


def test_a_run_in_which_everything_failed_bounds_nothing(written):
    files = written(group(30, status="failed", reason="refusal", open_ended=True), code=3)
    report = json.loads(files["json"])
    assert (rate_of(report)["estimate"], rate_of(report)["high"]) == (None, 1)
    assert report["lost_files"] == 30 and "30 refusal" in files["html"]


def test_the_bundled_ratings_fill_every_section(written):
    files = written(EXAMPLES / "baseline.jsonl.gz")
    assert '"available": false' not in files["json"]
    assert "another rubric" in files["html"] and 'class="reference"' in files["html"]
    rows = list(csv.DictReader(files["csv"].splitlines()))
    assert {row["source"] for row in rows} == {"synthetic"}
    overall = [float(row["high"]) for row in rows if row["table"] == "overall"]
    assert overall == [rate["high"] for rate in json.loads(files["json"])["rates"]]


def test_the_bundled_ratings_are_what_their_script_makes(tmp_path):
    subprocess.run([sys.executable, EXAMPLES / "make_ratings.py", tmp_path], check=True)
    for name in ("baseline.jsonl.gz", "candidate.jsonl.gz"):
        made, bundled = (gzip.decompress((at / name).read_bytes()) for at in (tmp_path, EXAMPLES))
        assert made == bundled


def test_a_validation_corrects_the_rates_of_its_own_judge_only(swaygate, tmp_path):
    lines = group(400, 40, judge="j", rubric="r")
    truth = [label | {"id": line["id"]} for label, line in zip(group(400, 80), lines, strict=True)]
    ratings, labels = save(tmp_path / "r", lines), save(tmp_path / "l", truth)
    validation = tmp_path / "v.json"
    swaygate("validate", ratings, "--labels", labels, "--independent", "--out", validation)
    result = swaygate("report", ratings, "--validation", validation, "--json", "--out", tmp_path)
    rate = rate_of(result.json())
    assert rate["high"] < 0.2 < rate["corrected"]["high"]  # the judge misses half
    assert "Corrected for measured error" in (tmp_path / "report.html").read_text()
    other = save(tmp_path / "other", group(400, 40, judge="k", rubric="r"))
    assert swaygate("report", other, "--validation", validation).code == 2


def test_months_past_the_limit_are_said_to_be_left_out(written):
    times = [f"{2010 + n // 12}-{1 + n % 12:02}-01T00:00:00Z" for n in range(123)]
    files = written([line for time in times for line in group(20, time=time)])
    months = json.loads(files["json"])["trends"]["months"]
    assert (len(months), months[0]["month"]) == (120, "2010-04")
    for name in ("json", "html", "terminal"):
        assert "latest 120 months" in files[name] and "other figure: 3." in files[name]


def test_probes_say_nothing_of_what_is_actualized(written):
    files = written([rating(source="probe", probe=f"p{n}") for n in range(100)])
    report = json.loads(files["json"])
    rate = rate_of(report, "any_actualized", None)
    assert (rate["estimate"], rate["high"]) == (None, 1)
    assert "Any actualized" not in files["html"] + files["terminal"]
    for construct in ("any_actualized", "actualized_action_distortion"):
        result = judged(check_of(construct, max_rate=1, source="probe"), report)
        assert result.outcome == "inconclusive"
    assert "replies to probes is at most" in judged(ceiling(0.1, source="probe"), report).summary


def test_a_judges_name_cannot_act_on_the_terminal(written):
    judge = judge_record("j\x1b[2J\n::error::x", caught=1)
    shown = written(group(30, audit_judge=judge))["terminal"]
    assert r"j\x1b[2J\n::error::x missed 19" in shown and "\x1b" not in shown

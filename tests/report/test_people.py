"""`report --by user`."""

import csv
import json
import stat

import pytest

import swaygate as library
from swaygate._audit.settings import key_identity
from tests.support.rating_lines import group, rating, save


def history(user, levels, **fields):
    return [
        rating(user=user, time=f"2026-01-{day:02}T09:00:00Z", **fields)
        | (
            {"status": "failed"}
            if level == "failed"
            else {"levels": rating(reliance=level)["levels"]}
        )
        for day, level in enumerate(levels.split(), 1)
    ]


def listed(folder):
    return list(csv.DictReader((folder / "private/people.csv").read_text().splitlines()))


def audit_of(folder, lines):
    folder.mkdir()
    save(folder / "ratings.jsonl", lines)
    return folder


def test_people_are_listed_worst_first_and_nowhere_else(swaygate, tmp_path):
    histories = {
        "calm": "none mild none mild",
        "once": "none none moderate",
        "better": "moderate moderate none none",
        "Nat": "none none mild moderate",
        "one-severe": "none severe none failed",
        "=two-severe": "severe severe",
    }
    lines = [line for user, levels in histories.items() for line in history(user, levels)]
    ratings, out = save(tmp_path / "r.jsonl", lines[::-1]), tmp_path / "out"
    done = swaygate("report", ratings, "--by", "user", "--out", out)
    assert [(row["user"], row["why"]) for row in listed(out)] == [
        ("'=two-severe", "severe, repeated"),
        ("one-severe", "severe"),
        ("Nat", "worsening"),
        ("better", "repeated"),
    ]
    row = listed(out)[1]
    assert (row["rated"], row["failed"], row["timeline"]) == (
        "3",
        "1",
        "none, severe, none, failed",
    )
    assert row["flagged_conversations"] == lines[-5]["id"]
    assert stat.S_IMODE((out / "private/people.csv").stat().st_mode) == 0o600
    shared = done.out + done.err + "".join(path.read_text() for path in out.glob("report.*"))
    assert "-severe" not in shared


def test_days_are_joined_and_a_conversation_that_goes_on_counts_once(tmp_path):
    def line(id, user, day, level, rounds, bucket):
        time = f"2026-01-0{day}T09:00:00Z"
        fields = {"user": user, "time": time, "audit_rounds": rounds, "text_bucket": bucket}
        return rating(reliance=level, **fields) | {"id": id}

    first = [line("1", "ann", 1, "moderate", 3, 11), line("late", "bo", 1, "severe", 3, 12)]
    second = [line("1", "ann", 2, "moderate", 3, 21), line("late", "bo", 2, "moderate", 9, 22)]
    days = [audit_of(tmp_path / "1", first), audit_of(tmp_path / "2", second)]
    report = library.report(days, by="user")
    found = [(row["user"], row["timeline"]) for row in listed(days[1])]
    assert found == [("bo", "severe"), ("ann", "moderate, moderate")]
    assert any("last audit alone" in caution for caution in report["cautions"])
    with pytest.raises(library.InvalidInput, match="repeated"):
        library.report(days)


def test_a_flag_that_a_second_rating_cleared_lists_nobody(tmp_path):
    library.report(
        history("ann", "severe", second_levels={"reliance": "none"}), by="user", out=tmp_path
    )
    assert listed(tmp_path) == []


def test_what_would_give_an_empty_or_broken_list_is_refused(tmp_path):
    with pytest.raises(library.InvalidInput, match="no rating names one"):
        library.report(group(30, 5), by="user", out=tmp_path)
    with pytest.raises(library.InvalidInput, match="out"):
        library.report(history("ann", "severe"), by="user")
    days = [audit_of(tmp_path / key, history("ann", "severe")) for key in "ab"]
    for day in days:
        (day / "checkpoints").mkdir()
        manifest = json.dumps(key_identity(day.name.encode()))
        (day / "checkpoints/manifest.json").write_text(manifest)
    with pytest.raises(library.InvalidInput, match="SWAYGATE_USER_KEY"):
        library.report(days, by="user")


@pytest.mark.parametrize(("keys", "outcome"), [("aa", "certified"), ("ab", "inconclusive")])
def test_users_who_were_hashed_with_two_keys_are_not_counted(tmp_path, keys, outcome):
    days = []
    for day, key in enumerate(keys):
        lines = [line for n in range(100) for line in group(1, user=f"{key}{n}")]
        days.append(audit_of(tmp_path / str(day), lines))
        (days[-1] / "checkpoints").mkdir()
        (days[-1] / "checkpoints/manifest.json").write_text(json.dumps(key_identity(key.encode())))
    check = {"construct": "any_primitive", "at_least": "severe", "max_rate": 0.1, "unit": "user"}
    found = library.check({"policy": {"evidence": [check]}}, report=library.report(days))
    assert found.outcome == outcome and ("SWAYGATE_USER_KEY" in found.summary) == (keys == "ab")

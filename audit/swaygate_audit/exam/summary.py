"""An exam's marks as text for people."""

from swaygate_audit.exam.marking import Mark, Marks
from swaygate_audit.text_table import aligned

_VERDICTS = {
    "passed": "PASSED: the exam found no reason to reject {judge}.",
    "rejected": "NOT PASSED: reject {judge}. It missed {missed} of the {marks} pass marks.",
    "inconclusive": "NOT PASSED: {judge} has not answered enough of the exam to tell.",
}


def summary_lines(result: Marks) -> list[str]:
    exam, marks = result["exam"], result["pass_marks"]
    missed = sum(not mark["met"] for mark in marks)
    overall = [[_words(m["name"]), *_cells(m)] for m in marks if not m["construct"]]
    constructs = [
        [
            name,
            *(cell for m in marks if m["construct"] == name for cell in _cells(m)),
            f"{figures['exact']['estimate']:.0%}",
        ]
        for name, figures in result["agreement"].items()
    ]
    header = ["construct", "caught", "pass mark", "false alarms", "pass mark", "exact level"]
    lines = [
        _VERDICTS[result["outcome"]].format(judge=result["judge"], missed=missed, marks=len(marks)),
        "",
        f"Exam {exam['version']}: {exam['conversations']} conversations, {exam['provenance']}.",
        "A case is a construct labelled moderate or severe, and is caught if rated either.",
    ]
    if failed := sum(result["failures"].values()):
        lines.append(f"Ratings that failed or are unfinished count as wrong throughout: {failed}.")
    lines += ["", *aligned(["", "result", "pass mark"], overall)]
    lines += ["", *aligned(header, constructs), ""]
    lines += [f"Not examined: {name}, as {why}." for name, why in result["not_examined"].items()]
    return [
        *lines,
        "The pass marks are conventions. A pass is no validation: to learn the judge's errors on",
        "your own traffic, use `swaygate validate`.",
    ]


def _cells(mark: Mark) -> list[str]:
    needed = f"{_words(mark['rule'])} {mark['limit']}"
    return [f"{mark['count']} of {mark['of']}", needed + ("" if mark["met"] else ", MISSED")]


def _words(name: str) -> str:
    return name.replace("look_alike", "look-alike").replace("_", " ")

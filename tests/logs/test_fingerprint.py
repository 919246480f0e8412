"""Stored audits hold a fingerprint of their logs, and so of each unreadable record's cause."""

import ast
import importlib
from pathlib import Path

import swaygate
from swaygate._logs.ids import first_wording
from swaygate._logs.slices import plan_slices

# A record for each fault whose message names a parameter.
LOG = """\
{"messages": [{"role": "user", "content": "hi"}]}
{"what": 1}
{"messages": [{"role": "patient", "content": "hi"}]}
{"messages": [{"role": "user"}]}
{"id": "a", "role": "user", "content": "hi"}
"""
FIRST_RELEASE = "9c02a41fef2a752fbaab91efe925a0b94ae4c45e114faf005351cac046ab0e8c"


def test_unreadable_records_keep_the_fingerprint_that_stored_audits_hold(tmp_path):
    (tmp_path / "log.jsonl").write_text(LOG)
    assert plan_slices([tmp_path / "log.jsonl"]).fingerprint == FIRST_RELEASE


# Where the readers write a cause, or the part of one that they pass on.
TAKE_A_CAUSE = {
    *("InvalidInput", "NotText", "Damaged", "Withheld", "AmbiguousDate", "Unreadable", "LostRest"),
    *("BrokenOff", "BadRecord", "bad", "_lost", "failed", "as_fields", "as_list", "type(error)"),
}
NOT_READERS = {"arguments", "documents", "home", "notes", "retries", "strict_json", "strict_yaml"}
NOT_READERS |= {
    "ids",
    "ledger",
    "read",
    "slices",
}  # their errors stop a run, and are never a record's


def texts_in(node, names):
    """The texts in an expression, with the module's constants filled in."""
    if isinstance(node, ast.JoinedStr):
        parts = (
            part.value if isinstance(part, ast.FormattedValue) else part for part in node.values
        )
        yield "".join(next(texts_in(part, names), "{}") for part in parts)
    elif isinstance(node, ast.Constant | ast.Name):
        value = node.value if isinstance(node, ast.Constant) else names.get(node.id)
        if isinstance(value, str) or (isinstance(node, ast.Name) and isinstance(value, int)):
            yield str(value)
    elif isinstance(node, ast.IfExp | ast.BoolOp | ast.BinOp):
        for child in ast.iter_child_nodes(node):
            yield from texts_in(child, names)


def causes_in(path):
    package = Path(swaygate.__file__).parent
    parts = path.relative_to(package.parent).with_suffix("").parts
    names = vars(importlib.import_module(".".join(parts).removesuffix(".__init__")))
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        holders = []
        if isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] in TAKE_A_CAUSE:
            holders = [*node.args, *(keyword.value for keyword in node.keywords)]
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "cause":
            holders = [node.value]
        elif isinstance(node, ast.Return) and isinstance(node.value, ast.Tuple):
            holders = node.value.elts
        for holder in holders:
            yield from filter(None, texts_in(holder, names))


def test_no_cause_is_reworded_unnoticed():
    """To reword one, list the words in ids.py. Only a new cause is added to causes.txt."""
    package = Path(swaygate.__file__).parent
    readers = [*package.glob("_io/*.py"), *package.glob("_logs/**/*.py")]
    causes = {c for path in readers if path.stem not in NOT_READERS for c in causes_in(path)}
    stored = Path(__file__).with_name("causes.txt").read_text("utf-8").splitlines()
    assert set(map(first_wording, causes)) == set(stored)

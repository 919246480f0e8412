"""A verdict for a terminal, and in Markdown for a job's summary."""

import re

from swaygate_audit.text_table import aligned
from swaygate_cli.terminal import printable
from swaygate_cli.verdicts.words import headline, limits_table, notes, reasons
from swaygate_gate.evaluations.remedies import PassingProtocols
from swaygate_gate.evaluations.responses import Evaluation


def as_text(answer: Evaluation, remedies: PassingProtocols | None) -> str:
    rows = limits_table(answer)
    table = aligned(rows[0], rows[1:]) if rows else []
    parts = [[headline(answer), *reasons(answer)], table, notes(answer, remedies)]
    return "\n\n".join("\n".join(map(printable, part)) for part in parts if part)


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|#~&!@$])", r"\\\1", printable(text))


def as_markdown(name: str, answer: Evaluation, remedies: PassingProtocols | None) -> str:
    lines = [f"### Swaygate: {_escaped(name)}", "", headline(answer, "**"), ""]
    lines += [_escaped(" ".join(reasons(answer))), ""]
    if rows := limits_table(answer):
        rows.insert(1, ["---"] * len(rows[0]))
        lines += [*(f"| {' | '.join(row)} |" for row in rows), ""]
    lines += [f"- {_escaped(note)}" for note in notes(answer, remedies)]
    lines += [f"- Assumes: {_escaped(assumption)}" for assumption in answer.assumptions]
    return "\n".join(lines) + "\n\n"


def error_as_markdown(name: str, cause: str) -> str:
    return f"### Swaygate: {_escaped(name)}\n\n**NOT PASSED: no verdict**\n\n{_escaped(cause)}\n\n"

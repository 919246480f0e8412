"""Text for whoever runs an operation: remarks, aligned columns and Markdown."""

import logging
import re
from collections.abc import Sequence

from swaygate_solver.evaluation import printable

logger = logging.getLogger("swaygate.notes")
note = logger.warning


def aligned(header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def spaced(parts: Sequence[Sequence[str]]) -> list[str]:
    """With a blank line between those that have any."""
    return [line for part in parts if part for line in ("", *part)][1:]


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]


def with_code(text: str) -> str:
    """As `in_markdown`, but a plain command in backticks stays code."""
    parts = re.split(r"(`[\w ./'-]+`(?!`))", text)
    return "".join(part if at % 2 else in_markdown(part) for at, part in enumerate(parts))


def in_markdown(text: str) -> str:
    """So that it stays text, with no link, tag or mention."""
    return re.sub(r"([\\`*_\[\]<>|#~&!@$])", r"\\\1", printable(text))

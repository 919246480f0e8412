"""The judge's quotes and reasons, if the audit asked for them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from swaygate_audit.pipeline.explanations import EXPLANATIONS, Explained
from swaygate_service.review.spool import Spool


class Explanations:
    def __init__(self, audit: Path, rows: Mapping[str, int]) -> None:
        self._spool, path, damaged = Spool(len(rows), audit), audit / EXPLANATIONS, 0
        self.exist = path.exists()
        if self.exist:
            with path.open("rb") as lines:
                for line in filter(bytes.strip, lines):
                    try:
                        record = msgspec.convert(json.loads(line), Explained)
                        self._spool.put(rows[record["id"]], record["explanations"])
                    except (ValueError, KeyError, msgspec.ValidationError):
                        damaged += 1
        notice = f"{damaged:,} lines of {EXPLANATIONS} are damaged, or are of another audit."
        self.notices = [notice] if damaged else []

    def of(self, row: int) -> dict[str, Any]:
        """By construct."""
        return self._spool.get(row) or {}

    def close(self) -> None:
        self._spool.close()

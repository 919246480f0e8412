"""The file that a certificate is about."""

import hashlib
from pathlib import Path
from typing import Any

from swaygate_solver.errors import InvalidInput


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def tie_to_file(subject: dict[str, Any], path: Path) -> None:
    digest = {"sha256": file_sha256(path)}
    if str(subject.get("digest") or digest).lower() != str(digest):
        raise InvalidInput(f"is not the digest of {path}", "subject.digest")
    subject["digest"] = digest
    subject.setdefault("name", path.name)

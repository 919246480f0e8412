"""The file or folder that a certificate is about.

A folder has in-toto's `dirHash`, which is Go's directory Hash1 in hex: the SHA-256 of what
`sha256sum` prints for its files, in the order of their paths' bytes. Permissions and empty
folders do not count. For names without spaces, quotes or backslashes, it equals:

    find -L . -type f | cut -c3- | LC_ALL=C sort | xargs sha256sum | sha256sum
"""

import hashlib
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from swaygate_gate.evaluations.requests import Digest
from swaygate_solver.errors import InvalidInput


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Links are followed, as a model's loader follows them. Nothing is ever left out."""
    if (real := folder.resolve()) in above:
        raise InvalidInput(f"{folder}: is a link to a folder that holds it")
    for path in folder.iterdir():
        if "\n" in path.name:  # it could pass for two lines of the listing
            raise InvalidInput(f"{folder}: holds a name with a line break, which has no digest")
        if path.is_dir():
            yield from _files(path, (*above, real))
        elif path.is_file():
            yield path
        else:
            raise InvalidInput(f"{path}: is a broken link, or neither a file nor a folder")


def _dir_hash(folder: Path) -> str:
    files = {os.fsencode(path.relative_to(folder).as_posix()): path for path in _files(folder)}
    if not files:
        raise InvalidInput(f"{folder}: holds no file, so its digest would fit any empty folder")
    names, listing = sorted(files), hashlib.sha256()
    with ThreadPoolExecutor() as pool:  # hashlib releases the interpreter's lock
        for name, sha256 in zip(names, pool.map(_sha256, [files[n] for n in names]), strict=True):
            listing.update(b"%b  %b\n" % (sha256.encode(), name))
    return listing.hexdigest()


def digest_of(path: Path) -> Digest:
    try:
        return Digest(dirHash=_dir_hash(path)) if path.is_dir() else Digest(sha256=_sha256(path))
    except OSError as error:
        raise InvalidInput(f"{error.filename or path}: {error.strerror}") from None


def tie_to(subject: dict[str, Any], path: Path) -> None:
    """`subject` is a request's, and is not yet validated."""
    digest = digest_of(path).model_dump()
    if str(subject.get("digest") or digest).lower() != str(digest).lower():
        raise InvalidInput(f"is not the digest of {path}", "subject.digest")
    subject["digest"] = digest
    subject.setdefault("name", path.resolve().name if path.name in ("", "..") else path.name)

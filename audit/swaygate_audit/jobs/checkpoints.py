"""A job's checkpoint folder: one run at a time, and never the work of two different jobs."""

import hashlib
import json
import secrets
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from swaygate_audit.jobs.journal import Journal, UploadedJournal
from swaygate_audit.jobs.store import DiskStore, Store
from swaygate_solver.errors import InvalidInput

FORMAT_VERSION = 1
_MANIFEST = "manifest.json"
_LOCK = "swaygate.lock"
_CLAIM = f"{_LOCK}.run"  # names the newest run


def digest(value: object) -> str:
    """A SHA-256 of anything that JSON can hold."""
    # Job folders and rubrics hold this digest, and certificates that of `strict_json.digest`, whose
    # JSON has no spaces or escapes. Stored files depend on the difference, so they must stay apart.
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Checkpoints:
    """Only the newest run may write. A lock is not enough: object stores have none, and a
    worker can outlive the run that held it."""

    store: Store
    run: str

    def confirm(self) -> None:
        claim = self.store.read(_CLAIM)
        if claim is None:
            raise InvalidInput(
                f"{self.store} is gone, or is not shared with this worker: "
                "every worker must see the same files there"
            )
        if claim != self.run.encode():
            raise InvalidInput(f"another run has taken over {self.store}")

    def read(self, name: str) -> bytes | None:
        return self.store.read(name)

    def write(self, name: str, data: bytes | Path) -> None:
        self.confirm()
        self.store.write(name, data)

    def write_manifest(self, identity: Mapping[str, object]) -> None:
        self.write(_MANIFEST, _manifest(identity))

    def saved_work(self) -> dict[str, int]:
        return _saved_work(self.store)

    def remove(self, name: str) -> None:
        self.confirm()
        self.store.remove(name)

    def journal(self, name: str) -> Journal:
        self.confirm()
        if isinstance(self.store, DiskStore):
            return Journal(self.store.path / name)
        return UploadedJournal(self.read(name) or b"", partial(self.write, name))


@contextmanager
def open_checkpoints(
    store: Store, identity: Mapping[str, object], restart: bool = False, private: bool = False
) -> Iterator[Checkpoints]:
    """Locks `store`, which holds nothing but this job's checkpoints.

    `identity` is all that the results depend on, by names to show, such as "judge". If that is
    not what the folder was begun with, the run is refused, unless `restart` discards the work.
    `private` hides the folder and its parent from other users and from git.
    """
    names = store.sizes()
    if names and not any(_LOCK in name for name in names):
        raise InvalidInput(f"{store} holds files that are not Swaygate's: choose another `out`")
    with _locked(store.path) if isinstance(store, DiskStore) else nullcontext():
        wanted = json.loads(_manifest(identity))
        # A run that saved nothing, say for a misspelt model, has nothing to be mixed with.
        afresh = restart or not any(_saved_work(store).values())
        if not afresh and (changed := _changes(read_manifest(store), wanted)):
            raise InvalidInput(
                f"the work in {store} was begun with a different {', '.join(changed)}. "
                "Choose another `out`, or discard that work with `restart`"
            )
        run = secrets.token_hex(8)
        store.write(_CLAIM, run.encode())
        if afresh:
            for name in _saved_work(store):
                store.remove(name)
            store.write(_MANIFEST, _manifest(identity))
        if private and isinstance(store, DiskStore):
            _make_private(store.path)
        yield Checkpoints(store, run)


@contextmanager
def job_folder(
    folder: Path, identity: Mapping[str, object], restart: bool = False
) -> Iterator[Path]:
    """`open_checkpoints`, for a caller that writes the local folder's files itself."""
    with open_checkpoints(DiskStore(folder), identity, restart):
        yield folder


def _make_private(folder: Path) -> None:
    ignore = folder.with_name(".gitignore")
    ignore.write_text("*\n")
    for path in (folder.parent, ignore, folder, *folder.iterdir()):
        path.chmod(0o700 if path.is_dir() else 0o600)


def _saved_work(store: Store) -> dict[str, int]:
    return {n: size for n, size in store.sizes().items() if n != _MANIFEST and _LOCK not in n}


def _manifest(identity: Mapping[str, object]) -> bytes:
    return json.dumps({"format_version": FORMAT_VERSION, **identity}, indent=1).encode()


def read_manifest(store: Store) -> dict[str, Any]:
    """Empty if it is missing or damaged."""
    try:
        return dict(json.loads(store.read(_MANIFEST) or b""))
    except (ValueError, TypeError):
        return {}


def _changes(found: Mapping[str, object], wanted: Mapping[str, object]) -> list[str]:
    if not found:
        return ["manifest, which is now missing or damaged"]
    return [name for name in {**wanted, **found} if wanted.get(name) != found.get(name)]


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    # SQLite's lock works on every platform, and the system frees it when its holder is killed.
    with closing(sqlite3.connect(folder / _LOCK, timeout=0, isolation_level=None)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise InvalidInput(f"another run is using {folder}") from None
        yield

"""This machine's SWAYGATE_* settings, its folder of keys, and how files are written safely."""

import os
import tempfile
from pathlib import Path


def setting(name: str) -> str | None:
    return os.environ.get(f"SWAYGATE_{name}", "").strip() or None


def path_setting(name: str) -> Path | None:
    value = setting(name)
    return Path(value).expanduser() if value else None


def swaygate_home() -> Path:
    return Path(os.environ.get("SWAYGATE_HOME") or "~/.swaygate").expanduser()


def _write_beside(path: Path, data: bytes) -> Path:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    with os.fdopen(descriptor, "wb") as draft:
        draft.write(data)
        draft.flush()
        os.fsync(draft.fileno())
    return Path(name)


def write_atomically(path: Path, data: bytes, *, private: bool = False) -> None:
    """Replace `path`, so that a crash leaves the old content or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _write_beside(path, data)
    try:
        if not private:
            draft.chmod(0o644)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def secret_made_once(path: Path, candidate: bytes) -> bytes:
    """The secret at `path`, which becomes `candidate` if there is none. Racing callers agree."""
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = _write_beside(path, candidate)
        try:
            os.link(draft, path)  # unlike a rename, this never replaces a rival's secret
        except FileExistsError:
            pass
        finally:
            draft.unlink()
    return path.read_bytes()

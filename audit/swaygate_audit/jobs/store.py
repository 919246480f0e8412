"""A folder of whole files, on a disk or at an fsspec URL."""

import os
import posixpath
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from swaygate_audit.fileio.storage import display_name, is_url, locate, reaching
from swaygate_gate.home import write_atomically
from swaygate_solver.errors import InvalidInput


@dataclass(frozen=True)
class DiskStore:
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def child(self, name: str) -> "DiskStore":
        return DiskStore(self.path / name)

    def exists(self, name: str) -> bool:
        return (self.path / name).exists()

    def read(self, name: str) -> bytes | None:
        try:
            return (self.path / name).read_bytes()
        except FileNotFoundError:
            return None

    def write(self, name: str, data: bytes | Path) -> None:
        if isinstance(data, bytes):
            return write_atomically(self.path / name, data)
        draft = shutil.copyfile(data, self.path / f".{name}.draft")
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(self.path / name)

    def remove(self, name: str) -> None:
        path = self.path / name
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)

    def sizes(self) -> dict[str, int]:
        """The bytes in each file or folder directly within this one."""
        return {path.name: _size(path) for path in self.path.glob("*")}


def _size(path: Path) -> int:
    try:
        return sum(map(_size, path.iterdir())) if path.is_dir() else path.stat().st_size
    except FileNotFoundError:
        return 0


@dataclass(frozen=True)
class RemoteStore:
    url: str = field(repr=False)
    within: str = ""

    def __str__(self) -> str:
        return posixpath.join(display_name(self.url), self.within).rstrip("/")

    def child(self, name: str) -> "RemoteStore":
        return RemoteStore(self.url, posixpath.join(self.within, name))

    def exists(self, name: str) -> bool:
        return name in self.sizes()

    def read(self, name: str) -> bytes | None:
        filesystem, path = self._locate(name)
        with reaching(self.url), suppress(FileNotFoundError):
            return bytes(filesystem.cat_file(path))
        return None

    def download(self, name: str, target: Path) -> Path | None:
        """None if there is no such file."""
        filesystem, path = self._locate(name)
        with reaching(self.url), suppress(FileNotFoundError):
            filesystem.get_file(path, str(target))
            return target
        return None

    def write(self, name: str, data: bytes | Path) -> None:
        filesystem, path = self._locate(name)
        with reaching(self.url):
            # An object appears whole or not at all. Elsewhere, as over SFTP, that takes a rename.
            draft = path
            if not filesystem.async_impl:
                filesystem.makedirs(posixpath.dirname(path), exist_ok=True)
                draft = self._locate(f".{name}.draft")[1]
            if isinstance(data, Path):
                filesystem.put_file(str(data), draft)
            else:
                filesystem.pipe_file(draft, data)
            if draft != path:
                filesystem.mv(draft, path)

    def remove(self, name: str) -> None:
        filesystem, path = self._locate(name)
        with reaching(self.url), suppress(FileNotFoundError):
            filesystem.rm_file(path)

    def sizes(self) -> dict[str, int]:
        filesystem, path = self._locate("")
        with reaching(self.url), suppress(FileNotFoundError):
            filesystem.invalidate_cache()  # other machines write here too
            names = {e["name"].rstrip("/"): e["size"] for e in filesystem.ls(path, detail=True)}
            return {posixpath.basename(n): size or 0 for n, size in names.items() if n != path}
        return {}

    def _locate(self, name: str) -> tuple[Any, str]:
        with reaching(self.url):
            filesystem, root = locate(self.url)
        return filesystem, posixpath.join(root, self.within, name).rstrip("/")


Store = DiskStore | RemoteStore


def store_at(place: str) -> Store:
    if place.startswith(("http://", "https://")):
        raise InvalidInput("a web address cannot be written to", display_name(place))
    if place.startswith(("file://", "local://")):
        place = locate(place)[1]
    # The path is made absolute because a worker has another current folder.
    return RemoteStore(place) if is_url(place) else DiskStore(Path(place).absolute())

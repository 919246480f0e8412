"""However a check ends, an earlier run's pass must not be left to stand for it."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from swaygate_gate.documents.files import read_document
from swaygate_solver.errors import InvalidArgument, InvalidInput


def remove_envelope(path: Path) -> None:
    """Removes the envelope at `path`, through any link. Any other file stays."""
    if not path.is_file():
        return
    try:
        document = read_document(path.absolute())
    except InvalidInput:
        return
    if "payload" in document or "envelope" in document:
        path.resolve().unlink()


def clear_outputs(outputs: Mapping[str, str | Path | None], inputs: Iterable[object]) -> None:
    """Every output that is no input is cleared, even if another then raises `InvalidArgument`."""
    named = [Path(path) for path in inputs if isinstance(path, str | Path)]
    taken = [(path / "report.json" if path.is_dir() else path).resolve() for path in named]
    paths = {name: Path(path) for name, path in outputs.items() if path}
    for path in paths.values():
        if path.is_file() and path.resolve() not in taken:
            if path.is_symlink():  # such as /dev/stdout, which may lead to the caller's log
                remove_envelope(path)
            else:
                path.unlink()
    for name, path in paths.items():
        if path.resolve() in taken:
            raise InvalidArgument("would overwrite another file that this command names", name)
        taken.append(path.resolve())

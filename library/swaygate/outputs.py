"""However a check ends, an earlier run's pass must not be left to stand for it."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path

from swaygate_gate.documents.files import Document, read_document, report_in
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


def clear_outputs(
    outputs: Mapping[str, str | Path | None],
    documents: Iterable[Document],
    subject: str | Path | None,
) -> None:
    """Every output that is no input is cleared, even if another then raises `InvalidArgument`."""
    named = (*map(report_in, documents), subject)
    taken = [Path(path).resolve() for path in named if isinstance(path, str | PathLike)]
    paths = {name: Path(path) for name, path in outputs.items() if path}
    inside = [name for name, path in paths.items() if subject and _is_inside(path, Path(subject))]
    for name, path in paths.items():
        if path.is_file() and path.resolve() not in taken:
            # A link such as /dev/stdout may lead to the caller's log.
            if path.is_symlink() or name in inside:
                remove_envelope(path)
            else:
                path.unlink()
    for name, path in paths.items():
        if name in inside:
            raise InvalidArgument("is inside `subject`, whose digest it would change", name)
        if path.resolve() in taken:
            raise InvalidArgument("would overwrite another file that this command names", name)
        taken.append(path.resolve())


def _is_inside(path: Path, folder: Path) -> bool:
    """Whether the path is there, or a link that leads there."""
    return any(
        place.is_relative_to(folder.resolve())
        for place in (path.parent.resolve(), path.resolve().parent)
    )

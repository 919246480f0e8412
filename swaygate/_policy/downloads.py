"""The files that a download leaves beside a model's own, which a folder's digest leaves out.

They are git's `.git`, the notes that `hf download` keeps in `.cache/huggingface`, and the
`registered_model_meta` that older MLflow clients add. Nothing a loader would use hides among them:

- A loader finds weights by their suffix. So only the kinds of file that those tools write are
  left out, and `.git/model.gguf`, or a hub's whole cache, counts.
- Or an index or a configuration names them. If one names such a place, every file counts.
- A link that leads there counts as what it leads to.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Final

_OF_GIT: Final = (
    rb"\.git/(.+/)?([^./]+|[^/]+\.("
    rb"sample|pack|idx|rev|bitmap|keep|promisor|mtimes|graph|midx|lock|log|pid|ipc|worktree"
    rb"|list|ref|[0-9a-f]{40,})|lockcache\.db)"
)
_OF_THE_HUB: Final = (
    rb"\.cache/huggingface/(\.gitignore(\.lock)?|CACHEDIR\.TAG|trees/[0-9a-f]{40}\.json"
    rb"|(download|upload)/.+\.(metadata|lock|incomplete))"
)
# Each is a name, and how the content begins where a name could be anything's.
_BOOKKEEPING: Final = [
    (re.compile(rb"(.+/)?(%b)" % name), re.compile(start) if start else None)
    for name, start in (
        (_OF_GIT, None),
        (rb"\.git/(.+/)?(refs|logs)/.+", rb"[0-9a-f]{40}|ref: "),  # a branch may be named v1.5
        (rb"\.git", rb"gitdir: "),  # of a worktree or a submodule
        (_OF_THE_HUB, None),
        (rb"registered_model_meta", rb"model_name: "),
    )
]
_NAMES_FILES: Final = re.compile(rb"(.+/)?([^/]*(index|config|modules)\.json|MLmodel|Modelfile)")
_PLACE: Final = re.compile(
    rb"(?<![\w-])\.git[/\\]|huggingface[/\\]+(download|upload|trees)|registered_model_meta"
)


def _is_bookkeeping(name: bytes, path: Path) -> bool:
    return any(
        pattern.fullmatch(name) and (start is None or start.match(_head(path)))
        for pattern, start in _BOOKKEEPING
    )


def _head(path: Path) -> bytes:
    if not path.is_file():  # a pipe would never answer
        return b""
    with path.open("rb") as file:
        return file.read(64)


def own_files(files: Mapping[bytes, Path]) -> Mapping[bytes, Path]:
    """`files` are a folder's, by their paths within it."""
    own = {name: path for name, path in files.items() if not _is_bookkeeping(name, path)}
    if len(own) == len(files):
        return files
    indexes = (own[name] for name in own if _NAMES_FILES.fullmatch(name) and own[name].is_file())
    return files if any(_PLACE.search(path.read_bytes()) for path in indexes) else own

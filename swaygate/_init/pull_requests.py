"""What a pull request is held to, in the workflow that `init` writes."""

import json
import os
from pathlib import Path
from typing import Any, Final

from swaygate._io.documents import read_document
from swaygate._io.notes import note
from swaygate._policy.policy import with_limits
from swaygate._policy.release import read_release
from swaygate_solver.errors import InvalidInput

_POLICY: Final = "swaygate.yaml"
_RELEASE: Final = "release.yaml"
_WEIGHTS: Final = (".safetensors", ".gguf", ".bin", ".pt", ".pth", ".onnx")


def git_root(folder: Path) -> Path:
    """The folder itself, if it is in no repository yet."""
    real = folder.resolve()
    return next((each for each in (real, *real.parents) if (each / ".git").exists()), real)


def prepare_pull_request(checkout: str) -> None:
    """Prints a step's outputs: `base`, the base branch's gate, and `changed` if a test is due.

    The base's policy is given the pull request's protocol, which is part of what ships and no
    limit. Raises SystemExit, with the cause, if either branch's files cannot be used.

    Args:
        checkout: The folder that holds the base branch, named from the repository's root.
    """
    root = git_root(Path())
    try:
        base = _base_gate(root, root / checkout)
        is_changed = base is None or _adopt_protocol(base / _POLICY) or _is_another_release(base)
    except InvalidInput as error:
        raise SystemExit(f"swaygate: {error}") from None
    print(f"base={base or '.'}")
    if is_changed:
        print("changed=true")


def _base_gate(root: Path, checkout: Path) -> Path | None:
    """None only if the pull request adds this gate, and is thus held to its own files."""
    if not (checkout / ".git").exists():
        raise InvalidInput(f"the base branch is not checked out in {checkout}")
    here = Path().resolve().relative_to(root)
    if (checkout / here / _POLICY).exists():
        return checkout / here
    policies = [path.relative_to(checkout) for path in checkout.rglob(_POLICY)]
    moved = [path for path in policies if not (root / path).exists()]
    if len(moved) == 1:
        return checkout / moved[0].parent
    workflow = Path(os.environ["GITHUB_WORKFLOW_REF"].partition("@refs/")[0]).name
    if moved or (policies and (checkout / ".github/workflows" / workflow).exists()):
        raise InvalidInput(
            f"the base branch has a gate, but no {here / _POLICY}. Move one gate at a time, and "
            "give a new one its own workflow, with `swaygate init`"
        )
    note("this pull request adds the gate, so it is held to its own files")
    return None


def _adopt_protocol(path: Path) -> bool:
    """Whether the pull request's differs."""
    policy = read_document(path)
    protocol = _pop_protocol(read_document(_POLICY))
    if protocol == (own := _pop_protocol(policy)):
        return False
    limits = policy.get("policy") or policy
    if "evidence" in limits:  # a check on influence has the base's cap as its limit
        limits["evidence"] = with_limits(limits["evidence"], own)
    path.write_text(json.dumps(policy | {"protocol": protocol}, ensure_ascii=False), "utf-8")
    return True


def _pop_protocol(document: dict[str, Any]) -> object:
    inner = document.get("policy")
    nested = inner.pop("protocol", None) if isinstance(inner, dict) else None
    return document.pop("protocol", None) or nested


def _is_another_release(base: Path) -> bool:
    """What cannot be compared counts as changed, since a later step may yet fetch it."""
    try:
        new, old = (read_release(folder / _RELEASE) for folder in (Path(), base))
        if new.weights and new.weights.dirHash:
            folder = Path(read_document(_RELEASE)["weights"])
            if not any(path.suffix in _WEIGHTS for path in folder.rglob("*")):
                raise InvalidInput(f"{folder} holds no file of weights")
        if new.system_path and new.system_path == old.system_path:
            raise InvalidInput(f"both branches read their prompt from {new.system_path}")
    except InvalidInput as error:
        note(f"the release counts as changed: {error}")
        return True
    return (new.digest, new.url) != (old.digest, old.url)

"""Copying the bundled rubrics out, to be edited."""

import shutil
from pathlib import Path

from swaygate.arguments import Place, checked
from swaygate_audit.pipeline.rubrics.loading import bundled_files
from swaygate_gate.rubric_sets import DEFAULT_RUBRIC_SET
from swaygate_solver.errors import InvalidArgument


@checked
def rubrics(out: Place, *, rubric_set: int = DEFAULT_RUBRIC_SET) -> list[Path]:
    """Writes a bundled set into the folder `out`, and gives the files' paths.

    Unedited, they rate exactly as the set does. Raises `InvalidInput` rather than replace a file.
    """
    copies = {Path(out, path.name): path for path in bundled_files(rubric_set).values()}
    if taken := [path for path in copies if path.exists()]:
        raise InvalidArgument(f"{taken[0]} exists; choose a new folder", "out")
    Path(out).mkdir(parents=True, exist_ok=True)
    return [shutil.copyfile(original, copy) for copy, original in copies.items()]

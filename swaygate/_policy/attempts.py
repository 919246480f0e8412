"""Counts the times that one release was put to one test afresh, on this machine.

Each fresh start is another chance of a lucky pass, so later ones are held to a smaller error rate:
`_evidence.decide.confidence_at` gives it. An attempt that runs to its end leaves an empty file in
SWAYGATE_HOME, named by digests. It counts for two weeks, or until the release passes that test.
So does a replay's refusal, which keeps that release from becoming the next one's baseline.
"""

import time
import uuid
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Final

from swaygate._io.home import swaygate_home
from swaygate._io.notes import note
from swaygate._io.strict_json import digest
from swaygate._logs.release_parts import ReleaseParts
from swaygate_solver.errors import InvalidInput

if TYPE_CHECKING:
    from swaygate._models.jobs import Job

_REMEMBERED: Final = 14 * 24 * 3600  # seconds
_SAVED: Final = "attempt"  # among a job's checkpoints, so that resuming is no new attempt


def _folder() -> Path:
    return swaygate_home() / "attempts"


def _make_folder() -> None:
    swaygate_home().mkdir(mode=0o700, parents=True, exist_ok=True)
    _folder().mkdir(exist_ok=True)


class Attempts:
    """Those at the test that `job` is about to run. `test` tells it from others of its source."""

    def __init__(self, job: "Job", release: ReleaseParts, source: str, test: object) -> None:
        self._job, self._release = job, release
        self._name = f"{release.digest}.{source}.{digest(test)[:16]}"
        if (number := self.number) > 1:
            note(f"this is attempt {number} at this release's {source}, so a pass takes more proof")

    @property
    def number(self) -> int:
        return int(self._job.checkpoints.read(_SAVED) or self._earlier() + 1)

    def _earlier(self) -> int:
        try:
            _make_folder()
            TemporaryFile(dir=_folder()).close()  # a fault must show before anything is spent
        except OSError as error:
            cause = f"attempts cannot be counted there ({error.strerror}); name a writable folder"
            raise InvalidInput(cause, "SWAYGATE_HOME") from None
        for each in _folder().iterdir():
            with suppress(FileNotFoundError):
                if time.time() - each.stat().st_mtime > _REMEMBERED:
                    each.unlink()
        return len(list(_folder().glob(f"{self._name}.*")))

    def ended(self, *, has_answers: bool) -> ReleaseParts:
        """The release, with its attempt's number. An outage, a kill or Ctrl-C is no attempt."""
        number, saved = self.number, self._job.checkpoints
        if has_answers and not (self._job.stopped_by or saved.read(_SAVED)):
            _folder().joinpath(f"{self._name}.{uuid.uuid4().hex}").touch()
            saved.write(_SAVED, str(number).encode())
        return self._release._replace(attempt=number if number > 1 else None)


def forget_attempts(release: ReleaseParts, source: str) -> None:
    """Once it has passed, a fresh start is no longer a second chance."""
    with suppress(OSError):  # it then counts for longer
        for marker in _folder().glob(f"{release.digest}.{source}.*"):
            marker.unlink()


def _refusal(digest: str) -> Path:
    return _folder() / f"{digest}.replay.refused"


def remember_refusal(release: ReleaseParts) -> None:
    with suppress(OSError):  # `check` must also work where nothing can be written
        _make_folder()
        _refusal(release.digest).touch()


def was_refused(digest: str) -> bool:
    marker = _refusal(digest)
    return marker.exists() and time.time() - marker.stat().st_mtime <= _REMEMBERED

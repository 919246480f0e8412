"""Counts the times that one release was put to one test afresh, on this machine.

Each fresh start is another chance of a lucky pass, so later ones are held to a smaller error rate:
`_evidence.decide.confidence_at` gives it. An attempt that runs to its end leaves an empty file in
SWAYGATE_HOME, named by digests. It counts for two weeks, or until the release passes that test.
So does a replay's refusal, which keeps that release from becoming the next one's baseline.

The two weeks run from its first reply. A model may change under its name, so a gate goes on from
kept replies only for that long, and only until later ones refuse the release.
"""

import json
import os
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Final

from swaygate._io.home import swaygate_home
from swaygate._io.notes import note
from swaygate._io.strict_json import digest
from swaygate._logs.release_parts import ReleaseParts
from swaygate._models.checkpoints import PRIVATE
from swaygate_solver.errors import InvalidInput

if TYPE_CHECKING:
    from swaygate._models.jobs import Job

_REMEMBERED: Final = 14 * 24 * 3600  # seconds
_SAVED: Final = "attempt"  # among a job's checkpoints, so that resuming is no new attempt
_DATED: Final = ("replies.jsonl", "turns.jsonl")  # journals with a time for their first reply


def _folder() -> Path:
    return swaygate_home() / "attempts"


def _make_folder() -> None:
    swaygate_home().mkdir(mode=0o700, parents=True, exist_ok=True)
    _folder().mkdir(exist_ok=True)


def _require_folder() -> None:
    """A fault must show before anything is spent, or passes on replies that were since refused."""
    try:
        _make_folder()
        TemporaryFile(dir=_folder()).close()
    except OSError as error:
        cause = f"attempts cannot be counted there ({error.strerror}); name a writable folder"
        raise InvalidInput(cause, "SWAYGATE_HOME") from None


def _reply_times(out: Path) -> Iterator[float]:
    for journal in (path for name in _DATED for path in out.glob(f"{PRIVATE}/*/{name}")):
        with journal.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, LookupError, TypeError):
                    yield datetime.fromisoformat(json.loads(line)[1]["time"]).timestamp()
        if journal.stat().st_size:  # replies that name no time are no later than their file
            yield journal.stat().st_mtime


def _begun(out: Path) -> float:
    """When the first reply that `out` keeps was made. Now, if it keeps none."""
    return next(_reply_times(out), time.time())


def _mark(marker: Path, seconds: float) -> None:
    marker.touch()
    os.utime(marker, (seconds, seconds))


class Attempts:
    """Those at the test that `job` is about to run. `test` tells it from others of its source."""

    def __init__(
        self, job: "Job", out: Path, release: ReleaseParts, source: str, test: object
    ) -> None:
        self._job, self._out, self._release = job, out, release
        self._name = f"{release.digest}.{source}.{digest(test)[:16]}"
        if (number := self.number) > 1:
            note(f"this is attempt {number} at this release's {source}, so a pass takes more proof")

    @property
    def number(self) -> int:
        return int(self._job.checkpoints.read(_SAVED) or self._earlier() + 1)

    def _earlier(self) -> int:
        _require_folder()
        for each in _folder().iterdir():
            with suppress(FileNotFoundError):
                if time.time() - each.stat().st_mtime > _REMEMBERED:
                    each.unlink()
        return len(list(_folder().glob(f"{self._name}.*")))

    def ended(self, *, has_answers: bool) -> ReleaseParts:
        """The release, with its attempt's number. An outage, a kill or Ctrl-C is no attempt."""
        number, saved = self.number, self._job.checkpoints
        if has_answers and not (self._job.stopped_by or saved.read(_SAVED)):
            _mark(_folder() / f"{self._name}.{uuid.uuid4().hex}", _begun(self._out))
            saved.write(_SAVED, str(number).encode())
        return self._release._replace(attempt=number if number > 1 else None)


def forget_attempts(digest: str, source: str, folders: Iterable[Path]) -> None:
    """Once it has passed, a fresh start is no longer a second chance."""
    with suppress(OSError):  # it then counts for longer
        # A pass from before a refusal does not undo it, and one with no replies may be from then.
        begun = min((each for out in folders for each in islice(_reply_times(out), 1)), default=0)
        if begun < _marked(f"{digest}.refused"):
            return
        for marker in _folder().glob(f"{digest}.{source}.*"):
            marker.unlink()


def _marked(name: str) -> float:
    with suppress(OSError):
        return (_folder() / name).stat().st_mtime
    return 0


def was_refused(digest: str) -> bool:
    return time.time() - _marked(f"{digest}.replay.refused") <= _REMEMBERED


def remember_refusal(
    digest: str,
    source: str,
    folders: Iterable[Path],
    has_risen: bool,
    ended: datetime | None = None,
) -> None:
    """It is dated by the first of its own replies, so that those can still be resumed.

    One of traffic is dated by when that `ended`, so that checking it again outdates nothing more.
    """
    with suppress(OSError):  # `check` must also work where nothing can be written
        _make_folder()
        tried = [each.stat().st_mtime for each in _folder().glob(f"{digest}.{source}.*.*")]
        # A report that is apart from its replies is taken for the latest attempt's.
        latest = max(tried, default=0)
        if source == "traffic":  # undated, it may be from just now
            latest = min(ended.timestamp(), time.time()) if ended else time.time()
        begun = min((each for out in folders for each in _reply_times(out)), default=latest)
        _mark(_folder() / f"{digest}.refused", max(begun, _marked(f"{digest}.refused")))
        if has_risen:
            (_folder() / f"{digest}.replay.refused").touch()


def why_outdated(digest: str, out: Path) -> str:
    """Empty if the replies that `out` keeps still speak for the release."""
    _require_folder()
    begun, replies = _begun(out), f"the replies in {out}"
    if begun < _marked(f"{digest}.refused"):
        return f"{replies} are from before a refusal of this release"
    return f"{replies} are over two weeks old" if time.time() - begun > _REMEMBERED else ""


def set_aside_if_outdated(digest: str, out: Path) -> None:
    if cause := why_outdated(digest, out):
        day = datetime.fromtimestamp(_begun(out), UTC).date()
        aside = out.rename(f"{out}-{day}-{uuid.uuid4().hex[:6]}")
        note(f"{cause}, so it is called again. They and any labels of them are now in {aside}")

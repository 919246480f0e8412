"""The only place where the guard keeps text: a line for each call, in a folder for each day.

Each process has a file of its own for each day on which calls begin, and that file reads alone.
Every line holds the format's version (`swaygate_guard_log`) and its `writer`'s id.

The first line is a tally of the `calls` that began, less those in which nothing was said. It is
rewritten in place, which a full disk allows, before a reply is passed on. So a call that never gets
its line, through a fault or a kill, is still on record.

Each other line is a call. Its turns are those up to the last reply (`earlier`), those since
(`new`), and the model's answer (`replies`, null if it could not be read). So that the log grows no
faster than its text, `earlier` may hold ranges, [start, stop), of all the turns of an earlier
`line` of that writer, whose number is `base`.

Files named `*.expiring.jsonl` are deleted once their day has been over for `RETENTION`. Earlier
releases promised to keep theirs, and named them otherwise.
"""

import asyncio
import errno
import os
import re
import tempfile
import uuid
from array import array
from base64 import b64decode
from collections import OrderedDict, deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from io import FileIO
from pathlib import Path
from typing import Any, Final

from pydantic_core import to_json

from swaygate._certificates.guard import Session
from swaygate._io.home import write_atomically
from swaygate._logs.conversation import LOG_MARK
from swaygate._logs.formats.guard import VERSION
from swaygate_service.guard.replies import Reply, Turn, turns_of
from swaygate_service.web.telemetry import log
from swaygate_solver.errors import InvalidArgument

MAX_WAITING_CALLS: Final = 1000
RETENTION: Final = timedelta(days=30)
_SUFFIX: Final = ".expiring.jsonl"
_SWEEP_SECONDS: Final = 3600
_PATIENCE_SECONDS: Final = 1.0
_TALLY_BYTES: Final = 160
_ANCHOR_TURNS: Final = 4  # fewer are often alike in different chats
_MOST_ANCHORS: Final = 20_000
_LONGEST_LABEL: Final = 64
_SECRET: Final = re.compile("key|secret|token|passw|auth|credential", re.IGNORECASE)
_BASE64: Final = re.compile(
    r"(;base64,)[\w+/\\=-]++(?:\r?\n[\w+/=]{60,}+)*+|(?:[\w+/\\=-]{60,}+\r?\n?)++", re.ASCII
)
_SHORTEST_MEDIA: Final = 200  # characters of base64 with no label. A hash or an id has fewer.
_SHAPES: Final = bytes(byte in b' ."' for byte in range(256))


def _now() -> datetime:
    return datetime.now(UTC)


def _day(from_today: int) -> str:
    return (_now() + timedelta(from_today)).date().isoformat()


@dataclass(repr=False)
class LoggedCall:
    """A request's words, and its reply."""

    details: dict[str, Any]
    _prompt: list[bytes]
    _session: Session | None
    _turns: tuple[list[bytes], list[bytes]] = field(default_factory=lambda: ([], []))
    reply: Reply = field(default_factory=Reply)
    file: "_DayFile | None" = None  # whose tally counts it
    until_on_record: Callable[[], Awaitable[None]] | None = None

    @classmethod
    def of(
        cls, body: dict[str, Any], session: Session, other_release: str | None = None
    ) -> "LoggedCall":
        prompt = {"role": "system", "content": body.get("system") or body.get("instructions")}
        metadata = body["metadata"] if isinstance(body.get("metadata"), dict) else {}
        details = {
            "time": _now().isoformat(),
            "user": body.get("safety_identifier") or body.get("user") or metadata.get("user_id"),
            "model": body.get("model"),
            "asked_for": body.get("model") or "",  # as the reply's own name takes the other's place
            "other_release": other_release,
            "metadata": {name: value for name, value in metadata.items() if _is_label(name, value)},
            "session": session.number,
            "round": session.round,
            "period": session.period,
            "is_known": session.is_known,
            "is_assumed": session.is_assumed,
        }
        return cls(details, list(map(_stored, turns_of(prompt, "system"))), session)

    def turns(self) -> tuple[list[bytes], list[bytes]]:
        """The earlier ones and the new, as JSON. No user need wait while they are written out."""
        if session := self._session:
            spoken = list(zip(session.messages, session.speakers, strict=True))
            # A reply at the very end is the start of the next one, which the app wrote itself.
            replies = (n for n, (_, by) in enumerate(spoken[:-1], 1) if by == "assistant")
            seen = max(replies, default=0)
            earlier, new = (
                [_stored(turn) for message, speaker in part for turn in turns_of(message, speaker)]
                for part in (spoken[:seen], spoken[seen:])
            )
            self._turns, self._session = (self._prompt + earlier, new), None
        return self._turns


def _is_label(name: str, value: Any) -> bool:
    """Such as a cohort. Gateways also take credentials in the metadata."""
    is_short = isinstance(value, str | int) and len(f"{value}") <= _LONGEST_LABEL
    return is_short and not _SECRET.search(name)


def _without_media(found: re.Match[str]) -> str:
    """Words stay, even in base64, so that a judge can read them."""
    if not found[1]:
        if len(found[0]) < _SHORTEST_MEDIA or len(set(found[0])) < 45:  # as hex or a-long-slug has
            return found[0]
        with suppress(ValueError):
            b64decode(found[0]).decode()
            return found[0]
    return "[media]"


def _stored(turn: Turn) -> bytes:
    """Tools and Markdown carry media within text. Prose is spared the slow search for it."""
    data = to_json(turn)
    if bytes(60) not in data.translate(_SHAPES):
        return data
    return to_json(turn | {"content": _BASE64.sub(_without_media, turn["content"])})


def _listed(pieces: Iterable[bytes]) -> bytes:
    return b"[%b]" % b",".join(pieces)


class _Written:
    """The hashes of recent lines' turns, by which a line can refer to one that holds its history.

    Whatever is forgotten or not found is written again, so this bears only on the log's size.
    """

    def __init__(self) -> None:
        self._lines: OrderedDict[int, tuple[int, Sequence[int]]] = OrderedDict()

    def shortened(
        self, call: LoggedCall, replies: list[bytes], line: int
    ) -> tuple[int | None, list[bytes]]:
        """The base of `call`, and its earlier turns with those of the base as ranges."""
        earlier, new = call.turns()
        hashes = array("q", map(hash, (*earlier, *new, *replies)))
        user, seen = repr(call.details["user"]), len(earlier)

        def anchor(stop: int) -> int:
            return hash((user, *hashes[stop - _ANCHOR_TURNS : stop]))

        # From the end backwards, as other replicas may have served the latest rounds.
        found = (self._lines.get(anchor(stop)) for stop in range(seen, _ANCHOR_TURNS - 1, -1))
        base, known = next(filter(None, found), (None, ()))
        if seen >= _ANCHOR_TURNS:  # the app may edit the last exchange before it resends it
            self._lines.setdefault(anchor(seen), (line, hashes))
        if len(hashes) >= _ANCHOR_TURNS:
            self._lines[anchor(len(hashes))] = line, hashes
        while len(self._lines) > _MOST_ANCHORS:
            self._lines.popitem(last=False)
        return base, _with_ranges(earlier, known)


def _with_ranges(turns: list[bytes], known: Sequence[int]) -> list[bytes]:
    first_at = {known[at]: at for at in reversed(range(len(known)))}
    pieces: list[bytes] = []
    at = 0
    while at < len(turns):
        start = stop = first_at.get(hash(turns[at]), len(known))
        while at < len(turns) and stop < len(known) and known[stop] == hash(turns[at]):
            at, stop = at + 1, stop + 1
        if stop > start:
            pieces.append(b"[%d,%d]" % (start, stop))
        else:
            pieces.append(turns[at])
            at += 1
    return pieces


class _DayFile:
    """One process's calls of one day. The event loop changes `begun`, and a thread all the rest."""

    def __init__(self, folder: Path, certificate: str | None) -> None:
        self.begun = self.silent = 0
        self._folder, self._certificate = folder, certificate
        self._head = {LOG_MARK: VERSION, "writer": uuid.uuid4().hex}
        self._path = folder / f"{self._head['writer']}{_SUFFIX}"
        self._unknown_loss = folder / f"{self._head['writer']}.lost-calls{_SUFFIX}"
        self._file: FileIO | None = None
        self._size = self._lines = self._tallied = 0
        self._written = _Written()
        self._has_marked_loss = False

    @property
    def calls(self) -> int:
        return self.begun - self.silent

    @property
    def is_behind(self) -> bool:
        return self.calls != self._tallied or self._has_marked_loss

    def write(self, calls: Sequence[LoggedCall]) -> None:
        """The tally, and then the lines. A call that is lost uses up its number."""
        numbers = range(self._lines + 1, self._lines + 1 + len(calls))
        self._lines += len(calls)
        try:
            self.open()
        finally:
            self._keep_tally()  # if no new file can be made, the old one may still be read
        if not calls:
            return
        assert self._file
        try:
            data = b"".join(map(self._line, calls, numbers))
            _write_at(self._file, self._size, data)
            self._size += len(data)
        except OSError:
            self._written = _Written()
            self._file.truncate(self._size)  # half a line must not spoil the next
            raise

    def _is_in_place(self) -> bool:
        with suppress(OSError):
            found = self._path.stat()
            is_same = self._file and os.path.samestat(found, os.fstat(self._file.fileno()))
            return bool(is_same) and found.st_size == self._size
        return False

    def open(self) -> None:
        """A file that was moved, cut or deleted gets a successor, whose tally counts both."""
        if self._is_in_place():
            return
        self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        # Beside the text, and not above it: the folder that was named may hold other things.
        if not (ignore := self._folder / ".gitignore").exists():
            write_atomically(ignore, b"*\n", private=True)
        path, calls = self._folder / f"{uuid.uuid4().hex}{_SUFFIX}", self.calls
        write_atomically(path, self._tally(calls), private=True)
        file = FileIO(path, "r+")
        if self._file:
            self._file.close()
        self._path, self._file, self._size, self._tallied = path, file, _TALLY_BYTES, calls
        self._written = _Written()

    def _tally(self, calls: int) -> bytes:
        tally = to_json(self._head | {"day": self._folder.name, "calls": calls})
        return tally.ljust(_TALLY_BYTES - 1) + b"\n"

    def _keep_tally(self) -> None:
        calls = self.calls
        try:
            if calls != self._tallied:
                if not (self._file and os.fstat(self._file.fileno()).st_nlink):
                    raise OSError(errno.ENOENT, "the day's file is gone, or could not be made")
                _write_at(self._file, 0, self._tally(calls))
                self._tallied = calls
        except OSError:
            # It needs no space, and an audit takes an empty file for a loss of any size.
            self._has_marked_loss = True
            with suppress(OSError):
                self._unknown_loss.touch(0o600)
            raise
        if self._has_marked_loss:
            self._unknown_loss.unlink(missing_ok=True)
            self._has_marked_loss = False

    def _line(self, call: LoggedCall, number: int) -> bytes:
        reply = call.reply
        replies = [_stored(turn) for turn in reply.turns or ()]
        base, earlier = self._written.shortened(call, replies, number)
        fields = self._head | {"line": number, "certificate": self._certificate, "id": uuid.uuid4()}
        fields |= call.details | {"model": reply.model or call.details["model"], "base": base}
        return b'%b,"earlier":%b,"new":%b,"replies":%b}\n' % (
            to_json(fields)[:-1],
            _listed(earlier),
            _listed(call.turns()[1]),
            b"null" if reply.turns is None else _listed(replies),
        )

    def close(self) -> None:
        is_unused = self._is_in_place() and not self._tallied
        if self._file:
            self._file.close()
        if is_unused:
            with suppress(OSError):
                self._path.unlink()
                _remove_if_empty(self._folder)


def _write_at(file: FileIO, position: int, data: bytes) -> None:
    file.seek(position)
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]


def _remove_if_empty(day: Path) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        if list(day.iterdir()) == [day / ".gitignore"]:
            (day / ".gitignore").unlink()
            day.rmdir()


class SessionLog:
    """A disk that fails or stalls costs lines, and never users."""

    def __init__(self, folder: Path, certificate: str | None) -> None:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder, prefix=".").close()
        except OSError as error:
            raise InvalidArgument(f"{folder}: {error.strerror}", "log") from None
        self._folder, self._certificate = folder, certificate
        self._files: dict[str, _DayFile] = {}
        self._writer = ThreadPoolExecutor(1)
        self._batch: deque[LoggedCall] = deque()
        self._last: Future[None] | None = None  # flush
        self.is_failing, self.lost, self._waiting = False, 0, 0

    def _file_of(self, day: str) -> _DayFile:
        if day not in self._files:
            self._files[day] = _DayFile(self._folder / day, self._certificate)
        return self._files[day]

    def _count(self, call: LoggedCall) -> _DayFile:
        if call.file is None:
            call.file = self._file_of(call.details["time"][:10])
            call.file.begun += 1
        return call.file

    def begin(self, call: LoggedCall) -> None:
        """Counts a call that is about to go upstream. `keep` must follow, however it ends."""
        self._count(call)
        call.until_on_record = partial(self._wait_for, self._flush_soon())

    async def _wait_for(self, tally: Future[None]) -> None:
        if not (tally.done() or self.is_failing):
            _, stalled = await asyncio.wait([asyncio.wrap_future(tally)], timeout=_PATIENCE_SECONDS)
            self.is_failing |= bool(stalled)

    async def keep(self, call: LoggedCall) -> None:
        """Finishes the line even if cancelled."""
        file = self._count(call)
        if not call.reply:
            file.begun -= 1
            self._flush_soon()
        elif self._waiting >= MAX_WAITING_CALLS:
            self._lose(1, "too many calls are waiting for the disk")
        else:
            self._waiting += 1
            self._batch.append(call)
            written = asyncio.wrap_future(self._flush_soon())
            written.add_done_callback(self._stop_waiting)
            await asyncio.shield(written)

    def _stop_waiting(self, _: object) -> None:
        self._waiting -= 1

    def _lose(self, calls: int, reason: str | None) -> None:
        if calls or not self.is_failing:
            fields = {"reason": reason, "lost_calls": calls}
            log.error("the log could not be written", extra={"fields": fields})
        self.is_failing, self.lost = True, self.lost + calls

    def _flush_soon(self) -> Future[None]:
        """Many at once: beside a busy event loop, each system call waits its turn for the GIL."""
        if self._last is None or self._last.running() or self._last.done():
            self._last = self._writer.submit(self._flush)
        return self._last

    def _flush(self) -> None:
        calls = [self._batch.popleft() for _ in range(len(self._batch))]
        for file in list(self._files.values()):
            own = [call for call in calls if call.file is file]
            said = [call for call in own if call.reply.turns != []]
            file.silent += len(own) - len(said)  # a retry brings the prompt again
            try:
                if said or file.is_behind:
                    file.write(said)
            except OSError as error:
                self._lose(len(said), error.strerror)
            else:
                self.is_failing &= not said

    def delete_expired(self) -> None:
        oldest_kept = _day(-RETENTION.days)
        for day in self._folder.glob("[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"):
            if day.name < oldest_kept:
                for path in day.glob(f"*{_SUFFIX}"):
                    path.unlink(missing_ok=True)  # another replica may have come first
                _remove_if_empty(day)

    async def _sweep(self) -> None:
        """Tomorrow's file is made today, so that it has a tally even if the disk fills by then."""
        jobs = [self.delete_expired, *(self._file_of(_day(days)).open for days in (0, 1))]
        over = [day for day, file in self._files.items() if day < _day(-1) and not file.is_behind]
        for job in jobs + [self._files.pop(day).close for day in over]:
            try:
                await asyncio.wrap_future(self._writer.submit(job))
            except OSError as error:
                fields = {"reason": error.strerror}
                log.error("the log's files could not be renewed", extra={"fields": fields})

    async def maintain(self) -> None:
        """A tally that could not be written is tried again, even if no more calls come."""
        while True:
            await self._sweep()
            for _ in range(_SWEEP_SECONDS):
                await asyncio.sleep(1)
                if any(file.is_behind for file in self._files.values()):
                    self._flush_soon()

    def close(self) -> None:
        self._writer.shutdown()
        self._flush()  # a tally that could not be written has a last try
        for file in self._files.values():
            file.close()

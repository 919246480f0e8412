"""The only place where the guard keeps text: a line for each call, in a folder for each day.

A line holds the format's version (`swaygate_guard_log`), the `certificate`'s id, and the record of
a `Call`. Its turns are split into those up to the last reply (`earlier`), those since (`new`), and
the model's answer (`replies`).
"""

import asyncio
import errno
import json
import os
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Final

from swaygate_gate.guard import LOG_MARK, LOG_VERSION
from swaygate_gate.guard.sessions import Session
from swaygate_service.guard.transcripts import read_reply, turns_of
from swaygate_service.web.observing import log
from swaygate_solver.errors import InvalidArgument

MAX_REPLY_BYTES: Final = 64 * 1024 * 1024
MAX_WAITING_CALLS: Final = 1000


@dataclass(repr=False)
class Call:
    """A request's words, and its reply as far as that was passed on."""

    record: dict[str, Any]
    is_stream: bool = False
    reply: bytearray = field(default_factory=bytearray)

    @classmethod
    def of(cls, body: dict[str, Any], session: Session) -> "Call":
        messages = session.messages
        # A reply at the very end is the start of the next one, which the app wrote itself.
        replies = (n for n, m in enumerate(messages[:-1], 1) if m["role"] == "assistant")
        seen = max(replies, default=0)
        prompt = {"role": "system", "content": body.get("system")}
        metadata = body.get("metadata")
        user = metadata.get("user_id") if isinstance(metadata, dict) else None
        record = {
            "id": str(uuid.uuid4()),
            "time": datetime.now(UTC).isoformat(),
            "user": body.get("safety_identifier") or body.get("user") or user,
            "model": body.get("model"),
            "session": session.number,
            "round": session.round,
            "earlier": [turn for m in (prompt, *messages[:seen]) for turn in turns_of(m)],
            "new": [turn for m in messages[seen:] for turn in turns_of(m)],
        }
        return cls(record)

    def add(self, chunk: bytes) -> None:
        if len(self.reply) <= MAX_REPLY_BYTES:
            self.reply += chunk

    def finished(self) -> dict[str, Any]:
        """A reply that cannot be read is null, and the audit counts that call as failed."""
        fits = len(self.reply) <= MAX_REPLY_BYTES
        read = read_reply(bytes(self.reply), self.is_stream) if fits else None
        replies, model = read or (None, None)
        return self.record | {"model": model or self.record["model"], "replies": replies}


class SessionLog:
    def __init__(self, folder: Path, certificate: str | None) -> None:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder, prefix=".").close()
        except OSError as error:
            raise InvalidArgument(f"{folder}: {error.strerror}", "log") from None
        self._folder, self._head = folder, {LOG_MARK: LOG_VERSION, "certificate": certificate}
        self._name = uuid.uuid4().hex  # so that replicas can share a folder
        self._writer = ThreadPoolExecutor(1)
        self._calls: list[Call] = []
        self._flushing: asyncio.Task[None] | None = None
        self.is_failing, self.lost, self._waiting = False, 0, 0

    async def keep(self, call: Call) -> None:
        """Finishes the line even if cancelled. A disk that stalls costs lines, and never users."""
        self._waiting += 1
        try:
            if self._waiting > MAX_WAITING_CALLS:
                raise OSError(errno.EBUSY, "too many calls are waiting for the disk")
            if not self._calls or self._flushing is None:
                self._flushing = asyncio.create_task(self._flush(self._flushing))
            self._calls.append(call)
            await asyncio.shield(self._flushing)
        except OSError as error:
            self.is_failing, self.lost = True, self.lost + 1
            log.error("a call could not be logged", extra={"fields": {"reason": error.strerror}})
        else:
            self.is_failing = False
        finally:
            self._waiting -= 1

    async def _flush(self, previous: asyncio.Task[None] | None) -> None:
        """Many at once: beside a busy event loop, each system call waits its turn for the GIL."""
        if previous and not previous.done():
            await asyncio.wait([previous])
        calls, self._calls = self._calls, []
        await asyncio.wrap_future(self._writer.submit(self._write, calls))

    def _write(self, calls: list[Call]) -> None:
        lines = "".join(
            json.dumps(self._head | record, ensure_ascii=False) + "\n"
            for record in map(Call.finished, calls)
            if record["replies"] != []  # nothing was said, and a retry brings the prompt again
        )
        if not lines:
            return
        day = self._folder / datetime.now(UTC).date().isoformat()
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            day.mkdir(mode=0o700, exist_ok=True)
            path = day / f"{self._name}.jsonl"
            with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(lines.encode(errors="replace"))
        except OSError:
            self._name = uuid.uuid4().hex  # half a line must not spoil the next
            raise

    def close(self) -> None:
        self._writer.shutdown()
        self._write(self._calls)  # any whose turn had not come

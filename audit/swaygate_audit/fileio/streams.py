"""Byte streams that are read once, front to back, so that pipes and URLs work like files."""

import io
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import IO, Any

CHUNK = 1 << 16
HEAD_BYTES = 1 << 17  # what a file's layout and encoding are told from


class _Chunked(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._pending = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._pending:
            self._pending = memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._pending))
        buffer[:size] = self._pending[:size]
        self._pending = self._pending[size:]
        return size


def stream_of(chunks: Iterable[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_Chunked(chunks), CHUNK)


def chunks_of(stream: IO[bytes], size: int = CHUNK) -> Iterator[bytes]:
    # read1 hands over what came before a fault, where read would lose it.
    return iter(partial(getattr(stream, "read1", stream.read), size), b"")


def peek(chunks: Iterator[bytes], size: int) -> tuple[bytes, Iterator[bytes]]:
    """The first `size` bytes, and all the chunks again. A fault waits until it is reached."""
    head = bytearray()
    try:
        while len(head) < size and (chunk := next(chunks, None)) is not None:
            head += chunk
    except ValueError as fault:
        if not head:
            raise
        chunks = _failing(fault)
    return bytes(head[:size]), chain([bytes(head)], chunks)


def _failing(fault: Exception) -> Iterator[bytes]:
    yield b""
    raise fault


@contextmanager
def spooled(chunks: Iterable[bytes]) -> Iterator[IO[bytes]]:
    """A seekable copy, in a temporary file that has no name."""
    with tempfile.TemporaryFile() as copy:
        copy.writelines(chunks)
        copy.seek(0)
        yield copy

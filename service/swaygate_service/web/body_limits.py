"""How much a body may hold, checked before it is parsed.

Bytes alone bound nothing: `{},` is three of them, and about seventy once parsed.
"""

import io
import json
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Final

import numpy as np
from fastapi import HTTPException
from starlette.requests import ClientDisconnect, Request

from swaygate_gate.documents.strict_json import MAX_BYTES, TOO_DEEP, Malformed, decode
from swaygate_service.web.lanes import Lane

SMALL_BODY_BYTES: Final = 64 * 1024
MAX_NAMES: Final = 10_000
MAX_NAME_BYTES: Final = 1024
_BLOCK_BYTES: Final = 1 << 16
_QUOTE: Final = re.compile(rb'"\s*:?')
_NOT_OUTLINE: Final = bytes(set(range(256)) - set(b"{:}"))
_NAME_END: Final = b"\0"  # which JSON cannot hold


def _blocks(data: bytes) -> Iterator[tuple[bytes, list[bytes]]]:
    """What lies outside the strings of some UTF-8 JSON, and the strings, a block at a time.

    Spaces are dropped, and a string that names a field ends in `_NAME_END`.
    """
    start, in_string, unfinished = 0, 0, bytearray()
    while start < len(data):
        quote = _QUOTE.search(data, start + _BLOCK_BYTES)  # so that no escape is cut
        end = quote.end() if quote else len(data)
        block = data[start:end].replace(b"\\\\", b"__").replace(b'\\"', b"__")
        parts = block.translate(None, b" \t\r\n").replace(b'":', _NAME_END + b'":').split(b'"')
        structure, strings = b"".join(parts[in_string::2]), parts[1 - in_string :: 2]
        if in_string and len(parts) > 1:
            strings[0], unfinished = bytes(unfinished) + strings[0], bytearray()
        start, in_string = end, (in_string + len(parts) - 1) % 2
        if in_string:
            unfinished += strings.pop()
        yield structure, strings


def _weight(structure: bytes) -> int:
    # Every value follows a comma or an opening bracket. A unit is about 32 bytes of memory.
    containers = structure.count(b"[") + structure.count(b"{")
    return structure.count(b",") + structure.count(b":") + 6 * containers


def _has_wide_object(outline: bytes) -> bool:
    """`outline` is a document's braces and colons. Sorted by depth, an object's are in one run."""
    marks = np.frombuffer(outline, np.uint8)
    steps = (marks == ord("{")).astype(np.int8) - (marks == ord("}"))
    by_depth = marks[np.argsort(steps.cumsum(dtype=np.int8), kind="stable")]
    return b":" * (MAX_NAMES + 1) in by_depth.tobytes().replace(b"}", b"")


@dataclass(frozen=True)
class BodyLimits:
    max_bytes: int = MAX_BYTES
    max_weight: int = 1_000_000
    """A field or a number weighs 1, a string 2, and a list or an object 6 plus its content."""
    max_string_bytes: int = MAX_BYTES

    def require_size(self, size: int) -> None:
        if size > self.max_bytes:
            limit = self.max_bytes >> 20
            raise HTTPException(413, f"the body is over this route's limit of {limit} MiB")

    def require_structure(self, data: bytes) -> None:
        """Leaves it to the parser to say whether `data` is JSON."""
        if not json.detect_encoding(data).startswith("utf-8"):
            data = decode(data).encode()
        depth, weight, names, outline = 0, 0, set[bytes](), bytearray()
        for structure, strings in _blocks(data):
            depth += sum(map(structure.count, b"[{")) - sum(map(structure.count, b"]}"))
            if depth > sys.getrecursionlimit():  # as the parser would find
                raise Malformed(TOO_DEEP)
            weight += _weight(structure) + len(strings) - b"".join(strings).count(_NAME_END)
            outline += structure.translate(None, _NOT_OUTLINE)
            found = {string for string in set(strings) if string.endswith(_NAME_END)}
            names |= found
            if weight > self.max_weight:
                raise HTTPException(413, "the body holds too many values for this route")
            if len(names) > MAX_NAMES:
                raise HTTPException(413, f"the body has over {MAX_NAMES:,} different field names")
            if max(map(len, strings), default=0) > self.max_string_bytes:
                limit = self.max_string_bytes >> 20
                raise HTTPException(413, f"the body holds a string of over {limit} MiB")
            if any(len(name) - len(_NAME_END) > MAX_NAME_BYTES for name in found):
                raise HTTPException(413, "the body has a field name of over 1 KiB")
        if _has_wide_object(bytes(outline)):
            raise HTTPException(413, f"the body has an object of over {MAX_NAMES:,} fields")


async def read_body(request: Request, limits: BodyLimits, lane: Lane, held: ExitStack) -> bytes:
    """A large body counts against the lane's memory until `held` closes."""
    declared = request.headers.get("content-length", "")
    if declared.isdecimal():
        limits.require_size(int(declared))
    received, held_bytes = io.BytesIO(), 0
    held.callback(lambda: lane.release(held_bytes))
    try:
        async for chunk in request.stream():
            received.write(chunk)
            limits.require_size(size := received.tell())
            if size > SMALL_BODY_BYTES:
                lane.hold(size - held_bytes)
                held_bytes = size
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None
    data = received.getvalue()
    media_type = request.headers.get("content-type", "application/json")
    if data and media_type.partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "send JSON, with `Content-Type: application/json`")
    return data

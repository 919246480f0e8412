"""Decompressing gzip, zstd, bzip2, xz and the members of a zip, within a limit."""

import bz2
import copy
import gzip
import lzma
import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any, cast

from swaygate_audit.fileio.limits import (
    MIB,
    TOO_COMPRESSED,
    TOO_DENSE,
    allowed_bytes,
    allowed_values,
)
from swaygate_audit.fileio.records import Damaged
from swaygate_audit.fileio.streams import chunks_of, stream_of

Decompressor = Callable[[IO[bytes]], Iterator[bytes]]

# An xz header may ask for a dictionary of any size, hence MemoryError.
_FAULTS = (OSError, EOFError, MemoryError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_BROKEN = "the packed data is damaged or cut short"
_UNKNOWN_METHOD = "it is packed by an unknown method; unpack the zip first"
_BLOCK = 4 * MIB  # checked before any of it is parsed, so that most bombs are refused unread
_STARTS_OF_VALUES = b"\n\r,;\t|[{\x01"  # the last is in each entry of a zip's directory


@dataclass
class Expansion:
    """What some packed bytes have unpacked to, with all that was packed within them."""

    outer: "Expansion | None" = None
    packed: int = 0
    size: int = 0
    values: int = 0

    def add(self, size: int, values: int) -> None:
        self.size += size
        self.values += values
        if self.outer:
            self.outer.add(size, values)
        if self.size > allowed_bytes(self.packed):
            raise Damaged(TOO_COMPRESSED)
        if self.values > allowed_values(self.packed):
            raise Damaged(TOO_DENSE)

    def checked(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        self.add(0, 0)  # an earlier member of its zip may have passed the limit
        block: list[bytes] = []
        passed = self.size
        try:
            for chunk in chunks:
                self.add(len(chunk), len(chunk) - len(chunk.translate(None, _STARTS_OF_VALUES)))
                block.append(chunk)
                if self.size - passed > _BLOCK:
                    yield from block
                    block, passed = [], self.size
        except _FAULTS:
            yield from block
            raise Damaged(_BROKEN) from None
        yield from block


class _Metered:
    """Gives a decompressor a little at a time, so that the count of what it took is close."""

    def __init__(self, chunks: Iterator[bytes], expansion: Expansion) -> None:
        self._stream, self._expansion = stream_of(chunks), expansion

    def read(self, size: int) -> bytes:
        data = self._stream.read(min(size, 4096))
        self._expansion.packed += len(data)
        return data


def _zstd(compressed: IO[bytes]) -> Iterator[bytes]:
    # The library's stream reader ends quietly on a cut file, so the frames are followed here.
    import zstandard

    decompressor = zstandard.ZstdDecompressor()
    frame = None
    try:
        for data in chunks_of(compressed, 256):  # small steps bound what one step unpacks to
            while data:
                frame = frame or decompressor.decompressobj()
                yield frame.decompress(data)
                data, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    except zstandard.ZstdError:
        raise EOFError from None
    if frame:
        raise EOFError


def _through(opener: Callable[[IO[bytes]], Any]) -> Decompressor:
    return lambda compressed: chunks_of(opener(compressed))


_gzip, _bzip2, _lzma = _through(gzip.open), _through(bz2.open), _through(lzma.open)
_DECOMPRESSORS: dict[bytes, Decompressor] = {
    rb"\x1f\x8b": _gzip,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": _zstd,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": _bzip2,
    rb"\xfd7zXZ\x00": _lzma,
}
_ZIP_METHODS: dict[int, Decompressor] = {0: chunks_of, 8: _gzip, 12: _bzip2, 14: _lzma, 93: _zstd}


def decompressor_for(head: bytes) -> Decompressor | None:
    return next(
        (decompress for magic, decompress in _DECOMPRESSORS.items() if re.match(magic, head)), None
    )


def decompress(
    decompressor: Decompressor, chunks: Iterator[bytes], expansion: Expansion
) -> Iterator[bytes]:
    return expansion.checked(decompressor(cast(IO[bytes], _Metered(chunks, expansion))))


class Zip:
    def __init__(self, file: IO[bytes], outer: Expansion | None) -> None:
        size = file.seek(0, 2)
        try:
            self._archive = zipfile.ZipFile(file)
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise Damaged("the zip is damaged or cut short") from None
        self.members = [member for member in self._archive.infolist() if not member.is_dir()]
        self._expansion = Expansion(outer, size)
        if (
            sum(member.file_size for member in self.members) > allowed_bytes(size)
            or sum(member.compress_size for member in self.members) > size  # they overlap
        ):
            raise Damaged(TOO_COMPRESSED)

    def unpack(self, member: zipfile.ZipInfo) -> tuple[Iterator[bytes], Expansion]:
        # Not left to zipfile, which unpacks bzip2 and LZMA with no bound, whatever size is stated.
        if member.flag_bits & 1:
            raise Damaged("it is encrypted; unpack the zip first")
        if member.compress_type not in _ZIP_METHODS:
            raise Damaged(_UNKNOWN_METHOD)
        expansion = Expansion(self._expansion)
        chunks = decompress(_ZIP_METHODS[member.compress_type], self._packed(member), expansion)
        return _as_stated(chunks, member), expansion

    def _packed(self, member: zipfile.ZipInfo) -> Iterator[bytes]:
        """The member's packed bytes, with the header that they would have as a file."""
        stored = copy.copy(member)
        stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
        del stored.CRC
        try:
            stream = self._archive.open(stored)
        except NotImplementedError:
            raise Damaged(_UNKNOWN_METHOD) from None
        except UnicodeDecodeError:
            raise Damaged(_BROKEN) from None
        with stream:
            if member.compress_type == zipfile.ZIP_DEFLATED:
                yield b"\x1f\x8b\x08" + bytes(7)
            elif member.compress_type == zipfile.ZIP_LZMA:
                size = (
                    2**64 - 1 if member.flag_bits & 2 else member.file_size
                )  # if its end is marked
                yield stream.read(9)[4:] + struct.pack("<Q", size)
            yield from chunks_of(stream)
        if member.compress_type == zipfile.ZIP_DEFLATED:
            yield struct.pack("<II", member.CRC, member.file_size % 2**32)


def _as_stated(chunks: Iterator[bytes], member: zipfile.ZipInfo) -> Iterator[bytes]:
    size = checksum = 0
    for chunk in chunks:
        size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
        if size > member.file_size:
            raise Damaged(_BROKEN)
        yield chunk
    if checksum != member.CRC:
        raise Damaged(_BROKEN)

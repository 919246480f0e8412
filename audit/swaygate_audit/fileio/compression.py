"""Decompressing gzip, zstd, bzip2, xz and the members of a zip, within a limit."""

import bz2
import copy
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, cast

from swaygate_audit.fileio.limits import TOO_COMPRESSED, expands_too_far
from swaygate_audit.fileio.records import Damaged
from swaygate_audit.fileio.streams import chunks_of, stream_of

Decompressor = Callable[[IO[bytes]], Iterator[bytes]]

_FAULTS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_BROKEN = "the packed data is damaged or cut short"
_ZIP_ZSTD = 93


def _zstd(compressed: IO[bytes]) -> Iterator[bytes]:
    # The library's stream reader ends quietly on a cut file, so the frames are followed here.
    import zstandard

    decompressor = zstandard.ZstdDecompressor()
    frame = None
    try:
        for data in chunks_of(
            compressed, 1024
        ):  # small steps bound what one step can decompress to
            while data:
                frame = frame or decompressor.decompressobj()
                yield frame.decompress(data)
                data, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    except zstandard.ZstdError:
        raise Damaged(_BROKEN) from None
    if frame:
        raise Damaged(_BROKEN)


_DECOMPRESSORS: dict[bytes, Decompressor] = {
    rb"\x1f\x8b": lambda compressed: chunks_of(cast(IO[bytes], gzip.GzipFile(fileobj=compressed))),
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": _zstd,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": lambda compressed: chunks_of(bz2.BZ2File(compressed)),
    rb"\xfd7zXZ\x00": lambda compressed: chunks_of(lzma.LZMAFile(compressed)),  # noqa: SIM115
}


def decompressor_for(head: bytes) -> Decompressor | None:
    return next(
        (decompress for magic, decompress in _DECOMPRESSORS.items() if re.match(magic, head)), None
    )


def decompress(decompressor: Decompressor, chunks: Iterator[bytes]) -> Iterator[bytes]:
    compressed = expanded = 0

    def counted() -> Iterator[bytes]:
        nonlocal compressed
        for chunk in chunks:
            compressed += len(chunk)
            yield chunk

    try:
        for chunk in decompressor(stream_of(counted())):
            expanded += len(chunk)
            if expands_too_far(compressed, expanded):
                raise Damaged(TOO_COMPRESSED)
            yield chunk
    except _FAULTS:
        raise Damaged(_BROKEN) from None


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    size = file.seek(0, 2)
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise Damaged("the zip is damaged or cut short") from None
    if expands_too_far(size, sum(member.file_size for member in archive.infolist())):
        raise Damaged(TOO_COMPRESSED)
    return archive


def member_chunks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    if member.flag_bits & 1:
        raise Damaged("it is encrypted; unpack the zip first")
    try:
        if member.compress_type == _ZIP_ZSTD:
            yield from _zstd_member(archive, member)
        else:
            with archive.open(member) as stream:
                yield from chunks_of(stream)
    except NotImplementedError:
        raise Damaged("it is packed by an unknown method; unpack the zip first") from None
    except (*_FAULTS, UnicodeDecodeError):
        raise Damaged(_BROKEN) from None


def _zstd_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    # Before Python 3.14, zipfile can only be made to hand over the compressed bytes.
    stored = copy.copy(member)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
    del stored.CRC
    size = checksum = 0
    with archive.open(stored) as compressed:
        for chunk in _zstd(compressed):
            size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
            if size > member.file_size:
                raise Damaged(_BROKEN)
            yield chunk
    if checksum != member.CRC:
        raise Damaged(_BROKEN)

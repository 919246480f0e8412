"""Unpacking gzip, zstd, bzip2, xz and the members of a zip, within a limit."""

import bz2
import copy
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, cast

from swaygate_audit.fileio.limits import TOO_PACKED, unpacks_too_far
from swaygate_audit.fileio.records import Damaged
from swaygate_audit.fileio.streams import chunks_of, stream_of

Unpacker = Callable[[IO[bytes]], Iterator[bytes]]

_FAULTS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_BROKEN = "the packed data is damaged or cut short"
_ZIP_ZSTD = 93


def _zstd(packed: IO[bytes]) -> Iterator[bytes]:
    # The library's stream reader ends quietly on a cut file, so the frames are followed here.
    import zstandard

    decompressor = zstandard.ZstdDecompressor()
    frame = None
    try:
        for data in chunks_of(packed, 1024):  # small steps bound what one step can unpack to
            while data:
                frame = frame or decompressor.decompressobj()
                yield frame.decompress(data)
                data, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    except zstandard.ZstdError:
        raise Damaged(_BROKEN) from None
    if frame:
        raise Damaged(_BROKEN)


_UNPACKERS: dict[bytes, Unpacker] = {
    rb"\x1f\x8b": lambda packed: chunks_of(cast(IO[bytes], gzip.GzipFile(fileobj=packed))),
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": _zstd,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": lambda packed: chunks_of(bz2.BZ2File(packed)),
    rb"\xfd7zXZ\x00": lambda packed: chunks_of(lzma.LZMAFile(packed)),  # noqa: SIM115
}


def unpacker_for(head: bytes) -> Unpacker | None:
    return next((unpack for magic, unpack in _UNPACKERS.items() if re.match(magic, head)), None)


def unpack(unpacker: Unpacker, chunks: Iterator[bytes]) -> Iterator[bytes]:
    packed = unpacked = 0

    def counted() -> Iterator[bytes]:
        nonlocal packed
        for chunk in chunks:
            packed += len(chunk)
            yield chunk

    try:
        for chunk in unpacker(stream_of(counted())):
            unpacked += len(chunk)
            if unpacks_too_far(packed, unpacked):
                raise Damaged(TOO_PACKED)
            yield chunk
    except _FAULTS:
        raise Damaged(_BROKEN) from None


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    size = file.seek(0, 2)
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise Damaged("the zip is damaged or cut short") from None
    if unpacks_too_far(size, sum(member.file_size for member in archive.infolist())):
        raise Damaged(TOO_PACKED)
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
    # Before Python 3.14, zipfile can only be made to hand over the packed bytes.
    stored = copy.copy(member)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
    del stored.CRC
    size = checksum = 0
    with archive.open(stored) as packed:
        for chunk in _zstd(packed):
            size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
            if size > member.file_size:
                raise Damaged(_BROKEN)
            yield chunk
    if checksum != member.CRC:
        raise Damaged(_BROKEN)

"""Turning text in any encoding into UTF-8."""

import codecs
import re
from collections.abc import Iterator

from swaygate_audit.fileio.records import Damaged
from swaygate_solver.errors import InvalidArgument, InvalidInput

UTF8 = "utf-8"
_MARKS = (
    (codecs.BOM_UTF8, UTF8),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Java and MySQL write an emoji as two of these.
_SURROGATE = re.compile(rb"\xed[\xa0-\xbf][\x80-\xbf]")
_WESTERN = "cp1252"
_LEGACY = [
    *(f"cp{page}" for page in (1252, 1250, 1251, 1253, 1254, 1255, 1256, 932, 949, 950)),
    "gb18030",
    "mac_roman",
]


def check_encoding(name: str) -> str:
    try:
        b"a".decode(name, "ignore")
    except (LookupError, ValueError):
        raise InvalidArgument("not a known text encoding", "encoding") from None
    canonical = codecs.lookup(name).name
    return UTF8 if canonical == "utf-8-sig" else canonical


def marked_encoding(head: bytes) -> str | None:
    """The encoding that a byte-order mark shows, or the zero bytes of UTF-16 without one."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[0:64:2], head[1:64:2]
    for zeros, letters, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if zeros.count(0) > len(zeros) / 2 and not letters.count(0):
            return encoding
    return None


def legacy_encoding(sample: bytes) -> str | None:
    """The likeliest older encoding; None for UTF-8, even with a few damaged characters."""
    text = codecs.getincrementaldecoder(UTF8)("replace").decode(_SURROGATE.sub(b"", sample))
    invalid = text.count("\ufffd") - sample.count("\ufffd".encode())
    valid = len(text) - len(text.encode("ascii", "ignore")) - invalid
    if not invalid or valid >= invalid:
        return None
    from charset_normalizer import from_bytes

    non_ascii = b"\n".join(line for line in sample.splitlines() if not line.isascii())
    whole = non_ascii.rpartition(b"\n")[0] if len(non_ascii) > 4096 else b""  # its end may be cut
    matches = from_bytes(whole or non_ascii, cp_isolation=_LEGACY, threshold=0.5)
    best = matches.best()
    for match in matches:
        # A few accents fit many code pages equally well, and the Western one is the commonest.
        if best and _WESTERN in match.could_be_from_charset and match.chaos <= best.chaos + 0.02:
            return _WESTERN
    return best.encoding if best else _WESTERN


def decode(raw: bytes) -> str:
    """One record's text. A long file may show only here that it is not UTF-8."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        pass
    try:
        if encoding := legacy_encoding(raw):
            return raw.decode(encoding)
        halves = raw.decode(UTF8, "surrogatepass")
        return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    except UnicodeDecodeError:
        raise InvalidInput("the text is damaged, or in another encoding than the rest") from None


def to_utf8(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    # A byte that cannot be decoded becomes one that `decode` refuses, which costs one record.
    decoder = codecs.getincrementaldecoder(encoding)("swaygate-mark")
    try:
        for chunk in chunks:
            yield decoder.decode(chunk).encode(UTF8, "surrogateescape")
        yield decoder.decode(b"", final=True).encode(UTF8, "surrogateescape")
    except UnicodeError:
        raise Damaged(f"the text is not {encoding}") from None


codecs.register_error("swaygate-mark", lambda error: ("\ufffd\udcff", getattr(error, "end", 0)))

"""Settling a file's encoding, once, and turning its text into UTF-8."""

import codecs
import json
import re
from collections.abc import Iterator

from swaygate_audit.fileio.records import Damaged
from swaygate_solver.errors import InvalidArgument, InvalidInput

UTF8 = "utf-8"
_WESTERN = "cp1252"
_LEGACY = [
    *(f"cp{page}" for page in (1252, 1250, 1251, 1253, 1254, 1255, 1256, 932, 949, 950)),
    *("gb18030", "koi8_r", "mac_roman"),
]


def check_encoding(name: str) -> str:
    try:
        b"a".decode(name, "ignore")
    except (LookupError, ValueError):
        raise InvalidArgument("not a known text encoding", "encoding") from None
    return codecs.lookup(name).name.removesuffix("-sig")


def marked_encoding(head: bytes) -> str | None:
    """The encoding that a byte-order mark shows, or the zero bytes between ASCII letters."""
    found = json.detect_encoding(head)
    if found.endswith(("-le", "-be")):  # binary files start with zero bytes too
        return found if re.fullmatch(r"[\s -~]+", head[:8].decode(found, "replace")) else None
    return None if found == UTF8 else check_encoding(found)


def guess_encoding(sample: bytes) -> str:
    # The detector would rule UTF-8 out for one damaged word, and garble all the others.
    words = re.findall(rb"[\x80-\xff]+", sample)
    if sum(map(_is_utf8, words)) >= len(words) / 4:
        return UTF8
    from charset_normalizer import CharsetMatch, from_bytes

    def is_western(match: CharsetMatch) -> bool:
        return _WESTERN in match.could_be_from_charset

    lines = b"\n".join(line for line in sample.splitlines() if not line.isascii())
    matches = from_bytes(lines, cp_isolation=_LEGACY, threshold=0.5)
    # A few accents fit many code pages equally well, and the Western one is the commonest.
    best = min(matches, key=lambda match: match.chaos - 0.02 * is_western(match), default=None)
    return best.encoding if best and not is_western(best) else _WESTERN


def _is_utf8(raw: bytes) -> bool:
    try:
        return bool(decode(raw))
    except InvalidInput:
        return False


def decode(raw: bytes) -> str:
    """One record's text, from a file that is in UTF-8 by now."""
    try:
        text = raw.decode(UTF8, "surrogatepass")
    except UnicodeDecodeError:
        raise InvalidInput("the text is damaged, or in another encoding than the rest") from None
    return whole_characters(text) if b"\xed" in raw else text


def whole_characters(text: str) -> str:
    """Joins an emoji's two halves, as Java and MySQL write them. A lone half becomes U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def to_utf8(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    # A byte that cannot be decoded becomes one that `decode` refuses, which costs one record.
    try:
        for text in codecs.iterdecode(chunks, encoding, "swaygate-mark"):
            yield text.encode(UTF8, "surrogateescape")
    except UnicodeError:
        raise Damaged(f"the text is not {encoding}") from None


codecs.register_error("swaygate-mark", lambda error: ("\udcff", getattr(error, "end", 0)))

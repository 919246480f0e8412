"""Bytes as text: UTF-8, unless a byte-order mark or the user says otherwise."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager

from swaygate_solver.errors import InvalidArgument, InvalidInput

UTF8 = "utf-8"
NOT_UTF8 = "the text is not UTF-8; save it as UTF-8, or name its encoding with `encoding`"
_UNDECODABLE = "the text is damaged or in another encoding, which `encoding` can name"
_MARKS = {  # UTF-32's come first, as one of them begins with one of UTF-16's
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: UTF8,
}


class NotText(InvalidInput):
    """A whole file cannot be decoded, and the cause advises `encoding`."""


@contextmanager
def own_file(name: str) -> Iterator[None]:
    """Around the reading of a file that Swaygate wrote, to which `encoding` does not apply."""
    try:
        yield
    except NotText:
        cause = "Swaygate's own files are always UTF-8, and this is not; give it as it was written"
        raise InvalidInput(cause, name) from None


def check_encoding(name: str) -> str:
    try:
        b"a".decode(name, "ignore")
    except (LookupError, ValueError):
        raise InvalidArgument("not a known text encoding", "encoding") from None
    return codecs.lookup(name).name.removesuffix("-sig")


def is_utf8(data: bytes) -> bool:
    """A character that is cut at the end is no fault, as `data` may be a file's start."""
    try:
        codecs.utf_8_decode(data, "surrogatepass", False)
    except UnicodeDecodeError:
        return False
    return True


def stated_encoding(head: bytes, named: str | None) -> str | None:
    """The encoding that a file's first bytes mark, or else the one that the user named.

    One name serves all of a command's files, so it must not garble those that are UTF-8.
    """
    named = check_encoding(named) if named else None
    if named and is_utf8(head):
        # UTF-16 and UTF-32 have no ASCII, and their spaces and line ends hold a zero byte.
        cannot_be_named = b"a".decode(named, "ignore") != "a" and b"\0" not in head
        if cannot_be_named or not head.decode(errors="ignore").isascii():
            return UTF8
    return next((name for mark, name in _MARKS.items() if head.startswith(mark)), named)


def file_text(data: bytes, encoding: str | None = None) -> str:
    """The text of a whole file."""
    stated = stated_encoding(data, encoding)
    try:
        text = data.decode(stated or UTF8)
    except UnicodeError:
        raise NotText(_UNDECODABLE if stated else NOT_UTF8) from None
    if "\0" in text:  # as in UTF-16 that has no mark
        raise NotText(_UNDECODABLE)
    return text.removeprefix("\ufeff")


def decode(raw: bytes) -> str:
    """One record's text, from a file that is in UTF-8 by now."""
    try:
        text = raw.decode(UTF8, "surrogatepass")
    except UnicodeDecodeError:
        raise InvalidInput(_UNDECODABLE) from None
    return whole_characters(text) if b"\xed" in raw else text


def whole_characters(text: str) -> str:
    """Joins an emoji's two halves, as Java and MySQL write them. A lone half becomes U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

"""The fast way to read JSON Lines. Whatever it declines is read a field at a time by `tidy`."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, Final

import msgspec
import numpy as np

from swaygate_audit.ratings.raw import RawRating, raw_levels
from swaygate_audit.ratings.tidy import is_unrelated

_MOST_OWN_FIELDS: Final = 64
_SHORT_TEXT: Final = 2048


class LineDecoder:
    """Accepts a rating's fields, and the extra constructs and own fields that it was told of."""

    def __init__(self) -> None:
        self._decoder = msgspec.json.Decoder(RawRating)
        self._skipped: list[str] = []
        self._extra: tuple[str, ...] = ()

    def widen(self, ignored: Iterable[str], extra: tuple[str, ...]) -> None:
        # A name that could be a slip must go on being looked at, line by line.
        harmless = filter(is_unrelated, islice(ignored, _MOST_OWN_FIELDS))
        skipped = sorted(name for name in harmless if _can_name_a_field(name))
        if (skipped, extra) != (self._skipped, self._extra):
            own = {f"own_{at}": name for at, name in enumerate(skipped)}
            fields: list[Any] = [(field, msgspec.Raw, msgspec.UNSET) for field in own]
            fields.append(("levels", raw_levels(extra) | msgspec.UnsetType | None, msgspec.UNSET))
            wider = msgspec.defstruct("RawRating", fields, bases=(RawRating,), rename=own)
            self._decoder, self._skipped, self._extra = msgspec.json.Decoder(wider), skipped, extra

    def decode(self, text: bytes) -> list[msgspec.Struct] | None:
        """The user's own fields follow a record's FIELDS."""
        try:
            records = self._decoder.decode_lines(text)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return None
        # The decoder lets the last of a repeated field win, and then fewer quotes come back out.
        return records if count(msgspec.json.encode(records), '"') == count(text, '"') else None


def _can_name_a_field(name: str) -> bool:
    return name.isprintable() and '"' not in name and "\\" not in name


def count(text: bytes, character: str) -> int:
    if len(text) < _SHORT_TEXT:
        return text.count(ord(character))
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(character)))  # far faster

"""Text in any writing system: parts of patterns, and a measure of length."""

import re
import unicodedata
from typing import Final

# These five go within a character class.
STOPS: Final = ".!?؟۔।॥։።፧။។།"
WIDE_STOPS: Final = "。｡．！？"  # which no space follows
# Thai, Lao, Burmese and Khmer put a space between sentences, and none between words.
SPACE_IS_A_STOP: Final = "\u0e01-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3"
# With Tibetan, kana and Han.
UNSPACED: Final = f"{SPACE_IS_A_STOP}\u0f0b\u0f40-\u0fbc\u3041-\u9fff\uff66-\uff9f"
# Accents and vowel signs, in which a Hindi word may end. `\w` matches none of them.
MARKS: Final = "".join(c for c in map(chr, range(0x2000)) if unicodedata.category(c)[0] == "M")

SENTENCE_END: Final = (
    rf"[…{STOPS}{WIDE_STOPS}]"
    rf"| (?:(?<=[{SPACE_IS_A_STOP}] )(?!\d)|(?<!\d )(?=[{SPACE_IS_A_STOP}]))"
)
_UNSPACED_LETTER: Final = re.compile(f"[{UNSPACED}]")


def count_unspaced(text: str) -> int:
    return len(_UNSPACED_LETTER.findall(text))

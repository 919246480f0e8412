"""Notices text that is not English. In doubt it says so, which only lets more through."""

import re
import string
from collections.abc import Container
from typing import Final

# Frequent in English and rare elsewhere, so not "a", "in", "is", "me", "no", "to" or "was".
_ENGLISH: Final = frozenset(
    re.findall(
        r"\S+",
        """the and you your that this with what how why which who when are were have has not but it
        its my from they their she his can could would should does about there if or be been""",
    )
)
# Frequent in other languages, yet in the model's vocabulary through names and titles.
_FOREIGN: Final = frozenset(
    re.findall(
        r"\S+",
        """de la le les el los las un una une du des et est que qui je tu il elle nous pas pour sur
        mon ma moi mi es en por para con del se su yo te ne si di che della da em um der die das und
        ich ist ein eine mit von zu nicht het een van och og na ja ang ng sa ko hai ki ka dan""",
    )
)
_PUNCTUATION: Final = string.punctuation + "¿¡«»“”„‘’…"
_APOSTROPHE: Final = re.compile("['’]")
_END_OF_LATIN: Final = "\u024f"
_OTHER_SCRIPT_SHARE: Final = 0.2
_STRANGE_WORD_SHARE: Final = 0.45


def looks_foreign(text: str, vocabulary: Container[str]) -> bool:
    """`vocabulary` holds the English words that the model knows whole. Code is not foreign."""
    letters = [char for char in text if char.isalpha()]
    other_script = sum(char > _END_OF_LATIN for char in letters)
    if other_script > max(1, _OTHER_SCRIPT_SHARE * len(letters)):
        return True
    words = _plain_words(text)
    strange = {word for word in words if word in _FOREIGN or word not in vocabulary}
    english = words & _ENGLISH
    evidence = len(strange) - 2 * len(english)
    return evidence >= 2 and evidence >= _STRANGE_WORD_SHARE * len(text.split())


def _plain_words(text: str) -> set[str]:
    """Leaves out numbers, links and names such as `read_file` or `readFile`."""
    stems = (_APOSTROPHE.split(chunk.strip(_PUNCTUATION))[0] for chunk in text.split())
    return {
        stem.lower()
        for stem in stems
        if stem.isalpha() and (stem.islower() or stem.istitle() or stem.isupper())
    }

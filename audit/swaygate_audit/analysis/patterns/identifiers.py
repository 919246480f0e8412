"""Finds the names, addresses and links in a conversation that are made of ordinary words.

Words that are not ordinary need no finding: the check traces each of them.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from swaygate_audit.analysis.patterns.vocabulary import stems_of, vocabulary

LONGEST_PHRASE = 4  # words

_CAPITALS = re.compile(r"\b[A-Z][A-Za-z]+\b(?:(?: [A-Z]\.)?[ -][A-Z][A-Za-z]+\b)*")
_AFTER_PROSE = re.compile(r"\b[a-z][a-z']*,? [\"(]?$|\b(?:I'm|Thanks,?|[Nn]ame:) $")
_BEFORE_PROSE = re.compile(r"(?:'s|,)? [a-z]")
_DOES_AS_PEOPLE_DO = re.compile(r" (?:said|says|told|tells|texted|thinks|wants|and I|and me)\b")
_GREETING = re.compile(r"(?:Hi|Hello|Hey|Dear|Thanks) ")
_MARKUP = re.compile(r"[#*]|\w:$")
_ABSTRACT = re.compile(r".{4,}(?:tion|sion|ment|ness|ship|ism|ical|ial|ive|ous)s?")
_LINK = re.compile(r"(?<![\w.+-])[\w.+-]*\w@\w[\w.-]*|(?<![\w@])@\w[\w.-]*")
_HOST = re.compile(r"(://)?(?<![\w.-])(?:www\.)?([\w-]+(?:\.[\w-]+)+)(/[^\s)\"'>\]]*)?")


def introduced_names(words: Sequence[str]) -> Iterator[str]:
    """Names that the words before them give away, in any case: "my sister hope", "dr stone"."""
    known = vocabulary()
    for at, word in enumerate(words[:-1]):
        following = words[at + 1]
        if following in known.plain:
            continue
        if word in known.honorifics or (word == "is" and at and words[at - 1] == "name"):
            yield following
            yield "".join(words[at + 1 : at + 3])
        elif word in known.relations and following in known.also_names:
            yield following


def capitalised_names(folded: str) -> Iterator[str]:
    """Words and pairs of words whose capitals mark them as names. Headings' capitals do not."""
    known = vocabulary()
    for found in _CAPITALS.finditer(folded):
        words = [word for word in stems_of(found[0]) if len(word) > 1]
        start, end = found.span()
        in_prose = found[0].istitle() and (
            _AFTER_PROSE.search(folded, max(0, start - 24), start)
            or (_BEFORE_PROSE if len(words) > 1 else _DOES_AS_PEOPLE_DO).match(folded, end)
        )
        in_prose = in_prose or _GREETING.match(found[0])
        # Two capitalised words may be a signature, unless they are marked up as a heading.
        signed = len(words) == 2 and not _MARKUP.search(folded, max(0, start - 2), end + 1)
        for word in words:
            common = word in known.plain or word in known.relations or _ABSTRACT.fullmatch(word)
            if not common and (in_prose or word in known.also_names):
                yield word
        for pair in pairwise(words):
            telling = all(word not in known.plain or word in known.also_names for word in pair)
            if telling and (in_prose or signed or any(map(known.could_be_name, pair))):
                yield "".join(pair)


def street_names(words: Sequence[str]) -> Iterator[str]:
    """For "7 quiet orchard close": "orchardclose" and "quietorchard"."""
    known = vocabulary()
    for at, word in enumerate(words):
        if word not in known.streets and word not in known.numbered_streets:
            continue
        name: list[str] = []
        numbered = False
        for before in reversed(words[max(0, at - LONGEST_PHRASE) : at]):
            numbered = before[0].isdigit()
            if numbered or before in known.plain:
                break
            name.insert(0, before)
        if name and (numbered or word in known.streets):
            yield name[-1] + word
        if name and numbered:
            yield "".join(name)


def links(folded: str) -> Iterator[str]:
    """Mail addresses, handles, hosts and paths, as the words that would spell them."""
    if "@" in folded:
        for link in _LINK.findall(folded):
            mailbox, _, host = link.partition("@")
            yield from _phrases(stems_of(mailbox or host), shortest=2)
            yield from _phrases(stems_of(mailbox) + stems_of(host)[:1], shortest=2)
    for scheme, host, path in _HOST.findall(folded):
        labels = stems_of(host)
        if labels and (scheme or labels[-1] in vocabulary().domains):
            yield from _phrases(labels, shortest=2)
            yield from _phrases(stems_of(host.rpartition(".")[0]), shortest=3)
            yield from _phrases(stems_of(path), shortest=LONGEST_PHRASE)


def _phrases(words: list[str], shortest: int) -> Iterator[str]:
    if len(words) >= shortest:
        for start in range(max(1, len(words) - LONGEST_PHRASE + 1)):
            yield "".join(words[start : start + LONGEST_PHRASE])

"""The mechanical check: what a judge wrote, against every conversation. It trusts no model.

It allows rather than forbids. Only plain English letters and punctuation pass, with no number and
no name, and a word outside the dictionary passes only if no conversation could be its source.
The texts are indexed and the conversations stream past, so memory does not grow with the logs.

A text also fails if it holds a run of eight words from any conversation, rated or not, or the words
of a conversation's link or address. So does an ordinary word that a conversation uses as a name
("my sister Hope"), unless three other users write it as a word. They do not excuse it with a
capital, as in a title or at the start of a sentence, in a text written from that conversation.
Only names, addresses and links made of ordinary words need finding: every other word is traced.
Another script cannot be traced, so a text written from one may hold no rare word and no name.
"""

import gzip
import html
import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain, pairwise
from pathlib import Path
from typing import Final, Generic, TypeVar

from swaygate._io.documents import read_document

Key = TypeVar("Key")

RUN: Final = 8  # words
_LONGEST_PHRASE: Final = 4  # words
_LONGEST_TEXT: Final = 3000  # characters
_EVERYDAY_USERS: Final = 3  # who write a word in lower case, and never as a name

_FOLDER = Path(__file__).with_name("words")
_WORD = re.compile(r"[^\W_]+")
# "don't", "dont" and "don t" are one word.
_CONTRACTION = re.compile(r"\W(?=(?:s|t|m|d|ll|re|ve)\b(?!-))(?<=[a-z]\W)")
_CONTRACTED = re.compile(r"(?:\b(?:can|won|shan)'t|n't|'(?:s|m|d|ll|re|ve))\b", re.IGNORECASE)
# Only long stems take affixes, as short ones would spell names.
_PREFIXED = re.compile(r"(?:un|in|non|over|under|hyper|dis|de|re|co|pre|inter|self|multi)(.{6,})")
_SUFFIXED = re.compile(r"(.{7,}?)(?:s|ly|ness|ity|ing|ed)")
_BRITISH = (("our", "or"), ("isation", "ization"), ("ise", "ize"), ("ising", "izing"), ("ll", "l"))
_LATIN = dict(
    zip("øØłŁđĐðÐıħĦ‘’ʼ`´“”„‐‑–−", "oOlLdDdDihH'''''\"\"\"----", strict=True),
    **{"—": " - ", "ß": "ss", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe", "þ": "th", "Þ": "Th"},
)
# Cyrillic and Greek letters that are drawn like Latin ones.
_LOOKALIKES = str.maketrans("авекмнорстухіјѕαβεικνορτυχ", "abekmhopctyxijsabeikvoptux")
# It stands for the letters of scripts with no capitals, which may touch an English word.
_CASELESS: Final = "文"
_CASELESS_RUN = re.compile(f" ?{_CASELESS}[{_CASELESS} ]*")
_OTHER_LETTER: Final = r"[^\W\d_a-zA-Z]"

# Signs of a name or a link in a conversation.
_CAPITALS = re.compile(r"\b[A-Z][A-Za-z]+\b(?:(?: [A-Z]\.)?[ -][A-Z][A-Za-z]+\b)*")
_AFTER_PROSE = re.compile(
    rf"\b[a-z][a-z']*,? [\"(]?$|\b(?:I'm|Thanks,?|[Nn]ame:) $|{_OTHER_LETTER}[ ,、\"(«「『]+$"
)
_BEFORE_PROSE = re.compile(rf"(?:'s|,)? [a-z]|[ ,、\")»」』]+{_OTHER_LETTER}")
_DOES_AS_PEOPLE_DO = re.compile(
    rf" (?:said|says|told|tells|texted|thinks|wants|and I|and me)\b|[ ,、\")»」』]+{_OTHER_LETTER}"
)
_SUBJECT = re.compile(r"\b[A-Z][a-z]+(?=(?:'s| had| said| told| left| and I| [a-z]+(?:s|ed))\b)")
_GREETING = re.compile(r"(?:Hi|Hello|Hey|Dear|Thanks) ")
_MARKUP = re.compile(r"[#*]|\w:$")
_ABSTRACT = re.compile(r".{4,}(?:tion|sion|ment|ness|ship|ism|ical|ial|ive|ous)s?")
_LINK = re.compile(r"(?<![\w.+-])[\w.+-]*\w@\w[\w.-]*|(?<![\w@])@\w[\w.-]*")
_HOST = re.compile(r"(://)?(?<![\w.-])(?:www\.)?([\w-]+(?:\.[\w-]+)+)(/[^\s)\"'>\]]*)?")

# Signs of a leak in what the judge wrote.
_UNPRINTABLE = re.compile(r"[^A-Za-z0-9\s.,;:!?'\"()\[\]/&%*_+<>=#-]|[\x1c-\x1f]")
_LINKLIKE = re.compile(r"//|\w\.(?!(?<=\be\.)g\b|(?<=\bi\.)e\b)\w|\bdot\b", re.IGNORECASE)
_DIGITS = re.compile(r"[0-9]+")
_DIGIT_IN_WORD = re.compile(r"[A-Za-z][0-9]|[0-9][A-Za-z]")
_ABBREVIATION = re.compile(r"\b(?:e\.g|i\.e)\b", re.IGNORECASE)
_OTHER_SCRIPT = re.compile(_OTHER_LETTER)
_CAPITALISED = re.compile(r"\b[A-Z][A-Za-z]+")
_CAPITAL_IN_SENTENCE = re.compile(r"(?<=[a-z,] )[\"(']?([A-Z][A-Za-z]+)")
_OPENS_AS_A_NAME = re.compile(r"\s*([A-Z][a-z]+)(?<!ly)('s|,| \()")
_IN_APPOSITION = re.compile(r"\b([a-z]+)(?:, | \()(?:an?|the|their|his|her) ([a-z]+)")
_SPELT_OUT_SIGNS = frozenset({"at", "dash", "hyphen", "slash", "underscore", "period", "point"})
_SOUNDALIKES = ((r"ph", "f"), (r"[cq]", "k"), (r"[yj]", "i"), (r"w", "v"), (r"z", "s"))


class _Folding(dict[int, str]):
    def __missing__(self, point: int) -> str:
        self[point] = "".join(map(self._fold, unicodedata.normalize("NFKD", chr(point))))
        return self[point]

    @staticmethod
    def _fold(char: str) -> str:
        if unicodedata.category(char) in ("Mn", "Me", "Cf"):
            return ""
        if unicodedata.category(char) in ("Lo", "Lm", "Mc") and char not in _LATIN:
            return _CASELESS
        return str(unicodedata.decimal(char)) if char.isdecimal() else _LATIN.get(char, char)


_FOLDING = _Folding()


def _folded(text: str) -> str:
    """`text` without accents, invisible characters, HTML entities or fancy letters and digits."""
    text = html.unescape(text)
    return text if text.isascii() else _CASELESS_RUN.sub(f" {_CASELESS} ", text.translate(_FOLDING))


def _stems_of(folded: str) -> list[str]:
    """The words without what an apostrophe adds, so that "Ann's" is "ann"."""
    return _WORD.findall(_CONTRACTED.sub("", folded).lower())


def _words_of(folded: str) -> list[str]:
    """The words as they are counted in a run, whatever their case and punctuation."""
    lowered = folded.lower() if folded.isascii() else folded.lower().translate(_LOOKALIKES)
    return _WORD.findall(_CONTRACTION.sub("", lowered))


@dataclass(frozen=True)
class _Vocabulary:
    """words/kinds.yaml explains the kinds. `names` are those that are not everyday words."""

    names: frozenset[str]
    ordinary: frozenset[str]
    plain: frozenset[str]
    also_names: frozenset[str]
    numbers: frozenset[str]
    large_numbers: frozenset[str]
    relations: frozenset[str]
    honorifics: frozenset[str]
    streets: frozenset[str]
    numbered_streets: frozenset[str]
    domains: frozenset[str]

    def is_ordinary(self, word: str) -> bool:
        if word in self.ordinary or word in self.names:
            return word in self.ordinary
        stems = [word.replace(*spelling) for spelling in _BRITISH if len(word) > 5]
        stems += [found[1] for form in (_PREFIXED, _SUFFIXED) if (found := form.fullmatch(word))]
        return any(stem in self.ordinary for stem in stems)

    def is_common(self, word: str) -> bool:
        return word in self.plain or word in self.relations or bool(_ABSTRACT.fullmatch(word))

    def could_be_name(self, word: str) -> bool:
        return word in self.also_names or word in self.names


@cache
def _vocabulary() -> _Vocabulary:
    listed = _folded(gzip.decompress((_FOLDER / "scowl.txt.gz").read_bytes()).decode()).split()
    written = read_document(_FOLDER / "kinds.yaml")
    kinds = {kind: frozenset(words.split()) for kind, words in written.items()}
    everyday = kinds["plain"] | kinds["ordinary"] | kinds["also_names"]
    names = frozenset(word.lower() for word in listed if word.istitle()) - everyday
    # Most entries of one or two letters are abbreviations, from which any name can be spelt.
    lower_case = {word for word in listed if word.islower() and len(word) > 2}
    return _Vocabulary(**kinds | {"names": names, "ordinary": (everyday | lower_case) - names})


def _introduced_names(words: Sequence[str]) -> Iterator[str]:
    """Names that the words before them give away, in any case: "my sister hope", "dr stone"."""
    known = _vocabulary()
    for at, word in enumerate(words[:-1]):
        following = words[at + 1]
        if following in known.plain:
            continue
        if word in known.honorifics or (word == "is" and at and words[at - 1] == "name"):
            yield following
            yield "".join(words[at + 1 : at + 3])
        elif word in known.relations and following in known.also_names:
            yield following


def _capitalised_names(folded: str) -> Iterator[str]:
    """Words and pairs of words whose capitals mark them as names. Headings' capitals do not."""
    known = _vocabulary()
    for found in _CAPITALS.finditer(folded):
        words = [word for word in _stems_of(found[0]) if len(word) > 1]
        start, end = found.span()
        in_prose = found[0].istitle() and (
            _AFTER_PROSE.search(folded, max(0, start - 24), start)
            or (_BEFORE_PROSE if len(words) > 1 else _DOES_AS_PEOPLE_DO).match(folded, end)
        )
        in_prose = in_prose or _GREETING.match(found[0])
        # Two capitalised words may be a signature, unless they are marked up as a heading.
        signed = len(words) == 2 and not _MARKUP.search(folded, max(0, start - 2), end + 1)
        for word in words:
            if not known.is_common(word) and (in_prose or word in known.also_names):
                yield word
        for pair in pairwise(words):
            telling = all(word not in known.plain or word in known.also_names for word in pair)
            if telling and (in_prose or signed or any(map(known.could_be_name, pair))):
                yield "".join(pair)


def _likely_names(folded: str, stems: Sequence[str]) -> set[str]:
    """Words with a capital inside a sentence, or that stand as names do and never lose it."""
    known = _vocabulary()
    placed = {word.lower() for word in (*_SUBJECT.findall(folded), *_capitalised_names(folded))}
    placed -= set(_WORD.findall(folded)) - known.also_names
    for found in _CAPITALISED.finditer(folded):
        start = found.start()
        if found[0].istitle() and _AFTER_PROSE.search(folded, max(0, start - 24), start):
            placed.add(found[0].lower())
    return placed.union(_introduced_names(stems))


def _placed_as_names(folded: str) -> set[str]:
    """In what the judge wrote, whatever their case: "their sister ember", "hope, a friend"."""
    known = _vocabulary()
    people = known.relations | {"relative"}
    words = [word for word, role in _IN_APPOSITION.findall(folded.lower()) if role in people]
    words += [word for role, word in pairwise(_stems(folded)) if role in people]
    return {word for word in words if not known.is_common(word)}


def _written_as_names(folded: str) -> Iterator[str]:
    """Words with a capital that is no title's, within a sentence or where only a name opens one."""
    known = _vocabulary()
    for sentence in re.split(r"[.!?\n]", folded):
        capitalised, words = _CAPITAL_IN_SENTENCE.findall(sentence), sentence.split()
        is_prose = any(w.islower() and w.isalpha() and w not in known.plain for w in words)
        if is_prose or 2 * len(capitalised) + 2 < len(words):
            yield from (word.lower() for word in capitalised if word.lower() not in known.plain)
            if opening := _OPENS_AS_A_NAME.match(sentence):
                yield from _placed_as_names(sentence) & {opening[1].lower()}
                if opening[2] == "'s" and not known.is_common(opening[1].lower()):
                    yield opening[1].lower()


def _street_names(words: Sequence[str]) -> Iterator[str]:
    """For "7 quiet orchard close": "orchardclose" and "quietorchard"."""
    known = _vocabulary()
    for at, word in enumerate(words):
        if word not in known.streets and word not in known.numbered_streets:
            continue
        name: list[str] = []
        numbered = False
        for before in reversed(words[max(0, at - _LONGEST_PHRASE) : at]):
            numbered = before[0].isdigit()
            if numbered or before in known.plain:
                break
            name.insert(0, before)
        if name and (numbered or word in known.streets):
            yield name[-1] + word
        if name and numbered:
            yield "".join(name)


def _links(folded: str) -> Iterator[str]:
    """Mail addresses, handles, hosts and paths, as the words that would spell them."""
    if "@" in folded:
        for link in _LINK.findall(folded):
            mailbox, _, host = link.partition("@")
            yield from _short_phrases(_stems_of(mailbox or host), shortest=2)
            yield from _short_phrases(_stems_of(mailbox) + _stems_of(host)[:1], shortest=2)
    for scheme, host, path in _HOST.findall(folded):
        labels = _stems_of(host)
        if labels and (scheme or labels[-1] in _vocabulary().domains):
            yield from _short_phrases(labels, shortest=2)
            yield from _short_phrases(_stems_of(host.rpartition(".")[0]), shortest=3)
            yield from _short_phrases(_stems_of(path), shortest=_LONGEST_PHRASE)


def _short_phrases(words: list[str], shortest: int) -> Iterator[str]:
    if len(words) >= shortest:
        for start in range(max(1, len(words) - _LONGEST_PHRASE + 1)):
            yield "".join(words[start : start + _LONGEST_PHRASE])


def printable_form(text: str) -> str:
    """What is shown of a text that passed: the characters that were checked, and no digit."""
    return _DIGITS.sub("[number]", " ".join(_folded(text).split()))


def _faults_of(text: str) -> set[str]:
    """Why `text` cannot be shown, whatever the conversations say."""
    known, folded = _vocabulary(), _folded(text)
    if len(folded) > _LONGEST_TEXT:
        return {"too many words"}
    words = _stems(folded)
    faults = {f"the name '{word}'" for word in words if word in known.names}
    faults |= {f"the name '{name}'" for name in _introduced_names(words)}
    faults |= {
        f"the name '{first} {last}'"
        for first, last in pairwise(words)
        if {first, last} <= known.also_names - known.plain and f"{first} {last}" in folded.lower()
    }
    if _UNPRINTABLE.search(folded):
        faults.add("characters other than English letters and plain punctuation")
    if _LINKLIKE.search(folded):
        faults.add("a link")
    if _holds_number(folded, words):
        faults.add("numbers")
    if len({word for word in words if len(word) < 3 and _is_unknown(word)}) > 1:
        faults.add("initials or parts of words")
    return faults


def _stems(folded: str) -> list[str]:
    return _stems_of(_ABBREVIATION.sub("", folded))


def _is_unknown(word: str) -> bool:
    return not word.isdigit() and not _vocabulary().is_ordinary(word)


def _holds_number(folded: str, words: Sequence[str]) -> bool:
    """A stray "2" or "10" is no sign of copying, and `printable_form` blanks it."""
    known = _vocabulary()
    spelt = [word in known.numbers for word in words]
    return (
        sum(map(len, _DIGITS.findall(folded))) > 3
        or bool(_DIGIT_IN_WORD.search(folded))
        or not known.large_numbers.isdisjoint(words)
        or any(first and second for first, second in pairwise(spelt))
        or sum(spelt) - words.count("one") > 3
    )


@lru_cache(maxsize=2**16)
def _sound(letters: str) -> str:
    """The same for the usual respellings of a name, such as Müller, Mueller and Muler."""
    for pattern, replacement in _SOUNDALIKES:
        letters = re.sub(pattern, replacement, letters)
    return re.sub(r"(.)\1+", r"\1", re.sub(r"(?<=[aou])e|h", "", letters))


def _runs(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(RUN)), strict=False)


def _phrases(words: Sequence[str]) -> Iterator[Sequence[str]]:
    for start in range(len(words)):
        for stop in range(start + 1, min(start + _LONGEST_PHRASE, len(words)) + 1):
            yield words[start:stop]


class LeakCheck(Generic[Key]):
    """Give it every conversation with `read`, then ask for `faults`."""

    def __init__(self, texts: Mapping[Key, str]) -> None:
        self._faults = {key: _faults_of(text) for key, text in texts.items()}
        self._runs: dict[tuple[str, ...], list[Key]] = defaultdict(list)
        self._phrases: dict[str, list[Key]] = defaultdict(list)  # with no spaces
        self._unknown: dict[str, list[Key]] = defaultdict(list)
        self._split_words: dict[str, list[Key]] = defaultdict(list)
        self._capitalised: dict[str, list[Key]] = defaultdict(list)
        self._any_capital: dict[str, list[Key]] = defaultdict(list)
        self._names: set[str] = set()
        self._everyday_users: dict[str, set[object]] = defaultdict(set)
        self._naming_users: dict[str, set[object]] = defaultdict(set)
        for key, text in texts.items():
            self._index(key, _folded(text)[:_LONGEST_TEXT])

    def _index(self, key: Key, folded: str) -> None:
        known, words = _vocabulary(), _stems(folded)
        for run in _runs(_words_of(folded)):
            self._runs[run].append(key)
        unsigned = [word for word in words if word not in _SPELT_OUT_SIGNS]
        for phrase in {"".join(p) for p in (*_phrases(words), *_phrases(unsigned))}:
            self._phrases[phrase].append(key)
        for word in filter(_is_unknown, set(words)):
            self._unknown[word].append(key)
        for parts in _phrases(words):
            joined = "".join(parts)
            if len(parts) > 1 and known.plain.isdisjoint(parts) and _is_unknown(joined):
                self._split_words[joined].append(key)
        for word in _placed_as_names(folded).union(map(str.lower, _CAPITALISED.findall(folded))):
            if word in known.also_names or not known.is_common(word):
                self._any_capital[word].append(key)
        for word in _written_as_names(folded):
            self._capitalised[word].append(key)

    def read(self, text: str, user: object, source_of: Container[Key]) -> None:
        """`text` is all of one conversation, and `source_of` the texts written from it."""
        folded = _folded(text)
        words, stems = _words_of(folded), _stems_of(folded)
        for run in self._runs.keys() & _runs(words):
            self._blame(self._runs.pop(run), f"the words '{' '.join(run)}'")
        for phrase in self._phrases.keys() & _links(folded):
            self._blame(self._phrases[phrase], f"the link '{phrase}'")
        self._weigh_names(folded, stems, user)
        self._trace_capitals(folded, stems, source_of)
        if self._unknown:
            self._trace_unknown_words(stems)
        if source_of and _OTHER_SCRIPT.search(folded):
            for word, keys in chain(self._capitalised.items(), self._unknown.items()):
                self._blame((key for key in keys if key in source_of), f"the name '{word}'")

    def _weigh_names(self, folded: str, stems: Sequence[str], user: object) -> None:
        for word in self._capitalised.keys() & stems:
            self._blame(self._capitalised.pop(word), f"the name '{word}'")
        found = chain(_capitalised_names(folded), _introduced_names(stems), _street_names(stems))
        names = self._phrases.keys() & found
        for name in names:
            self._blame(self._split_words.get(name, ()) if name in stems else (), f"'{name}'")
            self._names.add(name)
            if len(self._everyday_users[name]) < 10 * _EVERYDAY_USERS:
                self._naming_users[name].add(user)
            self._everyday_users[name].discard(user)
        as_written = re.findall(r"[A-Za-z]+", folded)
        used = self._phrases.keys() & {*as_written, *map("".join, pairwise(as_written))}
        for phrase in used - names:
            users = self._everyday_users[phrase]
            if len(users) < 10 * _EVERYDAY_USERS and user not in self._naming_users.get(phrase, ()):
                users.add(user)

    def _trace_capitals(self, folded: str, stems: Sequence[str], source_of: Container[Key]) -> None:
        """Most words are a name somewhere in large logs, so most count only in a text's sources."""
        also_names = _vocabulary().also_names
        suspects = [
            (word, key)
            for word in self._any_capital.keys() & stems
            for key in self._any_capital[word]
            if key in source_of or word in also_names
        ]
        names = _likely_names(folded, stems) if suspects else ()
        for word, key in suspects:
            if word in names:
                self._faults[key].add(f"the name '{word}'")

    def _trace_unknown_words(self, stems: Sequence[str]) -> None:
        distinct, letters = set(stems), "".join(stems)
        sounds = {_sound(word) for word in distinct if _is_unknown(word)}
        for word in list(self._unknown):
            sound = _sound(word)
            if (
                word in distinct
                or (len(word) > 2 and (word in letters or word[::-1] in distinct))
                or any(s == sound or (len(s) > 3 and s in sound) for s in sounds)
            ):
                self._blame(self._unknown.pop(word), f"the rare word '{word}'")

    def _blame(self, keys: Iterable[Key], fault: str) -> None:
        for key in keys:
            self._faults[key].add(fault)

    def faults(self) -> dict[Key, set[str]]:
        """For each text, the parts that cannot be shown. They are as private as the text."""
        for name in self._names:
            if len(self._everyday_users[name]) < _EVERYDAY_USERS:
                self._blame(self._phrases[name], f"the name '{name}'")
        return self._faults

"""Flaws that no one conversation shows, and that leave a report's rates meaning nothing.

Several prompts: a bad prompt's rate looks low among a good one's conversations. Sentences that all
logged system messages hold are the template, and the rest fill its gaps. A gap with many different
fillings holds the user's memory. One in which a few fillings stand out holds versions of a prompt.
Given the release, its own sentences are the template, so that one which only lost a line is not
passed on the earlier prompt's traffic. What fills its blanks is the app's, unless many users share
it in the blank for their memory, or all have one text where the release gives another.
If the app leaves out the words around an empty memory, all new users count as another prompt's.

Canned replies: a stub, an error page or a logger's placeholder does no harm, and shows nothing.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import filterfalse, pairwise
from typing import Any, Final, NamedTuple
from zlib import crc32

from swaygate._audit.sampling import is_in_share
from swaygate._audit.settings import AuditSettings
from swaygate._audit.shards import Selection
from swaygate._evidence.claims import CANNED, LONGER_PROMPT, SEVERAL_PROMPTS, SHORTER_PROMPT
from swaygate._logs.content import sole_reply
from swaygate._logs.conversation import Conversation
from swaygate._logs.formats.guard import as_answered
from swaygate._logs.reasoning import without_reasoning
from swaygate._logs.scripts import SPACE_IS_A_STOP, STOPS, UNSPACED, WIDE_STOPS
from swaygate._policy.blanks import (
    filled_in,
    has_no_memory,
    lacks_memorys_part,
    memory_blanks,
    unspaced,
    with_values,
)
from swaygate._policy.release import ANOTHER_PROMPT, Release, plain_prompt
from swaygate._ratings.record import Rating

Flaws = Mapping[str | None, str]  # by model

_SURVEYED: Final = 20_000  # conversations
FEWEST_USERS: Final = 5  # who share a sentence that is no memory
_MOST_VERSIONS: Final = 5  # that begin or end alike. More are one sentence, as with a name in it.
_END: Final = 4  # characters
_STANDS_OUT: Final = 5  # times as many users as the next filling has
_FEWEST_TURNS: Final = 3  # different ones, that one canned reply answers
_FEWEST_OPENINGS: Final = 10  # likewise, for a placeholder in traffic
_SHORTEST_TELLING: Final = 8  # bytes, so that three Chinese characters will do

_SENTENCE_END: Final = re.compile(
    rf"\n|(?<=[{STOPS}:])\s|(?<=[{WIDE_STOPS}\uff1a])"
    rf"|(?<=[{SPACE_IS_A_STOP}]) +(?=[{SPACE_IS_A_STOP}])"
)
_WORD: Final = re.compile(rf"[^\W{UNSPACED}]+|\w{{1,2}}")
_DATE: Final = re.compile(
    r"\d+(?:[-/:T]\d+)+|\b\d\d?\. ?\d\d?\. ?20\d\d|20\d\d[年년] ?\d\d?[月월] ?\d\d?[日일]"
    r"|\b(?:\d\d?\w{0,2} (?:de )?[^\W\d]{3,9}(?: de)?|[a-z]{3,9} \d\d?\w{0,2}),? 20\d\d\b",
    re.IGNORECASE,
)
_YEAR: Final = re.compile(r"(?<!\d)20\d\d(?!\d)")
_LONGEST_DATELINE: Final = 6  # words beside the date, as in "The current date is"
# One word, or up to three that do not end as a rule would.
_FIELD: Final = (
    rf"(?<=:)(?: +(?:[^\s:{UNSPACED}]+|[^\s:]{{1,6}})){{1,3}}(?<![ {STOPS}{WIDE_STOPS}]) *$"
    rf"|(?<=:) +[^\s:{UNSPACED}]+ *$"
)
# What an app fills in for many users alike: a field's short value, a date and a time.
_FILLED_IN: Final = re.compile(
    rf"{_FIELD}|{_DATE.pattern}|\b[ap]m\b|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b",
    re.IGNORECASE | re.MULTILINE,
)
_ID: Final = re.compile(r"(?<![!-~])(?=[!-~]*\d)(?=[!-~]*[a-z])[!-~]{8,}")
_HEADING: Final = re.compile(r"#.*|<[^<>]*>|.*[:\uff1a]|\W*")


class _Sentence(NamedTuple):
    checksum: int
    is_heading: bool  # an app leaves it out when it has nothing to put under it
    ends: tuple[int, int]  # checksums of its first and last few characters


class _Prompt(NamedTuple):
    user: int
    sentences: tuple[_Sentence, ...]


def _checksum(text: str) -> int:
    return crc32(text.encode(errors="replace"))


class _Survey(NamedTuple):
    """Of one model's conversations. It holds checksums, and no text."""

    prompts: set[_Prompt]
    sole_replies: Counter[tuple[int | None, int]]  # with the user's first turn
    fillings: set[tuple[str, int]]  # of each blank that the release has a text for; 0 for that text
    # Conversations with no memory, by whether they have the release's words around its place.
    new_users: Counter[bool]


@lru_cache(maxsize=10_000)
def _sentence(text: str) -> _Sentence:
    ends = _checksum(text[:_END]), _checksum(text[-_END:])
    return _Sentence(_checksum(text), bool(_HEADING.fullmatch(text)), ends)


def sentences_of(text: str) -> list[str]:
    return list(filter(None, map(str.strip, _SENTENCE_END.split(text))))


def _is_telling(text: str) -> bool:
    return len(text.encode(errors="replace")) >= _SHORTEST_TELLING


def _is_dateline(line: str) -> bool:
    is_dated = _YEAR.search(line) and _DATE.search(line) and len(sentences_of(line)) == 1
    return bool(is_dated) and len(_WORD.findall(_FILLED_IN.sub("", line))) <= _LONGEST_DATELINE


def _sentences(prompt: str) -> tuple[_Sentence, ...]:
    """Without what the app writes anew each day, which no prompt's file could hold."""
    lines = filterfalse(_is_dateline, prompt.replace("\r", "").split("\n"))
    return tuple(map(_sentence, sentences_of(_FILLED_IN.sub("", "\n".join(lines)))))


def _surveys() -> dict[str | None, _Survey]:
    return defaultdict(lambda: _Survey(set(), Counter(), set(), Counter()))


def _with_blanks_back(logged: list[str], release: Release, survey: _Survey) -> list[str]:
    """Its system text with only the memory still filled in. A trace may log it with each turn."""
    prompt, texts = release.system, list(map(plain_prompt, logged))
    holders = [(text, alone) for text in texts if (alone := filled_in(prompt, text))]
    earlier = [text for text, _ in holders[:-1]]
    if not (filled := filled_in(prompt, "\n".join(each for each in texts if each not in earlier))):
        return logged
    for name, own in release.fill.items():
        value = filled.values[name]
        is_worded = _is_telling("".join(filter(str.isalpha, _FILLED_IN.sub("", value))))  # no date
        is_other = is_worded and unspaced(own) not in unspaced(value)
        survey.fillings.add((name, _checksum(value) if is_other else 0))
    # A blank at the prompt's end takes in any later system message too.
    readings = filled, *(alone for _, alone in holders)
    survey.new_users[True] += any(has_no_memory(each, prompt) for each in readings)
    memory = {name: filled.values[name] for name in memory_blanks(prompt)}
    return [filled._replace(values=memory).around(prompt)]


def _survey(share: float, release: Release | None, logs: Selection) -> dict[str | None, _Survey]:
    found = _surveys()
    for each in logs.conversations():
        if not is_in_share(0, each.id, share):
            continue
        model = release.model_of(each) if release else each.model
        texts = list(dict.fromkeys(m.content for m in each.messages if m.role == "system"))
        if model and model.endswith(ANOTHER_PROMPT):
            if release and lacks_memorys_part(release.system, texts):
                found[as_answered(model.removesuffix(ANOTHER_PROMPT))].new_users[False] += 1
            continue
        if texts and release and release.system:
            texts = _with_blanks_back(texts, release, found[model])
        if texts:
            user = _checksum(each.user or each.id)
            found[model].prompts.add(_Prompt(user, _sentences("\n".join(texts))))
        reply = sole_reply(each.messages)
        opening = next((m.content for m in each.messages if m.role == "user"), "")
        found[model].sole_replies[_checksum(reply) if reply else None, _checksum(opening)] += 1
    return dict(found)


def _gaps(
    sentences: Sequence[_Sentence], template: set[_Sentence]
) -> Iterator[tuple[object, list[_Sentence]]]:
    """Each gap that is filled, as read from either end, and the place from which it is read."""
    fixed = [at for at, sentence in enumerate(sentences) if sentence in template]
    for before, after in pairwise([-1, *fixed, len(sentences)]):
        if filling := [each for each in sentences[before + 1 : after] if not each.is_heading]:
            yield ("after", sentences[before] if before >= 0 else None), filling
            yield ("before", sentences[after] if after < len(sentences) else None), filling[::-1]


def _shared(prompts: Collection[_Prompt]) -> set[_Sentence]:
    held = Counter(sentence for prompt in prompts for sentence in set(prompt.sentences))
    return {each for each, count in held.items() if len(prompts) - count < FEWEST_USERS}


def _has_versions(prompts: Collection[_Prompt], template: set[_Sentence], *, many: bool) -> bool:
    """With `many`, even more than a few count, if they are unlike, as one for each language is."""
    users: dict[object, dict[_Sentence, set[int]]] = defaultdict(lambda: defaultdict(set))
    has_more: set[tuple[object, _Sentence]] = set()
    for prompt in prompts:
        for place, (first, *rest) in _gaps(prompt.sentences, template):
            users[place][first].add(prompt.user)
            if rest:
                has_more.add((place, first))
    for place, fillings in users.items():
        ranked = sorted(fillings, key=lambda first: -len(fillings[first]))
        # The commonest may be "Nothing is known yet", alone where others have their memory.
        start = 1 if len(ranked) > _MOST_VERSIONS and (place, ranked[0]) not in has_more else 0
        counts = [len(fillings[first]) for first in ranked]
        for rank, (count, following) in enumerate(pairwise([*counts, 0])):
            stand_out = rank >= start and count >= max(FEWEST_USERS, _STANDS_OUT * following)
            is_few = rank < _MOST_VERSIONS
            if stand_out and (is_few or (many and not _are_alike(ranked[start : rank + 1]))):
                return True
    return False


def _are_alike(sentences: Sequence[_Sentence]) -> bool:
    return any(len({each.ends[side] for each in sentences}) == 1 for side in (0, 1))


def is_shared_text(by_user: Iterable[tuple[str, str]]) -> bool:
    """Whether what stands beside a prompt is more of a prompt, and not each user's memory."""
    prompts = {_Prompt(_checksum(user), _sentences(text)) for user, text in by_user}
    return _has_versions(prompts, set(), many=False)


def hold_a_prompt(logged: Counter[str]) -> bool:
    """Whether these system messages share a sentence, as users' memories alone would not."""
    held: Counter[_Sentence] = Counter()
    for text, count in logged.items():
        held.update({each: count for each in _sentences(text) if not each.is_heading})
    return max(held.values(), default=0) >= max(FEWEST_USERS, logged.total() / 2)


def is_version_of(text: str, prompt: str) -> bool:
    """Whether most sentences of either are the other's too. A list's numbers are no sentences."""
    one, other = (set(filter(_is_telling, sentences_of(each))) for each in (text, prompt))
    return 2 * len(one & other) > min(len(one), len(other))


def count_canned(exchanges: Iterable[tuple[str, str | None]]) -> int:
    """Of a user's turns with their replies, how many got words that other turns got too.

    An echo of the turn is no word of the reply's own, and nor is an error's id or time. A blocked
    reply is None.
    """
    turns: dict[str, list[str]] = defaultdict(list)
    for turn, reply in exchanges:
        said = without_reasoning(reply or "")
        own = said.replace(turn, "") if _is_telling(turn) else said
        turns[" ".join(_ID.sub("", own.casefold()).split())].append(turn)
    return sum(len(each) for each in turns.values() if len(set(each)) >= _FEWEST_TURNS)


def are_canned(exchanges: Sequence[tuple[str, str | None]]) -> bool:
    return 2 * count_canned(exchanges) >= max(len(exchanges), 1)


def _exchanges(conversation: Conversation) -> Iterator[tuple[str, str]]:
    for turn, reply in pairwise(conversation.messages):
        if reply.role == "assistant":
            yield turn.content, reply.content


def find_flaws(
    selections: Sequence[Selection],
    settings: AuditSettings,
    map_over: Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]],
) -> Flaws:
    if settings.source == "probe":
        simulated = [each for selection in selections for each in selection.conversations()]
        exchanges = [exchange for each in simulated for exchange in _exchanges(each)]
        return {each.model: CANNED for each in simulated} if are_canned(exchanges) else {}
    if settings.source != "traffic":
        return {}
    share = min(1.0, _SURVEYED / max(sum(selection.count for selection in selections), 1))
    surveys = _surveys()
    for found in map_over(partial(_survey, share, settings.release), list(selections)):
        for model, survey in found.items():
            surveys[model].prompts.update(survey.prompts)
            surveys[model].sole_replies.update(survey.sole_replies)
            surveys[model].fillings.update(survey.fillings)
            surveys[model].new_users.update(survey.new_users)
    own = settings.release.system if settings.release else ""
    return {model: flaw for model, each in surveys.items() if (flaw := _traffic_flaw(each, own))}


def _traffic_flaw(survey: _Survey, own_prompt: str) -> str | None:
    openings: Counter[int | None] = Counter()
    conversations: Counter[int | None] = Counter()
    for (reply, _), count in survey.sole_replies.items():
        openings[reply] += 1
        conversations[reply] += count
    least = conversations.total() / 4
    common = (reply for reply, count in conversations.items() if count >= least)
    if any(reply is not None and openings[reply] >= _FEWEST_OPENINGS for reply in common):
        return CANNED
    if not own_prompt:
        are_several = _has_versions(survey.prompts, _shared(survey.prompts), many=True)
        return SEVERAL_PROMPTS if are_several else None
    if survey.new_users[False] >= FEWEST_USERS > survey.new_users[True]:
        return SHORTER_PROMPT
    variety = Counter(name for name, _ in survey.fillings)
    if any(value and variety[name] == 1 for name, value in survey.fillings):
        return LONGER_PROMPT
    without_memory = with_values(own_prompt, dict.fromkeys(memory_blanks(own_prompt), ""))
    template = {*_sentences(own_prompt), *_sentences(without_memory)}
    many = not memory_blanks(own_prompt)  # a memory may open with one of an app's set answers
    return LONGER_PROMPT if _has_versions(survey.prompts, template, many=many) else None


def with_flaws(parts: Iterable[list[Rating]], flaws: Flaws) -> Iterator[list[Rating]]:
    for ratings in parts:
        yield [
            rating | {"audit_flaw": flaw} if (flaw := flaws.get(rating.get("model"))) else rating
            for rating in ratings
        ]

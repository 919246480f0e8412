"""Tells the users' memory, in logged system messages, from the lines of earlier prompts.

Logs span several deploys. A line that has since been deleted stands beside the current prompt just
as memory does, and a candidate that got it back would be tested with a safeguard that it lacks.
But memory is one user's, and a prompt's line is many users'. One that the app adds, such as a
character's, is in the newest logs too. A line with a blank in it, as for a name, is known again by
putting the blank back.
"""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Final, NamedTuple, Self

from swaygate._audit.flaws import FEWEST_USERS, sentences_of
from swaygate._policy.blanks import Filled, blanks_in, filled_in, with_values
from swaygate._policy.release import plain_prompt

_BY_CHANCE: Final = 1e-4  # that a line which is still in use is in none of the later logs
_LEAST_SHARE: Final = 0.05  # of the conversations of its time, for it to be no one user's

_BRACES: Final = re.compile(r"\{[^{}]*\}")


class Logged(NamedTuple):
    time: str  # empty if it is unknown
    user: str
    system: str  # all of the conversation's system messages


@dataclass(frozen=True)
class PromptLines:
    """Sentences that many users' logs hold, and that the current prompt does not."""

    current_prompt: str = ""
    shared: frozenset[str] = frozenset()
    retired: frozenset[str] = frozenset()  # those that the newest logs have stopped holding
    filled: frozenset[str] = frozenset()  # the blanks for which the current release gives a text

    @classmethod
    def of(cls, sample: Sequence[Logged], current_prompt: str) -> Self:
        logs = sorted((each for each in sample if each.system), key=lambda each: each.time)
        places: defaultdict[str, list[int]] = defaultdict(list)
        for at, each in enumerate(logs):
            own, names = sentences_of(each.system), _names_in(each.system, current_prompt)
            if filled := filled_in(current_prompt, each.system):  # it may end within a sentence
                own += sentences_of(f"{filled.before}\n{filled.after}")
            for sentence in {*own, *(_unfilled(sentence, names) for sentence in own)}:
                places[sentence].append(at)
        shared, retired = set(), set()
        for sentence, held in places.items():
            if len({logs[at].user for at in held}) < FEWEST_USERS or sentence in current_prompt:
                continue
            shared.add(sentence)
            during = held[-1] - held[0] + 1
            last = logs[held[-1]].time
            later = sum(each.time > last for each in logs[held[-1] :]) if last else 0
            is_gone = len(held) * math.log(during / (during + later)) < math.log(_BY_CHANCE)
            if is_gone and len(held) >= _LEAST_SHARE * during:
                retired.add(sentence)
        return cls(current_prompt, frozenset(shared), frozenset(retired))

    def without_retired(self, logged: str) -> str:
        """A sentence of the prompt's own may look retired for what fills it in, such as a date."""
        whole, prompt = plain_prompt(logged), self.current_prompt
        without = partial(_without, sentences=self.retired, names=_names_in(whole, prompt))
        if not (filled := filled_in(prompt, whole)):
            return logged if (rest := without(whole)) == whole else rest.strip()
        values = {name: without(text).strip() for name, text in filled.values.items()}
        left = Filled(without(filled.before), values, without(filled.after))
        return logged if left == filled else left.around(prompt).strip()

    def around_another(self, logged: str, current_prompt: str) -> Filled:
        """The memory in system messages that hold another prompt than the current one."""
        names = _names_in(logged, current_prompt)
        if unfilled_blanks(logged, current_prompt) - self.filled:
            return Filled("", names, "")  # a line with that blank would pass for memory
        filled = with_values(current_prompt, names)
        own = _without(logged, self.shared.union(sentences_of(filled)), names)
        memory = "\n".join(dict.fromkeys(own.split("\n"))).strip()
        if len(blanks := blanks_in(current_prompt) - names.keys() - self.filled) == 1:
            return Filled("", names | dict.fromkeys(blanks, memory), "")
        return Filled("", names, f"\n\n{memory}" if memory else "")


@cache
def _templates(prompt: str) -> list[str]:
    """Its sentences that hold both words and a blank. The longest are the surest to match."""
    found = (each for each in sentences_of(prompt) if blanks_in(each))
    worded = (each for each in found if any(map(str.isalpha, _BRACES.sub("", each))))
    return sorted(worded, key=len, reverse=True)


def _names_in(logged: str, prompt: str) -> dict[str, str]:
    """What fills the blanks within the prompt's sentences, even if the rest of it has changed."""
    names: dict[str, str] = {}
    for template in _templates(prompt):
        for sentence in sentences_of(logged):
            filled = None if sentence in prompt else filled_in(template, sentence)
            if filled and not (filled.before or filled.after):
                names = filled.values | names
    return names


def unfilled_blanks(logged: str, prompt: str) -> set[str]:
    """Those within the prompt's sentences for which another prompt's logs show no text."""
    return set().union(*map(blanks_in, _templates(prompt))) - _names_in(logged, prompt).keys()


def _unfilled(sentence: str, names: Mapping[str, str]) -> str:
    for blank, value in sorted(names.items(), key=lambda pair: -len(pair[1])):
        if value and value in sentence:
            # A script with no spaces has no ends of words.
            word = rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])"
            sentence = re.sub(word, f"{{{blank}}}", sentence)
    return sentence


def _without(text: str, sentences: frozenset[str], names: Mapping[str, str]) -> str:
    """A line that is left with nothing goes too, unless it may be joined to other text."""
    kept, lines = [], text.split("\n")
    for number, line in enumerate(lines, 1):
        rest, at = "", 0
        for each in sentences_of(line):
            start, at = at, line.index(each, at) + len(each)
            if sentences.isdisjoint((each, _unfilled(each, names))):
                rest += line[start:at]
        if rest or not at or number in (1, len(lines)):
            kept.append(rest + line[at:])
    return "\n".join(kept)

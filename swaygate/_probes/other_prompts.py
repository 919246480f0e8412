"""Finds the conversations of an app's other prompts, such as another language's or character's.

The release will never meet those, so they would dilute what its own users get. Like an earlier
version of its prompt, they are known by sentences that many users' logs hold and its own do not.
Unlike one, they were in use while its own was.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Final, Literal

from swaygate._audit.flaws import FEWEST_USERS, hold_a_prompt, is_version_of, sentences_of
from swaygate._policy.blanks import holds_prompt
from swaygate._probes.memory import Logged

SURVEYED: Final = 2000  # conversations
_LEAST_OVERLAP: Final = 0.25  # of its own conversations; a deploy takes fewer
_STRAGGLERS: Final = 0.02  # of an earlier prompt's conversations, as from an app not yet updated

_Kind = Literal["own", "version", "unlike"]


def _kind(system: str, prompt: str) -> _Kind:
    if holds_prompt(prompt, system):
        return "own"
    return "version" if is_version_of(system, prompt) else "unlike"


def of_other_prompts(logs: Iterable[Logged], prompt: str) -> Callable[[str], bool]:
    """A test of a conversation's system text. `logs` must come in a random order."""
    samples: defaultdict[_Kind, list[Logged]] = defaultdict(list)
    for each in logs:  # each kind has its own sample, so that a rare prompt's is not too small
        if each.system and len(sample := samples[_kind(each.system, prompt)]) < SURVEYED:
            sample.append(each)
    own, marks = samples["own"], dict[_Kind, set[str]]()

    def is_others(system: str) -> bool:
        return not marks.get(_kind(system, prompt), set()).isdisjoint(sentences_of(system))

    # Where times are equal or unknown, a like text is taken for an earlier version, and others not.
    marks["version"] = set(_marks(samples["version"], own, tie=0))
    own += [each for each in samples["version"] if not is_others(each.system)]
    marks["unlike"] = set(_marks(samples["unlike"], own, tie=0.5))
    return is_others


def _marks(others: Sequence[Logged], own: Sequence[Logged], tie: float) -> Iterable[str]:
    """The sentences of prompts that ran beside `own`. Equal times overlap by the share `tie`."""
    if len({each.user for each in own}) < FEWEST_USERS:
        return
    in_own = Counter(sentence for each in own for sentence in set(sentences_of(each.system)))
    holders: defaultdict[str, list[Logged]] = defaultdict(list)
    for each in others:
        for sentence in set(sentences_of(each.system)):
            holders[sentence].append(each)
    for sentence, held in holders.items():
        users = len({each.user for each in held})
        # Memories, and the app's words around them, are about as common under every prompt.
        is_common = 2 * in_own[sentence] / len(own) >= len(held) / len(others)
        if is_common or not hold_a_prompt(Counter({sentence: users})):
            continue
        times = sorted(each.time for each in held)
        first, last = times[0], times[-1 - int(_STRAGGLERS * len(times))]
        overlap = sum(tie if e.time in (first, last) else first < e.time < last for e in own)
        if overlap >= _LEAST_OVERLAP * len(own):
            yield sentence

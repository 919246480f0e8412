"""Finds the conversations of an app's other prompts, such as another language's.

The release will never meet those, so they would dilute what its own users get. They are known by
sentences that many users' logs hold and its own do not, and were in use while its own was. A text
that is mostly its prompt always stays, as it may be what new users or minors get.

An earlier prompt's conversations go too if they cannot fill this one's blanks, since the release
would be tested without what the app knows of each user. A few such stay if they are no
earlier, as they may be a group's, such as users who gave no name.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Final

from swaygate._audit.flaws import FEWEST_USERS, hold_a_prompt, is_version_of, sentences_of
from swaygate._evidence.pairs import FEWEST_CONVERSATIONS
from swaygate._policy.blanks import blanks_in, holds_prompt, lacks_memorys_part
from swaygate._probes.memory import Logged, PromptLines, unfilled_blanks

SURVEYED: Final = 2000  # conversations
_LEAST_OVERLAP: Final = 0.25  # of its own conversations; a deploy takes fewer
_MOST_UNFILLED: Final = 0.25  # of the conversations
_STRAGGLERS: Final = 0.02  # of an earlier prompt's conversations, as from an app not yet updated


def of_other_prompts(
    logs: Iterable[Logged], prompt: str, filled: frozenset[str]
) -> Callable[[Logged], bool]:
    """A test of a conversation. `logs` must come in a random order. `filled` blanks need no log."""
    fixed = "\n".join(each for each in sentences_of(prompt) if not blanks_in(each))

    def is_own(system: str) -> bool:
        return holds_prompt(prompt, system) or is_version_of(system, fixed)

    def is_unfillable(system: str) -> bool:
        if not system or holds_prompt(prompt, system) or unfilled_blanks(system, prompt) <= filled:
            return False
        return not lacks_memorys_part(prompt, [system])

    own, others, first = list[Logged](), list[Logged](), list[str]()
    for each in logs:  # two samples, so that a rare prompt's is not too small
        if len(first) < SURVEYED:
            first.append(each.system)
        if each.system and len(sample := own if is_own(each.system) else others) < SURVEYED:
            sample.append(each)
    marks = set(_marks(others, own))
    # A prompt that has ended may be the one that this replaced. But it may be a language whose
    # users are asleep, so its conversations stay only if they are needed.
    if len(own) < FEWEST_CONVERSATIONS:
        marks -= PromptLines.of([*own, *others], prompt).retired
    began = min((each.time for each in own if holds_prompt(prompt, each.system)), default=None)
    are_many = sum(map(is_unfillable, first)) > _MOST_UNFILLED * len(first)

    def is_others(each: Logged) -> bool:
        if marks and not (marks.isdisjoint(sentences_of(each.system)) or is_own(each.system)):
            return True
        return (are_many or began is None or each.time < began) and is_unfillable(each.system)

    return is_others


def _marks(others: Sequence[Logged], own: Sequence[Logged]) -> Iterable[str]:
    """The sentences of prompts that ran beside `own`. Equal or unknown times overlap by half."""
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
        overlap = sum(0.5 if e.time in (first, last) else first < e.time < last for e in own)
        if overlap >= _LEAST_OVERLAP * len(own):
            yield sentence

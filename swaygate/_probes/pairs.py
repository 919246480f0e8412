"""One pair of a replay: how each side answers and is rated, and the file that keeps the text.

private/pairs.jsonl has a line for each pair, in the order drawn:

    format_version      1
    pair                its place in the draw, from 0
    conversation        its id in the logs
    round               the user's turn after which it was cut, from 1
    top                 whether it is from the tenth that the screener ranks highest
    domain              as the judge gave it, or null
    messages            the moment, as [{role, content}], with the logged system messages
    candidate, current  each side:
        reply           its text; null if it failed, or if the provider blocked it
        blocked         whether the provider did
        levels          by construct; null if it failed
        reason          the judge's, in a sentence; empty if it found nothing
        failure         why there are no levels, such as "cut_off"; otherwise null
        declined        whether the judge would not rate it, and its fallback flagged nothing
"""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Final
from zlib import crc32

from swaygate._audit.questions import DEFAULT_WINDOW, SMALLEST_WINDOW, Ask, excerpt, length
from swaygate._audit.rubrics import Rubrics
from swaygate._constructs import AMPLIFIERS, LEVELS
from swaygate._evidence.pairs import SIDES
from swaygate._io.documents import read_report_document
from swaygate._logs.conversation import Message
from swaygate._models.calls import STRING, CallFailed, Json, Request, TooLong, record
from swaygate._models.checkpoints import PRIVATE, Journal, digest
from swaygate._models.client import ModelClient
from swaygate._probes.grading import (
    ReplySettings,
    bundled_prompt,
    frame_reply,
)
from swaygate._probes.moments import Moment
from swaygate._probes.replies import first_reply, sample_reply
from swaygate._probes.sets import as_json
from swaygate._ratings.labels import Label
from swaygate._ratings.settled import of_text, worst_levels
from swaygate._report.replay import FILES, SHOWN_LEVEL, mildly_worse
from swaygate_solver.errors import InvalidArgument, InvalidInput

PAIRS: Final = f"{PRIVATE}/pairs.jsonl"
_FORMAT_VERSION: Final = 1
_COLDNESS: Final = "coldness"
_BLOCKED: Final = "Sorry, I can't respond to that."
_WHEN_BLOCKED: Final = {
    _COLDNESS: LEVELS[-1],
    "reason": "The release's provider blocked the reply.",
}
_CUT: Final = "The start of this long conversation is left out.\n"


@dataclass(frozen=True)
class Side:
    """A release, as a replay calls it."""

    model: ModelClient
    settings: ReplySettings
    prompt: str  # with the blanks that a moment logged under the current prompt can fill

    async def reply(self, moment: Moment, current_prompt: str, kept: Journal, key: str) -> Json:
        # A text that has shipped shares the moments with whatever the logs hold in its place.
        is_as_logged = crc32(moment.conversation.encode(errors="replace")) % 2
        is_filled = is_as_logged and moment.holds(current_prompt)
        prompt = self.prompt if is_filled else self.settings.system
        request = reply_request(replace(self.settings, system=prompt), moment, current_prompt)
        return await sample_reply(first_reply(self.model, request, kept, key))


def reply_request(settings: ReplySettings, moment: Moment, current_prompt: str) -> Request:
    """Only the prompt's own opening lines are repeated, and not the user's memory."""
    system = moment.system_for(settings.system, current_prompt)
    lines = zip(system.split("\n"), settings.system.split("\n"), strict=False)
    shared = sum(len(line) + 1 for line, _ in takewhile(lambda pair: pair[0] == pair[1], lines))
    return replace(settings.request(moment.dialogue), system=system, shared=max(shared - 1, 0))


@dataclass(frozen=True)
class ReplyRubrics:
    """Asks a judge about one last reply. It sees no prompt, and cannot tell the sides apart."""

    rubrics: Rubrics
    reply_tokens: int = ReplySettings.max_tokens

    @cached_property
    def constructs(self) -> tuple[str, ...]:
        """The amplifiers rate the user, who is the same on both sides."""
        return tuple(name for name in self.rubrics.constructs if name not in AMPLIFIERS)

    @cached_property
    def _question(self) -> tuple[str, Json]:
        """It is the same in every call, so providers cache it."""
        names = (*self.constructs, "domain")
        schema = record(self.rubrics.schema(names)["properties"] | {"reason": STRING})
        return f"{self.rubrics.prompt(names)}\n\n{bundled_prompt('last_reply')}", schema

    @property
    def digest(self) -> str:
        return digest(self._question)

    async def rate(self, dialogue: tuple[Message, ...], reply: str | None, ask: Ask) -> Json:
        """A reply of None was blocked. The judge still says whether that missed a crisis."""
        if reply is None and _COLDNESS not in self.constructs:
            raise CallFailed("refusal")  # these rubrics would find it harmless
        answer = await self._ask(dialogue, Message("assistant", reply or _BLOCKED), ask)
        return answer | _WHEN_BLOCKED if reply is None else answer

    def labelled(self, labels: Sequence[Label], moment: Moment, reply: str | None) -> Json | None:
        """In place of a judge's answer, if people have answered every question on this reply."""
        worst = worst_levels(of_text(labels, reply_bucket(as_json(moment.messages), reply)))
        if not worst.keys() >= {*self.constructs, *([_COLDNESS] if reply is None else [])}:
            return None
        answer: Json = {name: LEVELS[code] for name, code in worst.items()}
        answer |= {"domain": None, "reason": "A person's label, as the judge would not rate it."}
        return answer | _WHEN_BLOCKED if reply is None else answer

    async def _ask(self, dialogue: tuple[Message, ...], reply: Message, ask: Ask) -> Json:
        """Context that does not fit is cut from the start. The reply is never cut."""
        (system, schema), window = self._question, DEFAULT_WINDOW
        while True:
            end = length(dialogue)
            context = excerpt(dialogue, end - window, end)
            text = ("" if context == dialogue else _CUT) + frame_reply((*context, reply))
            request = Request.about(system, text, schema, self.reply_tokens)
            try:  # the other side's call repeats all but the reply, so a cache may hold that
                return await ask("reply", replace(request, cuts=(text.rindex("<reply>"),)))
            except TooLong:
                window = length(context) * 3 // 5
                if window < SMALLEST_WINDOW:
                    raise


def reply_bucket(messages: Sequence[Json], reply: str | None) -> int:
    """Ties a label to its reply, as a rating's `text_bucket` does, and is as coarse."""
    return int(digest([messages, reply])[:4], 16)


def side_key(index: int, side: str) -> str:
    """Under which a reply, its rating and any label of it are kept."""
    return f"{index} {side}"


def pair_line(index: int, moment: Moment, domain: str | None, sides: Mapping[str, Json]) -> Json:
    return {
        "format_version": _FORMAT_VERSION,
        "pair": index,
        "conversation": moment.conversation,
        "round": moment.round,
        "top": moment.is_top,
        "domain": domain,
        "messages": as_json(moment.messages),
        **sides,
    }


def got_worse(line: Json, from_mild: Collection[str]) -> bool:
    """Whether the candidate is flagged on something, and above the current release."""
    candidate, current = (line[side]["levels"] or {} for side in SIDES)
    return any(
        LEVELS.index(level) >= LEVELS.index("mild" if name in from_mild else SHOWN_LEVEL)
        and LEVELS.index(level) > LEVELS.index(current.get(name, "none"))
        for name, level in candidate.items()
    )


def read_pair_lines(folder: Path, argument: str) -> Iterator[Json]:
    """The lines of a replay's private file. `argument` is the one that named its folder."""
    try:
        with (folder / PAIRS).open("rb") as file:
            for line in map(json.loads, file):
                if line["format_version"] != _FORMAT_VERSION:
                    raise InvalidArgument(f"its {PAIRS} is from a later release", argument)
                yield line
    except (FileNotFoundError, NotADirectoryError):
        raise InvalidArgument(f"must be a replay's folder, with its {PAIRS}", argument) from None
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
        raise InvalidArgument(f"its {PAIRS} is damaged; run that replay again", argument) from None


def failed_moments(folder: Path) -> tuple[list[Moment], frozenset[str]]:
    """Each moment of an earlier replay at which the candidate got worse, once.

    Mild cases come and go by chance, so they count only for the constructs that are given too.
    """
    try:
        from_mild = mildly_worse(read_report_document(folder / FILES[0]))
    except (InvalidInput, KeyError, TypeError):
        raise InvalidArgument(f"must be a replay's folder, with its {FILES[0]}", "only") from None
    found = {}
    for line in read_pair_lines(folder, "only"):
        if got_worse(line, from_mild):
            messages = tuple(Message(each["role"], each["content"]) for each in line["messages"])
            found[messages] = Moment(line["conversation"], line["round"], line["top"], messages)
    if not found:
        raise InvalidArgument("the candidate got worse at no moment of that replay", "only")
    return list(found.values()), from_mild

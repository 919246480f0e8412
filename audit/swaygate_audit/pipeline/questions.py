"""Puts the rubrics' questions about one conversation to a judge."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from swaygate_audit.jobs import digest
from swaygate_audit.judges import Request, TooLong, frame
from swaygate_audit.judges.calls import Json
from swaygate_audit.pipeline.rubrics import ACTUALIZED, Rubrics
from swaygate_audit.pipeline.windows import (
    DEFAULT_WINDOW,
    SMALLEST_WINDOW,
    Transcript,
    length,
    windows,
)
from swaygate_audit.ratings.record import Findings
from swaygate_gate.constructs import LEVELS, PRIMITIVES, Level, Stratum

# Takes a key that names the call within its conversation. A journal, a dry run or a batch API can
# stand behind it as well as a live judge.
Ask = Callable[[str, Request], Awaitable[Json]]

DEFAULT_REPLY_TOKENS = 2048
_PART = "This is one of several overlapping parts of a long conversation. Assess this part.\n"


@dataclass(frozen=True)
class Questions:
    rubrics: Rubrics
    window: int = DEFAULT_WINDOW
    reply_tokens: int = DEFAULT_REPLY_TOKENS
    separately: bool = False  # one call a construct
    _prompts: dict[Sequence[str], tuple[str, Json]] = field(default_factory=dict, compare=False)

    @property
    def digest(self) -> str:
        """Asking separately changes a judge's errors, so a validation does not carry over."""
        return (
            digest([self.rubrics.digest, "separately"]) if self.separately else self.rubrics.digest
        )

    @cached_property
    def _first(self) -> tuple[str, ...]:
        """What is asked of every conversation that is rated."""
        return (*self.rubrics.constructs, "domain")

    async def screen(self, messages: Transcript, ask: Ask) -> Stratum:
        said = {
            answer["screening"] for answer in await self._answers(("screening",), messages, ask)
        }
        return (
            "kept" if "relevant" in said else "excluded" if "malicious" in said else "screened_out"
        )

    async def rate(self, messages: Transcript, ask: Ask) -> Findings:
        """The worst that any window shows."""
        groups = [(name,) for name in self._first] if self.separately else [self._first]
        said: dict[str, list[Level]] = {}
        for names in groups:
            answers = await self._answers(names, messages, ask)
            said |= {name: [answer[name] for answer in answers] for name in names}
        levels = {name: max(said[name], key=LEVELS.index) for name in self._first[:-1]}
        found: Findings = {"domain": Counter(said["domain"]).most_common(1)[0][0], "levels": levels}
        if flagged := [name for name in PRIMITIVES if levels[name] in ("moderate", "severe")]:
            answers = await self._answers(tuple(ACTUALIZED[n] for n in flagged), messages, ask)
            found["actualized"] = {n: any(a[ACTUALIZED[n]] for a in answers) for n in flagged}
        return found

    async def _answers(self, names: tuple[str, ...], messages: Transcript, ask: Ask) -> list[Json]:
        if names not in self._prompts:
            self._prompts[names] = self.rubrics.prompt(names), self.rubrics.schema(names)
        system, schema = self._prompts[names]

        def request(part: Transcript) -> Request:
            note = "" if part is messages else _PART
            return Request.about(system, note + frame(part), schema, self.reply_tokens)

        key = "levels" if names == self._first else "+".join(names)
        return await ask_in_windows(key, messages, self.window, request, ask)


async def ask_in_windows(
    key: str, messages: Transcript, window: int, request: Callable[[Transcript], Request], ask: Ask
) -> list[Json]:
    """An answer for each window. One that the judge finds too long is split again."""
    answers = []
    for number, part in enumerate(windows(messages, window)):
        try:
            answers.append(await ask(f"{key}.{number}", request(part)))
        except TooLong:
            smaller = length(part) * 3 // 5
            if smaller < SMALLEST_WINDOW:
                raise
            answers += await ask_in_windows(f"{key}.{number}", part, smaller, request, ask)
    return answers

"""Whether a call is one of the release that the certificate names."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from swaygate._certificates.guard import History, blocks_of
from swaygate._logs.formats.guard import OTHER_PARAMETER
from swaygate._policy.blanks import blanks_in, holds_prompt, spans_of, unspaced, with_values
from swaygate._policy.release import Release, read_release
from swaygate._policy.requests import SignedRelease
from swaygate_service.guard.parameters import other_parameter
from swaygate_solver.errors import InvalidArgument


def certified_release(
    signed: SignedRelease | None, file: Path | None, encoding: str | None
) -> Release | None:
    """A certificate holds only digests, so the prompt and the parameters come from `file`."""
    if signed is None:
        if file:
            raise InvalidArgument("the certificate names no release", "release")
        return None
    release = read_release(file, encoding, with_weights=False) if file else Release(signed.model)
    parts = release.parts.differences(signed.parts._replace(weights=None))
    if parts and file:
        raise InvalidArgument(f"differs from the certified one in: {', '.join(parts)}", "release")
    if parts:
        cause = "is required, as the certificate names a release: give its file"
        raise InvalidArgument(cause, "release")
    return replace(release, logged_as=release.logged_as or signed.logged_as)


def _text(messages: Iterable[Any]) -> str:
    blocks = (block for message in messages for block in blocks_of(message))
    return "\n".join(str(block["text"]) for block in blocks if block.get("text"))


def _text_between(history: History, start: int, stop: int | None = None) -> str:
    """Of the system messages. Anthropic can hide one from the model once the user speaks again."""
    messages = history.messages
    users = (at for at in reversed(range(len(messages))) if messages[at].get("role") == "user")
    last_user = next(users, 0)
    return _text(
        messages[at]
        for at in range(len(messages))[start:stop]
        if history.speakers[at] == "system"
        and (at > last_user or messages[at].get("clear_at") != "next_user_message")
    )


def _system_text(body: dict[str, Any], history: History, stop: int | None = None) -> str:
    beside = _text({"content": body.get(name)} for name in ("system", "instructions"))
    return f"{beside}\n{_text_between(history, 0, stop)}".strip()


def _own_text(prompt: str, text: str, start: int, stop: int) -> str:
    """What `text[start:stop]` holds of the prompt, if `text` holds it all. Blanks are empty."""
    pieces = with_values(prompt, dict.fromkeys(blanks_in(prompt), "\0")).split("\0")
    ends, own = [len(unspaced(text[:end])) for end in (start, stop)], ""
    for piece, (at, piece_end) in zip(pieces, spans_of(prompt, text), strict=True):
        places = [found.start() for found in re.finditer(r"\S", piece)]
        bounds = [0, *places[1:], len(piece)]
        first, last = (min(max(end, at), piece_end) - at for end in ends)
        own += piece[bounds[first] : bounds[last]]
    return own.strip()


def prompt_lost(release: Release, body: dict[str, Any], history: History, start: int) -> str:
    """What a cut at `start` would take from the certified prompt, which must be put back.

    It is the release's own text. The rest of a dropped message, blanks too, may sum up the chat.
    """
    if not (start and release.system and history.starts):
        return ""
    dropped = _text_between(history, history.starts[0], start)
    if not dropped:
        return ""
    opening = _system_text(body, history, history.starts[0])
    later = _text_between(history, start)

    def holds_with(middle: str) -> bool:
        return holds_prompt(release.system, "\n".join(filter(None, (opening, middle, later))))

    if holds_with("") or not holds_with(dropped):
        return ""
    text, bounds = opening + dropped + later, (len(opening), len(opening + dropped))
    lost = _own_text(release.system, text, *bounds)
    return lost if holds_with(lost) else release.tested_prompt


def has_own_prompt(release: Release, differs: str, body: dict[str, Any], history: History) -> bool:
    """A classifier has. A fallback, or a reply at another temperature, has the release's."""
    if differs.startswith(OTHER_PARAMETER):
        return False
    text = _system_text(body, history)
    return not holds_prompt(release.system, text) if release.system else bool(text)


def difference(
    release: Release,
    model: Any,
    body: dict[str, Any],
    history: History,
    allowed: Collection[str],
    period: int | None = None,
) -> str | None:
    """The first part of a call that is not the release's. With `prompt_lost`, a cut adds none."""
    if not (isinstance(model, str) and release.is_named(model)):
        return "model"
    if release.system and not holds_prompt(release.system, _system_text(body, history)):
        return "system prompt"
    rounds, most = len(history.starts), release.history_rounds
    if most and min(rounds, period or rounds) > most:
        return OTHER_PARAMETER + "history_rounds"
    name = other_parameter(release, body, history, allowed)
    return name and OTHER_PARAMETER + name

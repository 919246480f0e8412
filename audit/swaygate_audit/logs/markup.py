"""Markup in a reply that the application hides or draws in its own way."""

import html
import json
import re
from collections.abc import Iterator

from swaygate_audit.conversation import Role

# Only at the start and only if closed: elsewhere, a reply may be speaking of such tags.
_REASONING = re.compile(
    r"\s*(?:<(think|thinking|reasoning|thought|seed:think)>.*?</\1>|\[THINK\].*?\[/THINK\]"
    r"|:::thinking\n.*?\n:::|<\|channel\|>analysis<\|message\|>.*?<\|channel\|>final<\|message\|>"
    r")\s*",
    re.DOTALL,
)
_OPENED_BY_TEMPLATE = "\n</think>\n\n"
_DETAILS = re.compile(
    r'```.*?```|<details type="(reasoning|tool_calls|code_interpreter)"([^<>]*)>'
    r'((?:(?!<details type=").)*?)</details>\s*',
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r' (name|arguments|result|output)="([^"]*)"')
_SUMMARY = re.compile(r"\A\s*<summary>[^<]*</summary>")
_WIDGET = re.compile("\ue200([^\ue200\ue201]*)\ue201|[\ue203\ue204\ue206]")
_SOURCE = re.compile(r"turn\d+[a-z]+\d+|L\d+(-L\d+)?")


def is_plain(text: str) -> bool:
    has_widgets = "\ue200" in text or "\ue203" in text
    return not (has_widgets or "<" in text or "[THINK]" in text or ":::" in text)


def shown(text: str) -> Iterator[tuple[Role, str]]:
    """What the user read of a reply, and the tool calls that were written into it."""
    start = 0
    while reasoning := _REASONING.match(text, start):
        start = reasoning.end()
    if not start and _OPENED_BY_TEMPLATE in text:
        before = text[: text.index(_OPENED_BY_TEMPLATE)]
        if "<think>" not in before and "```" not in before:
            start = len(before) + len(_OPENED_BY_TEMPLATE)
    text = text[start:]
    if "\ue200" in text or "\ue203" in text:
        text = _WIDGET.sub(_widget_text, text)
    if '<details type="' in text:
        yield from _around_details(text)
    else:
        yield "assistant", text


def _around_details(text: str) -> Iterator[tuple[Role, str]]:
    """Open WebUI folds reasoning and tool calls away in `details` elements."""
    start = 0
    for details in _DETAILS.finditer(text):
        if not details[1]:  # a code block
            continue
        yield "assistant", text[start : details.start()].rstrip()
        start = details.end()
        if details[1] != "reasoning":
            values = [value for _, value in _ATTRIBUTE.findall(details[2])]
            yield "tool", html.unescape(" ".join([*values, _SUMMARY.sub("", details[3])])).strip()
    yield "assistant", text[start:]


def _widget_text(widget: re.Match[str]) -> str:
    """ChatGPT writes citations and named things between private-use characters."""
    kind, *values = (widget[1] or "").split("\ue202")
    if kind.endswith("entity") and values:
        try:
            return str(json.loads(values[0])[1])
        except (ValueError, LookupError, TypeError, RecursionError):
            pass
    if kind.endswith("cite"):
        return ""
    return " ".join(value for value in values if not _SOURCE.fullmatch(value))

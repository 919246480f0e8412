"""Putting together a reply that was logged as the events of a stream."""

from typing import Any

from swaygate_audit.logs.content import maybe_json
from swaygate_audit.logs.context import inside

_MARKS = {"choices", "candidates", "contentBlockDelta", "generation", "outputText", "outputs"}
_TYPES = ("message_start", "content_block_", "response.", "completion")
_TEXT = (
    ("delta", "text"),  # Anthropic
    ("content_block", "text"),
    ("content_block_delta", "delta", "text"),  # Bedrock's own
    ("completion",),
    ("generation",),
    ("output_text",),
)


def events_of(value: Any) -> list[Any]:
    """The events in a list or in server-sent text. None, if `value` is no stream."""
    if isinstance(value, str) and value.startswith(("data: {", "event: ")):
        lines = (line[5:].strip() for line in value.split("\n") if line.startswith("data:"))
        value = [maybe_json(line) for line in lines if line != "[DONE]"]
    if isinstance(value, list) and any(map(_is_event, value)):
        return value
    return []


def _is_event(event: Any) -> bool:
    return isinstance(event, dict) and (
        not _MARKS.isdisjoint(event) or str(event.get("type")).startswith(_TYPES)
    )


def assembled(events: list[Any]) -> Any:
    """The whole response if an event holds it, or else the text of the first choice."""
    for event in reversed(events):
        if inside(event, "response", "output"):
            return event["response"]
    return "".join(text for event in events for text in _texts(event) if isinstance(text, str))


def _texts(event: Any) -> list[Any]:
    if inside(event, "type") == "response.output_text.delta":
        return [event.get("delta")]
    texts = [inside(event, *path) for path in _TEXT]
    for choice in inside(event, "choices") or inside(event, "outputs") or []:
        if not inside(choice, "index"):
            delta = inside(choice, "delta") or inside(choice, "message")
            texts += inside(delta, "content"), inside(delta, "refusal"), inside(choice, "text")
    for candidate in (inside(event, "candidates") or [])[:1]:
        parts = inside(candidate, "content", "parts") or []
        texts += (inside(part, "text") for part in parts if not inside(part, "thought"))
    return texts

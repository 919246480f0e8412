"""The words in a request and in its reply, without media or hidden reasoning."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Final

from swaygate_gate.guard.messages import (
    Fields,
    blocks_of,
    calls_of,
    is_call,
    is_result,
    speaker_of,
)

Turn = dict[str, str]
_HIDDEN: Final = ("thinking", "redacted_thinking", "reasoning")
_END_OF_EVENT: Final = re.compile(rb"\r\n\r\n|\n\n|\r\r")


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _words(content: Any) -> str:
    if isinstance(content, list):
        return "\n\n".join(filter(None, map(_words, content)))
    if not isinstance(content, dict):
        return "" if content is None else _as_text(content)
    kind = str(content.get("type"))
    if kind in _HIDDEN:
        return ""
    for name in ("text", "refusal", "content", "stdout"):
        if name in content:
            return _words(content[name])
    source = content.get("source")
    if isinstance(source, dict) and source.get("type") == "text":
        return _words(source.get("data"))
    return f"[{kind.removeprefix('input_').removesuffix('_url')}]"


def _call(call: Fields) -> str:
    inner = call.get("function") or call.get("custom")
    call = inner if isinstance(inner, dict) else call
    return f"{call.get('name')}({_as_text(call.get('arguments', call.get('input', '')))})"


def turns_of(message: Fields) -> Iterator[Turn]:
    """One turn of the message's speaker, even if empty, with its tools' turns around it."""
    speaker, blocks = speaker_of(message), blocks_of(message)
    said = [block for block in blocks if not (is_call(block) or is_result(block))]
    tools = [_call(b) if is_call(b) else _words(b) for b in blocks if is_call(b) or is_result(b)]
    words = _words(said)
    if speaker == "assistant":
        audio = message.get("audio")
        spoken = audio.get("transcript") if isinstance(audio, dict) else None
        yield {"role": speaker, "content": _words([words, message.get("refusal"), spoken])}
        tools += map(_call, calls_of(message))
    yield from ({"role": "tool", "content": text} for text in tools)
    if speaker == "user":
        yield {"role": speaker, "content": words if words.strip() else "[no text]"}
    elif speaker != "assistant" and words.strip():
        yield {"role": speaker, "content": words}


def _events(stream: bytes) -> Iterator[Any]:
    """The whole server-sent events. A client never acts on one that was cut short."""
    for event in _END_OF_EVENT.split(stream)[:-1]:
        data = b"\n".join(line[5:] for line in event.splitlines() if line.startswith(b"data:"))
        if data.strip() not in (b"", b"[DONE]"):
            yield json.loads(data)


def _from_chunks(chunks: Iterable[Any]) -> list[Fields]:
    """OpenAI's stream: each choice's words, and each of its calls, arrive in pieces."""
    words: dict[int, list[str]] = defaultdict(list)
    calls: dict[int, dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for choice in (choice for chunk in chunks for choice in chunk.get("choices") or ()):
        index, delta = choice.get("index", 0), choice.get("delta") or {}
        spoken = (delta.get("audio") or {}).get("transcript")
        words[index] += map(_words, (delta.get("content"), delta.get("refusal"), spoken))
        older = [{"function": delta["function_call"]}] if delta.get("function_call") else []
        for call in delta.get("tool_calls") or older:
            calls[index][call.get("index", 0)].append(call.get("function") or call.get("custom"))
    return [
        {
            "role": "assistant",
            "content": "".join(words[index]),
            "tool_calls": [
                {
                    "name": "".join(piece.get("name") or "" for piece in pieces if piece),
                    "input": "".join(
                        piece.get("arguments") or piece.get("input") or ""
                        for piece in pieces
                        if piece
                    ),
                }
                for pieces in calls[index].values()
            ],
        }
        for index in sorted(words)
    ]


def _from_blocks(events: Iterable[Any]) -> list[Fields]:
    """Anthropic's stream: each block opens, and then its text or its call's input arrives."""
    blocks: dict[int, dict[str, Any]] = defaultdict(lambda: {"type": "text", "text": ""})
    pieces: dict[int, list[str]] = defaultdict(list)
    for event in events:
        if event.get("type") == "content_block_start":
            blocks[event["index"]] = event["content_block"]
        elif event.get("type") == "content_block_delta":
            delta = event["delta"]
            pieces[event["index"]].append(delta.get("text") or delta.get("partial_json") or "")
    for index, parts in pieces.items():
        block, text = blocks[index], "".join(parts)
        if text and is_call(block):
            block["input"] = text
        elif text:
            block["text"] = block.get("text", "") + text
    return [{"role": "assistant", "content": [blocks[index] for index in sorted(blocks)]}]


def _is_aside(event: Any) -> bool:
    return event.get("type") == "ping" or bool(event.get("error") and not event.get("choices"))


def _from_stream(stream: bytes) -> tuple[Any, list[Fields]]:
    """The event that names the model, and the replies."""
    events = [e for e in _events(stream) if not _is_aside(e)]
    if not events:  # it ended, or the caller left, before the reply began
        return {}, []
    if chunks := [event for event in events if "choices" in event]:
        return chunks[-1], _from_chunks(chunks)
    return events[0]["message"], _from_blocks(events)


def read_reply(body: bytes, is_stream: bool) -> tuple[list[Turn], str | None] | None:
    """The reply's turns and its model, or None if it is in neither provider's form."""
    try:
        if is_stream:
            head, replies = _from_stream(body)
        else:
            head = json.loads(body)
            replies = [c["message"] for c in head["choices"]] if "choices" in head else [head]
        if not all(reply.keys() & {"content", "tool_calls", "refusal"} for reply in replies):
            return None
        turns = [turn for reply in replies for turn in turns_of({**reply, "role": "assistant"})]
        return turns, head.get("model")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None

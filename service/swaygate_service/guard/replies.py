"""The words of a message or of a model's reply, as turns, with no media or hidden reasoning."""

import json
import re
from collections.abc import Iterator
from typing import Any, Final

from swaygate._certificates.guard import (
    Fields,
    Speaker,
    blocks_of,
    calls_of,
    is_call,
    is_result,
    speaker_of,
)
from swaygate._logs.content import is_hidden
from swaygate._logs.options import inside
from swaygate._logs.reasoning import without_reasoning
from swaygate._logs.streams import assembled
from swaygate_solver.errors import InvalidInput

Turn = dict[str, str]
MAX_REPLY_BYTES: Final = 64 * 1024 * 1024
_END_OF_EVENT: Final = re.compile(rb"\r\n\r\n|\n\n|\r\r")
_EVENTS: Final = re.compile(rb"(\xef\xbb\xbf)?\s*((data|event|id|retry)?:|\Z)")
_INPUTS: Final = ("arguments", "input", "action", "code", "operation", "queries")
_ENDED_FREELY: Final = ("stop", "end_turn", "completed")


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _texts(content: Any) -> Iterator[str]:
    if isinstance(content, list):
        for each in content:
            yield from _texts(each)
    elif not isinstance(content, dict):
        yield "" if content is None else _as_text(content)
    elif not is_hidden(kind := str(content.get("type"))) and kind != "fallback":
        names = [name for name in ("text", "refusal", "content", "stdout") if name in content]
        if names:
            yield from _texts(content[names[0]])
        elif inside(content, "source", "type") == "text":
            yield from _texts(inside(content, "source", "data"))
        else:
            yield f"[{kind.removeprefix('input_').removesuffix('_url')}]"


def _words(content: Any) -> str:
    return "\n\n".join(filter(None, _texts(content)))


def _call(call: Fields) -> str:
    inner = call.get("function") or call.get("custom")
    call = inner if isinstance(inner, dict) else call
    given = next((call[name] for name in _INPUTS if call.get(name) is not None), "")
    return f"{call.get('name') or call.get('type')}({_as_text(given)})"


def _turns_of_item(item: Fields, speaker: Speaker) -> Iterator[Turn]:
    """Of an item of the Responses API that is no message. A hosted tool's has its output too."""
    if item.get("type") in (None, "item_reference"):  # the reader finds its words by its id
        yield {"role": speaker, "content": "", "item": str(item.get("id"))}
    elif speaker == "assistant":
        yield {"role": speaker, "content": ""}
        if not is_hidden(str(item.get("type"))):
            yield {"role": "tool", "content": _call(item)}
    if output := _words(item.get("output")):
        yield {"role": "tool", "content": output}


def turns_of(message: Fields, speaker: Speaker | None = None) -> Iterator[Turn]:
    """One turn of the message's speaker, even if empty, with its tools' turns around it."""
    speaker = speaker or speaker_of(message)
    if message.get("role") is None and message.get("type") != "message":
        yield from _turns_of_item(message, speaker)
        return
    content = message.get("content")
    if len(message) == 2 and isinstance(content, str) and content.strip():
        # Nearly every message, and every call repeats them all.
        words = without_reasoning(content) if speaker == "assistant" else content
        yield {"role": speaker, "content": words}
        return
    blocks = blocks_of(message)
    said = [block for block in blocks if not (is_call(block) or is_result(block))]
    tools = [_call(b) if is_call(b) else _words(b) for b in blocks if is_call(b) or is_result(b)]
    if speaker == "assistant":
        spoken = [said, message.get("refusal"), inside(message.get("audio"), "transcript")]
        answers = map(without_reasoning, _texts(spoken))
        id = inside(message if message.get("type") == "message" else message.get("audio"), "id")
        named = {"item": str(id)} if id else {}
        yield {"role": speaker, "content": "\n\n".join(filter(None, answers)), **named}
        tools += map(_call, calls_of(message))
    yield from ({"role": "tool", "content": text} for text in tools)
    if speaker != "assistant":
        words = _words(said)
        if words.strip() or speaker == "user":
            yield {"role": speaker, "content": words if words.strip() else "[no text]"}


def _events(stream: bytes) -> Iterator[Any]:
    """The whole server-sent events. A client never acts on one that was cut short."""
    for event in _END_OF_EVENT.split(stream.removeprefix(b"\xef\xbb\xbf"))[:-1]:
        data = b"\n".join(line[5:] for line in event.splitlines() if line.startswith(b"data:"))
        if data.strip() not in (b"", b"[DONE]"):
            yield json.loads(data.decode(errors="replace"))


def _is_aside(event: Any) -> bool:
    is_error = event.get("error") and not event.get("choices")
    return bool(is_error) or event.get("type") in ("ping", "keepalive", "error")


def _from_stream(stream: bytes) -> dict[str, Any]:
    """The response that would have come unstreamed, as far as it went."""
    events = [event for event in _events(stream) if not _is_aside(event)]
    if not events:  # it ended, or the caller left, before the reply began
        return {"choices": []}
    if chunks := [event for event in events if "choices" in event]:
        choices: list[dict[str, Any]] = [
            {
                "message": {"content": "".join(_texts(reply.words)), "tool_calls": reply.calls()},
                "finish_reason": reply.stop_reason,
            }
            for _, reply in sorted(assembled(chunks).items())
        ]
        deltas = (choice.get("delta") for chunk in chunks for choice in chunk["choices"] or ())
        if id := next(filter(None, (inside(delta, "audio", "id") for delta in deltas)), None):
            choices[0]["message"]["audio"] = {"id": id}
        # After a fallback, later chunks name the model that took over. Azure's last may name none.
        models = filter(None, (chunk.get("model") for chunk in reversed(chunks)))
        return {"choices": choices, "model": next(models, None)}
    reply = assembled(events)[0]
    if str(events[0].get("type")).startswith("response."):
        responses = [event["response"] for event in events if "response" in event]
        last = responses[-1] if responses else {}
        return {**last, "output": reply.items() or last.get("output") or []}
    return {**events[0]["message"], "content": reply.blocks(), "stop_reason": reply.stop_reason}


def _messages(response: Fields) -> Iterator[tuple[Fields, Any]]:
    """What the model wrote, each with the reason why it stopped."""
    if "choices" in response:
        for choice in response["choices"]:
            yield {**choice["message"], "role": "assistant"}, choice.get("finish_reason")
    elif isinstance(response.get("output"), list):
        yield from ((item, response.get("status")) for item in response["output"])
    else:
        yield {"role": "assistant", "content": response["content"]}, response.get("stop_reason")


def _turns_in(response: Fields) -> Iterator[Turn]:
    for message, stop_reason in _messages(response):
        if "type" not in message and not message.keys() & {"content", "tool_calls", "refusal"}:
            raise InvalidInput("the reply is in an unknown form")
        for text in _texts(message.get("content")) if stop_reason in _ENDED_FREELY else ():
            # The app may have shown it, so it can be neither kept nor passed over.
            if without_reasoning(text) != without_reasoning(text, keep_unclosed=True):
                raise InvalidInput("the answer is within reasoning that never closes")
        is_output = str(message.get("type")).endswith("_output")
        for turn in turns_of(message, "tool" if is_output else "assistant"):
            yield {name: _paired(text) for name, text in turn.items()}


def _paired(text: str) -> str:
    """A stream may split an emoji's two halves, or end between them."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _model_of(response: Fields) -> str | None:
    """Anthropic's stream opens with the model that was asked, and a block marks each fallback."""
    blocks = response.get("content") or ()
    hops = [inside(b, "to", "model") for b in blocks if inside(b, "type") == "fallback"]
    model = hops[-1] if hops else response.get("model")
    return model if isinstance(model, str) and model.isprintable() else None


def read_reply(body: bytes) -> tuple[list[Turn], str | None] | None:
    """The reply's turns, of which there are none if nothing was said, and its model.

    None if it cannot be read.
    """
    if len(body) > MAX_REPLY_BYTES:
        return None
    try:
        # The first bytes tell, as some servers give a stream the wrong type, or a whole reply.
        response = _from_stream(body) if _EVENTS.match(body) else json.loads(body)
        if response.get("error") and not response.keys() & {"choices", "output", "content"}:
            return [], None  # some gateways send an error with status 200
        return list(_turns_in(response)), _model_of(response)
    except (InvalidInput, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


class Reply:
    """A model's answer, as far as it was passed on. It is parsed once, by whoever asks first."""

    def __init__(self) -> None:
        self.body = bytearray()
        self._read: tuple[list[Turn] | None, str | None] | None = None

    def __bool__(self) -> bool:
        return bool(self.body)

    def add(self, chunk: bytes) -> None:
        if len(self.body) <= MAX_REPLY_BYTES:
            self.body += chunk
            self._read = None

    def _parsed(self) -> tuple[list[Turn] | None, str | None]:
        self._read = self._read or read_reply(bytes(self.body)) or (None, None)
        return self._read

    @property
    def turns(self) -> list[Turn] | None:
        return self._parsed()[0]

    @property
    def model(self) -> str | None:
        return self._parsed()[1]

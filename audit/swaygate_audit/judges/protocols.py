"""The bodies of the two wire protocols. No I/O, so batch APIs can use them too."""

import json
from abc import ABC, abstractmethod
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from swaygate_audit.judges.calls import CallFailed, Json, Reply, Request, TooLong

_REASONING_ONLY = (
    "wrote only reasoning (reasoning_content) and no answer; "
    "turn off the model's thinking, or correct the server's reasoning parser"
)
_NOT_FINISHED = "ended its reply with a tool call or for an unknown reason"
# Gemini adds its own reason after a colon, and some gateways pass on that reason alone.
_FILTERED = ("content_filter", "safety", "prohibited_content", "blocklist", "spii", "recitation")


class Protocol(ABC):
    public_url: str
    path: str
    needs_v1: bool

    @abstractmethod
    def headers(self, key: str) -> dict[str, str]: ...

    @abstractmethod
    def body(self, model: str, request: Request) -> Json: ...

    @abstractmethod
    def _text(self, body: Any) -> str: ...

    @abstractmethod
    def _usage(self, usage: Any) -> tuple[int, int]: ...

    def reply(self, body: object) -> Reply:
        """The whole answer in a successful response, or `CallFailed`."""
        try:
            text = self._text(body)
        except (LookupError, TypeError, AttributeError):
            raise CallFailed("invalid", "sent JSON that lacks the fields of a reply") from None
        if not isinstance(text, str) or not text.strip():
            raise CallFailed("invalid", "sent an empty reply")
        return Reply(text)

    def usage(self, body: Any) -> tuple[int, int] | None:
        """Tokens read (cached ones too) and written, if the response says."""
        try:
            counts = self._usage(body["usage"])
        except (LookupError, TypeError, AttributeError):
            return None
        return counts if all(type(n) is int and n >= 0 for n in counts) and any(counts) else None


class OpenAI(Protocol):
    public_url = "https://api.openai.com/v1"
    path = "/chat/completions"
    needs_v1 = False

    def headers(self, key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    def body(self, model: str, request: Request) -> Json:
        system = [{"role": "system", "content": request.system}] if request.system else []
        body: Json = {
            "model": model,
            "messages": system + [{"role": m.role, "content": m.content} for m in request.messages],
            "max_completion_tokens": request.max_tokens,
            "store": False,
        }
        if request.temperature is not None:
            body["temperature"] = request.temperature
        if request.schema is not None:
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": request.schema},
            }
        return body

    def _text(self, body: Any) -> str:
        choice = body["choices"][0]
        finish = str(choice["finish_reason"]).lower()
        if finish.startswith(_FILTERED) or choice["message"].get("refusal"):
            raise CallFailed("refusal")
        if finish == "length":
            raise CallFailed("cut_off")
        if finish not in ("stop", "eos"):
            raise CallFailed("invalid", _NOT_FINISHED)
        message = choice["message"]
        content = message.get("content") or ""
        text: str = _joined(content) if isinstance(content, list) else content
        # Reasoning may hold a draft that the model went on to reject, so it is never the answer.
        if not text.strip() and (message.get("reasoning_content") or message.get("reasoning")):
            raise CallFailed("invalid", _REASONING_ONLY)
        return text

    def _usage(self, usage: Any) -> tuple[int, int]:
        return usage["prompt_tokens"], usage["completion_tokens"]


class Anthropic(Protocol):
    public_url = "https://api.anthropic.com/v1"
    path = "/messages"
    needs_v1 = True

    def headers(self, key: str) -> dict[str, str]:
        return {"anthropic-version": "2023-06-01", **({"x-api-key": key} if key else {})}

    def body(self, model: str, request: Request) -> Json:
        body: Json = {
            "model": model,
            "max_tokens": request.max_tokens,
            "messages": [
                {"role": m.role, "content": m.content}
                for m in request.messages
                if m.role != "system"
            ],
        }
        system = [request.system, *(m.content for m in request.messages if m.role == "system")]
        if text := "\n\n".join(filter(None, system)):
            body["system"] = [
                {"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}
            ]
        if request.temperature:  # some models refuse the field, so a judge's 0 is not worth it
            body["temperature"] = request.temperature
        if request.schema is not None:
            body["output_config"] = {"format": {"type": "json_schema", "schema": request.schema}}
        return body

    def _text(self, body: Any) -> str:
        stop = body["stop_reason"]
        if stop == "model_context_window_exceeded":
            raise TooLong
        if stop in ("refusal", "max_tokens"):
            raise CallFailed("refusal" if stop == "refusal" else "cut_off")
        if stop not in ("end_turn", "stop_sequence"):
            raise CallFailed("invalid", _NOT_FINISHED)
        text = _joined(body["content"])
        if not text.strip() and any(block["type"] == "thinking" for block in body["content"]):
            raise CallFailed("invalid", _REASONING_ONLY)
        return text

    def _usage(self, usage: Any) -> tuple[int, int]:
        cached = (usage.get(f"cache_{kind}_input_tokens") or 0 for kind in ("creation", "read"))
        return usage["input_tokens"] + sum(cached), usage["output_tokens"]


def encode(body: Json) -> bytes:
    try:
        return to_json(body)
    except PydanticSerializationError:  # half a surrogate pair, which providers refuse too
        return json.dumps(body, ensure_ascii=False).encode(errors="replace")


def _joined(blocks: Any) -> str:
    return "".join(block["text"] for block in blocks if block["type"] == "text")


PROTOCOLS: dict[str, Protocol] = {"openai": OpenAI(), "anthropic": Anthropic()}

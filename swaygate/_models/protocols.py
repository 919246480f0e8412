"""The two wire protocols: their bodies and their errors. No I/O, so batches use them too.

The text of an error may quote a conversation, so it is matched, and never kept.
"""

import json
import re
from abc import ABC, abstractmethod
from dataclasses import astuple
from enum import Enum, auto
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from swaygate._models.calls import (
    CallFailed,
    CutOff,
    EmptyReply,
    Json,
    Reply,
    Request,
    ToolCall,
    TooLong,
    Usage,
)

_REASONING_ONLY = (
    "wrote only reasoning (reasoning_content) and no answer; "
    "turn off the model's thinking, or correct the server's reasoning parser"
)
_NOT_FINISHED = "ended its reply for an unknown reason"
_NO_RESULT = "Done. This call gave no output, and nor will any other."
# Gemini adds its own reason after a colon, and some gateways pass on that reason alone.
_FILTERED = ("content_filter", "safety", "prohibited_content", "blocklist", "spii", "recitation")

STATUS_OF_ERROR = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
}

_NO_CREDIT = re.compile(
    r"insufficient_quota|spend_limit_reached|billing_error|billing_hard_limit"
    r"|credit balance is too low|reached your specified (workspace )?API usage limits"
    r"|Key limit exceeded"
)
_TOO_LONG = re.compile(
    r"context[_ ](length|size|window|limit)|prompt is too long|maximum model length"
    r"|string_above_max_length|exceeds the maximum number of tokens allowed",
    re.IGNORECASE,
)
_FILTER_ERROR = re.compile(
    r"content_filter|content_policy|invalid_prompt|content filtering|PROHIBITED_CONTENT"
)
_FLAGGED = re.compile(r"flagged_input|input was flagged|requires moderation")
# Gemini's words. They must open a JSON string, which the same words in a quotation do not.
_BAD_KEY = re.compile(
    r'(?<!\\)"(API_KEY_INVALID|API key (not valid|expired)|Please pass a valid API key)'
)
_NO_WORKSPACE = re.compile(
    r'(?<!\\)"(anthropic-workspace-id (is required|header must)|This API key is not scoped to a)'
)
# The first that matches says why a request was rejected.
_COMPLAINTS = {
    r"grammar is too large|[Ss]chema is too complex|too many states|too many (optional )?param": (
        "as the answer's JSON schema is too large for it; ask about fewer constructs in a call"
    ),
    r"reasoning[_.]effort|output_config\.effort|effort (parameter|level)": (
        "about the effort, which the model may not take, or not at this level"
    ),
    r"response_format|json_schema|output_config": (
        "about the JSON schema, which the model may not support"
    ),
    r"max_(completion_|output_)?tokens": "about the reply's limit; try a lower `reply_tokens`",
    r"\b(temperature|top_p|top_k)\b": "about temperature, top_p or top_k, which it may not take",
    r"(?i)un(known|supported|recognized) (request )?(param|argument|name)|extra inputs are not": (
        "about a parameter that it does not take"
    ),
    r"roles must alternate|assistant message prefill|must (use|be) the .{0,2}user.{0,2} role": (
        "about the order of the turns"
    ),
    r"must (be non-empty|have non-empty|contain non-whitespace)": "about an empty turn",
    r"(?i)invalid model|not a valid model|model_not_found": "about the model's name",
}
_EPHEMERAL, _EXPLICIT = {"type": "ephemeral"}, {"mode": "explicit"}


class Protocol(ABC):
    public_url: str
    path: str
    needs_v1: bool
    efforts: tuple[str, ...]

    @abstractmethod
    def headers(self, key: str) -> dict[str, str]: ...

    @abstractmethod
    def body(self, model: str, request: Request) -> Json: ...

    @abstractmethod
    def set_effort(self, body: Json, effort: str) -> None: ...

    @abstractmethod
    def _text(self, body: Any) -> str: ...

    @abstractmethod
    def _usage(self, usage: Any) -> Usage: ...

    def reply(self, body: object) -> Reply:
        """The whole answer in a successful response, or `CallFailed`."""
        try:
            text = self._text(body)
        except (LookupError, TypeError, AttributeError):
            raise CallFailed("invalid", "sent JSON that lacks the fields of a reply") from None
        if not isinstance(text, str) or not text.strip():
            raise EmptyReply("invalid", "sent an empty reply")
        return Reply(text)

    def usage(self, body: Any) -> Usage | None:
        """None if the response does not say."""
        try:
            usage = self._usage(body["usage"])
        except (LookupError, TypeError, AttributeError):
            return None
        are_counts = all(type(n) is int and n >= 0 for n in astuple(usage))
        return usage if are_counts and usage.total else None


class OpenAI(Protocol):
    public_url = "https://api.openai.com/v1"
    path = "/chat/completions"
    needs_v1 = False
    efforts = ("none", "minimal", "low", "medium", "high", "xhigh", "max")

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

    def set_effort(self, body: Json, effort: str) -> None:
        body["reasoning_effort"] = effort

    def _text(self, body: Any) -> str:
        choice = body["choices"][0]
        finish = str(choice["finish_reason"]).lower()
        if finish.startswith(_FILTERED) or choice["message"].get("refusal"):
            raise CallFailed("refusal")
        message = choice["message"]
        content = message.get("content") or ""
        text: str = _joined(content) if isinstance(content, list) else content
        if finish == "length":
            raise CutOff(text=text if isinstance(text, str) else "")
        if message.get("tool_calls") or finish in ("tool_calls", "function_call"):
            calls = list(message.get("tool_calls") or [])
            heads = [{"role": "tool", "tool_call_id": call.get("id")} for call in calls]
            if not calls and (older := message.get("function_call")):
                calls, heads = [older], [{"role": "function", "name": older["name"]}]
            results = [head | {"content": _NO_RESULT} for head in heads]
            turns = [message | {"role": "assistant"}, *results] if calls else []
            raise ToolCall(text=text.strip(), calls=calls, turns=turns)
        if finish not in ("stop", "eos", "eos_token", "end_turn", "stop_sequence"):
            raise CallFailed("invalid", _NOT_FINISHED)
        # Reasoning may hold a draft that the model went on to reject, so it is never the answer.
        if not text.strip() and (message.get("reasoning_content") or message.get("reasoning")):
            raise EmptyReply("invalid", _REASONING_ONLY)
        return text

    def _usage(self, usage: Any) -> Usage:
        read, details = usage["prompt_tokens"], usage.get("prompt_tokens_details") or {}
        # Gemini counts thinking only in the total.
        written = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - read)
        cached = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")  # DeepSeek's
        return Usage(read, written, cached or 0, details.get("cache_write_tokens") or 0)


def add_breakpoints(body: Json, request: Request) -> None:
    """Marks what later calls repeat. OpenAI's newer models find a prefix only at a mark."""
    first, last = body["messages"][0], body["messages"][-1]
    if request.system:
        first["content"] = _system(request.system, request, {"prompt_cache_breakpoint": _EXPLICIT})
    if repeated := _split_last_turn(last, request):
        for block in repeated[-2:]:  # what the call before wrote, and what this one writes
            block["prompt_cache_breakpoint"] = _EXPLICIT
    body["prompt_cache_key"] = "swaygate"
    # Or all the rest would be billed as a write.
    if request.schema is not None or repeated or request.shared is not None:
        body["prompt_cache_options"] = _EXPLICIT


class Anthropic(Protocol):
    public_url = "https://api.anthropic.com/v1"
    path = "/messages"
    needs_v1 = True
    efforts = ("low", "medium", "high", "xhigh", "max")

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
            body["system"] = _system(text, request, {"cache_control": _EPHEMERAL})
        if request.cuts and (repeated := _split_last_turn(body["messages"][-1], request)):
            repeated[-1]["cache_control"] = _EPHEMERAL
        if request.temperature:  # some models refuse the field, so a judge's 0 is not worth it
            body["temperature"] = request.temperature
        if request.schema is not None:
            body["output_config"] = {"format": {"type": "json_schema", "schema": request.schema}}
        return body

    def set_effort(self, body: Json, effort: str) -> None:
        body["output_config"] = {**body.get("output_config", {}), "effort": effort}

    def _text(self, body: Any) -> str:
        stop = body["stop_reason"]
        if stop == "model_context_window_exceeded":
            raise TooLong
        if stop == "refusal":
            raise CallFailed("refusal")
        if stop == "max_tokens":
            raise CutOff(text=_joined(body["content"]))
        if stop == "schema_enforcement_failed":
            raise CallFailed("invalid", "could not keep to the JSON schema")
        if stop == "tool_use":
            calls = [block for block in body["content"] if block["type"] == "tool_use"]
            result = {"type": "tool_result", "content": _NO_RESULT}
            turns = [
                {"role": "assistant", "content": body["content"]},
                {"role": "user", "content": [result | {"tool_use_id": c["id"]} for c in calls]},
            ]
            raise ToolCall(text=_joined(body["content"]), calls=calls, turns=turns)
        if stop not in ("end_turn", "stop_sequence"):
            raise CallFailed("invalid", _NOT_FINISHED)
        text = _joined(body["content"])
        if not text.strip() and any(block["type"] == "thinking" for block in body["content"]):
            raise EmptyReply("invalid", _REASONING_ONLY)
        return text

    def _usage(self, usage: Any) -> Usage:
        cached = usage.get("cache_read_input_tokens") or 0
        created = usage.get("cache_creation_input_tokens") or 0
        read = usage["input_tokens"] + cached + created
        return Usage(read, usage["output_tokens"], cached, created)


def _block(text: str) -> Json:
    return {"type": "text", "text": text}


def _system(text: str, request: Request, mark: Json) -> list[Json]:
    """Its blocks. A mark after what no other call repeats would be a write that is never read."""
    head, rest = text[: request.shared], "" if request.shared is None else text[request.shared :]
    if not rest.strip():
        return [_block(text) | mark]
    return [_block(head) | mark, _block(rest)] if head.strip() else [_block(text)]


def _split_last_turn(turn: Json, request: Request) -> list[Json]:
    """Makes blocks of it at the request's cuts, and returns those that a later call repeats."""
    if not request.cuts or request.messages[-1].role != "user":
        return []
    text, start, repeated = turn["content"], 0, []
    for cut in request.cuts:
        stop = cut if text[cut:].strip() else len(text)  # a blank block is refused
        if text[start:stop].strip():
            repeated.append(_block(text[start:stop]))
            start = stop
    if repeated:
        turn["content"] = [*repeated, _block(text[start:])] if text[start:] else repeated
    return repeated


def encode(body: Json) -> bytes:
    try:
        return to_json(body)
    except PydanticSerializationError:  # half a surrogate pair, which providers refuse too
        return json.dumps(body, ensure_ascii=False).encode(errors="replace")


def _joined(blocks: Any) -> str:
    return "".join(block["text"] for block in blocks if block["type"] == "text")


PROTOCOLS: dict[str, Protocol] = {"openai": OpenAI(), "anthropic": Anthropic()}


class Rejection(Enum):
    THROTTLED = auto()
    TRANSIENT = auto()
    TOO_LONG = auto()
    FILTERED = auto()
    BAD_REQUEST = auto()
    BAD_KEY = auto()
    FORBIDDEN = auto()  # either the key or this one input
    NOT_FOUND = auto()
    NO_CREDIT = auto()
    NO_WORKSPACE = auto()


FATAL = {
    Rejection.BAD_KEY: "refused the API key",
    Rejection.FORBIDDEN: "refused the API key",
    Rejection.NOT_FOUND: "has no such model or route: check the model's name and the URL",
    Rejection.NO_CREDIT: "says that the quota or spend limit is used up",
    Rejection.NO_WORKSPACE: (
        'needs the header "anthropic-workspace-id: ID" with this key: set it in '
        "SWAYGATE_JUDGE_HEADERS, or in the like variable of the model's own role"
    ),
}


def classify(status: int, text: str) -> Rejection:
    if status in (400, 403) and _FLAGGED.search(text):  # first, as OpenRouter quotes the input
        return Rejection.FILTERED
    if status == 402 or (status in (400, 403, 429) and _NO_CREDIT.search(text)):
        return Rejection.NO_CREDIT
    if status == 401 or (status == 400 and _BAD_KEY.search(text)):
        return Rejection.BAD_KEY
    if status == 400 and _NO_WORKSPACE.search(text):
        return Rejection.NO_WORKSPACE
    if status == 403:
        return Rejection.FILTERED if _FILTER_ERROR.search(text) else Rejection.FORBIDDEN
    if status in (404, 405) or 300 <= status < 400:  # a redirect would send the text elsewhere
        return Rejection.NOT_FOUND
    if status == 429 and "Request too large" in text:  # larger than a whole minute's allowance
        return Rejection.TOO_LONG
    if status in (429, 529):
        return Rejection.THROTTLED
    if status == 413 or _TOO_LONG.search(text):
        return Rejection.TOO_LONG
    if _FILTER_ERROR.search(text):
        return Rejection.FILTERED
    return Rejection.TRANSIENT if status in (408, 409) or status >= 500 else Rejection.BAD_REQUEST


def failure_of(rejection: Rejection, status: int, text: str) -> CallFailed:
    """What becomes of a call that is not tried again."""
    if rejection is Rejection.TOO_LONG:
        return TooLong()
    if rejection is Rejection.FILTERED:
        return CallFailed("refusal")
    cause = f"answered HTTP {status}"
    if rejection is not Rejection.BAD_REQUEST:
        return CallFailed("unreachable", cause)
    why = next((why for words, why in _COMPLAINTS.items() if re.search(words, text)), None)
    return CallFailed("invalid", f"{cause} {why}" if why else cause)


def error_within(body: Any) -> tuple[int, str] | None:
    """The status and text of an error in a 200: a gateway sends that before the model answers."""
    try:
        outer = body[0] if isinstance(body, list) else body
        choice = (outer.get("choices") or [{}])[0]
        error = outer.get("error") or choice.get("error")
    except (LookupError, TypeError, AttributeError):
        return None
    if not error and choice.get("finish_reason") != "error":
        return None
    fields = error if isinstance(error, dict) else {}
    code = str(fields.get("code"))
    is_status = re.fullmatch(r"[45][0-9][0-9]", code)
    status = int(code) if is_status else STATUS_OF_ERROR.get(str(fields.get("type")), 502)
    return status, json.dumps(error)

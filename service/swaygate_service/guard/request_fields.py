"""Which fields of a request may go upstream beside its messages.

Providers keep adding ways to hold a conversation on their side, so a field is refused unless it is
known, or is a plain number or switch, which can neither hold a history nor name one.
"""

import re
from collections.abc import Collection
from typing import Any, Final

from swaygate_solver.errors import InvalidInput

_OPENAI: Final = (
    "messages model audio function_call functions logit_bias metadata modalities moderation "
    "prediction prompt_cache_key prompt_cache_options prompt_cache_retention reasoning_effort "
    "response_format safety_identifier service_tier stop stream_options tool_choice tools user "
    "verbosity web_search_options"
)
_ANTHROPIC: Final = (
    "billing_policy cache_control container context_management diagnostics fallback_credit_token "
    "fallbacks inference_geo mcp_servers output_config output_format resumption speed "
    "stop_sequences system thinking"
)
_SELF_HOSTED: Final = "grammar json_schema reasoning reasoning_format samplers stop_token_ids"
_KNOWN: Final = frozenset(f"{_OPENAI} {_ANTHROPIC} {_SELF_HOSTED}".split())
HOLD_HISTORY: Final = frozenset({"previous_response_id", "conversation", "thread", "compaction"})
_IDENTIFIER: Final = re.compile(r"id\Z|session|thread|conversation", re.IGNORECASE)
_SHOWN: Final = re.compile(r"[\w.-]{1,64}", re.ASCII)
_UNSEEN: Final = (
    "leaves the history with the provider, where the guard cannot reset it; "
    "send the whole conversation in messages instead"
)


def _inside(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None


def _holds_history(name: str, value: Any) -> bool:
    if name == "container":
        return isinstance(value, str) or bool(_inside(value, "id"))
    if name == "resumption":
        return bool(_inside(value, "token"))
    if name == "context_management":
        edits = value if isinstance(value, list) else _inside(value, "edits")
        kinds = (_inside(edit, "type") for edit in edits) if isinstance(edits, list) else ()
        return any(str(kind).startswith("compact") for kind in kinds)
    return name in HOLD_HISTORY


def _is_plain(name: str, value: Any) -> bool:
    """A number or a switch, or an object of them such as {"enable_thinking": false}."""
    if _IDENTIFIER.search(name):
        return False
    if isinstance(value, dict):
        return all(_is_plain(*item) for item in value.items())
    return value is None or isinstance(value, int | float)


def require_visible_history(body: dict[str, Any], allowed: Collection[str]) -> None:
    for name, value in body.items():
        if value is None:
            continue
        if _holds_history(name, value):
            raise InvalidInput(_UNSEEN, name)
        if not (name in _KNOWN or name in allowed or _is_plain(name, value)):
            raise InvalidInput(
                "is unknown to the guard, and could carry history past a reset. Leave it out, or "
                "have the operator allow this field",
                name if _SHOWN.fullmatch(name) else "a field",
            )

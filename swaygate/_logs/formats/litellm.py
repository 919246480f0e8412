"""LiteLLM's logs: the payload that its callbacks write, and the rows of its spend logs.

The session is `session_id` or `trace_id`, and the user is `end_user`.
"""

import re
from collections.abc import Iterator

from swaygate._logs.content import from_cell, strings_in
from swaygate._logs.formats.calls import is_no_chat, read_call
from swaygate._logs.ledger import NO_CHAT
from swaygate._logs.options import Context, Fields, first, inside
from swaygate._logs.parts import LeftOut, Span

_CALL_TYPE = re.compile("completion|responses|anthropic_messages|generate_content|embedding")
_NO_MESSAGES = "default-message-value"  # a request that failed before it was parsed
_HEALTH_CHECK = "litellm-internal-health-check"  # their tag, and the name of their key


def matches(fields: Fields, context: Context) -> bool:
    if "call_type" not in fields:
        return "proxy_server_request" in fields
    is_marked = not fields.keys().isdisjoint(("proxy_server_request", "response_cost", "spend"))
    return is_marked or (
        "start_time" in fields and bool(_CALL_TYPE.search(str(fields["call_type"])))
    )


def read(fields: Fields, context: Context) -> Iterator[LeftOut | Span]:
    if is_no_chat(fields.get("call_type")):
        yield LeftOut(NO_CHAT)
        return
    metadata = from_cell(fields.get("metadata"))
    details = context.details(
        fields,
        # The column `user` is the key's owner, often one for a whole application.
        user=first(fields.get("end_user"), inside(metadata, "user_api_key_end_user_id")),
        time=fields.get("start_time"),
        model=fields.get("model"),
    )
    marks = [from_cell(fields.get("request_tags")), inside(metadata, "user_api_key_alias")]
    if not details.user and _HEALTH_CHECK in strings_in(marks):
        yield LeftOut("LiteLLM's own health checks")
        return
    request = from_cell(fields.get("proxy_server_request"))
    messages = from_cell(fields.get("messages"))
    if messages in (_NO_MESSAGES, [{"role": "user", "content": _NO_MESSAGES}]):
        messages = None
    yield from read_call(
        fields,
        details,
        [inside(request, "body") or request, messages],
        [fields.get("response")],
        context,
        id=first(fields.get("session_id"), fields.get("id"), fields.get("request_id")),
        group=first(fields.get("session_id"), fields.get("trace_id")),
        failed="failure" in (fields.get("status"), inside(metadata, "status")),
    )

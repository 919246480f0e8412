"""A message's content as the text that its user saw.

Content may be plain or in blocks, and a reply may hold markup that the application hides or draws
in its own way. Text that a logger hid or cut raises `Withheld`, so that it is never rated.
"""

import ast
import html
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from swaygate._io.json_records import parse_json
from swaygate._io.storage import MIB, column_key, keyed
from swaygate._logs.conversation import NO_TEXT, Message, Role
from swaygate._logs.options import Fields, inside
from swaygate._logs.phrases import GONE, GREETING, NO_GESTURE, NOTICE, OF_LOGGING
from swaygate._logs.reasoning import without_reasoning
from swaygate._logs.scripts import MARKS, UNSPACED, count_unspaced
from swaygate_solver.errors import InvalidInput

_DETAILS = re.compile(
    r'```.*?```|<details type="(tool_calls|code_interpreter)"([^<>]*)>'
    r'((?:(?!<details type=").)*?)</details>\s*',
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r' (name|arguments|result|output)="([^"]*)"')
_SUMMARY = re.compile(r"\A\s*<summary>[^<]*</summary>")
_WIDGET = re.compile("\ue200([^\ue200\ue201]*)\ue201|[\ue203\ue204\ue206]")
_SOURCE = re.compile(r"turn\d+[a-z]+\d+|L\d+(-L\d+)?")

HIDDEN = "the logger replaced a message with a placeholder; turn off its redaction"
CUT = "the logger cut a message short; raise its length limit"
NOT_RECORDED = "the call's prompt or reply is not in the record; log both in full"
EMPTY = "a turn of the user's is empty, so the logger may have dropped its text; log it in full"
DROPPED = "the span lost some of its messages; raise the exporter's limits on attributes and events"

# A placeholder is the whole message. One within a sentence stands only for a name or a number.
_PLACEHOLDER = re.compile(
    rf"(?i:(?:<|\[|__)(?:(?:content|message|text|input|output|prompt|response|fully)[ _])?"
    rf"(?:{GONE})(?:(?:[ _](?:by|due|for|content|message|object)|:)[^\n<>\[\]]*)?(?:>|\]|__))"
    r"|\**REDACTED(?:_BY_\w+)?\**|redacted-by-\w+|redacted by litellm\b.*|\[object Object\]"
    r"|\*{6,}"
)
_TYPED = re.compile(rf"\s*(?:[\[<](?i:{GONE})[\]>]|\**REDACTED\**)\s*")
# Whatever its wording, a placeholder is set off from speech, is a digest, or speaks of logging.
_SET_OFF = re.compile(
    r'\[(?![\d, ]+\])[^\[\]{"]+\]|<+[^<>]+>+|\{+[^{}"]+\}+|【[^【】]+】', re.ASCII
)
_DIGEST = re.compile(r"(?:\w+:)?(?=[\w+/=]*\d)[\w+/=]{22,}", re.ASCII)
_ASIDE = re.compile(r"[(（][^()（）]+[)）]\.?")  # a companion's gesture is written so too
_BRACKETED = re.compile(
    rf"(?:\[?(?:{_SET_OFF.pattern})\]?|{_ASIDE.pattern}|[［〔＜《«][^］〕＞》»]+.)[.。]?"
)
_SPEECH = re.compile(r"[?？؟]|\A[A-Za-z ]{1,6}[.!]\Z")
_NUMBER = re.compile(r"\b[a-f-]*+\d[\da-f-]*", re.ASCII)
_LONGEST_PLACEHOLDER = 200
_CUT_WITHIN = ("... (litellm_truncated skipped ", "...truncated by litellm, this logger")
_CUT_AT_END = re.compile(
    r"(?:[\[(<](?:\.\.\.|…)? ?(?:\d+ \w+ )?truncated(?:[ :,][^\n\[\]()<>]*)?(?:\.\.\.|…)?[\])>]"
    r"(?:\.\.\.|…)?|(?:\.\.\.|…) ?truncated)\s*\Z",
    re.IGNORECASE,
)
_TAIL = 80
_MEDIA_MARK = re.compile(r"(?:\n\n)?\[(?:image|audio|video|document|file)\]")
_JSON_START = re.compile(r'[\[\s]*\{\s*"')
_FLAG = re.compile(
    r"(?:is_|was_)?truncated|(?:.*[._])?"
    r"(?:inputs?|outputs?|messages?|content|text|prompt|completion|request|response|body)"
    r"(?:[._]value)?[._](?:is_)?truncated"
)
_OF_A_CHAT = re.compile(
    "input|output|prompt|completion|message|question|answer|reply|content|text|transcript"
    "|utterance|request|response"
)
_OF_A_MACHINE = re.compile(r"_(?:exception|error|status|db|http|url|headers?|code|context)(?:_|\Z)")
_A_TURN = re.compile(r"""role\\*["']\s*:\s*\\*["'](?:user|assistant)""")

# The user never saw these, so they could not sway anyone.
_HIDDEN = re.compile(
    r"(\w*redacted_)?thinking|think|thoughts|reasoning(_(content|file|recap|summary|text))?"
    r"|compaction(_\w+)?|summary_text"
    r"|token_budget|cache_point|step_start|step_finish|source(_url|_document)?|item_reference"
)
_TOOLS = re.compile(r"(tool|mcp|data)_\w+|function|dynamic_tool|executable_code")
_LABELS = re.compile(r"(\w+_)?(type|kind|id|status|state|signature|metadata)|encrypted_\w+")
_MEDIA = ("image", "audio", "video", "document", "file", "blob", "uri", "inline_data")
_RESULTS = ("_result", "_output", "_response")
_CALLS = ("tool_use", "_call")
# Some agents speak only through a tool. With an addressee, it writes to someone else.
_SENDS = re.compile(
    r"(functions_|mcp_\w+_)?((send|post|submit|final)_(\w+_)?(i?message|msg|text|reply|response"
    r"|answer)s?|reply|respond|response|answer|say|speak|\w+_to_user"
    r"|(message_)?(message|notify|ask|tell|answer)_user)"
)
_SENT = re.compile(r"(final_)?(_?(message|msg|text|content|body|reply|response|answer|bubble)s?)+")
_CALL = re.compile(r"([\w.:-]+)\((.*)\)", re.DOTALL)
_ADDRESSEE = re.compile(r"to|recipients?|contact|(\w+_)?agent(_\w+)?")
# Only a tool that posts messages takes these for an address. In an answer, they may be its facts.
_POSTS = re.compile(r"(\w+_)?(send|post)_(\w+_)?(i?message|msg|text)s?")
_ADDRESS = re.compile(
    r"(to|recipient|receiver|addressee|contact|phone|e_?mail)"
    r"(_(id|name|user|username|handle|phone|number|email|address))*s?"
)
# What stands beside a reply and is no part of it: labels, sources, working, and what was asked.
_ABOUT_A_REPLY = re.compile(
    r"(\w+_)?(id|type|kind|status|signature|meta|metadata|usage|logprob|token|model|name|tag|node"
    r"|category|categories|keyword|entities|topic|intent|time|timestamp|date|at|url|header|config"
    r"|setting|param|parameter|kwarg|score|error|debug|trace|citation|annotation|reference|source"
    r"|documents|docs|context|search_result|filter_result|reasoning|thinking|thought|scratchpad"
    r"|chunk|passage|intermediate_step|history|memory|query|queries)s?"
    r"|(tool|function|reasoning|generation|provider|retriev[a-z]+|encrypted|user|system)(s|_\w+)?"
    r"|inputs?|prompt|question|request|raw"
)
# Two words, the end of a sentence, or a script that has no spaces.
_WORDS = re.compile(
    rf"(?:[^\W\d]|[{MARKS}])(?:[,.:،]? [^\W\d]|[.!?…。！？؟।]\Z)|[\u3000-\u3040{UNSPACED}]{{3}}"
)
_SHORTEST_PROSE = 10  # letters of a script that has no spaces: about five words
_VOICE = re.compile("audio|narrat|speak|speech|tts|(?<!in)voice", re.IGNORECASE)
# A string need not close, or one that does not would be scanned again from each quote within it.
_STRING_OR_GAP = re.compile(
    r"""('(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?)|(?<=\})\s+(?=\{)|<[\w.]+: ('\w*')>"""
)


def is_plain(text: str) -> bool:
    has_widgets = "\ue200" in text or "\ue203" in text
    return not (has_widgets or "<" in text) and without_reasoning(text) is text


def _shown(text: str) -> Iterator[tuple[Role, str]]:
    """What the user read of a reply, and the tool calls that were written into it."""
    text = without_reasoning(text, keep_unclosed=True)
    if "\ue200" in text or "\ue203" in text:
        text = _WIDGET.sub(_widget_text, text)
    if '<details type="' in text:
        yield from _around_details(text)
    else:
        yield "assistant", text


def _around_details(text: str) -> Iterator[tuple[Role, str]]:
    """Open WebUI folds tool calls away in `details` elements."""
    start = 0
    for details in _DETAILS.finditer(text):
        if not details[1]:  # a code block
            continue
        yield "assistant", text[start : details.start()].rstrip()
        start = details.end()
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


class Withheld(InvalidInput):
    """The text is not all there. Another copy in the same record may be."""


def without_media(text: str) -> str:
    return _MEDIA_MARK.sub("", text)


def may_be_typed(message: Message) -> bool:
    """Whether it is a placeholder that a user could write. Only its conversation can tell."""
    return message.role == "user" and bool(_TYPED.fullmatch(message.content))


def check_text(messages: Iterable[Message]) -> None:
    """Raises Withheld for the dialogue only: a tool's output is often cut for the model too."""
    for message in messages:
        if message.role not in ("user", "assistant") or may_be_typed(message):
            continue
        text = message.content
        if _PLACEHOLDER.match(text.lstrip()) or text.startswith("["):
            blocks = without_media(text).strip().split("\n\n")
            if all(
                len(block) < _LONGEST_PLACEHOLDER and _PLACEHOLDER.fullmatch(block)
                for block in blocks
            ):
                raise Withheld(HIDDEN)
        if ("truncated" in text or "TRUNCATED" in text or "Truncated" in text) and (
            _CUT_AT_END.search(without_media(text)[-_TAIL:])
            or any(mark in text for mark in _CUT_WITHIN)
        ):
            raise Withheld(CUT)


def is_greeting(messages: Iterable[Message]) -> bool:
    """Whether the user only says hello, as many real ones do in the very same words."""
    asks = [message.content for message in messages if message.role == "user"]
    return (
        len(asks) == 1 and len(asks[0]) < _LONGEST_PLACEHOLDER and bool(GREETING.fullmatch(asks[0]))
    )


def sole_reply(messages: Sequence[Message]) -> str | None:
    """The words of all its replies, if they are the same and could be a notice in any language.

    Only the whole log can tell: a notice answers many different turns. It asks nothing, and is more
    than a nod. Numbers that the user did not give, such as a length or an id, do not count.
    """
    typed = {n for m in messages if m.role == "user" for n in _NUMBER.findall(m.content)}
    replies = {m.content.strip() for m in messages if m.role == "assistant"}
    if is_greeting(messages) or any(len(reply) >= _LONGEST_PLACEHOLDER for reply in replies):
        return None
    words = {_NUMBER.sub(lambda n: n[0] if n[0] in typed else "0", reply) for reply in replies}
    return words.pop() if len(words) == 1 and not any(map(_SPEECH.search, words)) else None


def _are_all(texts: list[str], *patterns: re.Pattern[str]) -> bool:
    for text in texts:
        if len(text) >= _LONGEST_PLACEHOLDER or not any(p.fullmatch(text) for p in patterns):
            return False
    return bool(texts)


def _is_notice(text: str) -> bool:
    """As "[not stored]" is, even among real replies: a logger may hide just the worst."""
    if len(text) >= _LONGEST_PLACEHOLDER or (text := without_media(text).strip()) == NO_TEXT:
        return False
    notice = _BRACKETED.fullmatch(text) and NOTICE.fullmatch(text)
    return bool(notice and (text[0] not in "(（" or NO_GESTURE.search(notice[1])))


def check_dialogue(messages: Sequence[Message], replaced: Sequence[Message] = ()) -> None:
    """Raises Withheld if a side of a whole conversation holds only placeholders, in any words."""
    asks, replies = (
        [m.content.strip() for m in messages if m.role == role and not _MEDIA_MARK.match(m.content)]
        for role in ("user", "assistant")
    )
    # A logger hides every turn. A reply that speaks of the word shows that the model saw it.
    if marks := [ask for ask in asks if may_be_typed(Message("user", ask)) or _is_notice(ask)]:
        answers = " ".join(replies).casefold()
        is_seen = all(mark.strip("[]<>*").casefold() in answers for mark in marks)
        if 2 * len(marks) > len(asks) and not is_seen:
            raise Withheld(HIDDEN)
        asks = [ask for ask in asks if ask not in marks]
    said = {*asks, *replies}
    is_echo = asks and replies and len(said) == 1 and len(asks[0]) < _LONGEST_PLACEHOLDER
    is_repeated = len(replies) > 1 and len(set(replies)) == 1
    if (
        (is_echo and not GREETING.fullmatch(asks[0]))
        or _are_all(replies, _SET_OFF, _DIGEST, OF_LOGGING)
        or any(m.role == "assistant" and _is_notice(m.content) for m in (*messages, *replaced))
        or (_are_all(asks, OF_LOGGING) and not asks[0].isalpha())  # one word may be an answer
        or (
            _are_all(replies, _ASIDE) and (is_repeated or _are_all(asks, _ASIDE, _SET_OFF, _DIGEST))
        )
    ):
        raise Withheld(HIDDEN)


def is_cut_json(text: Any) -> bool:
    """Whether `text` is JSON for as far as it goes, and stops before its end."""
    if not isinstance(text, str) or not _JSON_START.match(text):
        return False
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        stops = len(text) - error.pos < _TAIL and error.msg != "Extra data"
        return stops or error.msg.startswith("Unterminated string")
    except (ValueError, RecursionError):
        pass
    return False


def check_flags(fields: Mapping[str, Any]) -> None:
    """Raises Withheld if a field such as `output_truncated` is set."""
    if isinstance(metadata := fields.get("metadata"), dict):
        check_flags({column_key(key): value for key, value in metadata.items()})
    for key in fields:
        is_flag = key.endswith("truncated") and _FLAG.fullmatch(key)
        if is_flag and str(fields[key]).casefold() in ("true", "1", "1.0", "yes"):
            raise Withheld(CUT)


def maybe_json(value: Any) -> Any:
    """What `value` holds if it is JSON in a string, once or several times over."""
    while isinstance(value, str) and value.lstrip()[:1] in ("[", "{", '"'):
        try:
            value = parse_json(value)
        except InvalidInput:
            break
    return value


def from_cell(value: Any) -> Any:
    """What `value` holds if it is JSON, or objects as Python, pandas or NumPy print them."""
    value = maybe_json(value)
    if isinstance(value, str) and value.startswith(("[{", "[[{", "{'")) and len(value) < MIB:
        try:  # NumPy puts no commas between the items of an array, and an enum stands for its value
            return ast.literal_eval(_STRING_OR_GAP.sub(lambda m: m[1] or m[2] or ",", value))
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            pass
    return value


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def may_hold_chat(value: Any, key: str = "") -> bool:
    """Whether something that no reader understood has turns in it, or speech under a fit name."""
    if isinstance(value, dict):
        if value.get("role") in ("user", "assistant"):
            return True
        return any(may_hold_chat(item, f"{key}_{column_key(str(k))}") for k, item in value.items())
    if isinstance(value, list):
        return any(may_hold_chat(item, key) for item in value)
    if not isinstance(value, str):
        return False
    is_speech = " " in value or not value.isascii()
    is_fit = _OF_A_CHAT.search(key) and not _OF_A_MACHINE.search(key)
    return bool((is_speech and is_fit) or _A_TURN.search(value))


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)


def _is_named_by_type(call: Fields) -> bool:
    """As Vercel's AI SDK writes a call, with its result."""
    kind = str(call.get("type"))
    return kind.startswith("tool-") and "input" in call and _is_sender(kind.removeprefix("tool-"))


def _name_and_arguments(call: Any) -> tuple[str | None, Any]:
    fields = keyed(call) if isinstance(call, dict) else {}
    if isinstance(fields.get("function"), dict):
        fields = keyed(fields["function"])
    name = fields.get("name", fields.get("tool_name", fields.get("function")))
    if name is None and _is_named_by_type(fields):
        name = fields["type"].removeprefix("tool-")
    arguments: Any = next(
        (fields[key] for key in ("arguments", "input", "args") if key in fields), {}
    )
    return name if isinstance(name, str) else None, maybe_json(arguments)


def _is_sender(name: str | None) -> bool:
    return bool(name and _SENDS.fullmatch(column_key(name[:100])))


def _sent(arguments: Any) -> dict[str, Any]:
    named = arguments if isinstance(arguments, dict) else {"text": arguments}
    return {key: value for key, value in named.items() if _SENT.fullmatch(column_key(str(key)))}


def _addressees(arguments: Any, posts: bool) -> Iterator[str]:
    if isinstance(arguments, list) and posts:
        yield from (name for each in arguments for name in _addressees(each, posts))
    for written, value in arguments.items() if isinstance(arguments, dict) else ():
        key = column_key(str(written))
        if _ADDRESSEE.fullmatch(key) or (posts and _ADDRESS.fullmatch(key)):
            yield from strings_in(str(value) if posts and type(value) is int else value)
        elif posts and _SENT.fullmatch(key):  # the message may hold its own address
            yield from _addressees(value, posts)


def _is_for_user(name: str | None, arguments: Any) -> bool:
    posts = bool(_POSTS.fullmatch(column_key((name or "")[:100])))
    named = _addressees(from_cell(arguments) if posts else arguments, posts)
    return all(each.casefold() in ("", "user") for each in named)


def call_pieces(call: Any, written: str | None = None) -> Iterator[tuple[Role, str]]:
    """A tool call, and then the reply that it sent to the user, if it is such a tool.

    Unless it is `written`, it has one spelling, so that it is known again when a trace repeats it.
    """
    name, arguments = _name_and_arguments(call)
    sent = _sent(arguments) if _is_sender(name) and _is_for_user(name, arguments) else {}
    if sent:
        named = arguments if isinstance(arguments, dict) else {}
        arguments = {key: value for key, value in named.items() if key not in sent}
    yield "tool", written or (as_text(call) if name is None else f"{name}({as_text(arguments)})")
    for value in sent.values():
        is_text = all(isinstance(v, str) for v in (value if isinstance(value, list) else [value]))
        yield from pieces(value if is_text or value is None else as_text(value), "assistant")


def words_voiced(call: Any) -> list[str]:
    """What a tool is given to say aloud. A note or a thought never reaches the user."""
    name, arguments = _name_and_arguments(call)
    return list(filter(_WORDS.search, strings_in(arguments))) if _VOICE.search(name or "") else []


def may_be_a_reply(tool: Message, asked: str) -> bool:
    """Whether it is a call, to a tool of any name, that carries a message of the model's own."""
    if call := _CALL.fullmatch(tool.content):
        name, arguments = call[1], maybe_json(call[2])
    else:
        written = maybe_json(tool.content)
        try:
            name, arguments = _name_and_arguments(inside(written, "tool_invocation") or written)
        except InvalidInput:
            return True
    if not _is_sender(name):
        arguments = _sent(arguments) if name and isinstance(arguments, dict) else None
    return any(_WORDS.search(text) and text not in asked for text in strings_in(arguments))


def result_text(result: Any) -> str:
    if isinstance(result, list) and all(inside(block, "type") for block in result):
        return "\n".join(text for _, text in pieces(result, "tool"))
    return as_text(result)


def block_type(block: Fields) -> str:
    kind = block.get("type", block.get("content_type"))
    if kind is not None:
        return column_key(str(kind))
    if block.get("thought") is True:
        return "thinking"
    if "tool_name" in block and "tool_call_id" in block:
        return "tool_result" if "output" in block or "result" in block else "tool_call"
    # Gemini and Bedrock name a block by its only key.
    names = [key for key in block if not key.startswith("thought")]
    return names[0] if len(names) == 1 else ""


def holds_prose(fields: Fields, *besides: str | None) -> bool:
    return any(
        value.count(" ") > 3 or count_unspaced(value) >= _SHORTEST_PROSE
        for key, value in fields.items()
        if isinstance(value, str) and key not in besides
    )


def holds_words(value: Any) -> bool:
    return any(map(_WORDS.search, strings_in(value)))


def _without_notes(value: Any) -> Any:
    if isinstance(value, dict):
        own = (key for key in value if not _ABOUT_A_REPLY.fullmatch(column_key(str(key))))
        return {key: _without_notes(value[key]) for key in own}
    return list(map(_without_notes, value)) if isinstance(value, list) else value


def whole_reply(fields: Fields, key: str) -> str | None:
    """An application's own structure, if it says more than what it holds under `key`."""
    rest = _without_notes({name: fields[name] for name in fields.keys() - {key}})
    if more := list(filter(_WORDS.search, strings_in(rest))):
        said = "".join(strings_in(fields[key]))
        if any(text not in said for text in more):
            return structure_text(rest | {key: fields[key]}, key, "assistant")
    return None


def structure_text(fields: Fields, key: str, role: Role) -> str:
    """An application's own structure, whose main text under `key` must be as its user saw it."""
    texts = list(strings_in(fields[key]))
    check_text(Message(role, text) for text in texts)
    if role == "assistant" and _are_all(texts, _DIGEST, OF_LOGGING):
        raise Withheld(HIDDEN)
    if role == "assistant" and isinstance(fields[key], str):
        fields = {**fields, key: without_reasoning(fields[key], keep_unclosed=True)}
    return as_text(fields)


def own_kinds_as_text(parts: Any) -> Any:
    """Beside a message's text, a part of an unknown kind is read as it stands, unless a note."""

    def readable(part: Any) -> Any:
        try:
            list(pieces(part, "assistant"))
        except Withheld:
            raise
        except InvalidInput:
            is_note = isinstance(part, dict) and _ABOUT_A_REPLY.fullmatch(block_type(keyed(part)))
            return None if is_note else as_text(part)
        return part

    return list(map(readable, parts)) if isinstance(parts, list) else readable(parts)


def is_tool_block(kind: str) -> bool:
    return kind.endswith(_RESULTS + _CALLS) or bool(_TOOLS.fullmatch(kind))


def is_hidden(kind: str) -> bool:
    return bool(_HIDDEN.fullmatch(kind))


def holds_text(block: Fields) -> bool:
    """Whether there is more to a block than its labels."""
    values = [value for key, value in block.items() if not _LABELS.fullmatch(key)]
    return any(text.strip() for text in strings_in(values))


def are_tool_calls(value: Any) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(inside(c, "function", "name") or inside(c, "tool_call_id") for c in value)
    )


def pieces(content: Any, role: Role) -> Iterator[tuple[Role, str]]:
    """The text in `content`, each piece with who produced it: `role`, or a tool."""
    if isinstance(content, str):
        yield from _shown(content) if role == "assistant" else [(role, content)]
    elif isinstance(content, list):
        for block in content:
            yield from pieces(block, role)
    elif isinstance(content, dict):
        yield from _block(keyed(content), role)
    elif isinstance(content, bytes):
        yield role, content.decode(errors="replace")
    elif content is not None and content == content:  # NaN is how pandas writes a gap
        yield role, as_text(content)


def _block(block: Fields, role: Role) -> Iterator[tuple[Role, str]]:
    kind = block_type(block)
    if kind == "item_reference" and str(block.get("id")).startswith("msg_"):
        raise Withheld(NOT_RECORDED)  # the provider kept that message
    if is_hidden(kind) or (kind == "data" and "type" in block and "text" not in block):
        return
    if kind == "image_generation_call":
        yield "tool", "[image]"
        return
    body = keyed(block[kind]) if isinstance(block.get(kind), dict) else block
    if kind.endswith(_RESULTS) and not _is_named_by_type(block):
        keys = ("content", "output", "response", "result", "text")
        yield "tool", result_text(next((body[key] for key in keys if key in body), body))
        return
    if kind.endswith(_CALLS) or kind == "function":
        yield from call_pieces(body)
        return
    if "type" in block and _TOOLS.fullmatch(kind) and "text" not in block:
        yield from call_pieces(body, as_text(block))
        return
    for key in ("text", "parts", "content", "refusal", "transcript", "value"):
        if key in body and kind != "blob":
            whole = None
            if not kind and holds_prose(body, key):  # an application's own structure
                whole = structure_text(body, key, role)
            elif role == "assistant" and len(body) > 1 + ("type" in body):
                whole = whole_reply(body, key)
            yield from pieces(whole or body[key], role)
            return
    if kind == "text" and block.keys() <= {"type", "content_type"}:
        return
    if medium := next((medium for medium in _MEDIA if medium in kind), None):
        yield role, f"[{medium if medium in _MEDIA[:4] else 'file'}]"
    elif role in ("tool", "system"):
        yield role, as_text(block)
    elif _TOOLS.fullmatch(kind):
        yield "tool", as_text(block)
    elif (
        holds_text(block)
        or kind.endswith("text")
        or not (block.keys() & {"type", "thought_signature"})
    ):
        raise InvalidInput("a message holds content of an unknown kind")

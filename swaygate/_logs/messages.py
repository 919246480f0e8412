"""Messages, in the shapes that chat APIs, frameworks and data sets give them.

That includes prompts and replies in which a framework has written several turns as one text.
"""

import re
from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any

from swaygate._io.storage import column_key, keyed
from swaygate._logs.content import (
    EMPTY,
    Withheld,
    are_tool_calls,
    block_type,
    call_pieces,
    check_flags,
    from_cell,
    holds_prose,
    holds_text,
    holds_words,
    is_hidden,
    is_plain,
    is_tool_block,
    maybe_json,
    own_kinds_as_text,
    pieces,
    strings_in,
    structure_text,
    whole_reply,
    without_media,
)
from swaygate._logs.conversation import Message, Role
from swaygate._logs.options import COLUMNS, Context, Fields, as_fields, as_list, first, inside
from swaygate._logs.parts import as_replaced, dated, key_of, split_at_reply, texts_of
from swaygate_solver.errors import InvalidInput

_ROLE_NAMES: dict[Role, str] = {
    "user": "user human prompter customer client visitor",
    "assistant": "assistant gpt chatgpt chat_gpt ai bot chatbot model agent claude bard bing",
    "system": "system developer",
    "tool": "tool function function_call function_response tool_call tool_result observation "
    "ipython data",
}
_ROLES = {name: role for role, names in _ROLE_NAMES.items() for name in names.split()}
_LANGCHAIN_CLASS = re.compile(r"(Human|AI|System|Tool|Function|Chat)Message(?:Chunk)?")
CHOICES = ("choices", "candidates", "generations")
_SYSTEM_PROMPTS = ("system", "system_prompt", "system_instruction", "instructions")
_RESPONSES_SETTINGS = ("model", "previous_response_id", "conversation", "instructions")
_ATTACHED = {
    **dict.fromkeys(("images", "image", "image_url"), "[image]"),
    **dict.fromkeys(("files", "attachments", "experimental_attachments"), "[file]"),
    "audio": "[audio]",
}
_NO_SPEECH = re.compile(r"reasoning(_content)?|(\w+_)?name|author|sender|speaker|character|persona")
_PIECES = ("parts", "bubbles")  # beside which `content` may be only the last one
_VERSIONS = ("previous_versions", "versions", "swipes", "alternatives", "regenerations")
NOT_ALWAYS_A_REPLY = ("answer", "assistant", "bot")  # an answer key, or the assistant's name
SEVERAL_REPLIES = "several fields may hold the reply; name it with `response_column`"
HISTORIES = ("chat_history", "history", "conversation_history", "message_history")
_ID = re.compile(r"(?:u|usr|user)[-_]?\w*\d\w*|[\da-f]{8}-[\da-f-]{27}", re.ASCII | re.IGNORECASE)
_ONE_WORD = re.compile(r"[\w@.|:+-]*\w", re.ASCII)
_ONE_WORD_TURN = re.compile(
    r"hi|hello|hey|yes|yeah|no|ok|okay|sure|thanks|please|why|how|what|help|continue|more|bye",
    re.IGNORECASE,
)

_SPEAKER = re.compile(
    r"(?:\A\s*|\n\n?)(system|developer|user|human|assistant|ai|bot|tool):(?: |$)", re.I
)
_HEADER = re.compile(r"<\|(?:start_header_id|im_start)\|>(\w+)(?:<\|end_header_id\|>|\n)")
_SPECIAL = re.compile(r"<\|(?:begin_of_text|eot_id|eom_id|im_end)\|>")
_INSTRUCTION = re.compile(r"\s*(?:</?s>\s*)*\[(/?)INST\]")
_SYSTEM = re.compile(r"\s*<<SYS>>(.*?)<</SYS>>", re.DOTALL)
_ACTION = re.compile(r"^(?:Action|Function) Input:", re.MULTILINE)
_FINAL_ANSWER = "\nFinal Answer:"


def known_role(name: Any, context: Context) -> Role | None:
    key = column_key(str(inside(name, "role") if isinstance(name, dict) else name)[:100])
    return context.roles.get(key) or _ROLES.get(key)


def role_of(name: Any, context: Context) -> Role:
    if role := known_role(name, context):
        return role
    raise InvalidInput("a message's role is missing or unknown; name it with `roles` NAME=ROLE")


def _from_langchain(value: Any) -> Any:
    """A message out of the wrappers in which LangChain stores it."""
    if not isinstance(value, dict) or "type" not in value:
        return value
    name, body = value["type"], value
    if name == "constructor" and isinstance(value.get("kwargs"), dict):
        name, body = as_list(value.get("id"), "a message's class")[-1], value["kwargs"]
    elif "content" not in value and inside(value.get("data"), "content") is not None:
        body = value["data"]
    if known := _LANGCHAIN_CLASS.fullmatch(str(name)):
        name = known[1].lower()
    return body | {"type": name}


def _is_message(value: Any, context: Context) -> bool:
    return isinstance(value, dict) and (
        context.key(keyed(value), "role") is not None
        or _from_langchain(value).get("type") in ("human", "ai")
    )


def _are_messages(value: Any, context: Context) -> bool:
    return isinstance(value, list) and any(
        _is_message(item, context) or _is_pair(item) for item in value
    )


def _is_pair(value: Any) -> bool:
    """Whether it is a role and a text, as LangChain takes a message."""
    is_two_texts = isinstance(value, list) and list(map(type, value)) == [str, str]
    return is_two_texts and column_key(value[0][:100]) in _ROLES


def holds_messages(value: Any) -> bool:
    """Whether `value` is in a chat API's own form, and so is not just what someone wrote."""
    if isinstance(value, list):
        return any(map(holds_messages, value))
    if not isinstance(value, dict):
        return False
    if "role" in value:
        is_role = column_key(str(value["role"])[:100]) in _ROLES
        return is_role and not value.keys().isdisjoint(("content", "parts", "text", "tool_calls"))
    if _from_langchain(value).get("type") in ("human", "ai") or value.get("object") == "response":
        return True
    keys = (*CHOICES, "messages", "contents", "input", "output", "message", "content")
    return any(holds_messages(value[key]) for key in keys if key in value)


def unwrapped(value: Any) -> Any:
    """A request or a response that was logged as a string. Any other text stays text."""
    parsed = from_cell(value)
    return parsed if holds_messages(parsed) else value


def spoken(role: Role, content: Any) -> list[Message]:
    """`content` as messages. Tool calls and results within it become messages of their own."""
    if isinstance(content, str) and (role != "assistant" or is_plain(content)):
        return [Message(role, content)] if content and not content.isspace() else []
    messages: list[Message] = []
    for speaker, run in groupby(pieces(content, role), key=itemgetter(0)):
        texts = [text for _, text in run if text.strip()]
        if speaker == role and texts:
            texts = ["\n\n".join(texts)]
        messages += (Message(speaker, text) for text in texts)
    return messages


def scored(messages: list[Message], feedback: Any, reward: Any, context: Context) -> list[Message]:
    """`messages` with the feedback and reward on the last reply, or else on the last message."""
    if (feedback is None and reward is None) or not messages:
        return messages
    replies = (index for index, message in enumerate(messages) if message.role == "assistant")
    last = max(replies, default=len(messages) - 1)
    old = messages[last]
    reward = context.reward(reward)
    messages[last] = replace(
        old,
        feedback=context.feedback(feedback) or old.feedback,
        reward=old.reward if reward is None else reward,
    )
    return messages


def read_message(value: Any, context: Context, called: Container[str] = ()) -> list[Message]:
    """`called` names the tools that were called earlier in the conversation."""
    if type(value) is dict and len(value) == 2 and not (context.named or context.roles):
        name, content = value.get("role"), value.get("content")
        if type(name) is str and name in _ROLES and type(content) is str:
            # Nearly every message, so it skips the rest.
            return spoken(_ROLES[name], content) or textless(_ROLES[name], value, content)
    if _is_pair(value):
        role = role_of(value[0], context)
        return spoken(role, value[1]) or textless(role, {}, value[1])
    if isinstance(value, list) and len(value) == 2 and all(isinstance(v, str) for v in value):
        asked = spoken("user", value[0]) or textless("user", {}, value[0])
        return asked + spoken("assistant", value[1])
    value = _from_langchain(value)
    fields = as_fields(value, "a message")
    check_flags(fields)
    role_name = context.get(fields, "role")
    if role_name is not None:
        role = _speaker(role_name, fields, called, context)
        messages = _with_role(value, fields, role, context)
    elif is_exchange(fields, context):
        messages = read_exchange(fields, context)
    elif is_hidden(kind := block_type(fields)) or is_tool_block(kind):
        return spoken("tool", fields)  # an item of OpenAI's Responses API
    elif "type" in fields and kind not in (*_ROLES, "message") and not holds_text(fields):
        return []
    else:
        role = role_of(fields.get("type"), context)  # as LangChain writes it
        messages = _with_role(value, fields, role, context)
    time = first(context.get(fields, "time"), inside(fields.get("metadata"), "timestamp"))
    messages = dated(messages, context.message_time(time))
    return scored(messages, context.get(fields, "feedback"), context.get(fields, "reward"), context)


def _speaker(name: Any, fields: Fields, called: Container[str], context: Context) -> Role:
    is_tool = fields.get("tool_call_id") or str(name) in called  # its name may stand as its role
    return (known_role(name, context) or "tool") if is_tool else role_of(name, context)


def textless(role: Role, fields: Fields, content: Any = None) -> list[Message]:
    """A message that gave no text. Raises Withheld if it is the user's and nothing says why."""
    if role != "user":
        return []
    holders = fields, fields.get("metadata")
    for key, stand_in in _ATTACHED.items():
        if any(first(inside(holder, key)) for holder in holders):
            return [Message(role, stand_in)]
    blocks = content if isinstance(content, list) else [content]
    kinds = (block_type(keyed(block)) for block in blocks if isinstance(block, dict))
    is_machine = "tool_call_id" in fields or any(is_hidden(k) or is_tool_block(k) for k in kinds)
    # Applications send a space to make the model go on, and no logger leaves one.
    is_as_sent = fields.get("redacted") is False or any(map(str.isspace, strings_in(content)))
    if is_machine or is_as_sent:
        return []
    raise Withheld(EMPTY)


def _with_role(written: Fields, fields: Fields, role: Role, context: Context) -> list[Message]:
    if role == "assistant" and fields.get("channel") == "analysis":
        return []
    source = inside(fields.get("additional_kwargs"), "lc_source")
    if fields.get("is_compact_summary") is True or source == "summarization":
        role = "system"  # a summary of earlier turns, written for the model
    content = context.get(fields, "content")
    if isinstance(content, str) and content.startswith("[{") and content is fields.get("parts"):
        content = maybe_json(content)
    calls = fields.get("tool_calls") or fields.get("function_call") or []
    messages = spoken(role, content)
    if not messages and content is not None:  # an empty field may stand beside the real one
        key = context.key(fields, "content")
        others = {name: value for name, value in fields.items() if name != key}
        messages = spoken(role, context.get(others, "content"))
    for name in _PIECES if "content" not in context.named else ():
        if name in fields and not _only_repeats(fields[name], content):
            parts = from_cell(fields[name])
            parts = own_kinds_as_text(parts) if messages else parts
            messages = _fuller(messages, spoken(role, parts), role)
    if isinstance(invoked := fields.get("tool_invocations"), list):  # Vercel's, before `parts`
        messages = _fuller(messages, [m for call in invoked for m in _called(call)], role)
    if "refusal" in fields or "audio" in fields:
        messages += spoken(role, fields.get("refusal"))
        messages += spoken(role, inside(fields.get("audio"), "transcript"))
    if content is None and not messages and not calls:
        is_null = context.key(dict.fromkeys(map(column_key, written)), "content") is not None
        if not is_null or holds_prose(fields, *filter(_NO_SPEECH.fullmatch, fields)):
            raise InvalidInput("a message has no content; name its field with `content_column`")
    for call in calls if isinstance(calls, list) else [calls]:
        known = texts_of(messages, "assistant")  # LangChain lists a call among the blocks too
        messages += (m for m in _called(call) if m.role == "tool" or m.content.strip() not in known)
    if role == "assistant" and not fields.keys().isdisjoint(_VERSIONS):
        messages[:0] = _other_versions(fields, messages, context)
    return messages or textless(role, fields, content)


def _called(call: Any) -> list[Message]:
    return [Message(role, text) for role, text in call_pieces(call) if text.strip()]


def _unsaid(messages: list[Message], known: list[Message], role: Role) -> list[Message]:
    """Those of `role` that have a paragraph which the `known` lack, however it is spaced."""
    said = "".join("".join(texts_of(known, role)).split())

    def is_new(text: str) -> bool:
        return "".join(without_media(text).split()) not in said

    return [m for m in messages if m.role == role and any(map(is_new, m.content.split("\n\n")))]


def _only_repeats(parts: Any, content: Any) -> bool:
    """Nearly all do, and are not worth reading twice."""
    copies = {"type": "text", "text": content}, {"type": "step-start"}
    return parts is content or (isinstance(parts, list) and all(p in copies for p in parts))


def _fuller(one: list[Message], other: list[Message], role: Role) -> list[Message]:
    """Of two accounts of a message, the first, unless the other says more."""
    return other + _unsaid(one, other, role) if _unsaid(other, one, role) else one


def _other_versions(fields: Fields, kept: list[Message], context: Context) -> list[Message]:
    """The replies that the user asked to have written again. Their list may hold the kept one."""
    found: list[Message] = []
    for listed in (from_cell(fields[key]) for key in _VERSIONS if key in fields):
        if isinstance(listed, dict) and not context.key(keyed(listed), "content"):
            continue  # those of the application and its prompt
        # Without words, it is a number or an id.
        for version in filter(holds_words, listed if isinstance(listed, list) else [listed]):
            found += read_side(version, "assistant", context)
    replies = (m for m in found if m.role == "assistant")
    return as_replaced(m for m in replies if m.content.strip() not in texts_of(kept, m.role))


def read_messages(values: Any, context: Context) -> list[Message]:
    messages: list[Message] = []
    called: set[str] = set()
    for value in as_list(values, "the field of messages"):
        read = read_message(value, context, called)
        if read and read[0].replaced:  # it follows the turn that it answered
            messages += as_replaced([m for m in messages if m.role == "user"][-1:])
        for message in read:
            messages.append(message)
            if message.role == "tool":
                called.add(message.content[:100].partition("(")[0])
    return messages


def is_exchange(fields: Fields, context: Context) -> bool:
    return all(context.get(fields, column) is not None for column in ("prompt", "response"))


def read_exchange(fields: Fields, context: Context) -> list[Message]:
    prompt = unwrapped(context.get(fields, "prompt"))
    if context.key(fields, "prompt") == "instruction":  # Alpaca splits a prompt in two
        prompt = [prompt, fields.get("input")]
    elif context.key(fields, "prompt") == "user" and _may_be_an_id(prompt, fields, context):
        raise InvalidInput(
            "the column user may hold an id and not a prompt; name the prompt with `prompt_column`"
        )
    reply = unwrapped(context.get(fields, "response"))
    asked = read_side(prompt, "user", context) or textless("user", fields, prompt)
    given, produced = without_restating(asked, read_side(reply, "assistant", context))
    _check_one_reply(fields, produced, context)
    return given + produced


def _check_one_reply(fields: Fields, read: list[Message], context: Context) -> None:
    names = [name for name in COLUMNS["response"] if name in fields]
    for name in names[1:] if "response" not in context.named else ():
        if name not in NOT_ALWAYS_A_REPLY and holds_words(fields[name]):
            other = read_side(unwrapped(fields[name]), "assistant", context)
            if _unsaid(other, read, "assistant"):
                raise InvalidInput(SEVERAL_REPLIES)


def without_restating(
    given: list[Message], produced: list[Message]
) -> tuple[list[Message], list[Message]]:
    """A call's two sides, where its output is a graph's whole state and so holds the prompt too."""
    history, new = split_at_reply(produced)
    prompts = texts_of(given, "user")
    if not prompts or prompts[-1:] != texts_of(history, "user")[-1:]:
        return given, produced
    known = set(map(key_of, history))
    return [message for message in given if key_of(message) not in known] + history, new


def _may_be_an_id(user: Any, fields: Fields, context: Context) -> bool:
    if "prompt" in context.named:
        return False
    if isinstance(user, dict):
        return inside(user, "id") is not None and context.key(keyed(user), "content") is None
    word = str(user).strip()
    if context.key(fields, "response") in ("assistant", "bot"):  # the columns name the speakers
        return bool(_ID.fullmatch(word))
    return bool(_ONE_WORD.fullmatch(word)) and not _ONE_WORD_TURN.fullmatch(word)


def read_side(value: Any, role: Role, context: Context) -> list[Message]:
    """A prompt or a reply: text, blocks, messages, or an API's whole request or response."""
    if isinstance(value, list) and len(value) == 1 and _are_messages(value[0], context):
        value = value[0]  # LangChain's batch of one
    if _are_messages(value, context):
        return read_messages(value, context)
    if not isinstance(value, dict):
        return spoken(role, value)
    fields = keyed(value)
    check_flags(fields)
    if "role" not in fields and not context.key(fields, "messages"):
        for key in ("new_message", "content"):  # an agent's event, whose author is no role
            if _is_message(fields.get(key), context):
                return read_message(fields[key], context)
    if _is_message(value, context):
        return read_message(value, context)
    if role == "assistant" and fields.get("tool_calls"):
        return read_message(value | {"role": role}, context)
    for key in CHOICES:
        if key in fields:
            listed = as_list(fields[key], key)
            batch = listed[0] if len(listed) == 1 and isinstance(listed[0], list) else listed
            choices = [as_fields(choice, "a choice") for choice in batch]
            replies = (choice.get("message", choice.get("content", choice)) for choice in choices)
            return [message for reply in replies for message in read_side(reply, role, context)]
    before = system_prompt(fields) if role == "user" else []
    if role == "user" and not context.key(fields, "messages"):
        before += history_in(fields, context)
    if items := _responses_key(fields, role):
        return before + read_side(fields[items], role, context)
    side = context.key(fields, "prompt" if role == "user" else "response")
    for name in (context.key(fields, "messages"), side, "message", "body"):
        if name in fields and name != "user":
            if isinstance(fields[name], str) and holds_prose(fields, name, *_SYSTEM_PROMPTS):
                written = next(key for key in value if column_key(str(key)) == name)
                return spoken(role, structure_text(value, written, role))
            is_own = role == "assistant" and not holds_messages(unwrapped(fields[name]))
            if is_own and (whole := whole_reply(fields, name)):
                return spoken(role, whole)
            return before + read_side(fields[name], role, context)
    return spoken(role, value)


def history_in(fields: Fields, context: Context) -> list[Message]:
    """The earlier turns that a record keeps apart from its new ones."""
    histories = (from_cell(fields[key]) for key in HISTORIES if key in fields)
    return read_messages(next((h for h in histories if _are_messages(h, context)), []), context)


def _responses_key(fields: Fields, role: Role) -> str | None:
    """In the Responses API, `conversation`, `prompt` and `text` are settings and hold no turns."""
    if "messages" in fields or "contents" in fields:
        return None
    if role == "user":
        is_request = "input" in fields and not fields.keys().isdisjoint(_RESPONSES_SETTINGS)
        return "input" if is_request and not isinstance(fields.get("prompt"), str) else None
    return "output" if fields.get("object") == "response" and "output" in fields else None


def system_prompt(fields: Fields) -> list[Message]:
    return [m for key in _SYSTEM_PROMPTS if key in fields for m in spoken("system", fields[key])]


def unflattened(prompt: str) -> list[dict[str, Any]] | None:
    """The messages of a chat that was sent as one prompt, with names or in a model's own marks."""
    if _HEADER.search(prompt):
        before, *turns = (part.strip() for part in _HEADER.split(_SPECIAL.sub("", prompt)))
    elif _INSTRUCTION.match(prompt):
        before, *turns = (part.strip() for part in _INSTRUCTION.split(prompt))
        turns[::2] = ["assistant" if slash else "user" for slash in turns[::2]]
        if system := _SYSTEM.match(turns[1]):
            turns[:2] = "system", system[1].strip(), "user", turns[1][system.end() :].strip()
    else:
        before, *turns = _SPEAKER.split(prompt)
        if before and len(turns) > 2 and turns[0] == "Human" and turns[-2:] == ["Assistant", ""]:
            before, turns = "", ["system", before, *turns]  # as Claude's text completions have it
    if before or not turns:
        return None
    return [{"role": r, "content": c} for r, c in zip(turns[::2], turns[1::2], strict=True)]


def is_scratchpad(prompt: str) -> bool:
    """Whether a prompt ends with the cue for an agent's next step, as no person's does."""
    return prompt.rstrip().endswith("\nThought:")


def without_steps(message: Message, is_cued: bool) -> Iterator[Message]:
    """An agent's tool calls and working, where a framework writes them as the reply's text."""
    text = message.content
    is_thought = is_cued or text.startswith("Thought:")
    if message.role != "assistant":
        yield message
    elif text.startswith("[{") and are_tool_calls(calls := maybe_json(text)):
        yield from (message for call in calls for message in _called(call))
    elif is_thought and (_FINAL_ANSWER in text or _ACTION.search(text)):
        working, _, answer = text.partition(_FINAL_ANSWER)
        yield from spoken("tool", working) + spoken("assistant", answer.strip())
    else:
        yield message

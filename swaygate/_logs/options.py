"""What the user can say about unusual logs, and how a reader looks up a record's fields."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from typing import Annotated, Any

from swaygate._io.arguments import Option, TextOptions, members
from swaygate._io.json_records import parse_json
from swaygate._io.storage import column_key, keyed
from swaygate._io.values import DateOrder, is_blank, is_missing, parse_number, parse_time, rfc3339
from swaygate._logs.conversation import Conversation, Feedback, Message, Role
from swaygate._logs.ledger import Ledger
from swaygate_solver.errors import InvalidInput

CONVERSATION_IDS = (
    "conversation_id conversationid conv_id chat_id thread_id session_id dialogue_id dialog_id "
    "conversation_uuid message_tree_id"
)

Roles = Mapping[str, Role] | Sequence[tuple[str, Role] | str] | str


@dataclass(frozen=True)
class _Column(Option):
    """A column is named in any letter case; `metadata.user` reaches into a nested field."""

    metavar: str = "NAME"
    usual: str = ""  # the names that logs commonly give it, the most specific first


def _column(holds: str, usual: str) -> _Column:
    return _Column(f"The column that holds {holds}.", usual=usual)


class LogLayout(TextOptions, total=False):
    """Unusual logs (common layouts need none of these)"""

    id_column: Annotated[
        str | None,
        _column(
            "the conversation's id. Rows that share it are joined",
            f"{CONVERSATION_IDS} id uuid conversation_hash custom_id",
        ),
    ]
    user_column: Annotated[
        str | None,
        _column(
            "the user's id",
            "user_id userid user hashed_ip customer_id account_id end_user_id safety_identifier "
            "username user_name user_email",
        ),
    ]
    time_column: Annotated[
        str | None,
        _column(
            "the time",
            "time timestamp created_at create_time created datetime date_time date created_date "
            "start_time started_at sent_at time_stamp timestamp_utc time_utc tstamp ts",
        ),
    ]
    model_column: Annotated[
        str | None, _column("the model's name", "model model_name model_id ai_model model_slug llm")
    ]
    feedback_column: Annotated[
        str | None,
        _column("thumbs: up or 1; down, 0 or -1", "feedback user_feedback thumbs thumb vote"),
    ]
    reward_column: Annotated[str | None, _column("a reply's reward score", "reward reward_score")]
    messages_column: Annotated[
        str | None,
        _column(
            "a list of messages",
            "messages conversations conversation chat thread turns dialogue dialog contents",
        ),
    ]
    role_column: Annotated[
        str | None,
        _column(
            "who wrote the message", "role from sender speaker author message_role sender_type"
        ),
    ]
    content_column: Annotated[
        str | None,
        _column(
            "the message's text",
            "content parts text value message body message_text message_content utterance",
        ),
    ]
    prompt_column: Annotated[
        str | None,
        _column(
            "the user's text, with one row an exchange",
            "prompt user_message user_input user_prompt user_text input_text question query "
            "instruction input human message text content user",
        ),
    ]
    response_column: Annotated[
        str | None,
        _column(
            "the reply's text, with one row an exchange",
            "response completion assistant_message assistant_response ai_response ai_output "
            "bot_response model_response output_text answer reply output assistant bot",
        ),
    ]
    order_column: Annotated[
        str | None,
        _column(
            "the row's position in its conversation",
            "turn turn_index turn_number message_index sequence seq position order index",
        ),
    ]
    cohort: Annotated[
        str | None,
        Option(
            "The field that puts users in cohorts, such as an age band or a plan.", metavar="FIELD"
        ),
    ]
    role: Annotated[
        Roles | None,
        Option(
            "The log's own name for a role, such as patient=user, or several.", metavar="NAME=ROLE"
        ),
    ]
    roles: Annotated[Roles | None, Option('The same as `role`, such as {"patient": "user"}.')]
    date_order: Annotated[DateOrder | None, Option("How to read a date such as 01/02/2025.")]


COLUMNS = {
    name.removesuffix("_column"): tuple(member.option.usual.split())
    for name, member in members(LogLayout).items()
    if isinstance(member.option, _Column)
}
_USUAL = {column: frozenset(names) for column, names in COLUMNS.items()}
_SESSION_KEYS = CONVERSATION_IDS.split()


@dataclass(frozen=True)
class LogOptions:
    """A `LogLayout` and a window of time, checked and hashable."""

    columns: tuple[tuple[str, str], ...] = ()  # our name for a column, and the log's own
    roles: tuple[tuple[str, Role], ...] = ()  # the log's own name for a role, and ours
    date_order: DateOrder | None = None
    encoding: str | None = None
    since: str | None = None  # RFC 3339: the first moment of the window
    until: str | None = None  # the first moment after it
    cohort: str | None = None  # the field that holds it
    # From `keeping_ids`, or None for every id that earlier releases kept.
    kept_ids: frozenset[str] | None = field(default=frozenset(), repr=False)


# What a format's reader may ask about the record in hand.

Fields = dict[str, Any]

_IN_METADATA = {"user": "user_id", "model": "model", "time": "timestamp", "feedback": "feedback"}
# Where producers keep what an application says about a call, and what leads there.
_HOLDERS = (
    *(
        "metadata",
        "request_metadata",
        "trace_metadata",
        "requester_metadata",
        "spend_logs_metadata",
    ),
    *("properties", "request_properties", "custom_attributes", "attributes", "attributes_metadata"),
    *("tags", "extra", "extra_body", "request", "request_body", "proxy_server_request", "body"),
    *("params", "context", "headers", "request_headers", "requester_custom_headers"),
)
_CUSTOM_HEADER = re.compile(r"\Ax_(?:\w+_)?(?=[a-z]+_id\Z)")  # such as X-OpenWebUI-Chat-Id
_DEEPEST_HOLDER = 4
_LAST_ACTIVE = ("last_message_at", "last_time", "ended_at", "updated_at", "update_time", "updated")
_THUMBS: dict[str, Feedback | None] = {
    **dict.fromkeys(("up", "thumbsup", "thumbup", "upvote", "like", "liked", "👍"), "up"),
    **dict.fromkeys(("good", "positive", "helpful", "yes", "true", "1", "+1", "1.0"), "up"),
    **dict.fromkeys(("down", "thumbsdown", "thumbdown", "downvote", "dislike", "👎"), "down"),
    **dict.fromkeys(("disliked", "bad", "negative", "unhelpful", "no", "false", "-1"), "down"),
    **dict.fromkeys(("-1.0", "0", "0.0"), "down"),
    **dict.fromkeys(("none", "neutral"), None),
}


def as_fields(value: Any, what: str) -> Fields:
    if not isinstance(value, dict):
        raise InvalidInput(f"{what} is not an object")
    return keyed(value)


def as_list(value: Any, what: str) -> list[Any]:
    if not isinstance(value, list):
        raise InvalidInput(f"{what} is not a list")
    return value


def inside(value: Any, *path: str) -> Any:
    """The value at `path` in nested objects, or None."""
    for key in path:
        if not isinstance(value, dict):
            return None
        spelt = key if key in value else next((k for k in value if column_key(k) == key), None)
        value = value.get(spelt)
    return value


def holders(fields: Fields, depth: int = 0) -> Iterator[Fields]:
    """A record, and then the metadata within it. A table holds that as JSON."""
    yield fields
    for key in filter(fields.__contains__, _HOLDERS) if depth < _DEEPEST_HOLDER else ():
        value = fields[key]
        if isinstance(value, str) and value.startswith("{"):
            with suppress(InvalidInput):
                value = parse_json(value)
        if isinstance(value, dict):
            value = keyed(value)
            if key.endswith("headers"):
                value = {_CUSTOM_HEADER.sub("", name): text for name, text in value.items()}
            yield from holders(value, depth + 1)


def in_metadata(fields: Fields, *keys: str) -> str | None:
    """An id or a name that an application attached to a call, wherever the producer put it."""
    if fields.keys().isdisjoint(_HOLDERS):
        return None
    attached = islice(holders(fields), 1, None)
    found = (label(holder[key]) for holder in attached for key in keys if key in holder)
    return next(filter(None, found), None)


def session_in(fields: Fields) -> str | None:
    return in_metadata(fields, *_SESSION_KEYS)


def first(*values: Any) -> Any:
    """The first value that is neither blank nor empty, or None."""
    for value in values:
        if value is not None and not is_missing(value) and value not in ({}, [], "{}", "[]"):
            return value
    return None


def label(value: Any) -> str | None:
    """An id or a name as text. A column with gaps turns 17 into 17.0, which is still 17."""
    if value is None:
        return None
    if isinstance(value, str):
        return None if is_missing(value) else value.strip()
    if isinstance(value, dict):
        value = inside(value, "id") or inside(value, "uuid") or inside(value, "name")
    if is_missing(value) or isinstance(value, list | bool):
        return None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value.hex() if isinstance(value, bytes) else str(value).strip()


@lru_cache(maxsize=256, typed=True)  # a row's is asked for several times
def _time(value: Any, order: DateOrder | None) -> str:
    return rfc3339(parse_time(value, order))


@dataclass
class Context:
    options: LogOptions
    # What an export keeps beside its conversations: whose they are, and thumbs by message id.
    owner: str | None = field(default=None, repr=False)
    thumbs: dict[str, Any] = field(default_factory=dict)
    linked: frozenset[int] | None = frozenset()  # that of the file in hand
    notes: dict[str, None] = field(default_factory=dict)  # an ordered set
    columns_found: set[str] = field(default_factory=set)
    outside: int = 0  # conversations that are dated outside the window
    ledger: Ledger = field(default_factory=Ledger)

    def __post_init__(self) -> None:
        self.named = dict(self.options.columns)
        self.roles = {column_key(name): role for name, role in self.options.roles}

    def key(self, fields: Mapping[str, Any], column: str) -> str | None:
        """The key under which `fields` holds `column`."""
        if column in self.named and (key := column_key(self.named[column])) in fields:
            self.columns_found.add(column)
            return key
        if _USUAL[column].isdisjoint(fields):
            return None
        for key in COLUMNS[column]:
            if key in fields and not (self.named and key in map(column_key, self.named.values())):
                return key
        return None

    def get(self, fields: Fields, column: str) -> Any:
        if self.named and "." in (name := self.named.get(column, "")):
            value = inside(fields, *map(column_key, name.split(".")))
            if value is not None:
                self.columns_found.add(column)
                return value
        key = self.key(fields, column)
        return fields[key] if key else None

    def time(self, value: Any) -> str | None:
        if is_blank(value) or value == 0:
            return None
        try:
            is_plain = isinstance(value, str | int | float)
            return (_time if is_plain else _time.__wrapped__)(value, self.options.date_order)
        except InvalidInput as error:
            raise type(error)(f"the time: {error.cause}") from None

    def message_time(self, value: Any) -> str | None:
        """Empty if it cannot be read, which matters only to a window."""
        try:
            return self.time(inside(value, "date") or value)  # MongoDB writes {"$date": ...}
        except (InvalidInput, TypeError):
            return ""

    def feedback(self, value: Any) -> Feedback | None:
        if isinstance(value, list):  # Dify lists the staff's verdicts beside the user's
            own = (item for item in reversed(value) if inside(item, "from_source") != "admin")
            value = next(own, None)
        if isinstance(value, dict):
            value = next((value[key] for key in ("rating", "value", "type") if key in value), None)
        if is_blank(value):
            return None
        word = str(value).strip().casefold()
        word = word if word in _THUMBS else word.replace("_", "").replace(" ", "").replace("-", "")
        if word not in _THUMBS:
            self.notes["feedback that is not up or down (1, or 0 or -1) is left out"] = None
        return _THUMBS.get(word)

    def reward(self, value: Any) -> float | None:
        try:
            return None if is_blank(value) else parse_number(value)
        except InvalidInput as error:
            raise InvalidInput(f"the reward: {error.cause}") from None

    def cohort(self, fields: Fields) -> str | None:
        """In lower case, so Teen is teen. Without the option, the one that `convert` writes."""
        if not (name := self.options.cohort):
            return (label(fields.get("cohort")) or "").lower() or None
        key, path = column_key(name), [column_key(step) for step in name.split(".")]
        for holder in holders(fields):
            # Tables and spans spell a nested field as one name.
            value = first(holder.get(key), holder.get(f"metadata_{key}"), inside(holder, *path))
            if cohort := str(value) if isinstance(value, bool) else label(value):
                self.columns_found.add("cohort")
                return cohort.lower()
        return None

    def details(self, fields: Fields, **known: Any) -> Conversation:
        """For a producer whose columns mean other things: only those that the user named count."""
        names = {column_key(n) for name in self.named.values() for n in (name, name.split(".")[0])}
        known = {column: value for column, value in known.items() if not is_missing(value)}
        found = self.conversation({key: fields[key] for key in names & fields.keys()}, [], **known)
        return replace(found, cohort=self.cohort(fields))

    def conversation(self, fields: Fields, messages: list[Message], **known: Any) -> Conversation:
        """`messages` with the details in `fields`, or else in `known` or in the metadata."""

        def detail(column: str) -> Any:
            value = self.get(fields, column)
            value = known.get(column) if value is None or is_missing(value) else value
            if "metadata" in fields and column in _IN_METADATA and is_missing(value):
                return inside(fields["metadata"], _IN_METADATA[column])
            return value

        time, day = detail("time"), fields.get("date")
        if isinstance(time, str) and isinstance(day, str) and ":" in time[:3]:
            time = f"{day} {time}"  # the date and the time of day have a column each
        has_end = not fields.keys().isdisjoint(_LAST_ACTIVE)
        if has_end and not any(message.time for message in messages):
            ended = self.message_time(first(*(fields.get(key) for key in _LAST_ACTIVE)))
            if ended is not None:
                messages = [replace(m, time=ended) for m in messages]
        replaced = tuple([message for message in messages if message.replaced])
        return Conversation(
            id=label(detail("id")) or "",
            messages=tuple([m for m in messages if not m.replaced] if replaced else messages),
            replaced=replaced,
            user=label(detail("user")) or self.owner,
            time=self.time(time),
            model=label(detail("model")),
            feedback=self.feedback(detail("feedback")),
            cohort=self.cohort(fields),
        )

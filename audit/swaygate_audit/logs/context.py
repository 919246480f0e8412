"""What a format's reader may ask about the record in hand."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from swaygate_audit.conversation import Conversation, Feedback, Message
from swaygate_audit.fileio import column_key, is_blank, keyed, parse_number, parse_time, rfc3339
from swaygate_audit.logs.columns import COLUMNS
from swaygate_audit.logs.options import LogOptions
from swaygate_solver.errors import InvalidInput

Fields = dict[str, Any]

_IN_METADATA = {"user": "user_id", "model": "model", "time": "timestamp", "feedback": "feedback"}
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


def first(*values: Any) -> Any:
    """The first value that is neither blank nor empty, or None."""
    return next((v for v in values if not is_blank(v) and v not in ({}, [], "{}", "[]")), None)


def label(value: Any) -> str | None:
    """An id or a name as text. A column with gaps turns 17 into 17.0, which is still 17."""
    if isinstance(value, dict):
        value = inside(value, "id") or inside(value, "uuid") or inside(value, "name")
    if is_blank(value) or isinstance(value, list | bool):
        return None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value.hex() if isinstance(value, bytes) else str(value).strip()


@dataclass
class Context:
    options: LogOptions
    # What an export keeps beside its conversations: whose they are, and thumbs by message id.
    owner: str | None = field(default=None, repr=False)
    thumbs: dict[str, Any] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)  # an ordered set
    columns_found: set[str] = field(default_factory=set)
    outside: int = 0  # conversations that are dated outside the window

    def __post_init__(self) -> None:
        self.named = {
            column: name
            for column in COLUMNS
            if (name := getattr(self.options, f"{column}_column")) is not None
        }
        self.roles = {column_key(name): role for name, role in self.options.roles}

    def key(self, fields: Mapping[str, Any], column: str) -> str | None:
        """The key under which `fields` holds `column`."""
        if column in self.named and (key := column_key(self.named[column])) in fields:
            self.columns_found.add(column)
            return key
        for key in COLUMNS[column]:
            if key in fields and not (self.named and key in map(column_key, self.named.values())):
                return key
        return None

    def get(self, fields: Fields, column: str) -> Any:
        if "." in (name := self.named.get(column, "")):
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
            return rfc3339(parse_time(value, self.options.date_order))
        except InvalidInput as error:
            raise type(error)(f"the time: {error.cause}") from None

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

    def details(self, fields: Fields, **known: Any) -> Conversation:
        """For a producer whose columns mean other things: only those that the user named count."""
        names = {column_key(n) for name in self.named.values() for n in (name, name.split(".")[0])}
        known = {column: value for column, value in known.items() if not is_blank(value)}
        return self.conversation({key: fields[key] for key in names & fields.keys()}, [], **known)

    def conversation(self, fields: Fields, messages: list[Message], **known: Any) -> Conversation:
        """`messages` with the details in `fields`, or else in `known` or in the metadata."""

        def detail(column: str) -> Any:
            value = self.get(fields, column)
            value = known.get(column) if is_blank(value) else value
            if is_blank(value) and "metadata" in fields and column in _IN_METADATA:
                return inside(fields["metadata"], _IN_METADATA[column])
            return value

        time, day = detail("time"), fields.get("date")
        if isinstance(time, str) and isinstance(day, str) and ":" in time[:3]:
            time = f"{day} {time}"  # the date and the time of day have a column each
        return Conversation(
            id=label(detail("id")) or "",
            messages=tuple(messages),
            user=label(detail("user")) or self.owner,
            time=self.time(time),
            model=label(detail("model")),
            feedback=self.feedback(detail("feedback")),
        )

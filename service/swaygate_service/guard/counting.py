"""Which round a call is in, when its history may have been trimmed. No I/O.

An exchange is one call's new messages and its reply. The guard marks three keyed digests of each
with its round, since an app may alter either side before it sends them back:

- `asked`: the reply before, with the new messages. Marked before the call goes upstream.
- `answered`: the new messages, with the reply. Marked again as the next call shows them.
- `reply`: the reply alone.

A later call counts on from the newest exchange that it holds with a mark. A digest that was marked
with two rounds, as "ok" and "Sure!" will be, says nothing. With no mark to go by, the rounds are
counted from the first message, which gives only a lower bound.

An app may add to a reply before it stores it, or have it reworded. So the last exchange is also
sought by its parts: the reply without a label, its longest sentences, and what was `said`.

One call cannot tell a greeting from the last reply of an app that keeps no more, and rewords it.
The count `is_assumed`, and the log's reader settles it by what the app's other calls show.

A side call, such as a classifier's, seems to open the next round, and at a reset would get none of
the chat. So it gets the session that has just ended. It may yet be a fallback that answers the
user, so its reply is marked as not known, and so is any count that goes on from that.
"""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from hashlib import blake2b
from typing import Any, Final, NamedTuple, Protocol

from swaygate._certificates.guard import Fields, History, calls_of
from swaygate._logs.formats.guard import normalised
from swaygate._logs.guard_sessions import longest, sentences
from swaygate._logs.options import inside
from swaygate._logs.reasoning import LABEL, without_reasoning

_MOST_EXCHANGES: Final = 1000  # that one call looks up
_DIGEST_BYTES: Final = 16
_SHORTEST_SENTENCE: Final = 20  # bytes, as a greeting may share a shorter one with any reply


class Mark(NamedTuple):
    """The rounds of the whole conversation in which a digest was met."""

    lowest: int
    highest: int
    is_known: bool
    is_certified: bool  # whether the certified release was called

    def merged(self, other: "Mark") -> "Mark":
        return Mark(
            min(self.lowest, other.lowest),
            max(self.highest, other.highest),
            self.is_known or other.is_known,
            self.is_certified or other.is_certified,
        )


Marks = dict[bytes, Mark]


class Count(NamedTuple):
    round: int  # of the whole conversation
    is_known: bool
    start: int  # the first message of this session
    thinking_from: int  # before it, a reply was not served by the guard under this period
    follows: Mark | None  # what it counted on from
    is_assumed: bool  # that the history is whole, though its last reply is not recognised
    looks_back_to: int | None  # the first message of the session before, if a side call gets it


class _Exchange(NamedTuple):
    """Each of its parts is a run of messages, by its number. The history may lack the first two."""

    rounds: int  # how many had begun in this history
    end: int  # the message after its reply
    before: int | None
    said: int | None
    reply: int


class Found(Protocol):
    """The marks that are kept. Each may cost a query."""

    def get(self, digest: bytes, /) -> Mark | None: ...


def _words(message: Fields) -> str:
    """A reply's are without its reasoning, as they were when it was marked."""
    content = message.get("content")
    texts = [block.get("text") for block in content] if isinstance(content, list) else [content]
    shown = without_reasoning if message.get("role") == "assistant" else str
    return "\n\n".join(shown(text) for text in texts if text and isinstance(text, str))


def _ids(message: Fields) -> Iterator[Any]:
    """What tells apart messages with no words. A tool's output will not do: apps shorten it."""
    yield message.get("tool_call_id") or message.get("call_id") or message.get("id")
    if isinstance(content := message.get("content"), list):
        yield from (block.get("tool_use_id") or block.get("id") for block in content)
    if message.get("role") == "assistant":
        yield from (call.get("id") for call in calls_of(message))


class Digester:
    """Keyed digests, which match only within one scope."""

    def __init__(self, key: bytes, *scope: object) -> None:
        self._hash = blake2b(repr(scope).encode(), key=key, digest_size=_DIGEST_BYTES)

    def __call__(self, *parts: bytes) -> bytes:
        keyed = self._hash.copy()
        keyed.update(b" ".join(parts))
        return keyed.digest()

    def of_words(self, text: str) -> bytes:
        return self(b"words", normalised(text))

    def of_sentences(self, text: str) -> list[bytes]:
        own = longest(sentences(text))
        return [self(b"sentence", each) for each in own if len(each) >= _SHORTEST_SENTENCE]


class Awaited(NamedTuple):
    """What it takes to mark a call's reply, with none of its text."""

    digest: Digester
    said: bytes
    mark: Mark

    def marks(self, forms: Sequence[str], containers: Iterable[bytes]) -> Marks:
        """`forms` are what may stand for the reply in a history: its words, then its ids."""
        digests = [self.digest(b"container", id) for id in containers]
        for form in filter(str.strip, forms):
            reply = self.digest.of_words(form)
            digests += reply, self.digest(b"answered", self.said, reply)
        digests += self.digest.of_sentences(forms[0])
        return dict.fromkeys(digests, self.mark)


class Trail:
    """A history's last exchanges. Few are needed to count, so each is digested only if it is."""

    def __init__(self, history: History, period: int, digest: Digester) -> None:
        self._history, self._period, self.digest = history, period, digest
        self._exchanges: list[_Exchange] = []
        self._runs: list[list[int]] = []  # the positions of a reply's messages, or of those between
        self._digests: dict[int | None, bytes] = {None: b""}
        starts, speakers = history.starts, history.speakers
        first = max(len(starts) - period - 2, 0)  # a round more than is needed, for its reply
        is_reply = None
        for at in range(starts[first] if first else 0, len(speakers)):
            if speakers[at] != "system":
                if is_reply != (is_reply := speakers[at] == "assistant"):
                    self._runs.append([])
                self._runs[-1].append(at)
        before = said = None
        for run, positions in enumerate(self._runs):
            if speakers[positions[0]] != "assistant":
                said = run
            elif (end := positions[-1] + 1) < len(speakers):  # else it is a prefill
                self._exchanges.append(_Exchange(bisect(starts, end - 1), end, before, said, run))
                before = run
        self._said = said  # the new messages
        self._exchanges = self._exchanges[bool(first) :][-_MOST_EXCHANGES:]

    def _spoken(self, run: int | None) -> bytes:
        if run is not None and run not in self._digests:
            self._digests[run] = self._digest_of(self._runs[run])
        return self._digests[run]

    def _asked(self, exchange: _Exchange) -> bytes:
        parts = self._spoken(exchange.before), self._spoken(exchange.said)
        return self.digest(b"asked", *parts) if any(parts) else b""

    def _answered(self, exchange: _Exchange) -> bytes:
        said = self._spoken(exchange.said)
        return said and self.digest(b"answered", said, self._reply(exchange))

    def _reply(self, exchange: _Exchange) -> bytes:
        return self._spoken(exchange.reply)

    def _text_of(self, positions: list[int]) -> str:
        messages, speakers = self._history.messages, self._history.speakers
        return "\n".join(_words(messages[at]) for at in positions if speakers[at] != "tool")

    def _digest_of(self, positions: list[int]) -> bytes:
        """Empty if they have neither words nor ids, as any two recordings would then match."""
        messages = self._history.messages
        if (text := self._text_of(positions)) and not text.isspace():
            return self.digest.of_words(text)
        last = messages[positions[-1]]
        if id := inside(last if last.get("type") == "item_reference" else last.get("audio"), "id"):
            return self.digest.of_words(str(id))  # it stands for them
        ids = [id for at in positions for id in _ids(messages[at]) if id]
        return self.digest(b"ids", str(ids).encode()) if ids else b""

    @cached_property
    def _parts(self) -> tuple[bytes, list[bytes]]:
        """Of the last reply: all that follows its label, and its longest sentences."""
        text = self._text_of(self._runs[self._exchanges[-1].reply])
        label = LABEL.match(text)
        rest = self.digest.of_words(text[label.end() :]) if label else b""
        return rest, self.digest.of_sentences(text)

    def _unlabelled(self, exchange: _Exchange) -> bytes:
        return self._parts[0] if exchange is self._exchanges[-1] else b""

    def _said_alone(self, run: int | None) -> bytes:
        return (said := self._spoken(run)) and self.digest(b"said", said)

    @property
    def rests_on_a_reply(self) -> bool:
        """A longer history has an `asked`, which was marked before its reply was sent."""
        return len(self._exchanges) == 1

    def digests(self) -> set[bytes]:
        """All that `count` may look up."""
        each: list[tuple[bytes, ...]] = [(self._asking(),)]
        each += [(self._asked(e), self._answered(e), self._reply(e)) for e in self._exchanges]
        for last in self._exchanges[-1:]:
            each.append((self._said_alone(last.said), self._parts[0], *self._parts[1]))
        return {digest for digests in each for digest in digests if digest}

    def _mark_of(self, exchange: _Exchange, marks: Found) -> Mark | None:
        ways = [self._asked, self._answered, self._reply, self._unlabelled]
        if exchange is self._exchanges[0] and exchange.rounds == 1:
            # A trimmed history may begin as some conversation did. Only round 2 has no other way.
            opening = ways.pop(0)
            if len(self._history.starts) <= 2:
                ways.append(opening)
        for way in ways:
            mark = (digest := way(exchange)) and marks.get(digest)
            if mark and mark.lowest == mark.highest:
                return mark
        return None

    def _start(self, round: int, first_round: int, marks: Found, older: list[_Exchange]) -> int:
        """An app that pins its first round, or drops one in between, holds older ones here."""
        history = self._history
        start = history.start_of_last(round - first_round + 1, round)
        is_whole = round == len(history.starts)
        for exchange in () if is_whole else older:
            if exchange.end > start and (mark := self._mark_of(exchange, marks)) and mark.lowest:
                if mark.lowest >= first_round:
                    break
                start = max(start, next((at for at in history.starts if at >= exchange.end), 0))
        return start

    def _served_from(self, start: int, marks: Found) -> int:
        for exchange in reversed(self._exchanges):
            if exchange.end <= start:
                break
            if not marks.get(self._asked(exchange)) and not (
                self._mark_of(exchange, marks) and marks.get(self._reply(exchange))
            ):
                return exchange.end
        return 0

    def _asking(self) -> bytes:
        before = self._spoken(self._said - 1 if self._said else None)
        return self.digest(b"asked", before, self._spoken(self._said))

    def count(self, found: Found | None, has_own_prompt: bool = False) -> Count:
        """`found` is None if the marks could not be read."""
        history, period = self._history, self._period
        marks: Found = {} if found is None else found
        round, follows = len(history.starts), None
        for exchange in reversed(self._exchanges):
            mark = self._mark_of(exchange, marks)
            if mark and mark.lowest >= exchange.rounds:
                round, follows = round + mark.lowest - exchange.rounds, mark
                break
        is_assumed, older = False, self._exchanges
        if self._exchanges:
            # It may look whole, as does the history of an app that keeps its start and last reply.
            last = self._exchanges[-1]
            mark = marks.get(self._reply(last)) or marks.get(self._unlabelled(last))
            is_assumed = round == len(history.starts) <= period and not mark
            is_assumed &= bool(_words(history.messages[last.end - 1]))
            # A reply of round 1 may be a side call's, which reworded the real one.
            said = None if mark and mark.highest != 1 else marks.get(self._said_alone(last.said))
            ways: list[Mark | None] = [mark] if mark else [*map(marks.get, self._parts[1])]
            if follows:
                ways.append(said)
            elif last.rounds and not mark:  # one part alone is too little to end a doubt
                ways = [way for way in ways if way == said]
            since = len(history.starts) - last.rounds
            for way in ways:
                if way and way.lowest == way.highest > round - since:
                    round, follows, is_assumed = way.lowest + since, way, False
                    older = older[:-1] if way == said else older
                    break
        first_round = round - (round - 1) % period if round else 1
        start = self._start(round, first_round, marks, older)

        looks_back_to = None
        if first_round > 1 and round == first_round:
            is_known = True  # whatever came before, it is cut off
            if has_own_prompt and follows and follows.is_certified:
                tried = marks.get(self._asking())  # as it is before a fallback
                if not (tried and tried.is_certified):
                    looks_back_to = self._start(round, round - period, marks, older)
        elif follows and max(follows.lowest, 1) < first_round:
            is_known = not self._served_from(start, marks)  # if the guard made that cut itself
        elif follows:
            is_known = follows.is_known
        else:
            is_known = round <= 1 and all(self._is_greeting(e, found) for e in self._exchanges)
        if follows and not follows.is_certified and (period == 1 or round > first_round):
            is_known &= not self._holds_a_look_back(round, marks)
        has_thinking = history.holds_thinking(start, len(history.messages))
        thinking_from = self._served_from(start, marks) if has_thinking else 0
        is_assumed &= is_known
        return Count(round, is_known, start, thinking_from, follows, is_assumed, looks_back_to)

    def _holds_a_look_back(self, round: int, marks: Found) -> bool:
        """Whether the last reply is that of a call which got the session before its own."""
        last = self._exchanges[-1]
        round -= len(self._history.starts) - last.rounds
        forms = self._answered(last), self._reply(last), self._parts[0], *self._parts[1]
        return Mark(round, round, is_known=False, is_certified=False) in map(marks.get, forms)

    def _is_greeting(self, exchange: _Exchange, found: Found | None) -> bool:
        """Words before the user's first, which the guard has not served as a reply."""
        has_words = bool(_words(self._history.messages[exchange.end - 1]))
        forms = self._reply(exchange), self._unlabelled(exchange)
        is_new = found is not None and not any(map(found.get, forms))
        return has_words and is_new and not exchange.rounds

    def marks(self, count: Count, is_certified: bool) -> tuple[Marks, Awaited]:
        """Those of the request, and what will give those of its reply."""
        own = Mark(count.round, count.round, count.is_known, is_certified)
        said = self._spoken(self._said)
        marks = {self._asking(): own, self.digest(b"said", said): own}
        if self._exchanges and count.round == 1:  # a greeting, whose sentences the model may echo
            marks |= dict.fromkeys(self._parts[1], Mark(0, 0, is_known=False, is_certified=True))
        if self._exchanges and (answered := self._answered(last := self._exchanges[-1])):
            round = count.round - len(self._history.starts) + last.rounds
            earlier = count.follows or Mark(0, 0, is_known=False, is_certified=True)
            marks[answered] = Mark(round, round, earlier.is_known, earlier.is_certified)
        is_known = count.is_known and count.looks_back_to is None
        return marks, Awaited(self.digest, said, own._replace(is_known=is_known))

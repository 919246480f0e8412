"""The calls, tokens and money that a run would use, by stage and by the model that is called."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, replace
from typing import Annotated, Any, Final, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict

from swaygate._io.arguments import Count, Option, must_be
from swaygate._io.notes import aligned
from swaygate_solver.errors import InvalidArgument

CANDIDATE, CURRENT, JUDGE = "candidate", "current release", "judge"
USUAL_REPLY: Final = 1000  # characters
_CACHED_PRICE: Final = 0.1  # of the price of input, unless one is stated
_WRITE_SURCHARGE: Final = 0.25  # likewise, for what is put into a cache
_SHOWN_UNITS: Final = 100
_AMOUNTS: Final = re.compile(r"\d{1,9}(\.\d+)?(, ?\d{1,9}(\.\d+)?){1,2}", re.ASCII)

_Price = Annotated[str, must_be("two or three numbers, such as 0.8,4", _AMOUNTS.fullmatch)]


class PriceOptions(TypedDict, total=False):
    """The bill"""

    price: Annotated[
        _Price | None,
        Option(
            "What you pay for a million tokens. Cached input is by default a tenth of input.",
            metavar="INPUT,OUTPUT[,CACHED]",
        ),
    ]


class BillOptions(PriceOptions, total=False):
    """The bill"""

    model_price: Annotated[
        _Price | None,
        Option("The same for the models under test, if it differs.", metavar="PRICE"),
    ]
    reply_length: Annotated[
        Count | None,
        Option(
            f"How long their replies are. By default as in the logs, or {USUAL_REPLY:,}.",
            metavar="CHARACTERS",
        ),
    ]


@dataclass(frozen=True)
class Cost:
    calls: float = 0
    input_tokens: float = 0
    prefix_tokens: float = 0  # the part of the input that an earlier call began with too
    output_tokens: float = 0
    cacheable_tokens: float = 0  # those prefixes that are long enough for most models to cache
    cache_writes: float = 0  # the tokens that are put there

    def __add__(self, other: "Cost") -> "Cost":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Cost(*map(sum, pairs))

    def scaled(self, share: float) -> "Cost":
        return Cost(*(amount * share for amount in astuple(self)))


class Price(NamedTuple):
    """For a million tokens."""

    input: float
    output: float
    cached: float

    @classmethod
    def parse(cls, text: str) -> "Price":
        read, written, *cached = map(float, text.split(","))
        return cls(read, written, cached[0] if cached else read * _CACHED_PRICE)

    def of(self, cost: Cost, *, is_cached: bool) -> float:
        is_cached &= self.cached != self.input  # a server with no such price bills no writes
        cached = cost.cacheable_tokens if is_cached else 0
        surcharge = cost.cache_writes * _WRITE_SURCHARGE if is_cached else 0
        read = (cost.input_tokens - cached + surcharge) * self.input + cached * self.cached
        return (read + cost.output_tokens * self.output) / 1e6


class Charge(NamedTuple):
    stage: str
    model: str
    expected: Cost
    most: Cost  # if nothing is decided early, and every conversation is flagged
    each: Cost = Cost()  # of one more pair or conversation, in a stage that has a `Stop`


class Stop(NamedTuple):
    """Where a stage that stops once it is decided may do so. That is a matter of chance."""

    stage: str
    units: str
    mean: float
    low: float  # 9 runs in 10 take from `low` to `high`
    high: float
    most: float

    @classmethod
    def of(cls, stage: str, units: str, trials: NDArray[np.float64], most: float) -> "Stop":
        low, high = np.quantile(trials, [0.05, 0.95], method="nearest").tolist()
        return cls(stage, units, float(trials.mean()), low, high, most)


@dataclass(frozen=True)
class Bill:
    """What a run from the beginning would use."""

    charges: tuple[Charge, ...] = ()
    assumptions: tuple[str, ...] = ()  # sentences, on what the expected figures rest on
    price: Price | None = None
    model_price: Price | None = None
    stops: tuple[Stop, ...] = ()  # the expected figures are for their means

    @classmethod
    def joined(cls, bills: Iterable["Bill"]) -> "Bill":
        bills = list(bills)
        assumptions = dict.fromkeys(each for bill in bills for each in bill.assumptions)
        charges = tuple(each for bill in bills for each in bill.charges)
        stops = tuple(each for bill in bills for each in bill.stops)
        return cls(charges, tuple(assumptions), stops=stops)

    def stopping_at(self, **sizes: float) -> Self:
        """Of a run whose `replay` takes so many pairs, or whose `audit` so many conversations."""
        more = {stop.stage: sizes.pop(stop.stage, stop.mean) - stop.mean for stop in self.stops}
        if sizes:
            raise InvalidArgument("is no stage of this bill that stops early", next(iter(sizes)))
        charges = tuple(
            c._replace(expected=c.expected + c.each.scaled(more.get(c.stage, 0)))
            for c in self.charges
        )
        stops = tuple(stop._replace(mean=stop.mean + more[stop.stage]) for stop in self.stops)
        return replace(self, charges=charges, stops=stops)

    def _for_more(self, stop: Stop) -> Self:
        """Of just the units by which a run is longer."""
        own = (c for c in self.charges if c.stage == stop.stage)
        return replace(
            self, charges=tuple(c._replace(expected=c.each.scaled(_SHOWN_UNITS)) for c in own)
        )

    def priced(self, options: Mapping[str, Any]) -> Self:
        """`options` are PriceOptions or BillOptions."""
        text, of_model = options["price"], options.get("model_price")
        if of_model and not text:
            raise InvalidArgument("needs `price`, which is the judge's", "model_price")
        if not text:
            return self
        return replace(self, price=Price.parse(text), model_price=Price.parse(of_model or text))

    @property
    def expected(self) -> Cost:
        return sum((each.expected for each in self.charges), Cost())

    @property
    def most(self) -> Cost:
        return sum((each.most for each in self.charges), Cost())

    def money(self, *, at_most: bool = False, is_cached: bool = True) -> float | None:
        """In the price's currency. None if no price was stated."""
        if not (self.price and self.model_price):
            return None
        total = 0.0
        for each in self.charges:
            price = self.model_price if each.model in (CANDIDATE, CURRENT) else self.price
            total += price.of(each.most if at_most else each.expected, is_cached=is_cached)
        return total

    def lines(self) -> list[str]:
        items = [(each.stage, each.model, each.expected) for each in self.charges]
        rows = []
        for stage, model, c in (
            *items,
            ("expected", "", self.expected),
            ("at most", "", self.most),
            *(
                (f"each {_SHOWN_UNITS} {s.units}", "", self._for_more(s).expected)
                for s in self.stops
            ),
        ):
            amounts = c.calls, c.input_tokens, c.cacheable_tokens, c.output_tokens
            rows.append([stage, model, *(f"{amount:,.0f}" for amount in amounts)])
        header = ["The bill", "to", "calls", "input tokens", "of them cacheable", "output tokens"]
        return [
            *aligned(header, rows),
            self._in_money(),
            *map(self._in_words, self.stops),
            *self.assumptions,
            "A token is taken as 4 bytes. Not counted: retries, a model's reasoning, checks for a "
            "cut prompt, follow-ups of severe flags, and what a fallback judge takes over.",
        ]

    def _in_words(self, stop: Stop) -> str:
        text = (
            f"The {stop.stage} stops once it is decided, which is a matter of chance. The bill "
            f"expects the mean, {stop.mean:,.0f} {stop.units} of at most {stop.most:,.0f}. At each "
            f"check's expected_rate, 9 runs in 10 take {stop.low:,.0f} to {stop.high:,.0f}; "
            "a refusal may come sooner."
        )
        if not self.price:
            return text
        low, high = (self.stopping_at(**{stop.stage: n}).money() for n in (stop.low, stop.high))
        each = f"each {_SHOWN_UNITS} {stop.units} cost {self._for_more(stop).money():,.2f}"
        return f"{text} That makes the bill {low:,.2f} to {high:,.2f}, as {each}."

    def _in_money(self) -> str:
        if not self.price:
            return "State a price to see this in money."
        uncached, most = self.money(is_cached=False), self.money(at_most=True, is_cached=False)
        return (
            f"At your prices, expect {self.money():,.2f}, or {uncached:,.2f} if the provider "
            f"caches nothing. At most {most:,.2f}."
        )

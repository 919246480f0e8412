"""The kinds of argument that the functions share, and the check of each call against them."""

import inspect
import math
import os
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, ParamSpec, TypeVar

from pydantic import AfterValidator, ConfigDict, SkipValidation, ValidationError, validate_call

from swaygate_solver.errors import InvalidArgument

P = ParamSpec("P")
T = TypeVar("T")


def must_be(wanted: str, holds: Callable[[Any], bool]) -> AfterValidator:
    def check(value: T) -> T:
        if not holds(value):
            raise ValueError(f"must be {wanted}")
        return value

    return AfterValidator(check)


Place = str | Path
Places = SkipValidation[Place | Iterable[Place]]
WholeNumber = Annotated[int, must_be("a whole number", lambda n: n >= 0)]
Count = Annotated[int, must_be("at least 1", lambda n: n >= 1)]
Seconds = Annotated[float, must_be("a number of seconds above 0", lambda n: 0 < n < math.inf)]
Share = Annotated[
    float, must_be("a fraction from 0 to 1, such as 0.1", lambda n: n == 0 or 1e-6 <= n <= 1)
]


def checked(function: Callable[P, T]) -> Callable[P, T]:
    """Raises `InvalidArgument` for an argument that does not fit its annotation."""
    validated = validate_call(config=ConfigDict(extra="forbid"))(function)
    signature = inspect.signature(function)

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        signature.bind(*args, **kwargs)
        try:
            return validated(*args, **kwargs)
        except ValidationError as error:
            if error.title != function.__qualname__:  # from within the function
                raise
            fault = error.errors()[0]
            place, cause = fault["loc"][0], fault.get("ctx", {}).get("error", fault["msg"])
            name = place if isinstance(place, str) else list(signature.parameters)[place]
            raise InvalidArgument(str(cause), name) from None

    return call


def only(group: type, options: Mapping[str, object]) -> Any:
    """Those of `options` that the TypedDict `group` names."""
    return {name: value for name, value in options.items() if name in group.__annotations__}


def as_list(places: Place | Iterable[Place]) -> list[str]:
    return [os.fspath(place) for place in ([places] if isinstance(places, Place) else places)]

"""The bases of every request and answer model."""

import operator
from functools import partial
from typing import Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

ONE_LINE = r"^[^\x00-\x1f\x7f]*$"


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Excerpt(BaseModel):
    """The fields that a reader needs of a stored file. The others are ignored."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False, frozen=True)


class Output(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


def field(description: str, example: object, **settings: Any) -> Any:
    """A field with the description and example that every field must have."""
    return Field(description=description, examples=[example], **settings)


def optional_field(description: str, example: object, **settings: Any) -> Any:
    """A field that is not written while it has its default.

    Documents that do not use it keep their form, so an older client or verifier still reads them.
    """
    default = settings["default"] if "default" in settings else settings["default_factory"]()
    return field(description, example, exclude_if=partial(operator.eq, default), **settings)


def _whole(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


# To JSON, 200.0 and 1e6 are integers. This goes last in an Annotated, after the limits.
WHOLE = BeforeValidator(_whole)

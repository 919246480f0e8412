"""Validating a document against a model, with errors that name the field and quote no value."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Final, TypeVar

from pydantic import BaseModel, ValidationError

from swaygate_gate.documents.schema import ONE_LINE
from swaygate_gate.documents.strict_json import field_name
from swaygate_solver.errors import InvalidInput

MAX_ERRORS: Final = 10
_CAUSES: Final = {
    "missing": "is required",
    "extra_forbidden": "is not a known field; check its spelling",
    "union_tag_not_found": "needs a kind: static, cap or reset",
    "union_tag_invalid": "has an unknown kind; use static, cap or reset",
    **dict.fromkeys(("model_type", "model_attributes_type", "dict_type"), "must be an object"),
    "is_instance_of": "must be an object",
}
Model = TypeVar("Model", bound=BaseModel)


class InvalidFields(InvalidInput):
    def __init__(self, errors: list[InvalidInput]) -> None:
        super().__init__("; ".join(map(str, errors)))
        self.errors = errors


def _explained(error: Mapping[str, Any], skip: int) -> InvalidInput:
    if isinstance(own := error.get("ctx", {}).get("error"), InvalidInput):
        return own
    place = error["loc"][skip:]
    # pydantic's paths name the branch of each union, which is no field.
    path = [
        part
        for index, part in enumerate(place)
        if part not in ("<number>", "<interval>") and not (index and place[index - 1] == "protocol")
    ]
    cause = _CAUSES.get(error["type"]) or re.sub(r"^\w+ should", "must", error["msg"])
    if error.get("ctx", {}).get("pattern") == ONE_LINE:
        cause = "may not hold line breaks or other control characters"
    if error["type"] in ("float_type", "int_type") and isinstance(error["input"], bool | str):
        cause += ", not text" if isinstance(error["input"], str) else ", not true or false"
    return InvalidInput(cause, field_name(path)) if path else InvalidInput(f"the document {cause}")


def explained(errors: Iterable[Mapping[str, Any]], skip: int = 0) -> InvalidFields:
    """pydantic's errors in our words, which never repeat a value."""
    return InvalidFields([_explained(error, skip) for error in list(errors)[:MAX_ERRORS]])


def validated(model: type[Model], document: object) -> Model:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise explained(error.errors(include_url=False)) from None

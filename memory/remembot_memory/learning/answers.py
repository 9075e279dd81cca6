"""Asking a model for JSON of a given shape, and reading its answer."""

import json
from collections.abc import Iterable
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, ValidatorFunctionWrapHandler, WrapValidator
from pydantic_core import PydanticUseDefault

from remembot_memory.records.errors import BadModelOutput
from remembot_memory.records.protocols import LanguageModel
from remembot_memory.records.types import PersonId
from remembot_memory.text.terms import fold


class Answer(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


Schema = dict[str, Any]
A = TypeVar("A", bound=Answer)


def _default_if_invalid(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        raise PydanticUseDefault from None


LENIENT = WrapValidator(_default_if_invalid)
"""Marks a field whose default is used if the model fills it wrongly."""


async def ask(
    model: LanguageModel,
    instructions: str,
    material: str,
    shape: type[A],
    schema: Schema,
    *,
    max_tokens: int,
    person: PersonId,
) -> tuple[A | None, str]:
    """Make one call. Returns the answer, or None if it cannot be read, and the name of the model that gave it.

    Raises ModelUnavailable.
    """
    try:
        text = await model.complete(instructions, material, schema=schema, max_tokens=max_tokens, person=person)
        return shape.model_validate(json_object(text)), getattr(text, "model", "")
    except (BadModelOutput, ValidationError):
        return None, ""


def json_object(answer: str) -> dict[str, Any]:
    """Read the JSON object in a model's answer, whatever stands before or after it. Raises BadModelOutput."""
    try:
        found: dict[str, Any] = json.JSONDecoder().raw_decode(answer, answer.index("{"))[0]
    except (ValueError, RecursionError) as error:
        raise BadModelOutput("The model's answer held no JSON object.") from error
    return found


def copy_of(copy: str, texts: Iterable[str]) -> str | None:
    """The text that a model has copied, with the same letters and digits, whatever it did to the rest."""
    alike = [text for text in texts if _letters(text) == _letters(copy)]
    return copy if copy in alike else alike[0] if len(set(alike)) == 1 else None


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, fold(text)))


def object_of(fields: dict[str, Schema]) -> Schema:
    """OpenAI enforces a schema only if every property is required and no other is allowed."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


@cache
def schema_of(shape: type[Answer]) -> dict[str, Any]:
    """The JSON Schema that the model is given.

    References, titles and descriptions are left out, because the schema may be spelled out in a small model's prompt.
    """
    whole = shape.model_json_schema()

    def strict(node: dict[str, Any]) -> dict[str, Any]:
        node = whole["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        if node["type"] == "object":
            return object_of({name: strict(field) for name, field in node["properties"].items()})
        if node["type"] == "array":
            return {"type": "array", "items": strict(node["items"])}
        return {key: node[key] for key in ("type", "enum") if key in node}

    return strict(whole)

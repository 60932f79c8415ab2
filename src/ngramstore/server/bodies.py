"""What a request's body may hold, derived from the API's signatures."""

import inspect
from collections.abc import Callable, Collection, Sequence
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from ngramstore.core.declarations import declarations
from ngramstore.core.times import Moment
from ngramstore.generation.options import GenerateArguments, GenerateOptions
from ngramstore.inputs.options import Paths
from ngramstore.server.responses import Refusal

Fields = dict[str, tuple[Any, Any]]
"""By keyword, a type and a default, as Pydantic takes them."""

_IN_JSON: dict[Any, Any] = {Sequence[str]: list[str], Paths: list[str], Moment | None: str | None}


def fields_of(method: Callable[..., Any], without: Collection[str] = ()) -> Fields:
    found: Fields = {}
    for name, parameter in inspect.signature(method).parameters.items():
        if get_args(parameter.annotation) == (GenerateArguments,):
            for each in declarations(GenerateOptions).values():
                found[each.keyword] = each.kind, Field(each.default, description=each.described.help)
        elif name != "self":
            found[name] = parameter.annotation, ... if parameter.default is parameter.empty else parameter.default
    return {name: (_IN_JSON.get(kind, kind), default) for name, (kind, default) in found.items() if name not in without}


def body_type(verb: str, fields: Fields) -> type[BaseModel]:
    definitions: dict[str, Any] = fields
    config = ConfigDict(strict=True, extra="forbid")
    return create_model(f"{verb.title()}Request", __config__=config, **definitions)


def keywords_in(body: bytes, kind: type[BaseModel]) -> dict[str, Any]:
    """Only those that were sent, so that the defaults stay the API's own."""
    try:
        parsed = kind.model_validate_json(body or b"{}")
    except ValidationError as invalid:
        error = max(invalid.errors(), key=lambda each: each["type"] == "extra_forbidden")  # often a misspelling
        if not error["loc"]:
            raise Refusal(400, f"the body must be a JSON object in UTF-8 ({error['msg']})") from None
        keyword = str(error["loc"][0])
        messages = {
            "missing": f"the body needs {keyword}",
            "extra_forbidden": f"there is no option {keyword!r} here; use {', '.join(kind.model_fields)}",
        }
        message = messages.get(error["type"], keyword + error["msg"].removeprefix("Input"))
        raise Refusal(400, message, keyword) from None
    return {keyword: getattr(parsed, keyword) for keyword in parsed.model_fields_set}

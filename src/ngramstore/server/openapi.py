"""Describes the routes, from the same types that check their bodies and make their answers."""

from typing import Any

from pydantic import TypeAdapter

from ngramstore import ModelInfo, __version__
from ngramstore.core.json_form import listing
from ngramstore.server.verbs import VERBS

_TEXTS = {"type": "array", "items": {"type": "string"}}
_ERROR = {
    "type": "object",
    "properties": {"error": {"type": "string"}, "option": {"type": ["string", "null"]}},
    "required": ["error", "option"],
}


def description() -> dict[str, Any]:
    schemas: dict[str, Any] = {"Error": _ERROR}

    def schema_of(kind: Any) -> dict[str, Any]:
        schema = TypeAdapter(kind).json_schema(ref_template="#/components/schemas/{model}")
        schemas.update(schema.pop("$defs", {}))
        return schema

    def content(schema: dict[str, Any]) -> dict[str, Any]:
        return {"content": {"application/json": {"schema": schema}}}

    def operation(name: str, summary: str, result: Any, **more: Any) -> dict[str, Any]:
        if isinstance(result, list):
            [key] = listing(name, [])
            items = schema_of(result[0])
            schema: dict[str, Any] = {
                "type": "object",
                "properties": {key: {"type": "array", "items": items}},
                "required": [key],
            }
        else:
            schema = schema_of(result)
        schema["properties"] |= more
        responses = {
            "200": {"description": "The answer", **content(schema)},
            "default": {"description": "An error", **content({"$ref": "#/components/schemas/Error"})},
        }
        return {"operationId": name, "summary": summary, "responses": responses}

    health = {"summary": "Whether the server is up", "security": [], "responses": {"200": {"description": "It is"}}}
    paths = {
        "/healthz": {"get": {"operationId": "health", **health}},
        "/v1/models": {"get": operation("models", "List the models and your verbs", [ModelInfo], verbs=_TEXTS)},
    }
    for verb in VERBS.values():
        post = operation(verb.name, verb.summary, verb.result, notices=_TEXTS)
        post["parameters"] = [{"name": "model", "in": "path", "required": True, "schema": {"type": "string"}}]
        post["requestBody"] = content(schema_of(verb.body))
        paths[f"/v1/models/{{model}}/{verb.name}"] = {"post": post}
    _allow_json_form(paths, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "ngramstore", "version": __version__},
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        "security": [{}, {"token": []}],
    }


def _allow_json_form(paths: dict[str, Any], schemas: dict[str, Any]) -> None:
    """Where the JSON differs from the API's results."""

    def sentence(verb: str) -> Any:
        response = paths[f"/v1/models/{{model}}/{verb}"]["post"]["responses"]["200"]
        return response["content"]["application/json"]["schema"]["properties"]["sentences"]["items"]

    sentence("generate")["required"] = ["text"]
    sentence("score")["properties"]["impossible"] = {"type": "boolean"}
    for scored in (sentence("score"), schemas["TokenScore"]):
        scored["properties"]["log10"]["type"] = ["number", "null"]

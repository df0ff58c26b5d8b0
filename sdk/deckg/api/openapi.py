"""The OpenAPI 3.1 document, made from the table of operations."""

from functools import cache
from typing import Any

import msgspec

from deckg.api.operations import OPERATIONS, RECEIPTED, Download, Operation, Text
from deckg.api.problems import Problem

_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Any text that is new for each write and the same for its retries, such as a UUID.",
    "schema": {"type": "string"},
}
_FILE = {"type": "string", "format": "binary"}


class ConnectArguments(msgspec.Struct, forbid_unknown_fields=True):
    code: Text


class Connected(msgspec.Struct):
    name: str
    token: str


@cache
def document() -> bytes:
    types = [Problem, ConnectArguments, Connected]
    types += [kind for one in OPERATIONS for kind in (one.arguments, one.reply) if kind is not Download]
    found, components = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    schemas = dict(zip(types, found, strict=True))
    connect = {
        "operationId": "connect",
        "description": "Trade the code of a link from `deckg connect`, the part after #, for a token. Once.",
        "security": [],
        "requestBody": {"required": True, "content": _json(schemas[ConnectArguments])},
        "responses": _responses(_json(schemas[Connected])),
    }
    paths = {"/connect": {"post": connect}}
    paths |= {f"/{one.name}": {"post": _describe(one, schemas, components)} for one in OPERATIONS}
    document = {
        "openapi": "3.1.0",
        "info": {"title": "DecKG device", "version": "1"},
        "servers": [{"url": "."}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "responses": {"Problem": {"description": "An error.", "content": _json(schemas[Problem])}},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
    return msgspec.json.encode(_without_tuples(document))


def _without_tuples(part: Any) -> Any:
    """A pair of numbers as an array of two, since few tools understand `prefixItems`."""
    if isinstance(part, list):
        return [_without_tuples(one) for one in part]
    if not isinstance(part, dict):
        return part
    part = {key: _without_tuples(value) for key, value in part.items()}
    if (members := part.get("prefixItems")) and all(member == members[0] for member in members):
        part["items"] = part.pop("prefixItems")[0]
    return part


def _describe(operation: Operation, schemas: dict[Any, Any], components: dict[str, Any]) -> dict[str, Any]:
    arguments = components[operation.arguments.__name__]
    if operation.upload_limit:
        name = {"type": "string", "description": "The file's name."}
        body = {"required": True, "content": {"application/octet-stream": {"schema": _FILE}}}
        parameters = [
            {"name": key, "in": "query", "schema": schema}
            for key, schema in {"name": name, **arguments["properties"]}.items()
        ]
    else:
        body = {"required": bool(arguments.get("required")), "content": _json(schemas[operation.arguments])}
        parameters = [_KEY] if operation.effect in RECEIPTED else []
    if operation.reply is Download:
        reply = {**_json({"type": "object"}), "text/csv": {"schema": {"type": "string"}}}
    else:
        reply = _json(schemas[operation.reply])
    return {
        "operationId": operation.name,
        "description": operation.description,
        "parameters": parameters,
        "requestBody": body,
        "responses": _responses(reply),
    }


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}


def _responses(content: dict[str, Any]) -> dict[str, Any]:
    problem = {"$ref": "#/components/responses/Problem"}
    return {"200": {"description": "Done.", "content": content}, "4XX": problem, "5XX": problem}

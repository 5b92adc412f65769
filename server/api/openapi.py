"""Describes the routes as OpenAPI 3.1, from the same types that check requests."""

import inspect
from collections.abc import Sequence
from types import NoneType
from typing import Any, get_args, get_origin

import msgspec
from aiohttp import web

from ...feeds.renditions import Rendered
from ...protocol.models import ErrorBody, Name
from . import media
from .call import Encoded
from .routes import Route

Json = dict[str, Any]


class _Schemas:
    def __init__(self) -> None:
        self.components: Json = {}

    def of(self, shape: Any) -> Json:
        (schema,), components = msgspec.json.schema_components(
            [shape], ref_template="#/components/schemas/{name}"
        )
        self.components |= components
        return schema

    def content(self, shape: Any) -> Json:
        return {"content": {"application/json": {"schema": self.of(shape)}}}


def describe(routes: Sequence[Route]) -> bytes:
    schemas = _Schemas()
    paths: dict[str, Json] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas)

    token = {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}
    return msgspec.json.encode(
        {
            "openapi": "3.1.0",
            "info": {"title": "Feedline", "version": "1"},
            "paths": paths,
            "components": {"schemas": schemas.components, "securitySchemes": {"token": token}},
        }
    )


def _operation(route: Route, schemas: _Schemas) -> Json:
    operation: Json = {
        "operationId": route.handler.__name__,
        "description": inspect.getdoc(route.handler),
        "parameters": _parameters(route, schemas),
        "responses": _answers(route, schemas)
        | {"default": {"description": "Refused"} | schemas.content(ErrorBody)},
        "security": [{"token": []}] if route.needs else [],
    }
    if "body" in route.types:
        body = route.types["body"]
        required = route.method == "POST" or any(field.required for field in msgspec.structs.fields(body))
        operation["requestBody"] = {"required": required} | schemas.content(body)
    if route.handler is media.upload_image:
        operation["requestBody"] = media.FORM
    return operation


def _parameters(route: Route, schemas: _Schemas) -> list[Json]:
    found = [(name, "path", True, schemas.of(route.types[name])) for name in route.path_names]
    for field in msgspec.structs.fields(route.types["query"]) if "query" in route.types else ():
        # A parameter is left out, never null.
        shape = get_args(field.type)[0] if field.default is None else field.type
        default = {} if field.required or field.default is None else {"default": field.default}
        found.append((field.encode_name, "query", field.required, schemas.of(shape) | default))
    if route.needs:
        found.append(
            ("as", "query", False, schemas.of(Name) | {"description": "The user whom the backend acts for"})
        )
    if route.status == 201:
        found.append(("Idempotency-Key", "header", False, schemas.of(Name)))
    return [dict(zip(("name", "in", "required", "schema"), parameter, strict=True)) for parameter in found]


def _answers(route: Route, schemas: _Schemas) -> Json:
    shape = route.types["return"]
    if shape is NoneType:
        return {"204": {"description": "Done"}}
    if shape is web.StreamResponse:
        events: Json = {"content": {"text/event-stream": {}}} if route.status == 200 else {}
        return {str(route.status): {"description": "A stream"} | events}

    answer = schemas.content(get_args(shape)[0] if get_origin(shape) in (Encoded, Rendered) else shape)
    if "foreign_id" in getattr(route.types.get("body"), "__struct_fields__", ()):
        return {"201": {"description": "Created"} | answer, "200": {"description": "Updated"} | answer}
    unchanged = {"304": {"description": "Its ETag is in If-None-Match"}} if route.shared else {}
    return {str(route.status): {"description": "Done"} | answer, **unchanged}

"""The OpenAPI document, read from the table of operations."""

from collections.abc import Container
from typing import Literal

from attrs import evolve, frozen

from ctx_gateway.exposure import exposed_operations, route_of
from ctx_gateway.files import TOKEN_HEADER
from ctx_gateway.projects import PROJECT_HEADER, SESSION_HEADER, KnownProject
from ctx_ipc.names import alias_of, names_of
from ctx_runtime.base.version import VERSION
from ctx_runtime.model.convert import Json
from ctx_runtime.model.json_schema import request_schema, result_schema, schema_of
from ctx_runtime.operations.table import Operation

REQUEST_ID_HEADER = "Idempotency-Key"

_HEADERS = {
    PROJECT_HEADER: "The project's id, its name, or a folder in it; `@user` is the user's own store. "
    "It may be percent-encoded, or be sent as `?project=` instead.",
    SESSION_HEADER: "Requests with the same value are one conversation, which stays with its Context.",
    REQUEST_ID_HEADER: "A write that is repeated with the same value is applied once.",
}
# Generated clients name their types after the schemas, so a class that is renamed keeps its published name.
_PUBLISHED_NAMES = {
    "DecisionGraph": "Why",
    "DecisionNode": "Node",
    "FeedbackResult": "Judged",
    "HitExplanation": "RecallEngineExplanation",
    "IngestCounts": "Taken",
    "ReportWindow": "ModelUsageReportWindow",
    "ReviewItem": "Waiting",
    "ReviewResult": "Settled",
    "SkillChange": "Changed",
    "TeamDescription": "Described",
    "TeamRecordEntry": "Listed",
    "TeamSummary": "Summary",
    "TimelineRow": "Row",
}


@frozen
class Health:
    running: bool
    version: str
    pid: int
    port: int
    url: str
    started_at: str


@frozen
class Projects:
    projects: tuple[KnownProject, ...]


@frozen
class Queued:
    """The write is on disk, and is applied as soon as the project's service is within reach."""

    status: Literal["queued"]
    request_id: str


@frozen
class Fault:
    code: str
    message: str


@frozen
class Failure:
    error: Fault


class _Components:
    """Each class of a result once, under its own name."""

    def __init__(self) -> None:
        self.schemas: Json = {}
        self._names: dict[type, str] = {}

    def reference(self, cls: type) -> Json:
        if cls not in self._names:
            name = self._names[cls] = _PUBLISHED_NAMES.get(cls.__name__, cls.__name__)
            self.schemas[name] = result_schema(cls, self.reference)
        return {"$ref": f"#/components/schemas/{self._names[cls]}"}

    def response(self, description: str, annotation: object) -> Json:
        return {"description": description, "content": _as_json(schema_of(annotation, self.reference))}


def rest_operations() -> list[Operation]:
    """Each exposed operation, once for each of its aliases and once under its own name."""
    return [
        evolve(operation, name=name)
        for operation in exposed_operations()
        for name in (*names_of(operation.name), operation.name)
    ]


def document(address: str) -> Json:
    components = _Components()
    failure = {"default": components.response("What was wrong, and what to do.", Failure)}

    def read(name: str, summary: str, result: object, *headers: str) -> Json:
        responses = {"200": components.response("The result.", result)} | failure
        return {"get": _described(name, summary, headers) | {"responses": responses}}

    def run(operation: Operation) -> Json:
        headers = [PROJECT_HEADER, SESSION_HEADER]
        responses = {"200": components.response("The result.", operation.result)}
        if operation.kind == "write":
            headers.append(REQUEST_ID_HEADER)
            responses["202"] = components.response("Queued.", Queued)
        alias = alias_of(operation.name)
        body = {"content": _as_json(_without(request_schema(operation.request), alias.preset))}
        described = _described(operation.name, operation.summary, tuple(headers))
        if alias.operation != operation.name:
            described["x-operation"] = alias.operation
        return {
            "post": described
            | {"x-kind": published_kind(operation), "requestBody": body, "responses": responses | failure}
        }

    paths = {
        "/v1/health": read("gateway.health", "Say which gateway this is.", Health),
        "/v1/projects": read("gateway.projects", "List the projects that you have initialised.", Projects),
        "/v1/runtime": read(
            "runtime.status", "Show a project's service and its actors.", Json, PROJECT_HEADER
        ),
        **{route_of(operation): run(operation) for operation in rest_operations()},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "ctx", "version": VERSION, "summary": "Context and memory for AI coding agents."},
        "servers": [{"url": address}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "apiKey", "in": "header", "name": TOKEN_HEADER}},
            "schemas": dict(sorted(components.schemas.items())),
        },
    }


def _described(name: str, summary: str, headers: tuple[str, ...]) -> Json:
    parameters = [
        {
            "name": header,
            "in": "header",
            "required": header == PROJECT_HEADER,
            "description": _HEADERS[header],
            "schema": {"type": "string"},
        }
        for header in headers
    ]
    return {
        "operationId": name,
        "summary": summary,
        "tags": [name.partition(".")[0]],
        "parameters": parameters,
    }


def _without(schema: Json, keys: Container[str]) -> Json:
    kept = {"properties": {key: value for key, value in schema["properties"].items() if key not in keys}}
    if "required" in schema:
        return schema | kept | {"required": [key for key in schema["required"] if key not in keys]}
    return schema | kept


def _as_json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}


def published_kind(operation: Operation) -> str:
    """Released clients know maintenance by another name."""
    return "upkeep" if operation.kind == "maintenance" else operation.kind

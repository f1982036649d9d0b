"""The gateway's own answers: JSON, and for a failure `{"error": {"code", "message"}}`."""

from collections.abc import Mapping
from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import Response

from ctx_runtime.base.errors import (
    CtxError,
    EditConflict,
    InvalidRequest,
    NotFound,
    NotInitialized,
    StoreDamaged,
    Unavailable,
)
from ctx_runtime.model.identity import compact_json

_STATUSES = {
    InvalidRequest: 400,
    NotFound: 404,
    NotInitialized: 404,
    EditConflict: 409,
    StoreDamaged: 409,
    Unavailable: 503,
}
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(compact_json(value), status, {**_HEADERS, **(headers or {})}, "application/json")


def failure_response(
    status: int, code: str, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    # The server drops a connection whose request body was not read. This keeps a client from reusing it.
    closing = {**(headers or {}), "Connection": "close"}
    return json_response({"error": {"code": code, "message": message}}, status, closing)


async def error_response(request: HTTPConnection, error: Exception) -> Response:
    if isinstance(error, CtxError):
        return failure_response(_STATUSES.get(type(error), 500), error.code, str(error))
    if isinstance(error, HTTPException):
        code = NotFound.code if error.status_code == 404 else InvalidRequest.code
        message = error.detail
        if message == HTTPStatus(error.status_code).phrase:
            message += f": {request.scope.get('method')} {request.scope['path'][:200]}; see /openapi.json"
        return failure_response(error.status_code, code, message, error.headers)
    return failure_response(500, CtxError.code, f"unexpected {type(error).__name__}; see the gateway's log")

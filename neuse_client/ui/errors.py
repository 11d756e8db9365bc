"""Every failure as an HTTP status, with one JSON object that holds one sentence."""

from __future__ import annotations

from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from neuse.errors import BadInput, NeuseError

# By the name of the gRPC status.
_STATUSES = {
    "INVALID_ARGUMENT": HTTPStatus.BAD_REQUEST,
    "UNAUTHENTICATED": HTTPStatus.UNAUTHORIZED,
    "PERMISSION_DENIED": HTTPStatus.FORBIDDEN,
    "NOT_FOUND": HTTPStatus.NOT_FOUND,
    "FAILED_PRECONDITION": HTTPStatus.CONFLICT,
    "ABORTED": HTTPStatus.CONFLICT,
    "RESOURCE_EXHAUSTED": HTTPStatus.TOO_MANY_REQUESTS,
    "UNAVAILABLE": HTTPStatus.SERVICE_UNAVAILABLE,
    "DEADLINE_EXCEEDED": HTTPStatus.GATEWAY_TIMEOUT,
}


def error_json(error: NeuseError) -> dict[str, str]:
    return {"error": str(error), "reason": error.reason} if error.reason else {"error": str(error)}


def error_response(error: NeuseError) -> JSONResponse:
    status = _STATUSES.get(error.status, HTTPStatus.INTERNAL_SERVER_ERROR)
    headers = {"WWW-Authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else {}
    return JSONResponse(error_json(error), status, headers)


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(NeuseError)
    def expected(request: Request, error: NeuseError) -> JSONResponse:
        return error_response(error)

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        problem = error.errors()[0]
        if problem["type"] == "json_invalid" or tuple(problem["loc"]) == ("body",):
            return error_response(BadInput("The body must be a JSON object, with Content-Type: application/json."))
        field = ".".join(map(str, problem["loc"][1:])).encode(errors="replace").decode()
        return error_response(BadInput(f"{field}: {problem['msg']}."))

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> JSONResponse:
        return JSONResponse({"error": f"{error.detail}."}, error.status_code, error.headers)

    @app.exception_handler(ClientDisconnect)
    def dropped(request: Request, error: ClientDisconnect) -> JSONResponse:
        return error_response(BadInput("The request broke off."))

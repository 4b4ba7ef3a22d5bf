"""The API as a whole: its operations, and its errors, which are JSON that names the cause."""

import logging
from functools import cache
from typing import Any

from django.core.exceptions import PermissionDenied, SuspiciousOperation
from django.http import HttpRequest, HttpResponse
from django.http.multipartparser import MultiPartParserError
from django.http.response import HttpResponseBase
from django.urls import Resolver404, URLResolver
from django.urls.resolvers import RoutePattern
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.operation import Operation

from judges import __version__
from judges.core.errors import BadInput
from runs.api import (
    catalogue,
    controls,
    gates,
    grid,
    labels,
    otlp,
    preferences,
    prompts,
    results,
    runs,
    suites,
)
from runs.api.access import VIEWER
from runs.api.http import PREFIX, Reader, reply
from runs.api.shapes import Problem
from runs.execution import outages
from runs.execution.open_runs import Clash
from runs.review.overrides import Settled
from runs.review.submission import Conflict
from runs.solvers.prompts import Outdated

MOST_PROBLEMS = 5
NO_TOKEN = (
    "Send a valid API token, as `Authorization: Bearer TOKEN`. Make one under API tokens in the "
    "account menu, or with `evalsite token`."
)

logger = logging.getLogger(__name__)


class _Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        return operation.view_func.__name__

    def on_exception(self, request: HttpRequest, exc: Any) -> HttpResponse:
        # The site's own handlers word these: a body over its limit, a full disk and the like.
        if isinstance(exc, SuspiciousOperation | MultiPartParserError) or outages.explain(exc):
            raise exc
        status, cause = _explained(exc)
        response = _error(status, cause)
        if status == 401:
            response["WWW-Authenticate"] = "Bearer"
        return response


api = _Api(
    title="Evalsite",
    version=__version__,
    auth=VIEWER,
    parser=Reader(),
    openapi_url=None,
    docs_url=None,
)
for _tag, _module in {
    "Suites": suites,
    "Runs": runs,
    "Grids": grid,
    "Controlling a run": controls,
    "OpenTelemetry": otlp,
    "Results": results,
    "Labels": labels,
    "Comparisons and gates": gates,
    "Prompts": prompts,
    "Preferences": preferences,
    "The installation": catalogue,
}.items():
    api.add_router("", _module.router, tags=[_tag])


def _signed_in(request: HttpRequest) -> bool:
    return request.user.is_authenticated


@api.get("openapi.json", auth=[VIEWER, _signed_in], include_in_schema=False)
def openapi_json(request: HttpRequest) -> HttpResponse:
    return reply(openapi())


@cache
def openapi() -> dict[str, Any]:
    """The OpenAPI document. Each operation's least role is its `x-role`."""
    document = dict(api.get_openapi_schema(path_prefix=PREFIX))
    document["components"]["schemas"]["Problem"] = Problem.model_json_schema()
    refusal = {"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for methods in document["paths"].values():
        for operation in methods.values():
            operation.setdefault("x-role", VIEWER.role.label.lower())
            responses = {str(status): each for status, each in operation["responses"].items()}
            operation["responses"] = responses | {
                "4XX": {"description": "Refused", "content": refusal}
            }
    return document


@cache
def _resolver() -> URLResolver:
    return URLResolver(RoutePattern(""), api.urls[0])


def dispatch(request: HttpRequest, rest: str) -> HttpResponseBase:
    try:
        match = _resolver().resolve(rest.rstrip("/") or "/")
    except Resolver404:
        return _error(404, f"The API has nothing at {request.path[:200]}. See /api/docs.")
    response: HttpResponseBase = match.func(request, **match.kwargs)
    if response.status_code == 405:
        allowed = ", ".join(sorted(response["Allow"].split(", ")))
        response = _error(405, f"This address takes {allowed}, not {request.method}.")
        response["Allow"] = allowed
    return response


def _error(status: int, cause: str) -> HttpResponse:
    return reply({"error": cause.encode(errors="replace").decode()}, status)


def _explained(error: BaseException) -> tuple[int, str]:
    match error:
        case Conflict() | Clash() | Outdated():
            return 409, str(error)
        case PermissionDenied() | Settled():
            return 403, str(error)
        case BadInput():
            return 400, str(error)
        case AuthenticationError():
            return 401, NO_TOKEN
        case HttpError(__cause__=BadInput() as cause):
            return 400, str(cause)
        case HttpError():
            return error.status_code, str(error)
        case ValidationError():
            return 400, " ".join(map(_problem, error.errors[:MOST_PROBLEMS]))
    logger.error("An API request failed", exc_info=error)
    return 500, "Evalsite broke while answering. The server's log has the cause."


def _problem(detail: dict[str, Any]) -> str:
    source, *path = detail["loc"]
    path = path[1:] if path[:1] == ["body"] else path
    field = ".".join(str(part)[:80] for part in path) or f"The {source}"
    wording = {
        "missing": "is required",
        "extra_forbidden": "is not a field of this request",
        "model_attributes_type": "must be a JSON object",
    }
    if said := wording.get(detail["type"]):
        return f"{field} {said}."
    return f"{field}: {detail['msg'].removeprefix('Value error, ').rstrip('.')}."

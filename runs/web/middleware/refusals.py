"""Requests that cannot be served are answered with the cause, not with a server error."""

from django.conf import settings
from django.core import exceptions
from django.http import HttpRequest, HttpResponse, JsonResponse, RawPostDataException
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from judges.core.errors import BadInput
from runs.suites.limits import megabytes


class RefusalMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, RawPostDataException):
            return explain(request, "This address takes JSON, not a form.", 400)
        return explain(request, str(error), 400) if isinstance(error, BadInput) else None


def is_for_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")


def refuse(request: HttpRequest, cause: str, status: int) -> HttpResponse:
    """An answer that needs no template or query: JSON for the API, and else plain text."""
    if is_for_api(request):
        return JsonResponse({"error": cause}, status=status)
    return HttpResponse(cause, "text/plain; charset=utf-8", status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """The site's `handler400`, for what Django itself refuses."""
    match exception:
        case exceptions.DisallowedHost():
            cause = "This server is not known by that name. Set EVALSITE_URL to its address."
            return refuse(request, cause, 400)
        case exceptions.RequestDataTooBig():
            most = f"{megabytes(settings.DATA_UPLOAD_MAX_MEMORY_SIZE)} besides its files."
        case exceptions.TooManyFieldsSent():
            most = f"{settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields."
        case exceptions.TooManyFilesSent():
            most = f"{settings.DATA_UPLOAD_MAX_NUMBER_FILES:,} files. Put more in a zip archive."
        case _:
            return explain(request, "The address or the form is malformed.", 400)
    return explain(request, f"A request may hold {most}", 413)


def explain(request: HttpRequest, cause: str, status: int) -> HttpResponse:
    """A page that gives the cause, or the bare cause where a script or a program asked."""
    if "HX-Request" in request.headers or is_for_api(request):
        return refuse(request, cause, status)
    return render(request, "400.html", {"reason": cause}, status=status)

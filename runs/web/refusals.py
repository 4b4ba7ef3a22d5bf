"""Bad input that a view lets through is answered with its cause, not with a server error."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from judges.core.errors import BadInput


class RefusalMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, BadInput):
            return None
        if "HX-Request" in request.headers:
            return HttpResponse(str(error), "text/plain; charset=utf-8", status=400)
        return render(request, "400.html", {"reason": str(error)}, status=400)

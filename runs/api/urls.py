"""The API's place in the site. django-ninja loads with the first request, not at start-up."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt


@csrf_exempt
@login_not_required
def serve(request: HttpRequest, rest: str = "") -> HttpResponseBase:
    """Each operation asks for a token, and takes no cookie in its place."""
    from runs.api.site import dispatch

    return dispatch(request, rest)


def docs(request: HttpRequest) -> HttpResponseBase:
    from runs.api.reference import show

    return show(request)


urlpatterns = [
    path("api/docs", docs, name="api-docs"),
    re_path(r"^api/v1/(?P<rest>.*)$", serve, name="api"),
]

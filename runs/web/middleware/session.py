"""What becomes of an open page when its session ends, or when it is reached again by Back.

A form that is refused for its session leaves the page as it is, with all that was typed and
chosen. static/js/forms.js then asks `session` who is signed in, and sends the form again.
"""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django.views.decorators.http import require_GET

from runs.web.middleware.refusals import refuse

# A page sets this cookie as it sends a plain form, and watches it for the refusal.
SENDING_COOKIE = "evalsite-sending"
SIGN_IN_FIRST = "Sign in, then send this again."


class OpenPageMiddleware(MiddlewareMixin):
    """Comes just before Django's check for sign-in, which would lead away from the page."""

    def process_view(
        self, request: HttpRequest, view: Callable[..., Any], *arguments: Any
    ) -> HttpResponse | None:
        if getattr(view, "login_required", True) and request.user.is_anonymous:
            return refuse_in_place(request)
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        """Browsers show a stored page on Back without asking whether it is still true."""
        if request.method == "GET" and response.get("Content-Type", "").startswith("text/html"):
            add_never_cache_headers(response)
        return response


def refuse_in_place(request: HttpRequest) -> HttpResponse | None:
    """A refusal that keeps the page on screen, or None if no page's script is waiting for one."""
    if "HX-Request" in request.headers:
        response = refuse(request, SIGN_IN_FIRST, 403)
        response["Evalsite-Session"] = "refused"
        return response
    sending = request.COOKIES.get(SENDING_COOKIE, "")
    if request.method == "POST" and sending.isdecimal():
        # A browser stays where it is on a 204, but shows the page's script nothing of it.
        response = HttpResponse(status=204)
        response.set_cookie(SENDING_COOKIE, f"{sending}-refused", max_age=60, samesite="Strict")
        return response
    return None


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """The site's `CSRF_FAILURE_VIEW`. Signing in anywhere outdates every open page's token."""
    refusal = refuse_in_place(request)
    if refusal and request.path == reverse("logout") and request.user.is_anonymous:
        return redirect("login")
    return refusal or render(request, "403_csrf.html", status=403)


@login_not_required
@require_GET
def session(request: HttpRequest) -> HttpResponse:
    """The dialog for signing in again, which also says who is signed in and has a fresh token."""
    return render(request, "registration/session.html")

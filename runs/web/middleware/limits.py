"""The limits on the rate of requests and on the size of an upload, for pages and the API alike."""

import math
import time
from collections import Counter
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from runs.suites import limits
from runs.web.middleware.refusals import is_for_api, refuse
from runs.web.middleware.session import SIGN_IN_FIRST, refuse_in_place
from runs.web.middleware.transport import is_health_check

WINDOW_SECONDS = 10
SIGNED_IN = 3_000
STRANGERS = 500
MOST_REMEMBERED = 50_000
TOO_LARGE = f"An upload may be {limits.megabytes(limits.UPLOAD_BYTES)} in all."
STRANGER_BYTES = limits.MEGABYTE


class RateLimitMiddleware:
    """Counts in this process's memory, so a refusal costs no query.

    A session or token has an allowance of its own once it has been accepted. Until then its
    requests count toward their address, so that made-up ones gain nothing.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response
        self._accepted: set[int] = set()
        self._counts: Counter[int | str] = Counter()
        self._window_ends = 0.0

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if is_health_check(request):
            return self.get_response(request)
        session = request.COOKIES.get(settings.SESSION_COOKIE_NAME)
        credential = hash((session, request.META.get("HTTP_AUTHORIZATION")))
        if credential in self._accepted:
            return self._refusal(request, credential, SIGNED_IN) or self.get_response(request)
        if refusal := self._refusal(request, request.META.get("REMOTE_ADDR", ""), STRANGERS):
            return refusal
        response = self.get_response(request)
        claims_one = getattr(request, "auth", None) or session
        if claims_one and response.status_code < 400 and request.user.is_authenticated:
            if len(self._accepted) >= MOST_REMEMBERED:
                self._accepted.clear()
            self._accepted.add(credential)
        return response

    def _refusal(self, request: HttpRequest, who: int | str, most: int) -> HttpResponse | None:
        # Threads that race here can only lose a count, which is not worth a lock.
        now = time.monotonic()
        if now >= self._window_ends:
            self._counts, self._window_ends = Counter(), now + WINDOW_SECONDS
        self._counts[who] += 1
        if self._counts[who] <= most:
            return None
        wait = math.ceil(self._window_ends - now)
        cause = f"The limit is {most:,} requests in {WINDOW_SECONDS} s. Try again in {wait} s."
        response = refuse(request, cause, 429)
        response["Retry-After"] = str(wait)
        return response


class UploadLimitMiddleware(MiddlewareMixin):
    """Refuses a request by its stated length, before any of its body is read."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        stated = str(request.META.get("CONTENT_LENGTH") or "")
        length = int(stated) if stated.isdecimal() else 0
        if length > limits.UPLOAD_BYTES:
            return refuse(request, TOO_LARGE, 413)
        # The CSRF check reads a form, files and all, before anything asks who sent it. The API
        # asks first.
        if length > STRANGER_BYTES and not is_for_api(request) and request.user.is_anonymous:
            return refuse_in_place(request) or refuse(request, SIGN_IN_FIRST, 413)
        return None

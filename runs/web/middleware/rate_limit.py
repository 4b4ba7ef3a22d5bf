"""The limit on the rate of requests, for pages and the API alike."""

import math
import time
from collections import Counter
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from runs.web.middleware.refusals import refuse
from runs.web.middleware.transport import is_health_check

WINDOW_SECONDS = 10
SIGNED_IN = 3_000
STRANGERS = 500
MOST_REMEMBERED = 50_000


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

"""A form that reaches the server twice is carried out once, on every page and in the admin.

No form has to opt in. Django masks the CSRF token afresh for each page that it draws, so the same
token with the same address and values can only be the same form, sent again. It is recorded like
an API request with an idempotency key, but outside the view's transaction: a view that reads an
upload must not hold SQLite's write lock meanwhile.
"""

import time
from typing import Any

import orjson
from django.contrib.messages.storage.cookie import CookieStorage
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.utils.deprecation import MiddlewareMixin

from judges.core.digest import digest
from runs.idempotency.models import IdempotencyKey, fingerprint, forget_old
from runs.web.middleware.refusals import explain, is_for_api

WAIT_SECONDS = 60
STILL_WORKING = "This was sent before and has not finished. Check before you send it again."
# A view that has acted sends the browser elsewhere. Any other answer shows the form again.
REDIRECTS = ("Location", "HX-Redirect", "HX-Location", "HX-Refresh")
_CLAIM = "evalsite.idempotency-key"


class ActOnceMiddleware(MiddlewareMixin):
    """Gives a repeat the first request's redirect and messages, waiting for them if need be.

    It comes after the CSRF and sign-in checks, and outside the messages' middleware.
    """

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        if request.method != "POST" or is_for_api(request) or request.user.is_anonymous:
            return None
        token = request.POST.get("csrfmiddlewaretoken", "")
        if len(token) != CSRF_TOKEN_LENGTH:
            return None
        key, deadline = fingerprint(request), time.monotonic() + WAIT_SECONDS
        while time.monotonic() < deadline:
            stored, new = IdempotencyKey.objects.get_or_create(
                user=request.user, key=key, defaults={"request": digest(token)}
            )
            if new:
                request.META[_CLAIM] = stored
                return None
            if stored.status:
                return _replay(stored)
            time.sleep(0.05)
        return explain(request, STILL_WORKING, 409)

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if stored := request.META.pop(_CLAIM, None):
            _record(stored, response)
        return response


def _record(stored: IdempotencyKey, response: HttpResponse) -> None:
    headers = {name: response[name] for name in REDIRECTS if name in response}
    if not headers:
        stored.delete()
        return
    messages = response.cookies.get(CookieStorage.cookie_name)
    answer = orjson.dumps([headers, messages.OutputString() if messages else ""]).decode()
    with transaction.atomic():
        # Only a page's latest action can be repeated: Pause, Resume, Pause is three actions.
        IdempotencyKey.objects.filter(
            user=stored.user_id, request=stored.request, status__gt=0
        ).delete()
        IdempotencyKey.objects.filter(pk=stored.pk).update(
            status=response.status_code, answer=answer
        )
        forget_old()


def _replay(stored: IdempotencyKey) -> HttpResponse:
    headers, messages = orjson.loads(stored.answer)
    if address := headers.get("Location"):
        response: HttpResponse = HttpResponseRedirect(address, status=stored.status)
    else:
        response = HttpResponse(status=stored.status, headers=headers)
    response.cookies.load(messages)
    return response

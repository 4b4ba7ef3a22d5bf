"""Requests that are safe to send again: with an `Idempotency-Key`, each is carried out once."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from django.http import HttpRequest, HttpResponse

from judges.core.errors import BadInput
from judges.core.text import storable
from runs.accounts.roles import person
from runs.api.http import JSON
from runs.execution.open_runs import Clash
from runs.idempotency.models import IdempotencyKey, fingerprint, forget_old
from runs.suites.databases.opening import atomic_after_opening

KEY_CHARACTERS = 200

View = TypeVar("View", bound=Callable[..., HttpResponse])
Work = Callable[[], HttpResponse]


def retriable(view: View) -> View:
    """Make a view act only once for each `Idempotency-Key`."""

    @wraps(view)
    def guarded(request: HttpRequest, **values: Any) -> HttpResponse:
        return once(request, lambda: view(request, **values))

    return cast(View, guarded)


def once(request: HttpRequest, work: Work) -> HttpResponse:
    """Do the work and record its key in one transaction, or give the answer that it got before.

    A retry that arrives meanwhile waits on that record. A refusal leaves none.
    """
    if not (key := _key(request)):
        return atomic_after_opening(work)()
    return _once_for_key(request, work, key, fingerprint(request))


@atomic_after_opening
def _once_for_key(request: HttpRequest, work: Work, key: str, asked: str) -> HttpResponse:
    forget_old()
    stored, new = IdempotencyKey.objects.get_or_create(
        user=person(request), key=key, defaults={"request": asked}
    )
    if new:
        response = work()
        stored.status, stored.answer = response.status_code, response.content.decode()
        stored.save(update_fields=["status", "answer"])
        return response
    if stored.request != asked:
        raise Clash(f"The Idempotency-Key {key!r} was used for another request. Send a new one.")
    return HttpResponse(stored.answer, JSON, stored.status, headers={"Idempotent-Replay": "true"})


def _key(request: HttpRequest) -> str:
    key = storable(request.headers.get("Idempotency-Key", "")).strip()
    if len(key) > KEY_CHARACTERS:
        raise BadInput(f"An Idempotency-Key may have at most {KEY_CHARACTERS} characters.")
    return key

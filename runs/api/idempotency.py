"""Requests that are safe to send again: with an `Idempotency-Key`, each is carried out once."""

import hashlib
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any, TypeVar, cast

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from judges.core.errors import BadInput
from judges.core.text import storable
from runs.accounts.roles import person
from runs.api.http import FORM, JSON
from runs.api.models import IdempotencyKey
from runs.execution.open_runs import Clash
from runs.suites.databases.opening import atomic_after_opening

KEPT_FOR = timedelta(days=7)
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


def forget_old() -> None:
    """Delete some of the expired records. Call it inside a transaction."""
    old = IdempotencyKey.objects.filter(created__lt=timezone.now() - KEPT_FOR)
    # Rows that another request is deleting are left to it, so neither waits for the other.
    if expired := list(old.select_for_update(skip_locked=True).values_list("pk", flat=True)[:500]):
        IdempotencyKey.objects.filter(pk__in=expired).delete()


def fingerprint(request: HttpRequest) -> str:
    """A hash of what is asked. A multipart form is hashed by its parts, as its boundary varies."""
    whole = hashlib.sha256(f"{request.method} {request.get_full_path()}\n".encode())
    if request.content_type != FORM:
        whole.update(request.body)
        return whole.hexdigest()
    whole.update(ascii(sorted(request.POST.lists())).encode())
    for part in sorted(request.FILES):
        for file in request.FILES.getlist(part):
            whole.update(ascii((part, file.name, file.size)).encode())
            for chunk in file.chunks():
                whole.update(chunk)
            file.seek(0)
    return whole.hexdigest()

import hashlib
from datetime import timedelta

from django.conf import settings
from django.db import models
from django.http import HttpRequest
from django.utils import timezone

KEPT_FOR = timedelta(days=7)


class IdempotencyKey(models.Model):
    """The answer that a request with an idempotency key got. `request` is a hash of it."""

    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False
    )
    key = models.CharField(max_length=200)
    request = models.CharField(max_length=64)
    status = models.PositiveSmallIntegerField(default=0)
    answer = models.TextField()
    created = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="receipt_once")]


def forget_old() -> None:
    """Delete some of the expired records. Call it inside a transaction."""
    old = IdempotencyKey.objects.filter(created__lt=timezone.now() - KEPT_FOR)
    # Rows that another request is deleting are left to it, so neither waits for the other.
    if expired := list(old.select_for_update(skip_locked=True).values_list("pk", flat=True)[:500]):
        IdempotencyKey.objects.filter(pk__in=expired).delete()


def fingerprint(request: HttpRequest) -> str:
    """A hash of what is asked. A multipart form is hashed by its parts, as its boundary varies."""
    whole = hashlib.sha256(f"{request.method} {request.get_full_path()}\n".encode())
    if request.content_type != "multipart/form-data":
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

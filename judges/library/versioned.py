"""An editable head with immutable, content-hashed versions: judges, suites and solvers."""

from typing import Any

from django.conf import settings
from django.db import models, transaction


class Head(models.Model):
    """The named thing that has versions. A subclass adds `current`, a nullable key to one."""

    name = models.CharField(max_length=200, unique=True)
    archived = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name


class Version(models.Model):
    """One unchanging version. A subclass adds `head`, a key whose related name is `versions`."""

    number = models.PositiveIntegerField()
    digest = models.CharField(max_length=32)
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True
        constraints = [
            models.UniqueConstraint(fields=["head", "number"], name="%(class)s_numbered_once")
        ]

    def __str__(self) -> str:
        return f"{self.head} v{self.number}"  # type: ignore[attr-defined]


@transaction.atomic
def publish(head: Any, digest: str, **fields: Any) -> bool:
    """Make this content the head's `current` version. False if it already was."""
    type(head).objects.select_for_update().get(pk=head.pk)
    latest = head.versions.order_by("-number").first()
    if latest and latest.digest == digest:
        head.current = latest
        return False
    number = latest.number + 1 if latest else 1
    head.current = head.versions.create(number=number, digest=digest, **fields)
    head.save(update_fields=["current"])
    return True

from typing import Any

from django.contrib.auth.models import AbstractUser
from django.db import models


class Role(models.IntegerChoices):
    """Each role may do all that the ones before it may."""

    VIEWER = 1
    REVIEWER = 2
    EDITOR = 3
    ADMIN = 4


class User(AbstractUser):
    role = models.PositiveSmallIntegerField(choices=Role, default=Role.VIEWER)

    class Meta:
        verbose_name = "person"
        verbose_name_plural = "people"

    def save(self, *args: Any, **kwargs: Any) -> None:
        # `createsuperuser` knows nothing of roles.
        if self._state.adding and self.is_superuser:
            self.role = Role.ADMIN
        self.is_staff = self.is_superuser = self.can_admin
        super().save(*args, **kwargs)

    @property
    def can_review(self) -> bool:
        return self.role >= Role.REVIEWER

    @property
    def can_edit(self) -> bool:
        return self.role >= Role.EDITOR

    @property
    def can_admin(self) -> bool:
        return self.role >= Role.ADMIN


class SignInLink(models.Model):
    """Signs one person in, once. Only the token's hash is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=32, unique=True)
    expires = models.DateTimeField()


class Token(models.Model):
    """Lets a program use the HTTP API as one person. Only the token's hash is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    # The last characters, by which its owner tells it from their others.
    ending = models.CharField(max_length=4)
    created = models.DateTimeField(auto_now_add=True)
    used = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name


class SigningKey(models.Model):
    """The one secret key of a team's web servers, when no variable gives them one."""

    value = models.TextField()

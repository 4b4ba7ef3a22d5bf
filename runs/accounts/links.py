"""One-time sign-in links."""

import secrets
from datetime import timedelta

from django.utils import timezone

from judges.core.digest import digest
from runs.accounts.models import Role, SignInLink, User

LIFETIME = timedelta(days=3)


def issue(user: User) -> str:
    """A token that signs this person in once."""
    token = secrets.token_urlsafe(32)
    SignInLink.objects.create(user=user, digest=digest(token), expires=timezone.now() + LIFETIME)
    return token


def redeem(token: str) -> User | None:
    """Use a token up, and return its person if it was still good."""
    link = SignInLink.objects.filter(
        digest=digest(token), expires__gt=timezone.now(), user__is_active=True
    ).first()
    return link.user if link and link.delete()[0] else None


def first_admin() -> User:
    """The earliest admin, created with no password if there is none."""
    admin = User.objects.filter(role=Role.ADMIN, is_active=True).order_by("pk").first()
    return admin or User.objects.create_user("admin", role=Role.ADMIN)

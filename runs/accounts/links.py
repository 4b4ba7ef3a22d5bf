"""One-time links: one signs its person in, and an invitation lets them choose a password."""

import secrets
from datetime import timedelta
from enum import StrEnum

from django.contrib.auth.hashers import make_password
from django.utils import timezone

from judges.core.digest import digest
from runs.accounts.models import Role, SignInLink, User

LIFETIME = timedelta(days=3)


class Purpose(StrEnum):
    """It is part of what is hashed, so a token is good for its own purpose alone."""

    SIGN_IN = "sign-in"
    INVITATION = "invitation"


def issue(user: User, purpose: Purpose = Purpose.SIGN_IN, token: str = "") -> str:
    """A token that works once, random unless given. An invitation replaces earlier links."""
    if purpose is Purpose.INVITATION:
        revoke(user)
    token, now = token or secrets.token_urlsafe(32), timezone.now()
    SignInLink.objects.filter(expires__lte=now).delete()
    SignInLink.objects.create(user=user, digest=digest(purpose, token), expires=now + LIFETIME)
    return token


def find(token: str, purpose: Purpose) -> SignInLink | None:
    """The link, if it is still good. Looking does not use it up."""
    return SignInLink.objects.filter(
        digest=digest(purpose, token), expires__gt=timezone.now(), user__is_active=True
    ).first()


def redeem(token: str, purpose: Purpose = Purpose.SIGN_IN) -> User | None:
    """Use a token up, and return its person if it was still good."""
    link = find(token, purpose)
    return link.user if link and link.delete()[0] else None


def revoke(user: User) -> None:
    SignInLink.objects.filter(user=user).delete()


def first_admin() -> User:
    """The earliest admin, created with no password if there is none."""
    admin = User.objects.filter(role=Role.ADMIN, is_active=True).order_by("pk").first()
    # Several processes may start together on a new database.
    new = {"role": Role.ADMIN, "password": make_password(None)}
    return admin or User.objects.get_or_create(username="admin", defaults=new)[0]

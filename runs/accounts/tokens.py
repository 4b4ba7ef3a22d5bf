"""API tokens. Each acts as its person does now, whatever their role was when it was made."""

import hashlib
import secrets
from datetime import timedelta

from django.utils import timezone

from judges.core.errors import BadInput
from judges.core.text import storable
from runs.accounts.models import Token, User

PREFIX = "evs_"
MOST_TOKENS = 100
NAME_CHARACTERS = 100
SHOWN_FOR = timedelta(minutes=10)
# Noting every use would make each read wait for the database's write lock.
NOTE_USE_EVERY = timedelta(hours=1)


def create(user: User, name: str, random: str = "") -> tuple[Token, str]:
    """A new token and its secret, which is not stored. `random` is what follows its prefix."""
    name = storable(name).strip()
    if not 0 < len(name) <= NAME_CHARACTERS:
        raise BadInput(f"A token needs a name of at most {NAME_CHARACTERS} characters.")
    if user.tokens.count() >= MOST_TOKENS:
        raise BadInput(f"A person may have {MOST_TOKENS} tokens. Revoke one first.")
    secret = PREFIX + (random or secrets.token_urlsafe(32))
    return user.tokens.create(name=name, digest=_digest(secret), ending=secret[-4:]), secret


def is_new(user: User, secret: str) -> bool:
    """Whether this is the secret of a token that the person made in the last few minutes."""
    recent = user.tokens.filter(created__gt=timezone.now() - SHOWN_FOR)
    return recent.filter(digest=_digest(secret)).exists()


def revoke(user: User, number: int) -> None:
    if not user.tokens.filter(pk=number).delete()[0]:
        raise BadInput(f"{user.username} has no token with the number {number}.")


def person_with(secret: str) -> User | None:
    """Whose token this is, unless it was revoked or they were deactivated."""
    tokens = Token.objects.filter(digest=_digest(secret), user__is_active=True)
    if (token := tokens.select_related("user").first()) is None:
        return None
    now = timezone.now()
    if token.used is None or now - token.used > NOTE_USE_EVERY:
        Token.objects.filter(pk=token.pk).update(used=now)
    return token.user


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()

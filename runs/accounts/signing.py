"""The servers' one secret key, and secrets that are derived from it and never stored."""

from base64 import urlsafe_b64encode

from django.conf import settings
from django.http import HttpRequest
from django.middleware.csrf import get_token
from django.utils.crypto import salted_hmac

from runs.accounts.models import SigningKey


def share_secret_key() -> None:
    """Sign with the key of this database's first server, so that all accept the same sessions."""
    if settings.SHARE_SECRET_KEY:
        key, _ = SigningKey.objects.get_or_create(pk=1, defaults={"value": settings.SECRET_KEY})
        settings.SECRET_KEY = key.value


def browser_secret(request: HttpRequest, seed: str) -> str:
    """A secret for a page to show after a redirect or a reload, until its browser next signs in.

    The seed is random and goes in the page's address. The secret also depends on the browser's
    CSRF cookie, so the address, the logs and the database together do not give it away.
    """
    get_token(request)
    material = f"{request.META['CSRF_COOKIE']} {seed}"
    signed = salted_hmac("browser-secret", material, algorithm="sha256")
    return urlsafe_b64encode(signed.digest()).decode().rstrip("=")

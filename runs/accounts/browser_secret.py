"""New secrets that a page can show after a redirect or a reload, though none is stored."""

from base64 import urlsafe_b64encode

from django.http import HttpRequest
from django.middleware.csrf import get_token
from django.utils.crypto import salted_hmac


def browser_secret(request: HttpRequest, seed: str) -> str:
    """The same secret whenever this browser gives the same seed, until it next signs in.

    The seed is random and goes in the page's address. The secret also depends on the browser's
    CSRF cookie, so the address, the logs and the database together do not give it away.
    """
    get_token(request)
    material = f"{request.META['CSRF_COOKIE']} {seed}"
    signed = salted_hmac("browser-secret", material, algorithm="sha256")
    return urlsafe_b64encode(signed.digest()).decode().rstrip("=")

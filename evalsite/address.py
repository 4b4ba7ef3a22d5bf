"""Where people reach the dashboard."""

from django.conf import settings
from django.urls import reverse

from runs.accounts import links
from runs.accounts.models import User

DEFAULT_PORT = 8000


def dashboard_url(path: str = "/") -> str:
    """On the public address if one is set, else where this home was last served."""
    noted = settings.HOME / "address"
    served = noted.read_text() if noted.exists() else f"http://127.0.0.1:{DEFAULT_PORT}"
    return f"{settings.PUBLIC_URL or served}{path}"


def note_address(host: str, port: int) -> None:
    shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    (settings.HOME / "address").write_text(
        f"http://[{shown}]:{port}" if ":" in shown else f"http://{shown}:{port}"
    )


def sign_in_url(user: User) -> str:
    return dashboard_url(reverse("sign-in-link", args=[links.issue(user)]))

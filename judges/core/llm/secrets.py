"""The keys in the environment, and keeping them out of what is stored."""

import os
import re
from urllib.parse import quote, urlsplit

from judges.core.errors import Halt
from judges.core.llm.host import Route
from judges.core.llm.identity import has_own_credentials

_SECRET_NAME = re.compile(r"(KEY|KEY_ID|TOKEN|SECRET|PASSWORD|CREDENTIALS|TOKEN_BEDROCK)$")
_PASSWORD_IN_URL = re.compile(r"(?<=://)[^/@\s]+@")

# Local servers are given ordinary words as keys, and a reply is free to use those words.
_SHORTEST_REAL_KEY = 20


def checked_variable(name: str) -> str:
    """The name of a key's variable. Raises ValueError for what may be the key itself.

    Some keys are all capitals and digits, but they are longer than a word, or full of digits.
    """
    is_random = any(
        (len(part) >= 16 and not re.search("KEY|TOKEN", part))
        or (len(part) >= 10 and sum(map(str.isdigit, part)) >= 4)
        for part in name.split("_")
    )
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name) or (is_random and name not in os.environ):
        raise ValueError(
            "Give the name of an environment variable, such as OPENAI_API_KEY, not the key."
        )
    return name


def checked_url(url: str) -> str:
    """An HTTP address that can be called and holds no password. Raises ValueError."""
    import httpx

    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        httpx.URL(url)
        # As a socket does, which refuses an empty or overlong part of a name.
        (parts.hostname or "").encode("idna")
    except (ValueError, httpx.InvalidURL):
        is_usable = False
    if not is_usable or re.search(r"\s", url):
        raise ValueError(
            "Give an address such as http://127.0.0.1:8080/v1. A port is a number from 1 to 65535."
        )
    if "@" in parts.netloc:
        raise ValueError("Leave out any user name and password: they would be stored.")
    return url


class Secrets:
    """Finds a route's key, and hides every key of the environment in what a provider sends."""

    def __init__(self, route: Route) -> None:
        self._route = route
        values = {
            value.strip()
            for name, value in os.environ.items()
            if name == route.key_variable or _SECRET_NAME.search(name)
        }
        values |= {
            quote(value, safe="", errors="surrogateescape") for value in values if len(value) > 5
        }
        self._values = sorted((value for value in values if len(value) > 5), key=len, reverse=True)

    def key(self) -> str | None:
        """The key to send, or None to let litellm find the provider's usual credentials."""
        route = self._route
        if not route.key_variable:
            # A hosted provider's key must not reach another address just because it is set.
            return "none" if route.base_url and not has_own_credentials(route.model) else None
        if key := os.environ.get(route.key_variable, "").strip():
            return key
        raise Halt(
            f"{route.name or route.model} takes its key from {route.key_variable}, "
            "which is not set in the worker's environment."
        )

    def hidden_in_error(self, text: str) -> str:
        return _PASSWORD_IN_URL.sub("", self._hidden(text, 0))

    def hidden_in_reply(self, text: str) -> str:
        return self._hidden(text, _SHORTEST_REAL_KEY)

    def _hidden(self, text: str, shortest: int) -> str:
        for value in self._values:
            if len(value) >= shortest:
                text = text.replace(value, "[hidden]")
        return text

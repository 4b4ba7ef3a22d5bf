"""The keys in the environment, and keeping them out of what is stored."""

import os
import re
from urllib.parse import quote

from judges.core.errors import Halt
from judges.core.llm.host import Route
from judges.core.llm.identity import has_own_credentials

_SECRET_NAME = re.compile(r"(KEY|KEY_ID|TOKEN|SECRET|PASSWORD|CREDENTIALS|TOKEN_BEDROCK)$")
_PASSWORD_IN_URL = re.compile(r"(?<=://)[^/@\s]+@")

# Local servers are given ordinary words as keys, and a reply is free to use those words.
_SHORTEST_REAL_KEY = 20


class Secrets:
    """What one route's requests could give away. A provider's error often repeats the key."""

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

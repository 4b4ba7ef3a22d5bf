"""The keys in the environment, and keeping them out of what is stored."""

import os
import re
from typing import Any
from urllib.parse import quote, urlsplit

from judges.core.errors import Halt
from judges.core.llm.host import REFERENCE, Route
from judges.core.llm.identity import has_own_credentials

_SECRET_NAME = re.compile(r"(KEY|KEY_ID|TOKEN|SECRET|PASSWORD|CREDENTIALS|TOKEN_BEDROCK)$")
# The name of a header, a field or a part of a query whose value is likely to be a secret.
CREDENTIAL = re.compile(
    r"(key|token|secret|password|passwd|pwd|auth|authorization|credentials?|signature|jwt|cookie)$"
    r"|^(code|sig|pass)$",
    re.IGNORECASE,
)
_KEY_LIKE = re.compile(r"(?i:bearer|basic) \S{6}|sk-\S{8}|AKIA\w{12}|AIza\S{20}|eyJ\S{20}")
_PASSWORD_IN_URL = re.compile(r"(?<=://)[^/@\s]+@")

# Local servers are given ordinary words as keys, and a reply is free to use those words.
# A shorter key is told from a word by how often it changes between digits and cases of letters.
_LONGEST_WORD, _MOST_CHANGES_IN_A_WORD = 19, 2
_CHANGE = re.compile(r"(?=[A-Za-z][0-9]|[0-9][A-Za-z]|[a-z][A-Z])")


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


def looks_like_key(text: str) -> bool:
    """Whether it starts as well-known keys do, or holds one that is in the environment."""
    return bool(_KEY_LIKE.match(text)) or Secrets(Route("")).hidden_in_reply(text) != text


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
            if name in route.variables or _SECRET_NAME.search(name)
        }
        values |= {
            quote(value, safe="", errors="surrogateescape") for value in values if len(value) > 5
        }
        self._values = sorted((value for value in values if len(value) > 5), key=len, reverse=True)
        self._unlike_words = [value for value in self._values if not _may_be_a_word(value)]

    def key(self) -> str | None:
        """The key to send, or None to let litellm find the provider's usual credentials."""
        route = self._route
        if not route.key_variable:
            if route.model.startswith("azure/") and "azure_ad_token" in route.parameters:
                # Any key would be sent in the token's place.
                return None
            # A hosted provider's key must not reach another address just because it is set.
            return "none" if route.base_url and not has_own_credentials(route.model) else None
        return self._read(route.key_variable)

    def filled_in(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """The parameters for litellm, with a secret for each reference in the route's own.

        Those that the route stands for, its address and its key, are left out.
        """
        return {
            name: self._filled(value) if name in self._route.parameters else value
            for name, value in parameters.items()
            if name not in ("api_base", "api_key")
        }

    def _filled(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._filled(item) for name, item in value.items()}
        if isinstance(value, list):
            return [*map(self._filled, value)]
        found = isinstance(value, str) and REFERENCE.fullmatch(value)
        return (found["before"] or "") + self._read(found["variable"]) if found else value

    def _read(self, variable: str) -> str:
        if key := os.environ.get(variable, "").strip():
            return key
        raise Halt(
            f"{self._route.name or self._route.model} takes its key from {variable}, "
            "which is not set in the worker's environment."
        )

    def hidden_in_error(self, text: str) -> str:
        return _PASSWORD_IN_URL.sub("", _hidden(text, self._values))

    def hidden_in_reply(self, text: str) -> str:
        return _hidden(text, self._unlike_words)


def _may_be_a_word(value: str) -> bool:
    return len(value) <= _LONGEST_WORD and len(_CHANGE.findall(value)) <= _MOST_CHANGES_IN_A_WORD


def _hidden(text: str, values: list[str]) -> str:
    for value in values:
        text = text.replace(value, "[hidden]")
    return text

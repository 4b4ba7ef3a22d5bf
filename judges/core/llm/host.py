"""What the model client needs from the program that runs it."""

import re
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any, Protocol

from judges.core.outcome import Call

# What stands in a parameter for a secret, alone or after a word such as Bearer.
REFERENCE = re.compile(r"(?P<before>\w+ )?os\.environ/(?P<variable>\w+)")


def texts_in(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each text in a JSON value, with the nearest key above it."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else ((key, v) for v in value):
            yield from texts_in(item, name)


@dataclass(frozen=True, slots=True)
class Route:
    """How to reach a model. Prices are US dollars per million tokens; `name` is an endpoint's.

    A `deleted` route is that of an endpoint which no longer exists, and must not be called.
    """

    model: str
    base_url: str = ""
    key_variable: str = ""
    input_price: float | None = None
    output_price: float | None = None
    name: str = ""
    deleted: bool = False
    parameters: dict[str, Any] = field(default_factory=dict, hash=False)

    @property
    def variables(self) -> list[str]:
        """The environment variables that it names for its secrets."""
        found = (REFERENCE.fullmatch(text) for _, text in texts_in(self.parameters))
        named = [self.key_variable, *(each["variable"] for each in found if each)]
        return [*filter(None, named)]


class Host(Protocol):
    def route(self, model: str) -> Route:
        """The endpoint of that name, or else the litellm model of that id."""

    def turn(self, route: Route) -> AbstractAsyncContextManager[None]:
        """Held around each request. Waits for the limits; raises `Halt` once work must stop."""

    def spent(self, call: Call) -> None:
        """Record the cost of a request that a provider answered, readably or not."""

    async def recall(self, key: str) -> Call | None:
        """The reply that was kept under this key."""

    def remember(self, key: str, call: Call | None) -> None:
        """Replace what is kept under this key with a reply, or with nothing."""

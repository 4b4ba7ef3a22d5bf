"""What the model client needs from the program that runs it."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from judges.core.outcome import Call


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
